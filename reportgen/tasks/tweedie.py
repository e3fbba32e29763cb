"""Counts, rates and amounts: a prediction is the mean of a number whose variance grows as a power of that mean."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import msgspec
import numpy as np
import scipy

from reportgen.arrays import Flags, Floats, Ints
from reportgen.record.schema import MetricInfo, TaskInfo
from reportgen.stats import recalibration
from reportgen.stats.estimates import Estimate, mean
from reportgen.stats.lorenz import gini
from reportgen.tasks import regression
from reportgen.tasks.base import Excess, Metric, Recalibration, Scored, loss

FAMILIES = {1.0: "Poisson", 2.0: "Gamma"}
LEAST_MEAN = float(np.finfo(float).eps)
"""Stands for a prediction of 0 or less, under which any outcome above 0 would cost without end."""
WORDS = msgspec.structs.replace(
    regression.WORDS,
    metrics="Deviance is the size of the errors, so lower is better. D² is the share of a constant’s deviance that is "
    "saved; for rare events a few per cent is usual. Actual ÷ expected is 1 when the total is right. Gini is "
    "how well the rows are put in order, from 0 for a constant.",
)


@dataclass(frozen=True)
class Tweedie(regression.Regression):
    power: float = 1.0

    objectives = ("poisson", "gamma", "tweedie:POWER")
    loss_power = 1

    @classmethod
    def parameters(cls, objective: str, number: float) -> dict[str, float]:
        if objective == "tweedie" and not 1 <= number < np.inf:
            raise ValueError("The power must be 1 or more, as in tweedie:1.5.")
        return {"power": {"poisson": 1.0, "gamma": 2.0}.get(objective, number)}

    def describe(self) -> TaskInfo:
        family = FAMILIES.get(self.power, "Tweedie")
        known = regression.METRICS | {
            "deviance": loss(f"{family} deviance"),
            "d2": regression.D2,
            "actual_to_expected": MetricInfo(title="actual ÷ expected", better="nearer", ideal=1, least=0),
            "gini": MetricInfo(title="Gini", better="higher", least=-1, most=1, undefined_when="the target is all 0"),
        }
        return TaskInfo(
            kind="tweedie",
            target=self.target,
            objective=family.lower() if self.power in FAMILIES else f"tweedie:{self.power:g}",
            metrics={name: known[name] for name in self.metrics},
            headline="deviance",
            runner_up="deviance",
            loss="deviance",
            skill="d2",
            level="actual_to_expected",
            main_metrics=("deviance", "d2", "actual_to_expected"),
            more_metrics=("gini",),
            predicts_mean=True,
            words=WORDS,
        )

    @property
    def metrics(self) -> dict[str, Metric]:
        own: dict[str, Metric] = {
            "deviance": self.mean_loss,
            "d2": self.d2,
            "actual_to_expected": _actual_to_expected,
            "gini": lambda rows: gini(rows.target, rows.predictions[:, 0], rows.weights),
        }
        return own | super().metrics

    def row_losses(self, target: Floats, predictions: Floats) -> Floats:
        """The unit deviance."""
        y, mu, p = target, _means(predictions[:, 0]), self.power
        if p == 1:
            return 2 * (scipy.special.xlogy(y, y / mu) - y + mu)
        if p == 2:
            return 2 * (np.log(mu / y) + y / mu - 1)
        return 2 * (y ** (2 - p) / ((1 - p) * (2 - p)) - y * mu ** (1 - p) / (1 - p) + mu ** (2 - p) / (2 - p))

    def undefined_rows(self, target: Floats, predictions: Floats) -> Flags:
        may_be_zero = (target == 0) & (predictions[:, 0] >= 0) & (self.power < 2)
        return ~(may_be_zero | ((target > 0) & (predictions[:, 0] > 0)))

    def mean_outcome(self, observed: Floats, predicted: Floats, weights: Floats) -> Estimate:
        return replace(super().mean_outcome(observed, predicted, weights), floor=0)

    def recalibration(self, observed: Floats, predicted: Floats, weights: Floats) -> Recalibration:
        slope = recalibration.log_linear(observed, _means(predicted), weights, self.power)
        return Recalibration(slope, scale=float(np.average(observed, weights=weights)))

    def corrected(self, observed: Floats, predicted: Floats, weights: Floats, slope: float) -> Floats:
        mu = recalibration.powered(_means(predicted), slope)
        return _means(mu * np.average(observed / mu, weights=weights * mu ** (2 - self.power)))

    def excesses(self, rows: Scored) -> Iterator[Excess]:
        y, mu, weights = rows.target, _means(rows.predictions[:, 0]), rows.weights
        residuals = y - mu * (weights @ y / (weights @ mu))
        variances = mu**self.power / weights
        variances *= (weights**2 @ residuals**2) / (weights**2 @ variances)
        yield Excess(residuals, variances, y, mu)
        yield Excess(-residuals, variances, mu, y)

    def level_precision(self, rows: Scored, units: Ints) -> float:
        """For counts, the events that are expected."""
        mu = _means(rows.predictions[:, 0])
        return float((rows.weights @ mu) ** 2 / (rows.weights @ mu**self.power))

    def event_size(self, rows: Scored) -> float:
        """The Poisson deviance also serves for amounts, but those are seldom under 1 a row."""
        return 1.0 if self.power == 1 and rows.weights @ rows.predictions[:, 0] < len(rows.target) else np.nan


def _means(predicted: Floats) -> Floats:
    return np.where(predicted <= 0, LEAST_MEAN, predicted)


def _actual_to_expected(rows: Scored) -> Estimate:
    return replace(mean(rows.target, rows.weights) / mean(rows.predictions[:, 0], rows.weights), floor=0)


TASK = Tweedie
