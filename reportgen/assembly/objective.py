"""The objective under which a regression is judged: the user's, or else the models' own where the rows allow it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.assembly.dataset import Dataset
from reportgen.assembly.target import Target
from reportgen.errors import InputError
from reportgen.formatting import count, listing
from reportgen.models.fitted import Fitted
from reportgen.record.decision import candidate_of
from reportgen.settings import Settings
from reportgen.tasks import task_for_objective
from reportgen.tasks.base import Task

Predictions = Mapping[str, Sequence[Floats | None]]
"""By model, for each table."""


def with_one_quantile(model_name: str, fitted: Fitted, settings: Settings) -> Fitted:
    """Of a model of several quantiles, the one that `--objective` names."""
    if "," not in (fitted.objective or ""):
        return fitted
    own = [f"quantile:{level}" for level in str(fitted.objective).partition(":")[2].split(",")]
    wanted = settings.objective and task_for_objective(settings.objective)("").info.objective
    if wanted not in own:
        raise InputError(
            f"The model {model_name!r} predicts {len(own)} quantiles, and an audit judges one. "
            f"Choose it with --objective, among {listing(own, len(own))}."
        )
    predict, note = partial(_column, fitted.predict, own.index(wanted)), f"Of its quantiles, {wanted} is audited."
    return replace(
        fitted, estimator=predict, predict=predict, objective=wanted, notes=(*fitted.notes, note), reconcile=None
    )


def _column(predict: Callable[[Any], Any], place: int, rows: Any) -> Floats:
    return np.atleast_2d(predict(rows))[:, place]


def choose_task(target: Target, dataset: Dataset, predictions: Predictions) -> tuple[Task, tuple[str, ...]]:
    """The task, and notes on a choice that the reader would not expect."""
    settings, usual = dataset.settings, target.task
    if usual.info.objective is None:
        return usual, ()
    objective, notes = (settings.objective, ()) if settings.objective else _of_models(dataset, list(predictions))
    task = task_for_objective(objective)(usual.target, transform=usual.transform)
    if not (obstacle := _obstacle(task, target, dataset, predictions)):
        return task, notes
    problem, way_out = obstacle
    require = settings.require
    by_gate = (
        gate.metric for gates in (require.no_worse_than, require.group_gap, require.each_group) for gate in gates
    )
    gated = {*require.min, *require.max, *by_gate}
    if settings.objective or gated & (task.metrics.keys() - usual.metrics.keys()):
        raise InputError(
            f"The models cannot be judged as {objective}: {problem}. {way_out}, or pass another --objective."
        )
    return usual, (f"Judged by squared error and not as {objective}: {problem}. --objective changes that.",)


def _of_models(dataset: Dataset, model_names: Sequence[str]) -> tuple[str, tuple[str, ...]]:
    own = {name: fitted.objective for name, fitted in dataset.models.items() if fitted.objective}
    if not own and dataset.settings.exposure:
        return "poisson", (
            "No model tells its objective, so the rates are judged as poisson. --objective changes that.",
        )
    if len(set(own.values())) < 2:
        return next(iter(own.values()), "squared"), ()
    candidate = candidate_of(dataset.settings, model_names)
    judged = f"as {own[candidate]}, like the candidate" if candidate in own else "by squared error"
    objectives = listing((f"{name} ({objective})" for name, objective in own.items()), 8)
    note = f"The models’ objectives differ: {objectives}. All are judged {judged}. --objective changes that."
    return own.get(candidate or "", "squared"), (note,)


def _obstacle(task: Task, target: Target, dataset: Dataset, predictions: Predictions) -> tuple[str, str] | None:
    """Why the task cannot judge these rows, and what to do about it."""
    loss = task.info.title(task.info.loss)
    if task.info.transform != task.transform:
        return f"the {loss} needs the target in its own units", "Drop --target-transform"
    for part, (table, values) in enumerate(zip(dataset.tables, target.values, strict=True)):
        if rows := int(task.undefined_rows(values, np.ones((len(values), 1))).sum()):
            problem = f"{task.target} is too low for the {loss} in {count(rows, 'row')} of {table.name}"
            return f"{problem}, at 0 or less", "Remove such rows"
        for name, each in predictions.items():
            if (own := each[part]) is not None and (rows := int(task.undefined_rows(values, own).sum())):
                problem = f"{name} predicts 0 or less for {count(rows, 'row')} of {table.name}, which has no {loss}"
                return problem, "Give a function that puts a floor under its predictions"
    return None
