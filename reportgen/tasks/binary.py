"""Two classes. The positive one has the code 1, and the one output is its probability."""

from dataclasses import dataclass, replace

import msgspec
import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.errors import InputError
from reportgen.record.schema import MetricInfo, TaskInfo
from reportgen.settings import Costs, Settings
from reportgen.stats import metrics
from reportgen.stats.estimates import Estimate, mean, proportion
from reportgen.tasks.base import Metric, Scored, Task, loss
from reportgen.tasks.classification import ONE_CLASS, Classification, rate

DEFAULT_CUTOFF = 0.5

METRICS = {
    "gini": MetricInfo(title="Gini", better="higher", least=-1, most=1, undefined_when=ONE_CLASS),
    "ks": MetricInfo(title="KS", better="higher", least=0, most=1, undefined_when=ONE_CLASS),
    "average_precision": MetricInfo(
        title="average precision", better="higher", least=0, most=1, undefined_when=ONE_CLASS
    ),
    "specificity": rate("specificity", undefined_when="every row is positive"),
}
HOW_TO_READ = {
    "average_precision": "Average precision is 1 at best, and the share of positive rows for guessing.",
    "specificity": "Specificity is the share of the rare class that is not flagged.",
    "cost": "Cost is that of the wrong decisions at each model’s cut-off.",
}


@dataclass(frozen=True)
class Binary(Classification):
    costs: Costs | None = None
    prevalence: float | None = None
    """The positive class's share of the test rows, if either class is rare."""

    @classmethod
    def takes(cls, classes: int) -> bool:
        return classes == 2

    def describe(self) -> TaskInfo:
        residual = "the outcome, 0 or 1, less the predicted probability"
        info = self._describe("binary", "auc", residual, positive=self.classes[1], prevalence=self.prevalence)
        main, cost = info.main_metrics, {}
        if self.prevalence is not None:  # Accuracy would say no more than that one class is common.
            main = (*main[:-1], *(("average_precision", "recall") if self.prevalence < 0.5 else ("specificity",)))
        if self.costs:
            main = (*main, "cost")
            most = max(self.costs.false_positive, self.costs.false_negative)
            cost["cost"] = msgspec.structs.replace(loss("cost per row", most), needs="decisions")
        how = " ".join([info.words.metrics, *self._how_to_read(main)])
        return msgspec.structs.replace(
            info,
            metrics=info.metrics | METRICS | cost,
            main_metrics=main,
            more_metrics=info.more_metrics if main == info.main_metrics else (),
            words=msgspec.structs.replace(info.words, metrics=how),
        )

    def _how_to_read(self, names: tuple[str, ...]) -> list[str]:
        return [HOW_TO_READ[name] for name in names if name in HOW_TO_READ]

    @property
    def metrics(self) -> dict[str, Metric]:
        of_ranks: dict[str, Metric] = {
            "auc": lambda rows: rows.ranking.auc(),
            "gini": lambda rows: rows.ranking.auc().scaled(2, -1),
            "ks": lambda rows: rows.ranking.ks(),
            "average_precision": lambda rows: rows.ranking.average_precision(),
        }
        of_decisions: dict[str, Metric] = {
            "specificity": lambda rows: proportion(1.0 - self.decided(rows), rows.weights * (1 - rows.target))
        }
        return of_ranks | super().metrics | of_decisions | ({"cost": self._cost} if self.costs else {})

    def _cost(self, rows: Scored) -> Estimate:
        assert self.costs
        # A constant has no cut-off of its own. At this one it takes the cheaper of flagging all and none.
        flagged = self.decided(replace(rows, cutoff=self.costs.break_even) if rows.cutoff is None else rows)
        if_wrong = np.where(flagged, self.costs.false_positive, self.costs.false_negative)
        return mean(if_wrong * (flagged != rows.target), rows.weights, floor=0)

    def row_losses(self, target: Floats, predictions: Floats) -> Floats:
        return metrics.log_loss_per_row(np.where(target == 1, predictions[:, 0], 1 - predictions[:, 0]))

    def decisions(self, predictions: Floats, cutoff: float | None) -> Ints:
        return (predictions[:, 0] >= (DEFAULT_CUTOFF if cutoff is None else cutoff)).astype(np.int8)

    def probability(self, predictions: Floats, code: int) -> Floats:
        return predictions[:, 0] if code else 1 - predictions[:, 0]

    def class_metric(self, name: str, rows: Scored, code: int) -> Estimate:
        return rows.ranking.auc() if name == "auc" else super().class_metric(name, rows, code)

    def _over_classes(self, name: str, rows: Scored) -> Estimate:
        return self.class_metric(name, rows, 1)


def as_used(task: Task, settings: Settings, target: Floats, weights: Floats) -> Task:
    """A task of two classes learns its costs, and whether a class is rare. Any other refuses such settings."""
    if not isinstance(task, Binary):
        for name in ("costs", "grades"):
            if getattr(settings, name):
                holds = f"has {len(task.classes)}" if task.classes else "is read as a number"
                raise InputError(f"The setting {name} is for two classes, and {task.target!r} {holds}. Drop it.")
        return task
    share = float(np.average(target, weights=weights))
    is_rare = 0 < min(share, 1 - share) < settings.limits.imbalance
    return replace(task, costs=settings.costs, prevalence=share if is_rare else None)


TASK = Binary
