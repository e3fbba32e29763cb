"""Two classes. The positive one has the code 1, and the one output is its probability."""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.record.schema import TaskInfo
from reportgen.stats import metrics
from reportgen.stats.estimates import Estimate
from reportgen.tasks.base import Scored
from reportgen.tasks.classification import Classification

DEFAULT_CUTOFF = 0.5


@dataclass(frozen=True)
class Binary(Classification):
    @classmethod
    def takes(cls, classes: int) -> bool:
        return classes == 2

    def describe(self) -> TaskInfo:
        residual = "the outcome, 0 or 1, less the predicted probability"
        return self._describe("binary", "auc", residual, positive=self.classes[1])

    def row_losses(self, target: Floats, predictions: Floats) -> Floats:
        return metrics.log_loss_per_row(np.where(target == 1, predictions[:, 0], 1 - predictions[:, 0]))

    def decisions(self, predictions: Floats, cutoff: float | None) -> Ints:
        return (predictions[:, 0] >= (DEFAULT_CUTOFF if cutoff is None else cutoff)).astype(np.int8)

    def probability(self, predictions: Floats, code: int) -> Floats:
        return predictions[:, 0] if code else 1 - predictions[:, 0]

    def _over_classes(self, name: str, rows: Scored) -> Estimate:
        return self.class_metric(name, rows, 1)


TASK = Binary
