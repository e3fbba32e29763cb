"""Two classes. The positive one has the code 1, and the one output is its probability."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import msgspec
import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.errors import InputError
from reportgen.record.schema import MetricInfo, ModelInfo, TaskInfo
from reportgen.settings import Costs, Settings
from reportgen.stats import metrics
from reportgen.stats.estimates import Estimate, mean, proportion
from reportgen.tasks import classification
from reportgen.tasks.base import MOST_MAIN_METRICS, Metric, Scored, Task, loss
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
HOW_TO_READ = classification.HOW_TO_READ | {
    "gini": "Gini is 2 × AUC − 1.",
    "ks": "KS is the widest gap between the shares of the two classes that a cut-off flags.",
    "average_precision": "Average precision is 1 at best, and the share of positive rows for guessing.",
    "specificity": "Specificity is the share of the rare class that is not flagged.",
    "cost": "Cost is that of the wrong decisions at each model’s cut-off.",
}


@dataclass(frozen=True)
class Binary(Classification):
    costs: Costs | None = None
    prevalence: float | None = None
    """The positive class's share of the test rows, if either class is rare."""
    models: tuple[ModelInfo, ...] = field(default=(), compare=False)
    is_scorecard: bool = False
    """Its users speak of Gini and KS."""

    @classmethod
    def takes(cls, classes: int) -> bool:
        return classes == 2

    def describe(self) -> TaskInfo:
        residual = "the outcome, 0 or 1, less the predicted probability"
        info = self._describe("binary", "auc", residual, positive=self.classes[1], prevalence=self.prevalence)
        known = info.metrics | METRICS
        if self.costs:
            most = max(self.costs.false_positive, self.costs.false_negative)
            known["cost"] = msgspec.structs.replace(loss("cost per row", most), needs="decisions")
        main = self._main_metrics(known)
        how = " ".join(HOW_TO_READ[name] for name in main if name in HOW_TO_READ)
        return msgspec.structs.replace(
            info,
            metrics=known,
            main_metrics=main,
            more_metrics=info.more_metrics if main == info.main_metrics else (),
            words=msgspec.structs.replace(info.words, metrics=how),
        )

    def _main_metrics(self, known: dict[str, MetricInfo]) -> tuple[str, ...]:
        rates = [] if self.is_scorecard else ["accuracy"]
        if self.prevalence is not None:  # Accuracy would say no more than that one class is common.
            rates = ["average_precision", "recall"] if self.prevalence < 0.5 else ["specificity"]
        wanted = ["auc", *["gini", "ks"] * self.is_scorecard, "log_loss", *rates, *["cost"] * bool(self.costs)]
        main = [name for name in wanted if not (self.models and all(each.lacks(known[name]) for each in self.models))]
        partial = [name for name in main if name != "cost" and any(each.lacks(known[name]) for each in self.models)]
        dropped = [*partial, "ks", "gini"][: max(len(main) - MOST_MAIN_METRICS, 0)]
        return tuple(name for name in main if name not in dropped)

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


def as_used(task: Task, settings: Settings, models: Sequence[ModelInfo], target: Floats, weights: Floats) -> Task:
    """A task of two classes learns its costs, and whether a class is rare. Any other refuses such settings."""
    if not isinstance(task, Binary):
        for name in ("costs", "grades"):
            if getattr(settings, name):
                holds = f"has {len(task.classes)}" if task.classes else "is read as a number"
                raise InputError(f"The setting {name} is for two classes, and {task.target!r} {holds}. Drop it.")
        return task
    some_only_rank, grades = any(model.only_ranks for model in models), np.array(settings.grades)
    is_inside = (grades > 0) & (grades < 1)
    are_probabilities = is_inside.any() and np.isin(grades[~is_inside], (0, 1)).all()
    if len(grades) and not (np.isfinite(grades).all() if some_only_rank else are_probabilities):
        raise InputError(
            f"The setting grades is {list(settings.grades)}. Give the edges between the bands as "
            f"{'finite scores' if some_only_rank else 'probabilities between 0 and 1, such as 0.05 for 5%'}."
        )
    if settings.costs and not any(model.decides for model in models):
        raise InputError("The setting costs needs decisions, and these scores only rank. Set --cutoff, or drop costs.")
    share = float(np.average(target, weights=weights))
    prevalence = share if 0 < min(share, 1 - share) < settings.limits.imbalance else None
    is_scorecard = some_only_rank or bool(settings.grades)
    return replace(task, costs=settings.costs, prevalence=prevalence, models=tuple(models), is_scorecard=is_scorecard)


TASK = Binary
