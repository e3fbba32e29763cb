"""What differs between regression, two classes and many classes, settled once.

A target is a vector: values on the models' scale, or class codes. Predictions have one column for each output:
the value, the positive class's probability, or each class's probability.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from reportgen.arrays import Flags, Floats, Ints
from reportgen.record.schema import TaskInfo
from reportgen.stats import metrics
from reportgen.stats.estimates import Estimate, average, mean, share, undefined

TRANSFORMS: dict[str, tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]] = {
    "log10": (np.log10, lambda values: 10**values),
    "log": (np.log, np.exp),
    "log1p": (np.log1p, np.expm1),
}
"""Each transform of the target, and its inverse."""


@dataclass(frozen=True)
class Scored:
    """Rows with one model's predictions for them."""

    target: Floats
    predictions: Floats
    weights: Floats
    cutoff: float | None = None
    decisions: Ints | None = None
    """The class that the model gave each row, where that does not follow from the probabilities."""

    def part(self, rows: Flags | Ints) -> Scored:
        decisions = None if self.decisions is None else self.decisions[rows]
        return Scored(self.target[rows], self.predictions[rows], self.weights[rows], self.cutoff, decisions)


Metric = Callable[[Scored], Estimate]


@dataclass(frozen=True)
class Task(ABC):
    target: str
    classes: tuple[str, ...] = ()
    transform: str | None = None

    headline: ClassVar[str]
    """The metric that ranks models, and by default measures importance."""

    @property
    @abstractmethod
    def info(self) -> TaskInfo: ...

    @property
    @abstractmethod
    def metrics(self) -> dict[str, Metric]: ...

    @property
    def labels(self) -> tuple[str, ...]:
        """The class of each output where there are several, which tables show in a `label` column."""
        return ()

    @property
    def outputs(self) -> int:
        return len(self.labels) or 1

    def observed(self, target: Floats) -> Floats:
        """What a perfect model would predict."""
        return target[:, None]

    def residuals(self, target: Floats, predictions: Floats) -> Floats:
        return target - predictions[:, 0]

    @abstractmethod
    def row_losses(self, target: Floats, predictions: Floats) -> Floats:
        """Each row's squared error or log loss."""

    def strata(self, target: Floats) -> Ints | None:
        """The parts that every sample must hold."""
        return target.astype(np.int16) if self.classes else None

    def constant(self, target: Floats, weights: Floats) -> Floats:
        """The predictions of a model that knows only the mean, or the share of each class."""
        means = np.average(self.observed(target), axis=0, weights=weights)
        return np.broadcast_to(means, (len(target), self.outputs))


@dataclass(frozen=True)
class Regression(Task):
    headline = "rmse"

    @property
    def info(self) -> TaskInfo:
        return TaskInfo(kind="regression", target=self.target, transform=self.transform, headline=self.headline)

    @property
    def metrics(self) -> dict[str, Metric]:
        def error(rows: Scored) -> Floats:
            return self.residuals(rows.target, rows.predictions)

        def own_error(rows: Scored) -> Floats:
            return self.in_own_units(rows.target) - self.in_own_units(rows.predictions[:, 0])

        on_scale: dict[str, Metric] = {
            "rmse": lambda rows: mean(error(rows) ** 2, rows.weights).root(),
            "mse": lambda rows: mean(error(rows) ** 2, rows.weights, floor=0),
            "mae": lambda rows: mean(np.abs(error(rows)), rows.weights, floor=0),
            "mad": lambda rows: metrics.median(np.abs(error(rows)), rows.weights),
            "r2": lambda rows: metrics.r2(rows.target, rows.predictions[:, 0], rows.weights),
            "bias": lambda rows: mean(error(rows), rows.weights),
            "mape": lambda rows: metrics.percentage_error(
                self.in_own_units(rows.target), self.in_own_units(rows.predictions[:, 0]), rows.weights
            ),
        }
        in_own_units: dict[str, Metric] = {
            "rmse_original": lambda rows: mean(own_error(rows) ** 2, rows.weights).root(),
            "mae_original": lambda rows: mean(np.abs(own_error(rows)), rows.weights, floor=0),
            "bias_original": lambda rows: mean(own_error(rows), rows.weights),
        }
        return on_scale | in_own_units if self.transform else on_scale

    def row_losses(self, target: Floats, predictions: Floats) -> Floats:
        return self.residuals(target, predictions) ** 2

    def in_own_units(self, values: Floats) -> Floats:
        return TRANSFORMS[self.transform][1](values) if self.transform else values


