"""What the section on gains says and draws."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby, pairwise

from reportgen.arrays import Floats
from reportgen.formatting import fixed, number, percent, places
from reportgen.record.tables import Rows
from reportgen.topics.check import HANDFUL
from reportgen.topics.gains.tables import Band, Cost, NetBenefit, ScoreBin
from reportgen.views.choice import Choice
from reportgen.views.view import DISPLAY_LIMITS, Drawing, View, interval_places


class GainsView(View):
    @property
    def method(self) -> str:
        return (
            "Equal scores share a band. Jeffreys’ test holds a band’s events against its mean probability, on as many "
            "independent rows as the band is worth. A band is marked if its odds are off "
            f"{number(self.record.method['band_odds_ratio'])}-fold and its p-value is in the outer "
            f"{percent(self.settings.limits.significance)}, divided among all bands and models. Net benefit at a "
            "threshold t is the share of rows that are rightly flagged, less t/(1 − t) times the share wrongly flagged."
        ) * bool(self.valued)

    @cached_property
    def prevalence(self) -> float:
        return sum(band.share * band.observed for band in self.bands(self.ranked[0]))

    def bands(self, model: str) -> Rows[Band]:
        return self.tables.rows(Band, model=model)

    @property
    def last_captured(self) -> float:
        """The share of the other class that is in the first model's last band."""
        band = self.bands(self.ranked[0])[-1]
        return min(band.share * (1 - band.observed) / (1 - self.prevalence), 1)

    @property
    def has_cutoffs(self) -> bool:
        return any(model.decides for model in self.record.models)

    def faults(self, model: str) -> list[Band]:
        return [band for band in self.bands(model) if band.fault]

    @property
    def thin_bands(self) -> int:
        """How many of the first model's that is back-tested expect only a handful of rows of one class."""
        return sum(band.rows * min(band.predicted, 1 - band.predicted) < HANDFUL for band in self.bands(self.valued[0]))

    @cached_property
    def failing(self) -> list[str]:
        return [model for model in self.valued if self.faults(model)]

    @cached_property
    def tabulated(self) -> Choice:
        """Another model's table is printed if it fails its back-test, or under grades if it is the next."""
        others = self.failing + self.ranked[1:2] * bool(self.settings.grades)
        return self.choose("bands", Band, self.ranked, most=1, in_all=0, also=others)

    @cached_property
    def by_class(self) -> Choice:
        binned = [model for model in self.ranked if self.tables.rows(ScoreBin, model=model)]
        return self.choose("scores", ScoreBin, binned, most=DISPLAY_LIMITS.panels, in_all=0)

    @cached_property
    def on_curve(self) -> Choice:
        return self.choose("decision_curve", NetBenefit, self.valued)

    def span(self, band: Band) -> str:
        """Its edges, to as few digits as tell all the model's edges apart."""
        edges = sorted(self.bands(band.model).largest("start").values("start"))
        digits = next((n for n in range(3, 12) if all(number(a, n) != number(b, n) for a, b in pairwise(edges))), 12)
        start, end = (number(edge, 12 if edge in self.settings.grades else digits) for edge in (band.start, band.end))
        if math.isnan(band.start):
            return "all" if math.isnan(band.end) else f"under {end}"
        return f"from {start}" if math.isnan(band.end) else f"{start} to {end}"

    def rate(self, share: float) -> str:
        """In per cent, with the decimals that the rarer class needs."""
        return f"{fixed(100 * share, places([100 * min(self.prevalence, 1 - self.prevalence)], 3))}%"

    def back_test(self, band: Band) -> str:
        return "<0.001" if band.p_value < 0.001 else ">0.999" if band.p_value > 0.999 else fixed(band.p_value, 3)

    def flagging_all(self, thresholds: Floats) -> Floats:
        """The net benefit of flagging every row."""
        return self.prevalence - (1 - self.prevalence) * thresholds / (1 - thresholds)

    def advantage(self, model: str) -> tuple[Floats, Floats]:
        """The thresholds, and the model's net benefit over the better of flagging all and none."""
        curve = self.tables.select(NetBenefit, model=model)
        thresholds = curve["threshold"].to_numpy()
        return thresholds, curve["net_benefit"].to_numpy() - self.flagging_all(thresholds).clip(min=0)

    def useful_range(self, model: str) -> tuple[float, float] | None:
        """Of the unbroken runs of thresholds at which the model has an advantage, the one with most of it."""
        points = zip(*self.advantage(model), strict=True)
        runs = [list(run) for is_ahead, run in groupby(points, lambda point: point[1] > 1e-12) if is_ahead]
        best = max(runs, key=lambda run: sum(gain for _, gain in run), default=[])
        return (best[0][0], best[-1][0]) if best[1:] else None

    @property
    def plain_costs(self) -> dict[str, float]:
        assert self.settings.costs
        return {
            "flagging all": (1 - self.prevalence) * self.settings.costs.false_positive,
            "flagging none": self.prevalence * self.settings.costs.false_negative,
        }

    @property
    def cost_places(self) -> int:
        return interval_places(self.tables.rows(Cost), "cost")

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        yield from self.drawings(self.by_class, "scores_by_class")
        if self.tables.has(NetBenefit):
            yield from self.drawings(self.on_curve, "decision_curve")
