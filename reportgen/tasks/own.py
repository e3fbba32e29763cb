"""A metric of the user's own: a function of observed and predicted, of which all else is found out by trying it."""

import inspect
import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.errors import InputError
from reportgen.record.schema import MetricInfo
from reportgen.stats.estimates import Estimate
from reportgen.stats.resampling import Resampler
from reportgen.tasks.base import Scored, Task

JACKKNIFE_PARTS = 20
MOST_JACKKNIFED = 200_000
"""With more rows, a part's effect is read off the part itself, so that all parts together cost one pass."""
HOW_CALLED = "It is called on arrays as f(observed, predicted), with classes as codes from 0, and returns one number."
NO_DIRECTION = "gives the same for perfect predictions as for useless ones"
DIRECTIONS: dict[frozenset[float], Literal["higher", "lower"]] = {frozenset([-1]): "higher", frozenset([1]): "lower"}


@dataclass(frozen=True)
class OwnMetric:
    function: Callable[..., Any]
    task: Task
    info: MetricInfo
    is_total: bool = False
    """It grows with the number of rows."""

    @cached_property
    def takes_weights(self) -> bool:
        try:
            return "sample_weight" in inspect.signature(self.function).parameters
        except ValueError:  # Compiled functions may have no signature.
            return False

    def applies_to(self, rows: Scored) -> bool:
        return not self.info.is_closed(rows.only_ranks, rows.decides)

    def call(self, rows: Scored) -> float:
        """The function gets copies, which it may change. What it raises passes through."""
        predicted = np.array(rows.predictions if self.task.info.outputs else rows.predictions[:, 0])
        given = self.task.decided(rows).astype(int) if self.info.given == "decisions" else predicted
        weights = {"sample_weight": rows.weights.copy()} if self.takes_weights else {}
        with warnings.catch_warnings(action="ignore"):  # Trials and small groups would bring a flood of them.
            found = self.function(rows.target.astype(int if self.task.info.has_classes else float), given, **weights)
        return float(found)

    def value(self, rows: Scored) -> float:
        """NaN where the function has no finite answer, as it may not for a group that lacks a class."""
        try:
            found = self.call(rows) if self.applies_to(rows) else math.nan
        except Exception:
            return math.nan
        return found if math.isfinite(found) else math.nan

    def refuse_failure(self, culprit: str, rows: Scored) -> None:
        try:
            self.call(rows)
        except Exception as error:
            raise InputError(f"{culprit} {_raised(error)}. {HOW_CALLED}") from error

    def pooled(self, rows: Scored, resampler: Resampler, indices: Ints | None = None) -> Estimate:
        """A function tells nothing of each row's influence, so parts of the rows are left out in turn."""
        size, whole = len(rows.target), self.value(rows)

        def without_the_rest(kept: Ints) -> float:
            if len(kept) == size or math.isnan(whole):
                return whole
            if size > MOST_JACKKNIFED:
                rest = np.flatnonzero(np.bincount(kept, minlength=size) == 0)
                if not math.isnan(part := self.value(rows.part(rest))):
                    return whole - (part if self.is_total else (part - whole) * len(rest) / len(kept))
            return self.value(rows.part(kept))

        return resampler.jackknife(without_the_rest, JACKKNIFE_PARTS, np.arange(size) if indices is None else indices)


def with_own_metrics(task: Task, functions: Any, samples: Mapping[str, Scored]) -> Task:
    """`samples` are some test rows with each model's predictions, on which every function must work."""
    if not isinstance(functions, Mapping) or not all(isinstance(n, str) and callable(f) for n, f in functions.items()):
        raise InputError('metrics must map names to functions of observed and predicted, such as {"mcc": function}.')
    own, some = {}, next(iter(samples.values()))
    for name, function in functions.items():
        if name.lower() in task.info.metrics or not name.strip() or name.startswith("1-"):
            raise InputError(f"metrics has the name {name!r}, which is empty or reportgen's own. Choose another.")
        own[name] = metric = _understood(name, function, task, some)
        for model, rows in samples.items():
            if metric.applies_to(rows):
                metric.refuse_failure(f"For {model!r}, the metric {name!r}", rows)
    return replace(task, own=own)


def _understood(name: str, function: Callable[..., Any], task: Task, some: Scored) -> OwnMetric:
    """For classes it is given probabilities, unless it refuses them or cannot tell good ones from bad."""
    perfect, *spoilt = _trials(task, some.target)
    faults = []
    for given in ("probabilities", "decisions") if task.info.has_classes else ("predictions",):
        metric = OwnMetric(function, task, MetricInfo(title=name, better=None, given=given))
        try:
            best = metric.call(perfect)
        except Exception as error:
            faults.append(f"On {given} it {_raised(error)}.")
            continue
        moves = np.nan_to_num([metric.value(rows) - best for rows in spoilt])
        if not moves.any():
            faults.append(f"On {given} it {NO_DIRECTION if math.isfinite(best) else 'gives no finite number'}.")
            continue
        shuffled = spoilt[0]
        usual, doubled = (metric.value(shuffled.part(np.arange(len(shuffled.target)).repeat(n))) for n in (1, 2))
        squeezed = metric.value(replace(shuffled, predictions=shuffled.predictions / 100))
        needs: Any = given if given == "decisions" or (given == "probabilities" and squeezed != usual) else None
        info = MetricInfo(
            title=name + " (unweighted)" * bool(np.ptp(some.weights) and not metric.takes_weights),
            # A signed error moves both ways, and so has no better side.
            better=DIRECTIONS.get(frozenset(np.sign(moves[np.abs(moves) > 1e-4 * np.abs(moves).max()]))),
            undefined_when="its function gives no finite number",
            needs=needs,
            given=given,
        )
        return replace(metric, info=info, is_total=bool(usual) and math.isclose(doubled, 2 * usual))
    raise InputError(f"The metric {name!r} cannot be used. {' '.join(faults)} {HOW_CALLED}")


def _trials(task: Task, target: Floats) -> list[Scored]:
    """Predictions that are all but perfect, then the same shuffled, far too low and far too high."""
    if task.info.has_classes:
        target = np.tile(np.arange(-2.0, len(task.classes)).clip(min=0), 50)
    observed, weights = task.observed(target), np.ones(len(target))
    perfect = observed + 1e-6 * (observed.mean(axis=0) - observed)  # Exactly 0 or 1 would pass for a decision.
    pulled = (0.4 * perfect + 0.6 * observed[at] for at in (target.argmin(), target.argmax()))
    return [Scored(target, each, weights) for each in (perfect, np.random.default_rng(0).permutation(perfect), *pulled)]


def _raised(error: Exception) -> str:
    return f"raised {type(error).__name__}: {str(error).rstrip('.')}"
