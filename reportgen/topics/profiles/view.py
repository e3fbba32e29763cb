"""What the sections on profiles say and draw."""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.record.schema import DETAILED, MISSING
from reportgen.record.tables import Rows
from reportgen.topics.data.tables import FeatureSummary
from reportgen.topics.effects import EffectsView, Swing, of_models, swing_of
from reportgen.topics.level import observes_quantiles
from reportgen.topics.profiles.checks import HETEROGENEITY, influential
from reportgen.topics.profiles.parting import MATERIAL_DIVERGENCE
from reportgen.topics.profiles.tables import CurveBand, CurveSide, ObservedBin, ProfilePoint, ProfileShape, SidePoint
from reportgen.views.choice import Choice
from reportgen.views.view import DISPLAY_LIMITS, Drawing, in_view

PER_SHEET = 12
NOTICEABLE = 0.4
"""The divergence of individual curves that a caption mentions, as a part of the mean curve's size."""

Heterogeneity = Literal["linked", "immaterial", "large", "noticeable", "slight", "none"]


class Profile(NamedTuple):
    """The best model's partial dependence, for the class that it moves most."""

    label: str | None
    swing: Swing | None
    heterogeneity: Heterogeneity | None  # None where there is no effect, or where a caveat tells.
    levels: int  # This and the rest are 0 unless the feature is categorical.
    levels_tried: int
    has_undrawn_levels: bool


