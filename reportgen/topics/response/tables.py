"""The model around one typical row, in which every feature is at its median or commonest level."""

from reportgen.record.tables import ByOutput, Row
from reportgen.topics.effects import ModelFeature, Point
from reportgen.topics.interactions.tables import SurfaceCell


class TypicalValue(Row, table="response_base"):
    """The typical row's values of the leading features."""

    feature: str
    value: float
    level: str | None


class ResponsePoint(Point, table="response_curves"):
    """The typical row's prediction as one feature changes."""

    prediction: float
    label: ByOutput = None


class ResponseCell(SurfaceCell, table="response_surface", rounded=True):
    """The typical row's prediction over a grid of the two leading features."""


class FlowValue(Row, table="flow_values"):
    """The values on each axis of the alluvial plot."""

    feature: str
    position: int
    value: float
    level: str | None


class FlowPath(Row, table="flow_paths"):
    """The position that each flow takes on each axis."""

    flow: int
    feature: str
    position: int


class Flow(Row, table="flows"):
    """Each flow's prediction. With many classes, `bin` is the likeliest class and `prediction` its probability."""

    model: str
    flow: int
    prediction: float
    bin: int


class FlowShare(ModelFeature, table="flow_shares"):
    """Of each bin's flows, the share that passes through a position."""

    position: int
    bin: int
    share: float


class FlowRange(Row, table="flow_ranges"):
    """Quartiles of the `flows`, and rounded ones of the real `predictions` and the `target`."""

    model: str
    series: str
    minimum: float
    lower: float
    median: float
    upper: float
    maximum: float
    label: ByOutput = None


class FlowBin(Row, table="flow_bins"):
    """The colours of the flows, the same for all models on one scale. A bin holds its start and not its end."""

    bin: int
    name: str | None
    start: float
    end: float
    model: str | None  # Only for scores that only rank, which have bins of their own.
