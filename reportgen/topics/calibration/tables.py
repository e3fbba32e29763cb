"""The tables of the topic calibration."""

from reportgen.record.tables import ByOutput, Row


class ReliabilityBin(Row, table="reliability"):
    model: str
    predicted: float
    observed: float
    low: float
    high: float
    rows: int
    share: float
    label: ByOutput = None


class CalibrationTerm(Row, table="calibration"):
    model: str
    term: str
    value: float
    low: float
    high: float
    size: float
    p_value: float
    label: ByOutput = None
