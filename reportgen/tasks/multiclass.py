"""More than two classes, with an output for each."""

from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.record.schema import TaskInfo
from reportgen.stats import metrics
from reportgen.stats.estimates import Estimate, average, undefined
from reportgen.tasks.base import Scored
from reportgen.tasks.classification import Classification


@dataclass(frozen=True)
class Multiclass(Classification):
    @classmethod
    def takes(cls, classes: int) -> bool:
        return classes > 2

    def describe(self) -> TaskInfo:
        residual = "1 − the probability given to the true class"
        return self._describe("multiclass", "log_loss", residual, outputs=self.classes)

    def observed(self, target: Floats) -> Floats:
        return (target[:, None] == np.arange(len(self.classes))).astype(float)

    def residuals(self, target: Floats, predictions: Floats) -> Floats:
        return 1 - self._of_true_class(target, predictions)

    def row_losses(self, target: Floats, predictions: Floats) -> Floats:
        return metrics.log_loss_per_row(self._of_true_class(target, predictions))

    def decisions(self, predictions: Floats, cutoff: float | None) -> Ints:
        return predictions.argmax(axis=1)

    def probability(self, predictions: Floats, code: int) -> Floats:
        return predictions[:, code]

    def _over_classes(self, name: str, rows: Scored) -> Estimate:
        """The plain mean over classes. A class without rows counts only where the metric is defined for it."""
        rows = replace(rows, decisions=self.decided(rows))
        each = {code: self.class_metric(name, rows, code) for code in range(len(self.classes))}
        counted = [found for code, found in each.items() if not np.isnan(found.value) or (rows.target == code).any()]
        return average(counted) if counted else undefined(len(rows.target))

    def _of_true_class(self, target: Floats, predictions: Floats) -> Floats:
        return predictions[np.arange(len(target)), target.astype(int)]


TASK = Multiclass
