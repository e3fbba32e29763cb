"""Finding the column that a model or a setting means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from reportgen.errors import InputError
from reportgen.formatting import listing


def fold(text: str) -> str:
    """Text without what people do not see as a difference: letter case, stray spaces and forms of a letter."""
    return " ".join(unicodedata.normalize("NFKC", text).replace("\0", "").casefold().split())


def slug(name: str) -> str:
    """The same for "loan amount", "loan_amount" and "LoanAmount". Only between digits does a separator count."""
    return re.sub(r"(?<!\d)_|_(?!\d)", "", re.sub(r"[\s._-]", "_", fold(name)))


def quoted(names: Iterable[object]) -> str:
    return listing(repr(str(name)) for name in names)


def _keys(name: str, *, stored: bool = False) -> list[tuple[str, str]]:
    """From the closest likeness to the loosest. Libraries store "m2.price" or "age (years)" with underscores."""
    underscored = fold(name) if stored else re.sub(r"\W", "_", fold(name))
    return [("exact", name), ("folded", fold(name)), ("underscored", underscored), ("slug", slug(name))]


class NameIndex:
    """The columns of one table. The closest kind of match wins, and a tie is refused."""

    def __init__(self, columns: Iterable[str], table: str) -> None:
        self._table = table
        self._spelt: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for column in columns:
            for key in _keys(column):
                self._spelt[key].append(column)

    def find(self, name: str) -> str | None:
        for key in _keys(name, stored=True):
            match self._spelt.get(key):
                case [column]:
                    return column
                case [*columns]:
                    raise InputError(
                        f"{name!r} could mean the columns {quoted(columns)} of {self._table}. Rename or remove one."
                    )
        return None
