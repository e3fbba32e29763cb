"""The loss by which importance is measured: a metric named by the user, the task's own, or the user's function."""

import inspect
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reportgen.arrays import Ints
from reportgen.errors import InputError, suggest
from reportgen.stats.estimates import Estimate
from reportgen.stats.resampling import Resampler
from reportgen.stats.sampling import shuffle
from reportgen.subject.subject import Subject, stream
from reportgen.tasks.base import Metric, Scored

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
    name, task = subject.settings.loss, subject.task.info
    if subject.loss is not None:
        return _from_function(subject, name or "loss", subject.loss)
    metrics = {key: each for key, each in subject.task.metrics.items() if task.metrics[key].better != "nearer"}
    if name is None:
        name = task.headline
        if math.isnan(subject.estimates[subject.models[0].label][name].value):
            name = task.loss  # The test rows hold one class, so there is no AUC.
    key = name.lower().replace(" ", "").removeprefix("1-")
    if key not in metrics:
        raise InputError(f"There is no loss {name!r} for this task. {suggest(name, metrics)}")
    for model in subject.models:
        if model.engine and math.isnan(subject.estimates[model.label][key].value):
            raise InputError(f"The loss {name!r} is undefined for {model.label!r} on these rows. Choose another.")
    return _from_metric(subject.resampler, key, metrics[key], task.is_higher_better(key))


def _from_metric(resampler: Resampler, name: str, metric: Metric, is_gain: bool) -> Loss:
    def measure(rows: Scored, recipients: Ints, donors: Ints | None) -> Estimate:
        found = metric(rows).complement() if is_gain else metric(rows)
        influence = sum(resampler.pool(found, each).influence for each in (recipients, donors) if each is not None)
        return Estimate(
            found.value, np.asarray(influence), events=resampler.events(recipients), pooled_by=resampler.key
        )

    return Loss(f"1-{name}" if is_gain else name, resampler, measure)


def _from_function(subject: Subject, name: str, function: Callable[..., float]) -> Loss:
    """A function tells nothing of each row's influence, so blocks of rows are left out in turn (the jackknife)."""
    takes_weights = "sample_weight" in inspect.signature(function).parameters

    def call(rows: Scored, kept: Ints) -> float:
        weights = rows.weights[kept]
        if not takes_weights and np.ptp(weights):
            kept = kept[shuffle(weights, stream(subject.settings.seed, "loss"))]
        target = rows.target[kept].astype(int if subject.task.info.has_classes else float)
        predictions = rows.predictions[kept] if subject.task.info.outputs else rows.predictions[kept, 0]
        return float(function(target, predictions, **({"sample_weight": weights} if takes_weights else {})))

    try:
        call(subject.test.scored(subject.models[0]), subject.overview.indices)
    except Exception as error:
        raise InputError(
            f"The loss {name} raised {type(error).__name__}: {error}. It is called as loss(observed, predicted) "
            "on arrays, with classes as codes from 0, and must return one number."
        ) from error

    def measure(rows: Scored, recipients: Ints, donors: Ints | None) -> Estimate:
        # With too few rows, what is left of a sample may lack a class, and the function may then refuse it.
        classes = np.unique(rows.target).size if subject.task.info.has_classes else 1

        def statistic(kept: Ints) -> float:
            return call(rows, kept) if np.unique(rows.target[kept]).size >= classes else math.nan

        return subject.resampler.jackknife(statistic, JACKKNIFE_BLOCKS, recipients, donors)

    return Loss(name, subject.resampler, measure)
