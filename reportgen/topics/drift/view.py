"""What the section on drift says and draws."""

from collections.abc import Iterator
from functools import cached_property

from reportgen.record.tables import Rows
from reportgen.topics.drift.checks import judged_shifts, large_shifts
from reportgen.topics.drift.tables import DriftBin, Overlap, Shift
from reportgen.views.view import DISPLAY_LIMITS, Drawing, View

NOTABLE_OUTSIDE = 0.01


class DriftView(View):
    method = (
        "The population stability index compares the test rows with the training rows, less what sample size alone "
        "would give."
    )

    @cached_property
    def _judged(self) -> Rows[Shift]:
        return judged_shifts(self.tables, self.settings)

    @property
    def shifted(self) -> Rows[Shift]:
        """Only a shift for which the check fired is called one."""
        return large_shifts(self._judged, self.settings) if self.findings("drift") else Rows()

    @property
    def largest(self) -> Shift | None:
        return self._judged.one()

    @property
    def is_large(self) -> bool:
        limits = self.settings.limits
        return self.largest is not None and self.largest.psi >= min(limits.drift_note, limits.drift)

    @property
    def shifted_predictions(self) -> Shift | None:
        return large_shifts(Rows(self.tables.rows(Shift, kind="prediction").largest("psi")[:1]), self.settings).one()

    @property
    def outside(self) -> Shift | None:
        row = self.tables.rows(Shift, kind="feature").largest("outside").one()
        return row if row and row.outside >= NOTABLE_OUTSIDE else None

    @property
    def unseen(self) -> Shift | None:
        row = self.tables.rows(Shift, kind="feature").largest("unseen").one()
        return row if row and row.unseen > 0 else None

    @property
    def overlap(self) -> Overlap:
        return self.tables.rows(Overlap).first()

    @property
    def drawn(self) -> list[Shift]:
        limits, bins = self.settings.limits, self.tables.rows(DriftBin)
        rows = [row for row in self._judged if bins.one(kind=row.kind, name=row.name)]
        rows = [row for row in rows if row.p_value < limits.significance] or rows
        return [row for row in rows[: DISPLAY_LIMITS.panels] if row.psi >= min(limits.drift_note, rows[0].psi)]

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        if self.tables.has(DriftBin):
            yield "drift", self.drawing("shifts")
