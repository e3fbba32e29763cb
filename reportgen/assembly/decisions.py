"""The class that a classifier's own `predict` gives each row, and the cut-off that says the same."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints
from reportgen.assembly.answers import OutputMap
from reportgen.data.names import quoted
from reportgen.data.values.levels import LevelIndex
from reportgen.errors import InputError
from reportgen.formatting import number, percent
from reportgen.models.fitted import Fitted
from reportgen.models.probing.calling import Caller, call
from reportgen.tasks.base import Task
from reportgen.tasks.binary import DEFAULT_CUTOFF

_ASKED_ROWS = 10_000
"""Of a longer table, this many rows and the closest calls are asked about first, and the rest only if any differs."""
_BATCH_ROWS = 50_000


class Decisions(NamedTuple):
    cutoff: float | None
    """With two classes. Where no cut-off gives the model's decisions, the one that comes closest."""
    by_table: tuple[Ints, ...] = ()
    """The codes of the classes, where they do not follow from the probabilities."""
    note: str | None = None


def declared_cutoff(fitted: Fitted | None, outputs: OutputMap, asked: float | None = None) -> float | None:
    """The user's, or else with two classes the model's."""
    if asked is not None and not outputs.sign and not 0 <= asked <= 1:
        raise InputError(f"The setting cutoff cannot be {asked:g} for probabilities. Give one from 0 to 1.")
    if asked is not None or len(outputs.places) != 2:
        return asked
    own = fitted.threshold if fitted else None
    if outputs.sign:
        return None if fitted is None or fitted.decide is None else own.probability if own else 0.0
    if own is None:
        return DEFAULT_CUTOFF
    if own.place == outputs.places[1] or own.probability == DEFAULT_CUTOFF:
        return own.probability
    return min(1.0, _above(1 - own.probability))  # At the threshold itself it chooses the other class.


def own_decisions(caller: Caller, task: Task, outputs: OutputMap, predictions: Sequence[Floats]) -> Decisions:
    """`predictions` hold the probabilities, or the scores that only rank, for each table."""
    cutoff, sign = declared_cutoff(caller.binding.fitted, outputs), outputs.sign or 1
    if outputs.sign and cutoff is None:
        return Decisions(None)

    def by_rule(values: Floats) -> Ints:
        return task.decisions(values, None) if cutoff is None else task.decisions(sign * values, sign * cutoff)

    def agrees(part: int) -> bool:
        some = _closest_calls(predictions[part], cutoff)
        found = decide(caller, task, outputs, caller.rows[part][some])
        return found is None or bool((found == by_rule(predictions[part][some])).all())

    if all(map(agrees, range(len(predictions)))):
        return Decisions(cutoff)
    by_table = tuple(found for rows in caller.rows if (found := decide(caller, task, outputs, rows)) is not None)
    if len(by_table) < len(predictions):
        return Decisions(cutoff)
    decided, values = np.concatenate(by_table), np.concatenate(predictions)
    note = None
    if cutoff is not None:
        declared, cutoff = cutoff, sign * _closest_cutoff(sign * values[:, 0], decided, sign * cutoff, outputs)
        if not np.isclose(cutoff, declared):
            scale, way = "score" if outputs.sign else "probability", " down" * (sign < 0)
            note = f"Its own predict calls a row positive from a {scale} of about {number(cutoff)}{way}."
    differs = decided != by_rule(values)
    if not differs.any():
        return Decisions(cutoff, note=note)
    if cutoff is None and (values[differs, decided[differs]] == values[differs].max(axis=1)).all():
        return Decisions(None, by_table)  # It only breaks ties in another way.
    rule = "the likeliest class" if cutoff is None else f"the closest cut-off, {number(cutoff)}"
    return Decisions(
        cutoff,
        by_table,
        f"In {percent(differs.mean())} of the rows, its own predict differs from {rule}. Metrics use its own "
        "decisions, and analyses that alter rows use that rule.",
    )


def _closest_calls(predictions: Floats, cutoff: float | None) -> Ints:
    if len(predictions) <= _ASKED_ROWS:
        return np.arange(len(predictions))
    if cutoff is None:
        margins = np.diff(np.partition(predictions, -2, axis=1)[:, -2:], axis=1)[:, 0]
    else:
        margins = np.abs(predictions[:, 0] - cutoff)
    spread = np.linspace(0, len(predictions) - 1, _ASKED_ROWS, dtype=int)
    return np.union1d(spread, np.argpartition(margins, _ASKED_ROWS // 10)[: _ASKED_ROWS // 10])


def decide(caller: Caller, task: Task, outputs: OutputMap, rows: Floats) -> Ints | None:
    """None for a model without a `predict` that gives each row one of its classes."""
    fitted = caller.binding.fitted
    if fitted.decide is None:
        return None
    batches = np.array_split(rows, -(-len(rows) // _BATCH_ROWS))
    try:
        labels = np.concatenate([np.ravel(call(fitted.decide, caller.encoder(batch))) for batch in batches])
    except Exception:  # Its probabilities are then all that it says.
        return None
    found, distinct = pd.factorize(labels, use_na_sentinel=False)
    if fitted.label_column:
        codes = list(map(LevelIndex(task.classes).find, distinct.tolist()))
        if None in codes:
            raise InputError(
                f"The model {caller.binding.name!r} decides by its column {fitted.label_column!r}, whose labels are "
                f"not the classes {quoted(task.classes)}. Pass --cutoff, or give a function without that column."
            )
        return np.array(codes)[found]
    known = LevelIndex(fitted.classes or range(max(outputs.width, 2)))
    places: list[Any] = list(map(known.find, distinct[: outputs.width + 2].tolist()))
    if len(labels) != len(rows) or len(places) < len(distinct) or None in places:
        return None
    return np.array(list(map(outputs.places.index, places)))[found]


def _closest_cutoff(values: Floats, decided: Ints, declared: float, outputs: OutputMap) -> float:
    """Of the cut-offs that differ least from the decisions: the declared one, or else the one with fewest digits."""
    distinct, rank = np.unique(values, return_inverse=True)
    # As the cut-off passes each value, its positive rows become errors and its negative rows cease to be.
    errors = np.concatenate([[0], np.bincount(rank, 2 * decided.astype(int) - 1).cumsum()])
    bounds = np.concatenate([[-np.inf], distinct, [np.inf]])
    low, high = bounds[errors.argmin()], bounds[errors.argmin() + 1]
    least, most = (distinct[0] - 1, distinct[-1] + 1) if outputs.sign else (0, 1)
    middle = (max(low, least) + min(high, most)) / 2
    for tidy in declared, *(round(middle, digits) for digits in range(not outputs.sign, 18)):
        if low <= tidy <= high:
            return float(tidy) if tidy > low else _above(tidy)
    return float(high)


def _above(value: float) -> float:
    return float(np.nextafter(value, np.inf))
