"""The audit's document: what its templates may see of the record, and which figures it has."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from reportgen.document.caveats import CaveatsView
from reportgen.document.document import Document
from reportgen.document.folding import CAVEAT
from reportgen.document.portrait import PortraitView
from reportgen.document.release import Release
from reportgen.document.summary import SummaryView
from reportgen.drawing.pool import FigurePool
from reportgen.errors import suggest
from reportgen.formatting import percent
from reportgen.record.codec import encode
from reportgen.record.schema import OTHERS, Record
from reportgen.record.tables import Row, Rows, Tables, rows_of
from reportgen.topics import TABLES, TOPICS
from reportgen.topics.wording import interval, with_interval
from reportgen.views.view import DISPLAY_LIMITS, Drawing, View


class TemplateTables:
    """`tables.metrics` gives Rows, which are empty for a table whose analysis did not run."""

    def __init__(self, tables: Tables, declared: Mapping[str, type[Row]], *, is_open: bool = False) -> None:
        """`is_open` says that an analysis of the user's did not run, so any name may be that of its table."""
        self._tables, self._declared, self._is_open = tables, declared, is_open

    def __getitem__(self, name: str) -> Rows[Row]:
        if name in self._declared:
            return self._tables.rows(self._declared[name])
        if name in self._tables:
            return rows_of(self._tables[name], Row)
        if self._is_open:
            return Rows()
        raise NameError(f"There is no table {name!r}. {suggest(name, [*self._declared, *self._tables])}")


def compose(record: Record, templates: Path | None, jobs: int | None) -> Document:
    view = View(record)
    figure_pool = FigurePool(partial(_drawings, view), jobs)
    return Document("audit", context(view), encode(record, "audit"), record.provenance.date, figure_pool, templates)


def _drawings(view: View) -> dict[str, Drawing]:
    drawings: dict[str, Drawing] = {}
    kinds: dict[str, type[View]] = {"first page": PortraitView}
    for name, kind in (kinds | {topic.name: topic.view for topic in TOPICS if view.record.shows(topic.name)}).items():
        try:
            drawings.update(view.of(kind).figures())
        except Exception as error:  # The section shows this in place of the figures that were not listed.
            drawings[f"unlisted:{name}"] = partial(_fail, error)
    return drawings


def _fail(error: Exception) -> NoReturn:
    raise error


def context(view: View) -> dict[str, Any]:
    """Every field of the record under its own name, with the tables made safe, and the views."""
    record, views = view.record, {topic.name: view.of(topic.view) for topic in TOPICS}
    own = [each for each in record.analyses if each.name not in views]
    shown = {each.name: each for each in record.analyses if each.status == "shown"}
    shown = {name: each for name, each in shown.items() if name not in views or not views[name].is_empty}
    chapters = {
        chapter: [shown[topic.name] for topic in TOPICS if topic.chapter == chapter and topic.name in shown]
        for chapter in dict.fromkeys(topic.chapter for topic in TOPICS)
    }
    return {name: getattr(record, name) for name in record.__struct_fields__} | {
        "tables": TemplateTables(view.tables, TABLES, is_open=any(not each.tables for each in own)),
        "views": views,
        "document": view.of(SummaryView),
        "portrait": view.of(PortraitView),
        "release": Release(record),
        "interval_text": interval,
        "with_interval": with_interval,
        "percent": percent,
        "caveats_of": view.of(CaveatsView).of_figure,
        "chapters": chapters,
        "own_analyses": [each for each in own if each.status == "shown"],
        "about": record.settings.about,
        "test_rows": record.source("data"),
        "training_rows": record.source("train"),
        "failures": record.failures,
        "shows": record.shows,
        "words": view.words,
        "ranked": view.ranked,
        "explained": view.explained,
        "shown_classes": view.shown_classes,
        "most": DISPLAY_LIMITS,
        "OTHERS": OTHERS,
        "CAVEAT": CAVEAT,
    }
