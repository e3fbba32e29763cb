"""Whether predictions can be taken at face value. With more than two classes, each stands against the rest."""

from reportgen.record.tables import ByOutput, Row

IDEAL = {"slope": 1, "intercept": 0}


class ReliabilityBin(Row, table="reliability"):
    """Means in bins of the prediction. The interval is that of `observed`."""

    model: str
    predicted: float
    observed: float
    low: float
    high: float
    rows: int
    share: float
    label: ByOutput = None


class CalibrationTerm(Row, table="calibration"):
    """The `slope` of the outcome on the prediction, and the `intercept`: the shift that would make the mean prediction
    right. For probabilities both are in log-odds."""

    model: str
    term: str
    value: float
    low: float
    high: float
    size: float  # What the limits apply to. A regression's intercept is in RMSEs here.
    p_value: float  # Against a slope of 1, or an intercept of 0.
    label: ByOutput = None
