"""The target and the weights: which rows can be audited, and for which task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from reportgen.arrays import Flags, Floats
from reportgen.assembly.dataset import Dataset
from reportgen.data.columns import Column, ColumnSpec, read_column, read_number_column, to_codes
from reportgen.data.limits import refuse_past_limit
from reportgen.data.names import quoted
from reportgen.data.table import Table
from reportgen.data.values.levels import LevelIndex, is_flag, level_text, pair_levels, sorted_levels
from reportgen.errors import InputError, suggest
from reportgen.formatting import count
from reportgen.models.fitted import Fitted
from reportgen.settings import Cell, Settings
from reportgen.tasks import reads_classes, task_for_objective, task_type
from reportgen.tasks.base import Task
from reportgen.tasks.transforms import TRANSFORMS

_RENAMED_FRACTION = 0.02
"""An unknown label with this fraction of the rows, where one of the model's has none, is taken for that one renamed."""
_TELLING_RATES = 10
"""So many fractions do not become whole numbers by chance."""


@dataclass(frozen=True, eq=False)
class Target:
    task: Task
    values: tuple[Floats, ...]
    """For each table: values on the models' scale, or codes of `task.classes`."""
    classes: tuple[Any, ...] = ()
    """The value for which each of `task.classes` stands."""
    own_order: tuple[int, ...] = ()
    """The codes in the order of the target's own dtype."""
    notes: tuple[str, ...] = ()
    """Clauses that say how the cells were read."""


def stated_task(models: Mapping[str, Fitted], settings: Settings) -> str | None:
    """Whether the target is one of classes or of numbers, as far as the settings and the models settle it."""
    by_task = {fitted.task: model_name for model_name, fitted in models.items()}
    stated = None if settings.task is None else "classification" if reads_classes(settings.task) else "regression"
    if settings.objective:
        task_for_objective(settings.objective)
    option = next((f"--{name}" for name in ("objective", "exposure") if getattr(settings, name)), None)
    if option and settings.task not in (None, "regression"):
        raise InputError(f"{option} is for a regression, and cannot go with --task {settings.task}. Drop one of them.")
    if settings.exposure and settings.target_transform:
        raise InputError("--exposure needs a target in its own units, to divide it. Drop --target-transform.")
    if settings.exposure and settings.exposure == settings.weight:
        raise InputError("--exposure already weighs each row, and --weight would do so twice. Drop --weight.")
    stated = "regression" if option else stated
    if "classification" in by_task and stated == "regression":
        culprit = option or f"--task {settings.task}"
        raise InputError(f"The model {by_task['classification']!r} is a classifier. Drop {culprit}.")
    if settings.task is None and {"classification", "regression"} <= by_task.keys():
        raise InputError(
            f"The model {by_task['classification']!r} is a classifier and {by_task['regression']!r} a regressor. "
            "Audit them apart, or pass --task classification if the regressor predicts a probability."
        )
    return stated or next((task for task in by_task if task), None)


def _target_spec(task: str | None, dataset: Dataset) -> ColumnSpec:
    if task == "regression" or (task is None and dataset.settings.target_transform):
        return ColumnSpec("number", advice="The target of a regression must be one. Correct it, or remove the row.")
    classes = (each for fitted in dataset.models.values() for each in fitted.classes or ())
    known = tuple(dict.fromkeys(each for each in classes if isinstance(each, str)))
    return ColumnSpec("text" if known else "levels", as_levels=task == "classification", known=known)


def with_usable_rows(dataset: Dataset, task: str | None) -> Dataset:
    """Only the rows that have a target, and a weight and an exposure above zero, with notes that count the others."""
    target, settings, tables, notes = dataset.target, dataset.settings, [], list(dataset.notes)
    for table in dataset.tables:
        outcomes = read_column(target, [table], _target_spec(task, dataset)).values[0]
        usable, outcomes = table.keep(~np.isnan(outcomes)), outcomes[~np.isnan(outcomes)]
        if not len(usable):
            raise InputError(f"Column {target!r} of {table.name} is empty. An audit needs rows whose outcome is known.")
        lost = {"no target": len(table) - len(usable)}
        for role, article, name in ("weight", "a", settings.weight), ("exposure", "an", settings.exposure):
            if name is None:
                continue
            table.require(name, f"which --{role} names")
            if not (kept := read_weights(usable, name, role) > 0).any():
                raise InputError(f"Every {role} in column {name!r} of {table.name} is 0. Check --{role}.")
            uncounted = np.count_nonzero(outcomes[~kept]) if role == "exposure" else 0
            warning = f"; {target} is not 0 in {uncounted:,} of them, which no total here counts" * bool(uncounted)
            lost[f"{article} {role} of 0{warning}"] = int((~kept).sum())
            usable, outcomes = usable.keep(kept), outcomes[kept]
        tables.append(usable)
        notes += [f"Left out of {table.name}: {count(rows, 'row')} with {why}." for why, rows in lost.items() if rows]
    return replace(dataset, tables=tuple(tables), notes=tuple(notes))


