"""Populations whose true metrics are known, and how often the intervals hold them."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import signal, special, stats

from reportgen.stats.estimates import mean
from reportgen.stats.resampling import Resampler
from reportgen.tasks.base import Scored, Task
from reportgen.tasks.binary import Binary
from reportgen.tasks.multiclass import Multiclass
from reportgen.tasks.quantile import Quantile
from reportgen.tasks.regression import Regression
from reportgen.tasks.tweedie import Tweedie

TRUTH_ROWS = 1_000_000
NUMBER, CLASS, COUNT, QUANTILE = Regression("y"), Binary("y", ("no", "yes")), Tweedie("y"), Quantile("y", level=0.9)


def persistent(size, autocorrelation, rng):
    """A standard normal autoregression of order 1."""
    steps = rng.normal(size=size)
    steps[1:] *= np.sqrt(1 - autocorrelation**2)
    return signal.lfilter([1], [1, -autocorrelation], steps)


class Population(NamedTuple):
    name: str
    task: Task
    noise: str = "normal"
    intercept: float = 0
    is_weighted: bool = False
    rows_per_id: int = 1
    rows: int = 1000
    autocorrelation: float | None = None
    """Of the features and the errors, from one time to the next. None where the rows have no time."""
    rows_per_time: int = 1
    cutoff: float | None = None

    def keys(self, n):
        """The ids and the times. Where both repeat, every id is seen at every time."""
        order = np.arange(n)
        is_panel = self.rows_per_id > 1 and self.rows_per_time > 1
        time = None if self.autocorrelation is None else (order // self.rows_per_time).astype(float)
        return order % self.rows_per_time if is_panel else order // self.rows_per_id, time

    def draw(self, n, rng):
        """The target, two models' predictions and the weights. Rows of one id, or of one time, are alike."""
        ids, time = self.keys(n)

        def normal():
            parts = [rng.normal(size=n)[ids]] * (self.rows_per_id > 1)
            if time is not None:
                parts.append(persistent(n, self.autocorrelation, rng)[time.astype(int)])
            if not parts or self.rows_per_id * self.rows_per_time > 1:
                parts.append(rng.normal(size=n))
            return sum(parts) / len(parts) ** 0.5

        truth, noise = normal(), normal()
        guesses, chance = [truth + 0.4 * normal(), 0.9 * truth + 0.6 * normal()], special.ndtr(noise)
        weights = rng.gamma(4, size=n) if self.is_weighted else np.ones(n)
        if isinstance(self.task, Tweedie):
            true, *models = (np.exp(0.6 * each + self.intercept) for each in (truth, *guesses))
            target = stats.poisson.ppf(chance, true) if time is not None else rng.poisson(true).astype(float)
            if self.task.power > 1:
                target = rng.gamma(target)
        elif isinstance(self.task, Binary):
            true, *models = (special.expit(1.5 * each + self.intercept) for each in (truth, *guesses))
            target = (chance < true).astype(float)
        elif isinstance(self.task, Multiclass):
            logits = (np.outer(each, [-1, 0, 1]) + np.array([0, 0.4, 0]) for each in (truth, *guesses))
            true, *models = (special.softmax(each, axis=1) for each in logits)
            target = (true.cumsum(axis=1) < chance[:, None]).sum(axis=1).astype(float)
        else:
            target = 20 + truth + (noise if self.noise == "normal" else -np.log(chance) - 1)
            models = [20 + each + self.intercept for each in guesses]
        return target, [each.reshape(n, -1) for each in models], weights


