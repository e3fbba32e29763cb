"""The tables of the topic interactions."""

from reportgen.record.tables import ByOutput, Row


class Interaction(Row, table="interactions"):
    model: str
    feature: str
    other: str
    h: float
    size: float
    spread: float
    label: ByOutput = None


class SurfaceCell(Row, table="surfaces", rounded=True):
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