def read_weights(table: Table, name: str | None, role: str = "weight") -> Floats:
    if name is None:
        return np.ones(len(table))
    advice = f"Give every row its {role}, of 0 or more."
    weights = read_number_column(name, table, advice)
    if np.isnan(weights).any():
        raise table.fault(name, np.isnan(weights), f"is no {role}. {advice}")
    if (weights < 0).any():
        raise table.fault(name, weights < 0, f"is negative. {advice}")
    return np.array(weights)


def read_target(dataset: Dataset, task: str | None, widths: Sequence[int]) -> Target:
    """The task and the target's values. `widths` count each model's outputs."""
    spec = _target_spec(task, dataset)
    column = read_column(dataset.target, dataset.tables, spec)
    if task is None and spec.parse_as != "number" and _looks_like_classes(column, widths, dataset.settings):
        task, column = "classification", read_column(dataset.target, dataset.tables, replace(spec, as_levels=True))
    if task == "classification":
        return _classification(column, dataset, max(widths, default=1))
    return _regression(column, dataset.tables, dataset.settings)


def _looks_like_classes(column: Column, widths: Sequence[int], settings: Settings) -> bool:
    if column.feature.is_categorical:
        return True
    values = np.concatenate(column.values)
    is_of_two = values.min() < values.max() and ((values == values.min()) | (values == values.max())).all()
    asked = any(setting is not None for setting in (settings.positive, settings.favourable, settings.cutoff))
    return bool(is_of_two or (column.feature.whole and (asked or max(widths, default=1) > 1)))


def _regression(column: Column, tables: Sequence[Table], settings: Settings) -> Target:
    name, transform = column.feature.name, settings.target_transform
    if column.feature.kind == "date":
        raise InputError(f"The target {name!r} holds dates. Give it as the number that the model predicts.")
    for option in "positive", "cutoff", "favourable":
        if getattr(settings, option) is not None:
            raise InputError(
                f"--{option} is for classes, and this is a regression. Drop it, or pass --task classification."
            )
    values = column.numbers()
    for table, part in zip(tables, values, strict=True):
        if transform and (outside := ~in_domain(transform, part)).any():
            raise table.fault(name, outside, f"has no {transform}. Check --target-transform, or remove the row.")
    scaled = tuple(TRANSFORMS[transform].forward(part) if transform else np.array(part) for part in values)
    if settings.exposure:
        scaled = tuple(_rates(name, part, table, settings.exposure) for table, part in zip(tables, scaled, strict=True))
    return Target(task_type(settings.task or "regression", 0)(name, transform=transform), scaled, notes=column.notes)


def _rates(name: str, totals: Floats, table: Table, column: str) -> Floats:
    exposure = read_weights(table, column)
    odd = (totals % 1 > 0) & (exposure % 1 > 0)
    if len(np.unique(exposure[odd])) >= _TELLING_RATES and np.allclose(
        counts := totals * exposure, counts.round(), 1e-6, 0
    ):
        raise InputError(
            f"{name!r} is already a rate, since multiplying it by {column!r} gives whole numbers. With --exposure the "
            f"target is the total. Name that, or pass --weight {column} in place of --exposure."
        )
    return totals / exposure


def in_domain(transform: str, values: Floats) -> Flags:
    return values > (-1 if transform == "log1p" else 0)


