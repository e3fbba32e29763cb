"""What the comparison of two reports says and draws. It takes its title, names, looks and date from the new one."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from reportgen.archive import tables
from reportgen.archive.tables import Changes, ImportanceChange, MetricChange, ReleasePoint
from reportgen.document.audit import TemplateTables, context
from reportgen.document.document import Document
from reportgen.drawing.pool import FigurePool
from reportgen.formatting import places, supported_places
from reportgen.record.codec import encode
from reportgen.record.tables import declared_in
from reportgen.views.view import Drawing, View

NOTABLE_CHANGE = 0.005
"""In a share of importance. The section calls it half a point."""


class Headline(NamedTuple):
    row: MetricChange
    places: int
    improves: bool
    intervals_overlap: bool


class DiffView(View):
    def __init__(self, changes: Changes) -> None:
        super().__init__(replace(changes.new, tables=changes.tables))
        old, new, moved = changes.old, changes.new, changes.findings
        self.added = [model.label for model in new.models if model.label not in changes.pairs]
        self.removed = [model.label for model in old.models if model.label not in changes.pairs.values()]
        self.counts = {kind: len(found) for kind, found in moved.items() if found and kind != "kept"}
        self.standing = sum(finding.severity != "note" and not finding.accepted for finding in moved["kept"])
        silent = [check.code for check in old.checks if check.status in ("skipped", "failed") and check.relevant]
        self.untested = [code for code in silent if any(finding.code == code for finding in moved["new"])]
        """The checks with new findings that gave no verdict in the old audit."""
        self.unmet_gates = sum(gate.status != "passed" for gate in new.gates)
        self.old_passed = bool(old.gates) and all(gate.status == "passed" for gate in old.gates)

    @property
    def headlines(self) -> Iterator[Headline]:
        """With up to two more decimal places than the interval supports, where the change needs them to show."""
        for row in self.tables.rows(MetricChange, metric=self.task.headline)[:3]:
            if math.isfinite(row.change):
                least = self.places(row)
                decimals = max(least, min(places([row.change], 1), least + 2)) if row.change else least
                improves = (row.change > 0) == self.task.is_higher_better(row.metric)
                yield Headline(row, decimals, improves, row.new_low <= row.old_high and row.old_low <= row.new_high)

    def places(self, row: MetricChange) -> int:
        return supported_places(row.new, row.new_low, row.new_high)

    def places_with_change(self, row: MetricChange) -> int:
        """One more where the rounded scores would seem not to differ by the rounded change."""
        least = self.places(row)
        seeming = round(row.new, least) - round(row.old, least)
        return least + (math.isfinite(row.change) and round(seeming - row.change, least) != 0)

    def is_notable(self, row: ImportanceChange) -> bool:
        return abs(row.change) >= NOTABLE_CHANGE

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        for name, row in ("importance", ImportanceChange), ("profiles", ReleasePoint):
            for model in self.tables[row]["model"].unique():
                yield f"{name}:{model}", self.drawing(name, model)


def compose(changes: Changes, templates: Path | None, jobs: int | None) -> Document:
    view = DiffView(changes)
    given = context(view) | {name: getattr(changes, name) for name in ("pairs", "same_data", "same_task")}
    given |= {"view": view, "new": context(view), "old": context(View(changes.old)), "moved": changes.findings}
    given["tables"] = TemplateTables(view.tables, {row.__table__: row for row in declared_in(tables)})
    figure_pool = FigurePool(partial(_drawings, view), jobs)
    return Document("diff", given, encode(changes, "diff"), changes.new.provenance.date, figure_pool, templates)


def _drawings(view: View) -> dict[str, Drawing]:
    return dict(view.figures())
