"""What the section on the Lorenz curve and the double lift says and draws."""

from collections.abc import Iterator

import numpy as np

from reportgen.record.tables import Rows
from reportgen.topics.lorenz.tables import DoubleLiftBin, LorenzPoint
from reportgen.views.choice import Choice
from reportgen.views.view import Drawing, View


class LorenzView(View):
    method = (
        "Gini is 1 less twice the area under the Lorenz curve of all test rows, with equal predictions pooled. The "
        "double lift sorts the rows by the ratio of two models’ predictions, into bins of equal weight."
    )

    @property
    def base(self) -> str:
        """What the rows are counted in."""
        return "exposure" if self.settings.exposure else "weight" if self.settings.weight else "rows"

    @property
    def top_fifth(self) -> float:
        """The share of the observed total in the fifth of the weight that the leading model rates highest."""
        curve = self.tables.select(LorenzPoint, model=self.ranked[0])
        return 1 - float(np.interp(0.8, [0, *curve["weight"]], [0, *curve["outcome"]]))

    @property
    def bins(self) -> Rows[DoubleLiftBin]:
        return self.tables.rows(DoubleLiftBin)

    @property
    def missed_bins(self) -> tuple[int, int]:
        """How often the model, and its rival, lie outside the interval of the observed mean."""
        bins = self.tables[DoubleLiftBin]
        model, rival = (
            bins["low"].gt(bins[each]) | bins["high"].lt(bins[each]) for each in ("predicted", "rival_predicted")
        )
        return int(model.sum()), int(rival.sum())

    @property
    def drawn(self) -> Choice:
        return self.choose("lorenz", LorenzPoint, self.ranked)

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        if self.tables.has(LorenzPoint):
            yield from self.drawings(self.drawn, "lorenz")
