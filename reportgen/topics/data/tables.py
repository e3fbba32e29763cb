"""The tables of the topic data."""

from reportgen.record.tables import ByOutput, Row


class ColumnRole(Row, table="columns"):
    column: str
    role: str


class FeatureSummary(Row, table="features"):
    feature: str
    kind: str
    distinct: int
    missing: float
    minimum: float
    lower: float
    median: float
    upper: float
    maximum: float
    mean: float
    commonest: str | None
    commonest_share: float


class FeatureBin(Row, table="distributions", rounded=True):
    feature: str
    start: float
    end: float
    level: str | None
    share: float


class TargetBin(Row, table="target_distribution", rounded=True):
    start: float
    end: float
    level: str | None
    share: float
    rows: int
    people: int


class PredictionRange(Row, table="prediction_ranges"):
    model: str
    quantity: str
    minimum: float
    mean: float
    maximum: float
    label: ByOutput = None
