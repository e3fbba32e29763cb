"""The tables of the topic profiles."""

from reportgen.record.tables import ByOutput, Row


class ObservedBin(Row, table="observed"):
    model: str
    feature: str
    value: float
    level: str | None
    start: float
    end: float
    rows: int
    share: float
    observed: float
    low: float
    high: float
    predicted: float
    label: ByOutput = None


class ProfilePoint(Row, table="profiles"):
    model: str
    feature: str
    kind: str
    value: float
    level: str | None
    prediction: float
    label: ByOutput = None


class ProfileShape(Row, table="profile_shapes"):
    model: str
    feature: str
    size: float
    divergence: float
    spread: float
    rising: float
    falling: float
    label: ByOutput = None


class CurveBand(Row, table="curve_bands", rounded=True):
    model: str
    feature: str
    value: float
    level: str | None
    p10: float
    p25: float
    p75: float
    p90: float
    label: ByOutput = None


class IcePoint(Row, table="curves", rounded=True):
    model: str
    feature: str
    curve: int
    value: float
    level: str | None
    prediction: float
    label: ByOutput = None


class OffData(Row, table="off_data", rounded=True):
    feature: str
    value: float
    level: str | None
    share: float
    impossible: float


class OffDataCause(Row, table="off_data_causes", rounded=True):
    feature: str
    cause: str
    other: str
    share: float
