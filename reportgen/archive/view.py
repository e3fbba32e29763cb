"""The document that compares two reports."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from reportgen.document.audit import TemplateTables, context
from reportgen.document.document import Document
from reportgen.drawing.pool import FigurePool
from reportgen.record.codec import encode
from reportgen.record.schema import Changes
from reportgen.views.view import Drawing, View


def compose(changes: Changes, templates: Path | None, jobs: int | None) -> Document:
    """It takes its title, names, looks and date from the new report."""
    view = DiffView(replace(changes.new, tables=changes.tables))
    own = {"old": context(View(changes.old)), "moved": changes.findings}
    own |= {name: getattr(changes, name) for name in ("pairs", "same_data", "same_task")}
    figure_pool, date = FigurePool(partial(_drawings, view), jobs), changes.new.provenance.date
    return Document(
        "diff",
        context(view) | own | {"tables": TemplateTables(view.tables, {})},
        encode(changes, "diff"),
        date,
        figure_pool,
        templates,
    )


def _drawings(view: View) -> dict[str, Drawing]:
    return dict(view.figures())


class DiffView(View):
    def figures(self) -> Iterator[tuple[str, Drawing]]:
        for table in "importance", "profiles":
            for model in self.tables[table]["model"].unique():
                yield f"{table}:{model}", self.drawing(table, model)
