"""How the prediction moves with one feature."""

from reportgen.record.tables import ByOutput, Row
from reportgen.topics.effects import Bin, ModelFeature, Point


class ObservedBin(Bin, table="observed"):
    """The mean outcome, with its interval, and the mean prediction in each bin of a feature. For a quantile,
    `observed` is the leading model's mean prediction plus that quantile of its residuals."""

    observed: float
    low: float
    high: float
    predicted: float
    label: ByOutput = None


class ProfilePoint(ModelFeature, table="profiles"):
    """Partial dependence (`kind` is `partial`) and accumulated local effects (`accumulated`)."""

    kind: str
    value: float
    level: str | None
    prediction: float
    label: ByOutput = None


class ProfileShape(ModelFeature, table="profile_shapes"):
    """Each partial dependence in a few numbers. A grid value counts by the rows that are nearest to it."""

    size: float  # The standard deviation of the mean curve,
    divergence: float  # of the centred individual curves around it,
    spread: float  # and of the predictions.
    rising: float  # The share of individual curves that end higher than they start.
    falling: float
    link_ratio: float  # `divergence` over `size` on the scale of the model's link, where effects that add give 0.
    label: ByOutput = None


class CurveBand(Point, table="curve_bands", rounded=True):
    """Percentiles of the leading features' individual (ICE) curves, each brought to the level of the mean curve."""

    p10: float
    p25: float
    p75: float
    p90: float
    label: ByOutput = None


class IcePoint(ModelFeature, table="curves", rounded=True):
    """A few of the best model's individual curves, brought to the level of the mean curve."""

    curve: int
    value: float
    level: str | None
    prediction: float
    label: ByOutput = None


class CurveSide(ModelFeature, table="curve_sides", rounded=True):
    """Where individual curves differ widely: the two sides of the split on an `other` feature that best parts them."""

    other: str
    threshold: float  # Undefined unless numbers or dates are cut.
    condition: str
    share: float
    explained: float  # The share of the variance among the curves that lies between the sides.
    size: float  # The standard deviation of this side's mean curve,
    trend: float  # and its correlation with the order of the feature's values. Undefined for a category.
    label: ByOutput = None


class SidePoint(Point, table="side_curves", rounded=True):
    """For the leading features, the mean curve of each of those sides, brought to the level of the mean curve."""

    condition: str
    prediction: float
    label: ByOutput = None


class OffData(Row, table="off_data", rounded=True):
    """The `share` of rows that a grid value makes impossible or unlike any real one, and the `impossible` alone."""

    feature: str
    value: float
    level: str | None
    share: float
    impossible: float


class OffDataCause(Row, table="off_data_causes", rounded=True):
    """The share of a profile's points that each `other` feature puts off the data. Causes overlap."""

    feature: str
    cause: str  # identity, ordering or unseen
    other: str
    share: float
