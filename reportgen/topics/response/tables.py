"""The tables of the topic response."""

from reportgen.record.tables import ByOutput, Row


class TypicalValue(Row, table="response_base"):
    feature: str
    value: float
    level: str | None


class ResponsePoint(Row, table="response_curves"):
    model: str
    feature: str
    value: float
    level: str | None
    prediction: float
    label: ByOutput = None


class ResponseCell(Row, table="response_surface", rounded=True):
    model: str
    feature: str
    other: str
    value: float
    level: str | None
    other_value: float
    other_level: str | None
    empty: bool
    prediction: float
    label: ByOutput = None


class FlowValue(Row, table="flow_values"):
    feature: str
    position: int
    value: float
    level: str | None


class FlowPath(Row, table="flow_paths"):
    flow: int
    feature: str
    position: int


class Flow(Row, table="flows"):
    model: str
    flow: int
    prediction: float
    bin: int


class FlowShare(Row, table="flow_shares"):
    model: str
    feature: str
    position: int
    bin: int
    share: float


class FlowRange(Row, table="flow_ranges"):
    model: str
    series: str
    minimum: float
    lower: float
    median: float
    upper: float
    maximum: float
    label: ByOutput = None


class FlowBin(Row, table="flow_bins"):
    bin: int
    name: str | None
    start: float
    end: float
