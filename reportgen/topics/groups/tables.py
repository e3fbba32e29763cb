"""The tables of the topic groups."""

from typing import Any

from reportgen.record.tables import Row


class GroupScore(Row, table="groups"):
    model: str
    group: str
    level: str
    rows: int
    share: float
    metric: str
    label: str | None
    value: float
    low: float
    high: float


class GroupGap(Row, table="group_gaps"):
    model: str
    group: str
    metric: str
    label: str | None
    level: str
    other: str
    value: float
    other_value: float
    difference: float
    difference_low: float
    difference_high: float
    ratio: float
    ratio_low: float
    ratio_high: float
    p_value: float


class GroupDisparity(Row, table="group_disparities"):
    model: str
    group: str
    metric: str
    label: str | None
    level: str
    other: str
    value: float
    other_value: float
    difference: float
    difference_low: float
    difference_high: float
    ratio: float
    ratio_low: float
    ratio_high: float
    p_value: float


class GroupOmission(Row, table="group_omissions"):
    model: Any
    group: Any
    cause: Any
    share: Any
    reason: Any


class GroupDecisions(Row, table="group_decisions"):
    model: str
    predicted: str
    rows: int
