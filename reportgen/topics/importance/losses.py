"""The loss by which importance is measured: a metric named by the user, the task's own, or the user's function."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reportgen.arrays import Ints
from reportgen.errors import CannotCompute, InputError, suggest
from reportgen.record.schema import MetricInfo
from reportgen.stats.estimates import Estimate
from reportgen.stats.resampling import Resampler
from reportgen.stats.sampling import shuffle
from reportgen.subject.subject import Subject, stream
from reportgen.tasks.base import Metric, Scored
from reportgen.tasks.own import OwnMetric

JACKKNIFE_BLOCKS = 12


class Loss(NamedTuple):
    """`measure(rows, recipients, donors)` is the loss on shuffled rows, pooled for `resampler`.

    A shuffled row depends on two test rows: the one that took a value and the one that gave it. Sampling error
    comes from both, so its influence is counted for both. `donors` is None where nothing was shuffled.
    """

    name: str
    resampler: Resampler
    measure: Callable[[Scored, Ints, Ints | None], Estimate]


def choose_loss(subject: Subject) -> Loss:
    name, task = subject.settings.loss, subject.task
    if subject.loss is not None:
        return _from_function(subject, name or "loss", _tried(subject, name or "loss", subject.loss), is_gain=False)
    known = [key for key in (*task.metrics, *task.own) if task.info.metrics[key].better in ("higher", "lower")]
    if name is None:
        name = task.info.headline
        if math.isnan(subject.estimates[subject.models[0].label][name].value):
            name = task.info.loss  # The test rows hold one class, so there is no AUC.
    key = name if name in known else name.lower().replace(" ", "").removeprefix("1-")
    if key not in known:
        raise InputError(f"There is no loss {name!r} for this task. {suggest(name, known)}")
    for model in subject.models:
        if model.engine and math.isnan(subject.estimates[model.label][key].value):
            raise InputError(f"The loss {name!r} is undefined for {model.label!r} on these rows. Choose another.")
    is_gain = task.info.is_higher_better(key)
    name = f"1-{key}" if is_gain else key
    if key in task.own:
        return _from_function(subject, name, task.own[key], is_gain)
    return _from_metric(subject.resampler, name, task.metrics[key], is_gain)


def _from_metric(resampler: Resampler, name: str, metric: Metric, is_gain: bool) -> Loss:
    def measure(rows: Scored, recipients: Ints, donors: Ints | None) -> Estimate:
        found = metric(rows).complement() if is_gain else metric(rows)
        influence = sum(resampler.pooled_influence(found, each) for each in (recipients, donors) if each is not None)
        return Estimate(
            found.value, np.asarray(influence), events=resampler.events(recipients), pooled_by=resampler.key
        )

    return Loss(name, resampler, measure)


def _tried(subject: Subject, name: str, function: Callable[..., float]) -> OwnMetric:
    metric = OwnMetric(function, subject.task, MetricInfo(title=name, better="lower"))
    metric.refuse_failure(f"The loss {name}", subject.test.scored(subject.models[0], subject.overview.indices))
    return metric


def _from_function(subject: Subject, name: str, metric: OwnMetric, is_gain: bool) -> Loss:
    def measure(rows: Scored, recipients: Ints, donors: Ints | None) -> Estimate:
        def statistic(kept: Ints) -> float:
            # A sample's weights undo how it was drawn, so a function that takes none gets rows drawn by weight.
            if not metric.takes_weights and np.ptp(rows.weights[kept]):
                kept = kept[shuffle(rows.weights[kept], stream(subject.settings.seed, "loss"))]
            # On all the rows an error counts. What is left of them may lack a class.
            return (metric.call if len(kept) == len(recipients) else metric.value)(rows.part(kept))

        found = subject.resampler.jackknife(statistic, JACKKNIFE_BLOCKS, recipients, donors)
        if not math.isfinite(found.value):
            raise CannotCompute(f"The loss {name} gives no finite number on some shuffled rows. Choose another.")
        return found.complement() if is_gain else found

    return Loss(name, subject.resampler, measure)