def _classification(column: Column, dataset: Dataset, width: int) -> Target:
    name, models, settings = dataset.target, dataset.models, dataset.settings
    if settings.target_transform:
        raise InputError(f"--target-transform is for regression, and {name!r} holds classes. Drop it.")
    way_out = "Check --target, or pass --task regression. If it holds numbers, remove any text among them."
    refuse_past_limit(len(column.originals), "classes", f"The target {name!r}", way_out)
    classes = _all_classes(column, dataset.tables, models, width)
    refuse_past_limit(len(classes), "classes", "The model", "Audit one class against the rest, through a function.")
    if len(classes) < 2:
        raise InputError(f"The target {name!r} holds only the class {quoted(classes)}. Give rows of every class.")
    if len(classes) > 2 and (settings.positive is not None or settings.cutoff is not None):
        raise InputError(f"--positive and --cutoff are for two classes, and {name!r} has {len(classes)}. Drop them.")
    ordered = _positive_last(classes, models, settings.positive) if len(classes) == 2 else classes
    code = np.array([ordered.index(level) for level in column.originals], dtype=float)
    task = task_type(settings.task or "classification", len(classes))(name, tuple(map(level_text, ordered)))
    values = tuple(code[to_codes(part)] for part in column.values)
    return Target(task, values, tuple(ordered), tuple(map(ordered.index, classes)), column.notes)


def _all_classes(column: Column, tables: Sequence[Table], models: Mapping[str, Fitted], width: int) -> list[Any]:
    """Those in the target, and those that a model knows although no row has them. `width` counts the most outputs."""
    classes = list(column.originals)
    for model_name, fitted in models.items():
        own = fitted.classes
        if own is None and 0 in classes and set(classes) < set(range(width)):
            own = tuple(range(width))
        if own is None:
            continue
        places = list(map(LevelIndex(own).find, column.originals))
        strange = np.array([place is None or places.count(place) > 1 for place in places])
        if strange.any() and are_codes(own) and len(own) == len(classes):
            continue
        as_flags = all(map(is_flag, classes)) and len(own) == 2
        absent = [each for place, each in enumerate(own) if place not in places]
        if strange.any() and not _are_new_classes(column, places, len(own), bool(absent)):
            table, part = next((t, p) for t, p in zip(tables, column.values, strict=True) if strange[to_codes(p)].any())
            problem = (
                f"is not a class of the model {model_name!r}, which knows {quoted(map(level_text, own))}. "
                f"Check --target, or correct the cell.{table.encoding_advice}"
            )
            raise table.fault(column.feature.name, strange[to_codes(part)], problem)
        absent = [bool(each) if as_flags else each for each in absent if LevelIndex(classes).find(each) is None]
        classes = sorted_levels([*classes, *absent]) if absent else classes
    return classes


def _are_new_classes(column: Column, places: Sequence[int | None], known: int, lacks_some: bool) -> bool:
    """Whether the labels that a model does not know are classes of their own, and not slips or other spellings."""
    found = [place for place in places if place is not None]
    rows = np.bincount(to_codes(np.concatenate(column.values)), minlength=len(places))
    new = rows[[place is None for place in places]]
    may_be_renamed = lacks_some and (known == 2 or new.max(initial=0) >= _RENAMED_FRACTION * rows.sum())
    is_slip = known == 2 and new.sum() == 1
    return len(set(found)) == len(found) and bool(2 * new.sum() < rows.sum()) and not may_be_renamed and not is_slip


def are_codes(classes: Sequence[Any]) -> bool:
    """Whether a model knows its classes only by their numbers from 0."""
    return list(classes) == list(range(len(classes)))


def _positive_last(classes: list[Any], models: Mapping[str, Fitted], positive: Cell | None) -> list[Any]:
    if positive is not None:
        place = find_class(positive, classes, "--positive")
    else:
        paired = (pair_levels(fitted.classes or (), classes) for fitted in models.values())
        place = next((places[1] for places in paired if places), classes.index(second_class(classes)))
    return [classes[1 - place], classes[place]]


def second_class(classes: Sequence[Any]) -> Any:
    """Of two classes, the one that a model numbers 1 unless it is told otherwise."""
    places = pair_levels((0, 1), classes)
    return classes[places[1]] if places else sorted_levels(classes)[1]


def find_class(wanted: Cell, classes: Sequence[Any], option: str) -> int:
    if (place := LevelIndex(classes).find(wanted)) is None:
        raise InputError(
            f"{option} {wanted!r} is not a class of the target. {suggest(str(wanted), map(level_text, classes))}"
        )
    return place
