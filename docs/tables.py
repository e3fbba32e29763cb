"""Writes docs/tables.md from the declared row types: `python docs/tables.py`. A test holds the page to it."""

import inspect
import re
from pathlib import Path

from reportgen.record.tables import SHARED_TABLES, ByOutput, Row, columns_of
from reportgen.topics import TOPICS
from reportgen.topics.classes import ATTRIBUTIONS, DETAILED_TABLES

HEAD = """# Tables

`Report.tables` holds these as pandas DataFrames. They are long, in your own column names and labels. Intervals are 95%,
from `low` to `high`, and an undefined number is NaN. [Methods](methods.md) defines the columns.

- A numeric feature's value is in `value`, and any other's in `level`. A date has both: days since 1970, and its text.
- `(missing)` is a missing value, `(other levels)` the levels that are too rare or too many to name, and
  `(other features)` all features past the leading 40.
- `start` and `end` bound a bin, `rows` counts its rows, and `share` is its part of the weight.
- A `label` in brackets is the class, and is there only with more than two classes.
- `case` is a row's position in your table, from 0, or a composite: `low`, `typical` or `high`.
- Tables marked * are only drawn, and are rounded to keep the file small. The others keep full precision.
- With more than 10 classes, tables marked † hold [only some](document.md#many-classes).

<!-- Written by docs/tables.py from the row types. Change those, and run it. -->
"""


def remarks(row):
    """The comment beside each column of a row type and its bases."""
    sources = (inspect.getsource(each) for each in row.__mro__ if issubclass(each, Row))
    return dict(pair for source in sources for pair in re.findall(r"(?m)^    (\w+): .*?  # (.*?)\.?$", source))


def line(row):
    columns = [f"[{name}]" if kind == ByOutput else name for name, kind in columns_of(row).items()]
    said = [f"`{name}`: {text[0].lower() + text[1:]}." for name, text in remarks(row).items()]
    doc = "" if row.__doc__.startswith(f"{row.__name__}(") else " ".join(row.__doc__.split())
    holds = " ".join([doc, *said]).strip().replace("|", "\\|")
    marks = "*" * row.__rounded__ + "†" * (row.__table__ in DETAILED_TABLES + ATTRIBUTIONS)
    return f"| `{row.__table__}`{marks} | {', '.join(columns)} | {holds} |\n"


def page():
    parts = {topic.name: topic.tables for topic in TOPICS if topic.tables} | {"From any analysis": SHARED_TABLES}
    return HEAD + "".join(
        f"\n## {title}\n\n| Table | Columns | Holds |\n|---|---|---|\n{''.join(map(line, rows))}"
        for title, rows in parts.items()
    )


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page(), encoding="utf-8")
