"""What two classes and many classes share: a prediction is a probability, and each row is given a class."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace

from reportgen.arrays import Floats, Ints
from reportgen.record.schema import MetricInfo, TaskInfo, TaskWords
from reportgen.stats import metrics, recalibration
from reportgen.stats.estimates import Estimate, mean, proportion
from reportgen.stats.ranking import Ranking
from reportgen.tasks.base import Metric, Recalibration, RowEffects, Scored, Task, loss

LEAST_PROBABILITY = 1e-3
"""In the search for segments, so that one confident mistake does not outweigh a whole slice."""
HOW_TO_READ = {
    "auc": "AUC is 1 for a perfect ranking and 0.5 for guessing.",
    "log_loss": "Log loss judges the probabilities, and lower is better.",
}
ONE_CLASS = "the rows hold one class"


def rate(title: str, better: Any = "higher", undefined_when: str = "") -> MetricInfo:
    return MetricInfo(
        title=title, better=better, least=0, most=1, is_share=True, undefined_when=undefined_when, needs="decisions"
    )


METRICS = {
    "auc": MetricInfo(title="AUC", better="higher", least=0, most=1, undefined_when=ONE_CLASS),
    "log_loss": replace(loss("log loss"), needs="probabilities"),
    "brier": replace(loss("Brier score", most=2), needs="probabilities"),
    "accuracy": rate("accuracy"),
    "precision": rate("precision", undefined_when="a class is never predicted"),
    "recall": rate("recall", undefined_when="no row is positive"),
    "f1": rate("F1"),
    # These are measured only by group.
    "selection_rate": rate("selection rate", None),
    "true_positive_rate": rate("true positive rate"),
    "false_positive_rate": rate("false positive rate", "lower"),
    "bias": MetricInfo(title="mean residual", better="nearer", is_share=True, needs="probabilities"),
}


@dataclass(frozen=True)
class Classification(Task):
    option = "classification"
    reads_classes = True

    @abstractmethod
    def _over_classes(self, name: str, rows: Scored) -> Estimate:
        """One number from a metric that is defined for a class against the rest."""

    def _describe(self, kind: str, headline: str, residual: str, **own: Any) -> TaskInfo:
        words = TaskWords(
            metrics=" ".join(HOW_TO_READ.values()),
            residual=residual,
            constant="the share of each class",
        )
        return TaskInfo(
            kind=kind,
            target=self.target,
            classes=self.classes,
            metrics=METRICS,
            headline=headline,
            runner_up="log_loss",
            loss="log_loss",
            skill="auc",
            level="bias",
            main_metrics=("auc", "log_loss", "accuracy"),
            more_metrics=("f1",),
            predicts_mean=True,
            predicts_probabilities=True,
            has_classes=True,
            words=words,
            **own,
        )

    @property
    def metrics(self) -> dict[str, Metric]:
        def brier(rows: Scored) -> Estimate:
            return mean(((self.observed(rows.target) - rows.predictions) ** 2).sum(axis=1), rows.weights, floor=0)

        return {
            "auc": lambda rows: self._over_classes("auc", rows),
            "log_loss": lambda rows: mean(self.row_losses(rows.target, rows.predictions), rows.weights, floor=0),
            "brier": brier,
            "accuracy": lambda rows: proportion((self.decided(rows) == rows.target).astype(float), rows.weights),
            "precision": lambda rows: self._over_classes("precision", rows),
            "recall": lambda rows: self._over_classes("recall", rows),
            "f1": lambda rows: self._over_classes("f1", rows),
        }

    def class_metric(self, name: str, rows: Scored, code: int) -> Estimate:
        members = (rows.target == code).astype(float)
        if name == "auc":
            return Ranking(members, self.probability(rows.predictions, code), rows.weights).auc()
        measure = {"precision": metrics.precision, "recall": metrics.recall, "f1": metrics.f1}[name]
        return measure(members, (self.decided(rows) == code).astype(float), rows.weights)

    def constant(self, target: Floats, weights: Floats) -> Floats:
        return self._mean_prediction(target, weights)

    def strata(self, target: Floats) -> Ints:
        return target.astype(np.int16)

    def mean_outcome(self, observed: Floats, predicted: Floats, weights: Floats) -> Estimate:
        return proportion(observed, weights)

    def recalibration(self, observed: Floats, predicted: Floats, weights: Floats) -> Recalibration:
        share = float(np.average(observed, weights=weights))
        return Recalibration(*recalibration.logistic(observed, predicted, weights), scale=share * (1 - share))

    def corrected(self, observed: Floats, predicted: Floats, weights: Floats, slope: float) -> Floats:
        return recalibration.logistic_fit(observed, predicted, weights, slope)

    def row_effects(self, target: Floats, predictions: Floats) -> Iterator[RowEffects]:
        # Rows near a class boundary cost more under the best of models, so loss is held against what it expected.
        every = np.column_stack([self.probability(predictions, code) for code in range(len(self.classes))])
        losses = -np.log(np.maximum(every, LEAST_PROBABILITY))
        met, expected = losses[np.arange(len(target)), target.astype(int)], (every * losses).sum(axis=1)
        yield RowEffects("loss", met - expected, (every * losses**2).sum(axis=1) - expected**2)
        yield RowEffects("hard", met, np.zeros(len(target)))
        for residuals, predicted in zip((self.observed(target) - predictions).T, predictions.T, strict=True):
            yield RowEffects("bias", residuals, predicted * (1 - predicted))
