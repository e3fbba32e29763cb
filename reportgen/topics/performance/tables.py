"""The tables of the topic performance."""

from reportgen.record.tables import Row


class Score(Row, table="metrics"):
    model: str
    split: str
    metric: str
    value: float
    low: float
    high: float
    baseline: float


class Skill(Row, table="skill"):
    model: str
    metric: str
    difference: float
    low: float
    high: float


class ResidualQuantile(Row, table="residual_quantiles"):
    model: str
    split: str
    quantile: float
    residual: float


class ClassMetric(Row, table="class_metrics"):
    model: str
    label: str
    metric: str
    value: float
    low: float
    high: float


class ConfusionCell(Row, table="confusion"):
    model: str
    observed: str
    predicted: str
    rows: int
    weight: float


class RankingPoint(Row, table="ranking_curves", rounded=True):
    model: str
    label: str
    selected: float
    recall: float
    false_positive_rate: float
    precision: float


class CutoffRates(Row, table="cutoffs"):
    model: str
    cutoff: float
    selected: float
    precision: float
    recall: float
    false_positive_rate: float
    accuracy: float
    f1: float