class ProfilesView(EffectsView):
    @property
    def method(self) -> str:
        return (
            "Partial dependence follows Friedman. Accumulated local effects follow Apley and Zhu, on up to "
            f"{self.settings.ale_intervals} intervals of equal count, centred on the mean prediction."
            if self.explained
            else "Rows are grouped by each feature, into equal counts or by level."
        )

    @property
    def observes_quantiles(self) -> bool:
        return observes_quantiles(self.task)

    @property
    def has_curves(self) -> bool:
        """Without a model to question there are only observed means."""
        return self.tables.has(ProfilePoint)

    @cached_property
    def inert_features(self) -> list[str]:
        """The profiled features that move no prediction of any model, and so need no panel."""
        moving = influential(self.tables)
        return [feature for feature in self.tables.rows(ProfileShape).distinct("feature") if feature not in moving]

    @cached_property
    def _leading_partials(self) -> Floats:
        curves = self.select_shown(ProfilePoint, kind="partial")
        return in_view(curves[curves["feature"].isin(self.sheets["profiles"])])["prediction"].to_numpy()

    @property
    def is_logarithmic(self) -> bool:
        return self.is_wide(self._leading_partials)

    @cached_property
    def heterogeneous_ice(self) -> list[str]:
        """The leading features whose individual curves in the best model differ, as an additive one's do not."""
        shapes = self.tables.rows(ProfileShape, model=self.best)
        if self.task.multiplies:  # Curves that are multiples of one another coincide once they are at one level.
            shapes = Rows(row for row in shapes if row.link_ratio)
        differing = {row.feature for row in shapes if row.divergence > 1e-6 * row.spread}
        return [feature for feature in self.sheets["profiles"] if feature in differing]

    @cached_property
    def sheets(self) -> dict[str, list[str]]:
        """The features of each figure of small multiples: first the leading ones, then the rest for the appendix."""
        scales = len(self.scales) if self.has_curves else 1 + len(self.ranked) - len(self.valued)
        most = max(PER_SHEET // scales, 3)  # Each scale repeats the panels.
        every = list(self.tables[ProfilePoint if self.has_curves else ObservedBin]["feature"].unique()[:DETAILED])
        first = list(self.tables[CurveBand]["feature"].unique()) if self.has_curves else every[:most]
        rest = [feature for feature in every if feature not in [*first, *self.inert_features]]
        sheets = {f"profiles:{at // most + 2}": rest[at : at + most] for at in range(0, len(rest), most)}
        return {"profiles": first, **sheets} if first else {}

    @cached_property
    def shared_scales(self) -> dict[str, Floats]:
        """By the best model on a scale, what it must hold for all the leading features. A weak feature looks weak."""
        bands, curves = (self.select_shown(row) for row in (CurveBand, ProfilePoint))
        bands, curves = in_view(bands), in_view(curves[curves["feature"].isin(bands["feature"])], bands)
        if self.tables.rows(SidePoint):
            curves = pd.concat([curves, in_view(self.select_shown(SidePoint), bands)])
        held = {
            models[0]: np.append(
                of_models(bands, models)[["p25", "p75"]].clip(*(0, 1) if self.gives_probabilities(models[0]) else ()),
                of_models(curves, models)["prediction"],
            )
            for models in self.scales
        }
        # Local effects may reach 0, and then run off a logarithmic axis.
        floor = self._leading_partials.min() / 2 if self.is_logarithmic else -np.inf
        return {model: values.clip(min=floor) for model, values in held.items()}

    def drawn(self, feature: str) -> Choice:
        """A model that is known only by its scores has no curves, and is seen in the real rows alone."""
        scored = [model for model in self.ranked if model not in self.explained]
        row = ObservedBin if scored else ProfilePoint
        return self.choose(f"profile:{feature}", row, self.explained + scored, also=self._flagged_on(feature))

    def _flagged_on(self, feature: str) -> list[str]:
        """The models whose individual curves a finding concerns."""
        measures = (each for finding in self.findings(HETEROGENEITY.code) for each in finding.measures)
        return [each.model for each in measures if each.model and feature in each.features]

    def drawn_on(self, sheet: str) -> Choice:
        """For a sheet of small multiples."""
        row, among = (ProfilePoint, self.explained) if self.has_curves else (ObservedBin, self.ranked)
        return self.choose(sheet, row, among)

    def sides(self, feature: str, models: list[str]) -> Rows[CurveSide]:
        """Those of the first model whose individual curves one condition parts, as the finding has them, if any."""
        sides = self.tables.rows(CurveSide, feature=feature, label=self.shown_classes[0])
        drawn = (model for model in [*self._flagged_on(feature), *models] if model in models)
        return next(filter(None, (sides.where(model=model) for model in drawn)), Rows())

    def steepest(self, features: list[str] | None = None, label: str | None = None) -> ProfileShape | None:
        shapes = self.tables.rows(ProfileShape, model=self.best, label=label) if self.has_curves else Rows()
        return next((row for row in shapes.largest("size") if features is None or row.feature in features), None)

    def profile(self, feature: str) -> Profile:
        shapes = self.tables.rows(ProfileShape, model=self.best, feature=feature).largest("size")
        shape = next(row for row in shapes if row.label in self.shown_classes)
        curve = self.tables.rows(ProfilePoint, feature=feature, model=self.best, kind="partial", label=shape.label)
        swing, is_categorical = swing_of(curve), self.kinds[feature] == "categorical"
        return Profile(
            label=shape.label,
            swing=swing if swing.size > 1e-9 * shape.spread else None,
            heterogeneity=self._heterogeneity(shape),
            levels=self.tables.rows(FeatureSummary).first(feature=feature).distinct if is_categorical else 0,
            levels_tried=sum(row.level != MISSING for row in curve) if is_categorical else 0,
            has_undrawn_levels=is_categorical and len(curve) > DISPLAY_LIMITS.levels,
        )

    def _heterogeneity(self, shape: ProfileShape) -> Heterogeneity | None:
        if self.best in self._flagged_on(shape.feature):
            return None
        if shape.link_ratio == 0 and shape.divergence > NOTICEABLE * shape.size:
            return "linked"
        if shape.divergence > shape.size:
            return "immaterial" if shape.divergence < MATERIAL_DIVERGENCE * shape.spread else "large"
        if shape.divergence > NOTICEABLE * shape.size:
            return "noticeable"
        return "slight" if shape.feature in self.heterogeneous_ice else "none" if shape.size > 0 else None

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        for feature in self.sheets["profiles"] if self.has_curves else ():
            yield from self.drawings(self.drawn(feature), "three_views", feature)
        for name, features in self.sheets.items():
            yield from self.drawings(self.drawn_on(name), "sheet", features)
