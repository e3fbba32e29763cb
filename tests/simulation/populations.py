"""Populations whose true metrics are known, and how often the intervals hold them."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from sklearn import metrics

from reportgen.stats.resampling import Resampler
from reportgen.tasks.base import Scored, Task
from reportgen.tasks.binary import Binary
from reportgen.tasks.multiclass import Multiclass
from reportgen.tasks.regression import Regression

ROWS, TRUTH_ROWS = 1000, 4_000_000


class Population(NamedTuple):
    name: str
    task: Task
    noise: str = "normal"
    intercept: float = 0
    is_weighted: bool = False
    rows_per_id: int = 1

    def draw(self, n, rng):
        """The target, two models' predictions, the weights and the ids. Rows of one id are alike."""
        ids = np.arange(n) // self.rows_per_id
        signal, blur, other_blur = (rng.normal(size=(3, n)) + rng.normal(size=(3, n))[:, ids]) / 2**0.5
        guesses = [signal + 0.4 * blur, 0.9 * signal + 0.6 * other_blur]
        weights = rng.gamma(4, size=n) if self.is_weighted else np.ones(n)
        if isinstance(self.task, Regression):
            noise = rng.normal(size=n)[ids] if self.noise == "normal" else rng.exponential(size=n) - 1
            return 20 + signal + noise, [20 + each[:, None] for each in guesses], weights, ids
        if isinstance(self.task, Binary):
            truth, *models = (expit(1.5 * each + self.intercept)[:, None] for each in (signal, *guesses))
            return (rng.random(n)[ids] < truth[:, 0]).astype(float), models, weights, ids
        truth, *models = (
            softmax(np.outer(each, [-1, 0, 1]) + np.array([0, 0.4, 0]), axis=1) for each in (signal, *guesses)
        )
        return (truth.cumsum(axis=1) < rng.random((n, 1))).sum(axis=1).astype(float), models, weights, ids


POPULATIONS = (
    Population("Regression", Regression("y")),
    Population("Regression, skewed errors", Regression("y"), noise="exponential"),
    Population("Regression, weights", Regression("y"), is_weighted=True),
    Population("Regression, 4 rows an id", Regression("y"), rows_per_id=4),
    Population("Two classes", Binary("y", ("no", "yes"))),
    Population("Two classes, 13% positive", Binary("y", ("no", "yes")), intercept=-2.6),
    Population("Two classes, weights and ids", Binary("y", ("no", "yes")), is_weighted=True, rows_per_id=4),
    Population("Three classes", Multiclass("y", ("a", "b", "c"))),
)


def true_metrics(task, y, predictions):
    """Weights are drawn apart from all else, so they leave the truth as it is."""
    if isinstance(task, Regression):
        p = predictions[:, 0]
        return {
            "rmse": metrics.root_mean_squared_error(y, p),
            "mse": metrics.mean_squared_error(y, p),
            "mae": metrics.mean_absolute_error(y, p),
            "mad": metrics.median_absolute_error(y, p),
            "r2": metrics.r2_score(y, p),
            "bias": np.mean(y - p),
            "mape": metrics.mean_absolute_percentage_error(y, p),
        }
    is_binary, y = isinstance(task, Binary), y.astype(int)
    p = predictions[:, 0] if is_binary else predictions
    called = (p >= 0.5).astype(int) if is_binary else p.argmax(axis=1)
    rates = metrics.precision_recall_fscore_support(y, called, average="binary" if is_binary else "macro")
    return {
        "auc": metrics.roc_auc_score(y, p, multi_class="ovr"),
        "log_loss": metrics.log_loss(y, p),
        "brier": np.mean((y - p) ** 2) if is_binary else np.mean(((np.eye(3)[y] - p) ** 2).sum(axis=1)),
        "accuracy": metrics.accuracy_score(y, called),
        **dict(zip(("precision", "recall", "f1"), rates, strict=False)),
    }


def coverage(population, runs, seed, truth_rows=TRUTH_ROWS):
    """For each metric, the share of runs whose interval holds the true `metric` and the true `difference`."""
    rng, task = np.random.default_rng(seed), population.task
    y, models, _, _ = population.draw(truth_rows, rng)
    ours, theirs = (true_metrics(task, y, each) for each in models)
    hits = np.zeros((len(ours), 2))
    for _ in range(runs):
        y, models, weights, ids = population.draw(ROWS, rng)
        resampler = Resampler(ids, rng)
        for at, name in enumerate(ours):
            first, second = (resampler.pool(task.metrics[name](Scored(y, each, weights))) for each in models)
            pairs = [(first, ours[name]), (first - second, ours[name] - theirs[name])]
            for side, (estimate, truth) in enumerate(pairs):
                _, low, high = resampler.interval(estimate)
                hits[at, side] += low <= truth <= high
    return pd.DataFrame(hits / runs, list(ours), ["metric", "difference"])
