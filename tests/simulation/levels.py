"""Counts, rates, amounts and quantiles whose true model is known, with about 2,000 events in the test rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from sklearn import metrics

import reportgen
from reportgen.stats.resampling import Resampler
from reportgen.tasks import task_for_objective
from reportgen.tasks.base import Scored

FEATURES = ["a", "b", "region"]


def relativity(rows):
    """It averages about 1."""
    return np.exp(0.35 * rows["a"] + 0.01 * (rows["b"] - 50) + 0.3 * (rows["region"] == "north") - 0.22).to_numpy()


class Kind(NamedTuple):
    name: str
    objective: str
    rows: int
    outcome: Callable
    """From each row's relativity times its exposure."""
    truth: Callable
    """From its relativity."""
    has_exposure: bool = False

    def draw(self, n, rng):
        rows = pd.DataFrame(
            {
                "a": rng.normal(size=n),
                "b": rng.uniform(0, 100, n),
                "region": rng.choice(["north", "south", "east"], n, p=[0.4, 0.4, 0.2]),
                "team": rng.choice(["red", "green"], n),
                "years": rng.uniform(0.02, 1, n) if self.has_exposure else 1.0,
            }
        )
        return rows.assign(y=self.outcome(rng, relativity(rows) * rows["years"].to_numpy()))

    def model(self, rows):
        return self.truth(relativity(rows))

    @property
    def options(self):
        return {"objective": self.objective, "exposure": "years" if self.has_exposure else None, "jobs": 1}


KINDS = (
    Kind("Poisson, with exposure", "poisson", 20_000, lambda rng, m: rng.poisson(0.2 * m), lambda m: 0.2 * m, True),
    Kind("Overdispersed counts", "poisson", 4000, lambda rng, m: rng.poisson(rng.gamma(1, m)), lambda m: m),
    Kind("Gamma", "gamma", 2000, lambda rng, m: rng.gamma(1, 900 * m), lambda m: 900 * m),
    Kind(
        "Tweedie, with exposure",
        "tweedie:1.5",
        20_000,
        lambda rng, m: rng.gamma(rng.poisson(0.2 * m), 900),
        lambda m: 180 * m,
        True,
    ),
    Kind("90% quantile", "quantile:0.9", 2000, lambda rng, m: rng.gamma(4, m), lambda m: stats.gamma.ppf(0.9, 4) * m),
    Kind(
        "80% quantile of counts",
        "quantile:0.8",
        2000,
        lambda rng, m: rng.poisson(6 * m),
        lambda m: stats.poisson.ppf(0.8, 6 * m),
    ),
)


def warnings(report):
    assert not report.failures, report.failures
    return {finding.code for finding in report.findings if finding.severity != "note"}


def false_alarms(kind, seed):
    """The codes of the true model's warnings. The analyses that no check reads are left out."""
    rng = np.random.default_rng(seed)
    test, train = kind.draw(kind.rows, rng), kind.draw(kind.rows, rng)
    skip = ["shapley", "interactions", "response", "cases"]
    options = {"train": train, "features": FEATURES, "groups": ["team", "region"], "skip": skip, "effort": "quick"}
    return warnings(reportgen.audit(kind.model, test, "y", **options, **kind.options))


def found_levels(kind, seed):
    """Whether a warning names each model that is 20% off: overall, or in one of two equal groups."""
    test = kind.draw(kind.rows, np.random.default_rng(seed))
    truth, found = kind.model(test), {}
    for where, analysis in (("overall", "calibration"), ("in a group", "groups")):
        for factor in (0.8, 1.2):
            scores = {"off": truth * np.where((test["team"] == "red") | (where == "overall"), factor, 1)}
            report = reportgen.audit(
                None, test, "y", predictions=scores, groups=["team"], only=[analysis], **kind.options
            )
            found[f"×{factor} {where}"] = bool(warnings(report) & {"miscalibrated", "group-disparity"})
    return found


def true_metrics(objective, y, predicted, weights):
    name, _, number = objective.partition(":")
    if name == "quantile":
        options = {"alpha": float(number), "sample_weight": weights}
        return {
            "pinball": metrics.mean_pinball_loss(y, predicted, **options),
            "d2": metrics.d2_pinball_score(y, predicted, **options),
            "coverage": np.average(y <= predicted, weights=weights),
        }
    options = {"power": {"poisson": 1, "gamma": 2}.get(name) or float(number), "sample_weight": weights}
    return {
        "deviance": metrics.mean_tweedie_deviance(y, predicted, **options),
        "d2": metrics.d2_tweedie_score(y, predicted, **options),
        "actual_to_expected": weights @ y / (weights @ predicted),
    }


def coverage(kind, runs, seed, rows=2000, truth_rows=4_000_000):
    """For each metric, the share of runs whose interval holds its value in the population from which they draw."""
    rng, task = np.random.default_rng(seed), task_for_objective(kind.objective)("y")
    table = kind.draw(truth_rows, rng)
    population = Scored((table["y"] / table["years"]).to_numpy(), kind.model(table)[:, None], table["years"].to_numpy())
    truths = true_metrics(kind.objective, population.target, population.predictions[:, 0], population.weights)
    held = pd.Series(0.0, list(truths))
    for _ in range(runs):
        sample = population.part(rng.integers(truth_rows, size=rows))
        resampler = Resampler(np.arange(rows), rng, outcomes=sample.target)
        for name, truth in truths.items():
            _, low, high = resampler.summarise(task.metrics[name](sample))
            held[name] += low <= truth <= high
    return held / runs
