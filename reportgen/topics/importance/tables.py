"""The tables of the topic importance."""

from reportgen.record.tables import Row


class Importance(Row, table="importance"):
    model: str
    feature: str
    loss: float
    difference: float
    ratio: float
    low: float
    high: float
    sd: float
    least: float
    most: float
    share: float
    rank: int
    own: float
    own_measure: str | None


class GroupImportance(Row, table="group_importance"):
    model: str
    group: str
    loss: float
    difference: float
    ratio: float
    low: float
    high: float
    sd: float
    least: float
    most: float


class GroupMember(Row, table="group_members"):
    group: str
    source: str
    feature: str


class ImportanceLosses(Row, table="importance_losses"):
    model: str
    metric: str
    intact: float
    chance: float


class LeadingFeature(Row, table="leading"):
    feature: str
    share: float
