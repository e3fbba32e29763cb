"""Which model is better, and where the models part."""

from reportgen.record.tables import ByOutput, Row


class Difference(Row, table="comparison"):
    """The score of `model` less that of `other`, for each pair in both orders."""

    model: str
    other: str
    metric: str
    difference: float
    low: float
    high: float


class Rank(Row, table="ranking"):
    """A model is `tied` if it is not clearly behind the best, allowing for the number of pairs."""

    model: str
    rank: int
    metric: str
    value: float
    tied: bool


class ResidualBin(Row, table="residual_histogram", rounded=True):
    """Over the middle 99% of every model's residuals."""

    model: str
    start: float
    end: float
    share: float


class ResidualBox(Row, table="residual_boxes"):
    """Percentiles and the root mean square of the absolute residuals."""

    model: str
    p05: float
    p25: float
    p50: float
    p75: float
    p95: float
    rms: float
    worst_share: float  # The largest part of the squared error, deviance or pinball loss that one row has.


class Disagreement(Row, table="disagreement"):
    """The bins in which the best model's predictions part most from each other model's."""

    model: str
    other: str
    feature: str
    start: float
    end: float
    level: str | None
    rows: int
    gap: float  # The mean of `model` less `other`.
    overall: float  # The mean absolute difference on all rows.
    label: ByOutput = None


class RankAgreement(Row, table="rank_agreement"):
    """Spearman's correlation of two models' permutation importance."""

    model: str
    other: str
    correlation: float
