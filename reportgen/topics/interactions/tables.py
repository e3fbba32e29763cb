"""Where the effect of one feature depends on another."""

from reportgen.record.tables import ByOutput
from reportgen.topics.effects import ModelFeature


class Interaction(ModelFeature, table="interactions"):
    """What each pair of leading features does beyond its two features alone, the largest by `link_size` first."""

    other: str
    h: float  # Friedman's, not squared.
    size: float  # The standard deviation of that effect,
    spread: float  # and of the predictions.
    link: str | None  # The scale on which the model adds its effects, if it is not that of the predictions.
    link_h: float  # The same three on that scale. Without a link they are the ordinary ones.
    link_size: float
    link_spread: float
    label: ByOutput = None


class SurfaceCell(ModelFeature, table="surfaces", rounded=True):
    """The mean prediction over a grid of two features. A cell is `empty` if too few rows lie near it."""

    other: str
    value: float
    level: str | None
    other_value: float
    other_level: str | None
    empty: bool
    prediction: float
    label: ByOutput = None
