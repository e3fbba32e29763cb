"""Whether predictions can be taken at face value. With more than two classes, each stands against the rest."""

from reportgen.record.tables import ByOutput, Row

IDEAL = {"slope": 1, "intercept": 0}


class ReliabilityBin(Row, table="reliability"):
    """Means in bins of the prediction. The interval is that of `observed`, which for a quantile is the mean prediction
    plus that quantile of the residuals."""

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
    right. For probabilities both are in log-odds. Under a deviance the slope is in logarithms, and
    `actual_to_expected` takes the intercept's place. A quantile has only `tied_coverage`."""

    model: str
    term: str
    value: float
    low: float
    high: float
    size: float  # What the limits apply to. A regression's intercept is in RMSEs here, and a level is a factor.
    p_value: float  # Against the ideal.
    error: float  # How far correcting a slope or intercept moves the mean row, without the row that sways it most. It
    # is in RMSEs, or a share of the mean amount or of a class's variance, and only measured where `p_value` is small.
    cost: float  # The share of the model's loss that recalibrating takes off, if any of its terms has such a `p_value`.
    label: ByOutput = None


class LevelBin(CalibrationTerm, table="level_bins"):
    """Under a deviance or for a quantile: `actual_to_expected` or `tied_coverage` in each bin of `reliability`."""

    predicted: float
    share: float
