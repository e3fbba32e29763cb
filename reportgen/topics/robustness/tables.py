"""The tables of the topic robustness."""

from reportgen.record.tables import Row


class NoiseEffect(Row, table="noise"):
    model: str
    noise: float
    lost: float
    low: float
    high: float
    moved: float
    flipped: float


class MissingEffect(Row, table="missing"):
    model: str
    feature: str
    lost: float
    low: float
    high: float
    moved: float
    flipped: float


class Monotonicity(Row, table="monotone"):
    model: str
    feature: str
    direction: str
    share: float
    worst: float
    size: float


class UnseenLevels(Row, table="unseen_levels"):
    model: str
    feature: str
    levels: int
    rows: int
    share: float
    examples: str
