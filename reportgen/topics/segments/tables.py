"""The tables of the topic segments."""

from reportgen.record.tables import Row


class Segment(Row, table="segments"):
    model: str
    segment: str
    feature: str
    other: str | None
    reason: str
    rows: int
    share: float
    metric: str
    loss: float
    low: float
    high: float
    overall: float
    ratio: float
    bias: float
    bias_low: float
    bias_high: float
    bias_size: float
    label: str | None
    p_value: float


class SegmentSearch(Row, table="segment_search"):
    features: int
    withheld: int


class Period(Row, table="periods"):
    model: str
    period: str
    start: float
    end: float
    rows: int
    metric: str
    loss: float
    low: float
    high: float
    bias: float
