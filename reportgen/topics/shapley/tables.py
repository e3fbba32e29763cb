"""The tables of the topic shapley."""

from reportgen.record.tables import ByOutput, Row


class MeanShapley(Row, table="shapley"):
    model: str
    feature: str
    mean_absolute: float
    error: float
    label: ByOutput = None


class ShapleyBin(Row, table="shapley_bins", rounded=True):
    model: str
    feature: str
    value: float
    level: str | None
    start: float
    end: float
    rows: int
    share: float
    p10: float
    mean: float
    p90: float
    label: ByOutput = None


class ShapleyAgreement(Row, table="shapley_agreement", rounded=True):
    model: str
    other: str
    feature: str
    gap: float
    correlation: float
    label: ByOutput = None
