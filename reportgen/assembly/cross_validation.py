"""A subject whose outcomes meet only the predictions of models that were fitted without them."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import msgspec
import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.assembly.decisions import decide
from reportgen.assembly.folds import Fold, choose_folds
from reportgen.assembly.runner import Runner
from reportgen.engines.base import Engine
from reportgen.errors import InputError, describe
from reportgen.formatting import count, percent
from reportgen.models.probing.calling import thinned
from reportgen.models.probing.fidelity import training_input
from reportgen.models.refitting import Refit, cannot_refit, offset_argument, refitter
from reportgen.record.schema import Source
from reportgen.runtime.pickling import for_threads
from reportgen.subject.subject import Model, Subject

COMPARED_ROWS = 2000
UNLIKE, FOREIGN = 0.1, 0.5
"""Distances between a model and its refit on all rows, in standard deviations of the predictions: one that is worth
a note, and one at which they are different models, unless the folds differ as much among themselves."""


class _Way(NamedTuple):
    """What a model's fit may have been given, beside its rows."""

    weights: Floats | None = None
    offset: str | None = None
    """The keyword that took the exposure's logarithm. The target was then the total, and not the rate."""


def cross_validated(subject: Subject, runners: Mapping[str, Runner], cv: Any, exposure: Floats) -> Subject:
    every, seed = subject.test, subject.settings.seed
    if unfit := [model.label for model in subject.models if model.label not in runners]:
        raise cannot_refit(unfit[0], "it is known only by its scores")
    refits = {name: refitter(runner.caller.binding.fitted, name, seed) for name, runner in runners.items()}
    folds, how = choose_folds(cv, subject)
    _refuse_lost_outcomes(subject, folds)
    fold_of = np.full(len(every), -1)
    for at, fold in enumerate(folds):
        fold_of[fold.test] = at
    tested = np.flatnonzero(fold_of >= 0)
    with warnings.catch_warnings(action="ignore"):  # Each would come once for every fold.
        results = [
            _Refits(each, runners[each.label], refits[each.label], subject, folds, exposure) for each in subject.models
        ]
        models, predictions, notes = zip(*(each.held_out(tested) for each in results), strict=True)
    part = every.part(tested)
    held_out = {model.label: each for model, each in zip(models, predictions, strict=True)}
    untested = len(every) - len(tested)
    account = (
        f"{'Each model was' if models[1:] else 'The model was'} refitted in {count(len(folds), 'fold')}{how}."
        + f" No fold holds out {count(untested, 'row')}, used only for fitting." * bool(untested)
        + " Scores, failures and importance come from the held-out folds; curves and cases describe the model as given."
    )
    sources = (_without(each, untested) if each.role == "data" else each for each in subject.sources)
    return replace(
        subject,
        models=models,
        test=replace(part, predictions=held_out, folds=fold_of[tested], apparent=part.predictions),
        apparent=replace(every, name="train"),
        sources=tuple(sources),
        notes=(account, *filter(None, notes), *subject.notes),
    )


def _without(source: Source, rows: int) -> Source:
    return msgspec.structs.replace(source, rows=(source.rows or 0) - rows, left_out=source.left_out + rows)


def _refuse_lost_outcomes(subject: Subject, folds: Sequence[Fold]) -> None:
    target, task = subject.test.target, subject.task.info
    for fold in folds if task.has_classes else ():
        if lost := sorted(set(range(len(task.classes))) - set(np.unique(target[fold.train]).astype(int))):
            raise InputError(
                f"A fold of --cv would be fitted without any row of the class {task.classes[lost[0]]!r}. "
                "Give more rows of it, pool it with another class, or choose other folds."
            )
    if not task.has_classes and not all(target[fold.train].any() for fold in folds):
        raise InputError(
            f"A fold of --cv would be fitted on rows in which {task.target!r} is always 0. Give more rows with an "
            "event, or choose other folds."
        )