POPULATIONS = (
    Population("Regression", NUMBER),
    Population("Regression, skewed errors", NUMBER, noise="exponential"),
    Population("Regression, weights", NUMBER, is_weighted=True),
    Population("Regression, 4 rows an id", NUMBER, rows_per_id=4),
    Population("Two classes", CLASS),
    Population("Two classes, 13% positive", CLASS, intercept=-2.6),
    Population("Two classes, weights and ids", CLASS, is_weighted=True, rows_per_id=4),
    Population("Three classes", Multiclass("y", ("a", "b", "c"))),
    Population("Counts, weights", COUNT, intercept=-2, is_weighted=True),
    Population("Amounts", Tweedie("y", power=1.5), intercept=-1),
    Population("A quantile", QUANTILE, intercept=1.4),
)
IN_TIME = (
    *(
        Population(f"{name}, {rows:,} rows at {rho}", task, intercept=intercept, rows=rows, autocorrelation=rho)
        for name, task, intercept in (
            ("Regression", NUMBER, 0),
            ("Two classes", CLASS, 0),
            ("A quantile", QUANTILE, 1.4),
        )
        for rows, rho in ((200, 0.9), (1000, 0.9), (5000, 0.9))
    ),
    *(Population(f"Regression, 1,000 rows at {rho}", NUMBER, autocorrelation=rho) for rho in (0, 0.5)),
    Population("Counts, 1,000 rows at 0.9", COUNT, autocorrelation=0.9),
    Population("12 times of 100 rows that share a shock", NUMBER, rows=1200, autocorrelation=0, rows_per_time=100),
    Population("200 times of 10 rows, at 0.9", NUMBER, rows=2000, autocorrelation=0.9, rows_per_time=10),
    Population("A panel of 40 ids and 50 times, at 0.5", NUMBER, "normal", 0, False, 50, 2000, 0.5, 40),
)
FEW_EVENTS = tuple(
    Population(f"{name}, {expected} events expected", task, intercept=intercept, rows=expected * rows, cutoff=0.1)
    for name, task, intercept, rows in (
        ("Two classes", CLASS, -4.5, 35),
        ("Counts", COUNT, -3.7, 35),
        ("Amounts", Tweedie("y", power=1.5), -3.7, 35),
    )
    for expected in (3, 8)
)


def _scored(population, n, rng):
    """The rows as both models score them."""
    y, models, weights = population.draw(n, rng)
    return [Scored(y, each, weights, population.cutoff) for each in models]


def _values(task, rows):
    built_in = {name: metric(rows).value for name, metric in task.metrics.items()}
    return built_in | {name: metric.value(rows) for name, metric in task.own.items()}


@cache
def _truths(population, rows):
    return [_values(population.task, each) for each in _scored(population, rows, np.random.default_rng(0))]


def coverage(population, runs, seed, truth_rows=TRUTH_ROWS):
    """For each metric, the share of intervals that hold the true `metric` and the true `difference`.

    Where events are few, only tables with 2 to 10 of them count. An undefined metric is left out.
    """
    rng, (ids, time) = np.random.default_rng(seed), population.keys(population.rows)
    apart = Population("", population.task, population.noise, population.intercept, cutoff=population.cutoff)
    truths = _truths(apart, truth_rows)  # Ids, time and weights leave them as they are.
    hits = []
    while len(hits) < runs * len(truths[0]):
        scored = _scored(population, population.rows, rng)
        if population in FEW_EVENTS and not 2 <= np.count_nonzero(scored[0].target) <= 10:
            continue
        errors = (mean(population.task.residuals(each.target, each.predictions), each.weights) for each in scored)
        resampler = Resampler(ids, rng, time=time, outcomes=scored[0].target, errors=errors)
        found = [population.task.estimates(rows, resampler) for rows in scored]
        for name in truths[0]:
            first, second, ours, theirs = (each[name] for each in (*found, *truths))
            pairs = (resampler.interval(first), ours), (resampler.interval(first - second), ours - theirs)
            hits.append(
                [name, *(np.nan if np.isnan(low) else float(low <= true <= high) for (_, low, high), true in pairs)]
            )
    return pd.DataFrame(hits, columns=["name", "metric", "difference"]).groupby("name", sort=False).mean().dropna()
