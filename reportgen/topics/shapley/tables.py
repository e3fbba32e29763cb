"""Interventional Shapley values of many rows, kept only as summaries."""

from reportgen.record.tables import ByOutput, Row
from reportgen.topics.effects import Bin, ModelFeature


class MeanShapley(ModelFeature, table="shapley"):
    """How far each feature moves the average row's prediction, up or down."""

    mean_absolute: float
    error: float  # The root mean square standard error of one value; 0 where the values are exact.
    label: ByOutput = None


class ShapleyBin(Bin, table="shapley_bins", rounded=True):
    """The Shapley values of the rows in each bin of a feature, for the features with the largest."""

    p10: float
    mean: float
    p90: float
    label: ByOutput = None


class ShapleyAgreement(Row, table="shapley_agreement", rounded=True):
    """Two models' Shapley values for the same rows. `gap` is their mean absolute difference."""

    model: str
    other: str
    feature: str
    gap: float
    correlation: float
    label: ByOutput = None
