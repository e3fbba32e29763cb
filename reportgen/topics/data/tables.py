"""What the test table holds, and the range of what each model makes of it."""

from math import nan

from reportgen.record.tables import ByOutput, Row


class ColumnRole(Row, table="columns"):
    """What each column of the test table served as."""

    column: str
    role: str


class FeatureSummary(Row, table="features"):
    """Each feature in the test rows. Dates are days since 1970."""

    feature: str
    kind: str
    distinct: int
    missing: float  # A share of the rows.
    minimum: float = nan
    lower: float = nan  # The first quartile.
    median: float = nan
    upper: float = nan
    maximum: float = nan
    mean: float = nan
    commonest: str | None = None
    commonest_share: float = nan


class FeatureBin(Row, table="distributions", rounded=True):
    """A histogram of each feature."""

    feature: str
    start: float
    end: float
    level: str | None
    share: float


class TargetBin(Row, table="target_distribution", rounded=True):
    """By class, or in bins of about equal count with rounded ends."""

    start: float
    end: float
    level: str | None
    share: float
    rows: int
    people: int  # Distinct ids, or rows.


class PredictionRange(Row, table="prediction_ranges"):
    """Of each model's `prediction` and `residual`, with the ends rounded outwards."""

    model: str
    quantity: str
    minimum: float
    mean: float
    maximum: float
    label: ByOutput = None