@dataclass(frozen=True, eq=False)
class _Refits:
    model: Model
    runner: Runner
    refit: Refit
    subject: Subject
    folds: Sequence[Fold]
    exposure: Floats

    def held_out(self, tested: Ints) -> tuple[Model, Floats, str | None]:
        """The model with its refits, their predictions for the rows that they were not fitted on, and any caveat."""
        rows, name, task = self.subject.test, self.model.label, self.subject.task
        way, whole = self._as_it_was_fitted()
        each = self.runner.workers.map if for_threads(self.runner.predictor) else map
        refits = list(each(lambda fold: self._fit(fold.train, way), self.folds))
        predictions, decided = np.zeros_like(rows.predictions[name]), np.zeros(len(rows), dtype=int)
        own_rule = task.info.has_classes and self.subject.settings.cutoff_of(name) is None
        for refit, (_, test) in zip(refits, self.folds, strict=True):
            predictions[test] = self._predict(refit, test)
            found = decide(refit.caller, task, refit.outputs, rows.rows[test]) if own_rule else None
            own_rule, decided[test] = found is not None, 0 if found is None else found

        @cache
        def engine_of(fold: int) -> Engine:
            return refits[fold].engine(rows.rows[self.folds[fold].train])

        decisions = {"train": self.model.decisions["test"]} if self.model.decisions else {}
        if own_rule and (decided[tested] != task.decisions(predictions[tested], self.model.info.cutoff)).any():
            decisions["test"] = decided[tested]
        model = replace(self.model, decisions=decisions, fold_engine=engine_of)
        return model, predictions[tested], self._judge_likeness(whole, refits)

    def _as_it_was_fitted(self) -> tuple[_Way, Floats]:
        """No model tells which weights it was fitted with, so each way is tried on all rows."""
        every, tried, errors = np.arange(len(self.subject.test)), [], []
        for way in self._ways():
            try:
                tried.append((way, self._predict(self._fit(every, way), self._compared)))
            except InputError as error:  # It may take no weights.
                errors.append(error)
        if not tried:
            raise errors[0]
        return min(tried, key=lambda each: self._distance(self._given, each[1]))

    def _ways(self) -> list[_Way]:
        settings, both = self.subject.settings, self.subject.test.weights
        ways = [_Way()] + [_Way(both)] * bool(np.ptp(both))
        if not settings.exposure:
            return ways
        ways += [_Way(self.exposure)] * bool(settings.weight)
        if not (keyword := offset_argument(self.runner.caller.binding.fitted)):
            return ways
        with_offset = [_Way(None, keyword)] + [_Way(both / self.exposure, keyword)] * bool(settings.weight)
        return with_offset if self.model.label in settings.offset else ways + with_offset

    def _judge_likeness(self, whole: Floats, refits: Sequence[Runner]) -> str | None:
        """What a call of fit() was told, such as when to stop, is lost. That shows in the refit on all rows."""
        distance, name = self._distance(self._given, whole), self.model.label
        if distance <= UNLIKE:
            return None
        scatter = np.mean([self._distance(self._predict(each, self._compared), whole) for each in refits[:5]])
        if distance > max(FOREIGN, 2 * scatter * len(refits) ** 0.5):
            raise cannot_refit(
                name,
                "fitted again on all rows, it becomes quite another model, so it was fitted on "
                "other data or with arguments of fit() that it does not keep",
            )
        return (
            f"Fitted again on all rows, {name} differs from the model that was given by {percent(distance)} of the "
            "predictions’ spread. It is random, or was fitted on other rows or with arguments that it does not keep."
        )

    @cached_property
    def _compared(self) -> Ints:
        return thinned(np.arange(len(self.subject.test)), COMPARED_ROWS)

    @cached_property
    def _given(self) -> Floats:
        return self.subject.test.predictions[self.model.label][self._compared]

    @staticmethod
    def _distance(first: Floats, second: Floats) -> float:
        spread = max(first.var(axis=0).sum(), second.var(axis=0).sum(), 1e-12 * np.mean(first**2)) or 1.0
        return float(np.sqrt(((first - second) ** 2).mean(axis=0).sum() / spread))

    def _fit(self, indices: Ints, way: _Way) -> Runner:
        caller, target = self.runner.caller, self.subject.test.target[indices]
        given = caller.binding.fitted
        if places := self.runner.outputs.places:
            if None in places:
                raise cannot_refit(self.model.label, "it was not fitted on every class of the target")
            target = np.array(given.classes or range(len(places)))[np.array(places)][target.astype(int)]
        weights, offset = None if way.weights is None else way.weights[indices], {}
        if way.offset:
            target, offset = target * self.exposure[indices], {way.offset: np.log(self.exposure[indices])}
        try:
            fitted = self.refit(training_input(caller, indices), target, weights, **offset)
        except Exception as error:
            raise cannot_refit(self.model.label, f"its fit fails. {describe(error).rstrip('.')}") from error
        if not set(fitted.names or ()) <= set(given.names or fitted.names or ()):
            raise cannot_refit(self.model.label, "it then reads other columns, so it picks them by place or dtype")
        return replace(self.runner, caller=replace(caller, binding=replace(caller.binding, fitted=fitted)))

    def _predict(self, refit: Runner, indices: Ints) -> Floats:
        rows, target = self.subject.test.rows[indices], self.subject.test.target[indices]
        try:
            predictions = refit.predictor(rows)
            if not np.isfinite(predictions).all() or self.subject.task.undefined_rows(target, predictions).any():
                raise ValueError("some of its predictions are not finite, or have no loss")
        except Exception as error:
            raise InputError(
                f"Refitted for --cv, the model {self.model.label!r} fails on rows that it has not seen: "
                f"{describe(error)} If a rare category is the cause, have its encoder ignore unknown ones."
            ) from error
        return predictions
