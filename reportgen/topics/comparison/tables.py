"""The tables of the topic comparison."""

from reportgen.record.tables import ByOutput, Row


class Difference(Row, table="comparison"):
    model: str
    other: str
    metric: str
    difference: float
    low: float
    high: float


class Rank(Row, table="ranking"):
    model: str
    rank: int
    metric: str
    value: float
    tied: bool


class ResidualBin(Row, table="residual_histogram", rounded=True):
    model: str
    start: float
    end: float
    share: float


class ResidualBox(Row, table="residual_boxes"):
    model: str
    p05: float
    p25: float
    p50: float
    p75: float
    p95: float
    rms: float
    worst_share: float


class Disagreement(Row, table="disagreement"):
    model: str
    other: str
    feature: str
    start: float
    end: float
    level: str | None
    rows: int
    gap: float
    overall: float
    label: ByOutput = None


class RankAgreement(Row, table="rank_agreement"):
    model: str
    other: str
    correlation: float
