"""What the topics that draw predictions against features have in common: columns, and the reading of a curve."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.formatting import places
from reportgen.record.tables import Row, Rows
from reportgen.subject.subject import Subject
from reportgen.topics.data.tables import FeatureBin
from reportgen.views.view import View, by_scale, without_outliers


class ModelFeature(Row):
    model: str
    feature: str


class Point(ModelFeature):
    value: float  # Undefined for a category or a missing value. A date is in days since 1970.
    level: str | None


class Bin(Point):
    start: float
    end: float
    rows: int
    share: float


class Swing(NamedTuple):
    """The lowest and the highest prediction on the part of a curve that its axis shows."""

    low: Any
    high: Any
    size: float
    places: int
    is_cut: bool


def swing_of(curve: Rows[Any]) -> Swing:
    shown = set(without_outliers(np.array(curve.values("value"), dtype=float)))
    points = Rows(row for row in curve if row.value in shown or math.isnan(row.value)).largest("prediction")
    size = points[0].prediction - points[-1].prediction
    least = points[-1].prediction
    decimals = places([size], 2)
    if 0 < least < 10**-decimals:  # A small rate or risk is not none.
        decimals = min(places([least], 1), decimals + 2)
    return Swing(points[-1], points[0], size, decimals, len(points) < len(curve))


def explained_by_scale(subject: Subject) -> list[list[str]]:
    """In the order of the document."""
    explained = {model.label: model.info for model in subject.models if model.engine}
    return by_scale(explained[label] for label in subject.leading if label in explained)


def of_models(table: pd.DataFrame, models: Sequence[str]) -> pd.DataFrame:
    return table[table["model"].isin(models)]


class EffectsView(View):
    @property
    def best(self) -> str:
        """The model of which the words speak."""
        return self.explained[0]

    @property
    def scales(self) -> list[list[str]]:
        return self.by_scale(self.explained)

    def histogram(self, feature: str) -> pd.DataFrame:
        return self.tables.select(FeatureBin, feature=feature)