@dataclass(frozen=True)
class Classification(Task):
    @abstractmethod
    def decisions(self, predictions: Floats, cutoff: float | None) -> Ints:
        """The code of the class that each row's probabilities give it."""

    def decided(self, rows: Scored) -> Ints:
        """The code of the class that the model gave each row."""
        return self.decisions(rows.predictions, rows.cutoff) if rows.decisions is None else rows.decisions

    @abstractmethod
    def probability(self, predictions: Floats, code: int) -> Floats:
        """Each row's probability of one class."""

    @abstractmethod
    def _over_classes(self, name: str, rows: Scored) -> Estimate:
        """One number from a metric that is defined for a class against the rest."""

    @property
    def metrics(self) -> dict[str, Metric]:
        def brier(rows: Scored) -> Estimate:
            return mean(((self.observed(rows.target) - rows.predictions) ** 2).sum(axis=1), rows.weights, floor=0)

        def accuracy(rows: Scored) -> Estimate:
            return share((self.decided(rows) == rows.target).astype(float), rows.weights)

        return {
            "auc": lambda rows: self._over_classes("auc", rows),
            "log_loss": lambda rows: mean(self.row_losses(rows.target, rows.predictions), rows.weights, floor=0),
            "brier": brier,
            "accuracy": accuracy,
            "precision": lambda rows: self._over_classes("precision", rows),
            "recall": lambda rows: self._over_classes("recall", rows),
            "f1": lambda rows: self._over_classes("f1", rows),
        }

    def class_metric(self, name: str, rows: Scored, code: int) -> Estimate:
        """`auc`, `precision`, `recall` or `f1` of one class against the rest."""
        members = (rows.target == code).astype(float)
        if name == "auc":
            return metrics.auc(members, self.probability(rows.predictions, code), rows.weights)
        called = (self.decided(rows) == code).astype(float)
        measure = {"precision": metrics.precision, "recall": metrics.recall, "f1": metrics.f1}[name]
        return measure(members, called, rows.weights)


@dataclass(frozen=True)
class Binary(Classification):
    """The positive class has code 1."""

    headline = "auc"

    @property
    def info(self) -> TaskInfo:
        return TaskInfo(kind="binary", target=self.target, classes=self.classes, headline=self.headline)

    def row_losses(self, target: Floats, predictions: Floats) -> Floats:
        return metrics.surprise(np.where(target == 1, predictions[:, 0], 1 - predictions[:, 0]))

    def decisions(self, predictions: Floats, cutoff: float | None) -> Ints:
        return (predictions[:, 0] >= (0.5 if cutoff is None else cutoff)).astype(np.int8)

    def probability(self, predictions: Floats, code: int) -> Floats:
        return predictions[:, 0] if code else 1 - predictions[:, 0]

    def _over_classes(self, name: str, rows: Scored) -> Estimate:
        return self.class_metric(name, rows, 1)


@dataclass(frozen=True)
class Multiclass(Classification):
    headline = "log_loss"

    @property
    def info(self) -> TaskInfo:
        return TaskInfo(kind="multiclass", target=self.target, classes=self.classes, headline=self.headline)

    @property
    def labels(self) -> tuple[str, ...]:
        return self.classes

    def observed(self, target: Floats) -> Floats:
        return (target[:, None] == np.arange(len(self.classes))).astype(float)

    def residuals(self, target: Floats, predictions: Floats) -> Floats:
        return 1 - self._of_true_class(target, predictions)

    def row_losses(self, target: Floats, predictions: Floats) -> Floats:
        return metrics.surprise(self._of_true_class(target, predictions))

    def decisions(self, predictions: Floats, cutoff: float | None) -> Ints:
        return predictions.argmax(axis=1)

    def probability(self, predictions: Floats, code: int) -> Floats:
        return predictions[:, code]

    def _over_classes(self, name: str, rows: Scored) -> Estimate:
        """The plain mean over classes. A class without rows counts only where the metric is defined for it."""
        each = {code: self.class_metric(name, rows, code) for code in range(len(self.classes))}
        counted = [found for code, found in each.items() if not np.isnan(found.value) or (rows.target == code).any()]
        return average(counted) if counted else undefined(len(rows.target))

    def _of_true_class(self, target: Floats, predictions: Floats) -> Floats:
        return predictions[np.arange(len(target)), target.astype(int)]
