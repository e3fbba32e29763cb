"""What the section on broken inputs says."""

from reportgen.formatting import places
from reportgen.topics.costs import loss_title
from reportgen.topics.inputs.checks import cases
from reportgen.topics.inputs.tables import FaultCost
from reportgen.views.view import View

MOST_ROWS = 8
_BASES = {
    "repaired": "repair",
    "left out": "leaving the rows out",
    "test": "same damage to intact rows",
    "train": "same damage to training rows",
}


class InputsView(View):
    method = (
        "Each feature is compared with training for lost values, changed levels and other units. A fault that a change "
        "of population could mimic counts only if undoing it lowers the loss."
    )

    @property
    def is_empty(self) -> bool:
        return not self.tables.has(FaultCost)

    @property
    def costs(self) -> list[tuple[FaultCost, str, str]]:
        """Those that were measured, each with its loss and its basis in words. Each fault's costliest come first."""
        found = [
            (place, row, loss_title(self.record, row.model), _BASES[row.basis])
            for _, rows in cases(self.tables, self.settings.limits)
            for place, row in enumerate(rows)
            if row.basis
        ]
        kept = sorted(found, key=lambda each: each[0])[:MOST_ROWS]
        return [each[1:] for each in found if each in kept]

    def decimals(self, row: FaultCost) -> int:
        return places([row.after, row.before / 10])
