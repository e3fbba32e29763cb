"""How accurate each model is, on all rows."""

from reportgen.record.tables import Row


class Score(Row, table="metrics"):
    """Each metric on the `test` and `train` rows. `baseline` is the score of predicting a constant."""

    model: str
    split: str
    metric: str
    value: float
    low: float
    high: float
    baseline: float


class Batch(Row, table="metric_batches", rounded=True):
    """The influence of random batches of test rows on the headline metric, by which a diff pairs two reports."""

    model: str
    metric: str
    influence: float


class Skill(Row, table="skill"):
    """A model's score less a constant's, on the test rows."""

    model: str
    metric: str
    difference: float
    low: float
    high: float


class ResidualQuantile(Row, table="residual_quantiles"):
    """The deciles of the residuals."""

    model: str
    split: str
    quantile: float
    residual: float


class DensityCell(Row, table="prediction_density", rounded=True):
    """For a numeric target: the share of the test rows in each cell of a grid. Cells of under 5 people are left out."""

    model: str
    predicted_start: float
    predicted_end: float
    observed_start: float
    observed_end: float
    share: float


class ErrorSpread(Row, table="error_spread"):
    """For a numeric target: the mean absolute residual in bins of the prediction."""

    model: str
    predicted: float
    share: float
    value: float
    low: float
    high: float


class ClassMetric(Row, table="class_metrics"):
    """Each class against the rest, on the test rows."""

    model: str
    label: str
    metric: str
    value: float
    low: float
    high: float


class ConfusionCell(Row, table="confusion"):
    """The test rows by their true class and the one that they were given."""

    model: str
    observed: str
    predicted: str
    rows: int
    weight: float


class RankingPoint(Row, table="ranking_curves", rounded=True):
    """Points of the ROC, precision-recall and gain curves. `selected` is the share of rows that are flagged."""

    model: str
    label: str
    selected: float
    recall: float
    false_positive_rate: float
    precision: float


class CutoffRates(Row, table="cutoffs"):
    """With two classes: the rates at round cut-offs near quantiles of the scores, and at the one in use."""

    model: str
    cutoff: float
    selected: float
    precision: float
    recall: float
    false_positive_rate: float
    accuracy: float
    f1: float
