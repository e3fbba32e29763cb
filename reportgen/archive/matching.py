"""What in one report is the counterpart of what in another: models, metrics, test rows and gates."""

from collections.abc import Callable
from typing import Any

from reportgen.record.schema import GateOutcome, Record

Pairs = dict[str, str]
"""For each model of the new record that has a counterpart, the old one's label."""

UNDER_ANY_OBJECTIVE = ("rmse", "mse", "mae", "mad", "mape", "r2", "bias", "gini", "actual_to_expected")
"""The formula of any other metric of a regression may follow the objective, as a deviance's does its power."""


def same_models(old: Record, new: Record) -> Pairs:
    """The models that both reports hold, by their hashes, under whichever labels."""
    found = {}
    for label, source in new.model_sources.items():
        if alike := [was for was, each in old.model_sources.items() if source.is_same_as(each)]:
            found[label] = label if label in alike else alike[-1]
    return found


def pair_models(old: Record, new: Record) -> Pairs:
    """The candidate with the candidate, and a reference with itself. Otherwise by label, and failing that by hash."""
    same = same_models(old, new)
    by_label = {label: label for label in new.ranking if label in old.ranking}
    if new.candidate is None:
        return same | by_label
    champion = next((same[label] for label in new.references if label in same), None)
    was = old.candidate or by_label.get(new.candidate) or same.get(new.candidate) or champion
    references = {now: each for now, each in (by_label | same).items() if now != new.candidate}
    return ({} if was is None else {new.candidate: was}) | references


def judged_models(record: Record) -> list[str]:
    return [label for label in record.ranking if label not in record.references]


def measured_in(record: Record) -> Callable[[Any], bool]:
    """Whether a row's model has its metric, as scores that only rank have no log loss."""
    models = {model.label: model for model in record.models}
    return lambda row: not models[row.model].lacks(record.task.metrics[row.metric])


def predicted(record: Record) -> tuple[Any, ...]:
    """A rate is not a total, nor one quantile another."""
    task = record.task
    return task.target, task.classes, record.settings.exposure is not None


def definition(record: Record, metric: str) -> tuple[Any, ...]:
    """Two reports' metrics are the same if these are, whatever their names."""
    task, name = record.task, metric.removesuffix("_original")
    transform = task.transform if name == metric else None
    objective = None if name in UNDER_ANY_OBJECTIVE else task.objective
    costs = record.settings.costs if name == "cost" else None
    return name, transform, objective, costs, task.metrics[metric].better, *predicted(record)


def pair_metrics(old: Record, new: Record) -> dict[str, str]:
    """For each metric of the new report that the old one has too, its name there. The headline metrics come first."""
    if old.task.objective != new.task.objective and not (old.task.predicts_mean or new.task.predicts_mean):
        return {}  # Even the same formula would hold two quantiles against each other.
    before = {definition(old, name): name for name in old.task.metrics}
    found = {name: before[key] for name in new.task.metrics if (key := definition(new, name)) in before}
    return dict(sorted(found.items(), key=lambda pair: (pair[0] != new.task.headline, pair[1] != old.task.headline)))


def same_test_rows(old: Record, new: Record) -> bool:
    def identity(record: Record) -> list[Any]:
        files = [source.sha256 for source in record.provenance.sources if source.role == "data"]
        return [*files, record.settings.sheet, record.provenance.outcomes]

    return identity(old) == identity(new)


def gates_by_model(record: Record) -> dict[tuple[str | None, str], GateOutcome]:
    """Under each gate's model, and its requirement without that label. Format 1 has the label only in those words."""
    found = {}
    for gate in record.gates:
        model = gate.model or next((each for each in record.ranking if gate.requirement.startswith(f"{each}: ")), None)
        found[model, gate.requirement.removeprefix(f"{model}: ")] = gate
    return found
