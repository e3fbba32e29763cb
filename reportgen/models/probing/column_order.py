"""A model without column names, given its columns in another order than in training.

Drift and a change of units also take a column away from what the model remembers. Only a wrong order makes it fit
what the model remembers of another column.
"""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints
from reportgen.data.names import quoted
from reportgen.errors import InputError
from reportgen.models.evidence import CLEAR, Evidence, Gain
from reportgen.models.fitted import Fitted
from reportgen.subject.memory import Memory

_FITS, _CONTRADICTS = 0.25, 0.8
"""On the scale of `_misfit`, from 0 to 1."""
_COST_OF_MOVING = 0.1
"""Columns that look alike stay where they are."""
_MOST_COLUMNS = 400
"""Each is held against each."""


def refuse_other_order(fitted: Fitted, evidence: Evidence) -> None:
    if fitted.names is not None or fitted.specs is None or not 2 <= len(fitted.specs) <= _MOST_COLUMNS:
        return
    if hasattr(evidence.inputs, "tocsr"):  # A sparse matrix is the user's own, and has lost nothing.
        return
    from scipy.optimize import linear_sum_assignment

    table = pd.DataFrame(evidence.inputs)
    columns = [pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan) for _, cells in table.items()]
    misfits = _misfits(fitted.memories(), columns)
    places = np.arange(len(columns))
    order = linear_sum_assignment(misfits + _COST_OF_MOVING * (places[:, None] != places))[1]
    own, new = misfits[places, places], misfits[places, order]
    # A column in other units leaves one input without its values, and a wrong order at least two.
    if np.sum(own - new > _COST_OF_MOVING) < 2:
        return
    moved, better = order != places, _gain_from(order, fitted, evidence)
    is_shown = better.standard_errors > CLEAR and better.fraction > 0.1 and new[moved].mean() < 2 * _FITS
    is_flagrant = np.sum(own[moved] > _CONTRADICTS) >= 2 and new.max() < _FITS
    if is_shown or (is_flagrant and better.standard_errors >= 0 and not evidence.is_ordered_by_user):
        names = np.array(evidence.columns, dtype=object)
        raise InputError(
            f"The model {evidence.model_name!r} keeps no column names, and seems to have been fitted on another order "
            f"of columns: where it is given {quoted(names[moved])}, it remembers values like those of "
            f"{quoted(names[order[moved]])}. List its columns, in its order, with --features. "
            "To audit it on the present order all the same, give a function that calls it."
        )


def _gain_from(order: Ints, fitted: Fitted, evidence: Evidence) -> Gain:
    given = evidence.inputs
    other = given.iloc[:, order].set_axis(given.columns, axis=1) if hasattr(given, "iloc") else given[:, order]
    with suppress(Exception):  # A model that fails on the other order was not fitted on it.
        return evidence.gain(fitted.predict(given.copy()), fitted.predict(other))
    return Gain(0.0, -np.inf)


def _misfits(memories: Iterable[Memory], columns: list[Floats]) -> Floats:
    """Between each of the model's inputs and each column; 0 for an input of which it remembers nothing."""
    finite = [np.sort(each[np.isfinite(each)]) for each in columns]
    distinct = list(map(np.unique, finite))
    totals, counts = np.zeros((len(columns), len(columns))), np.zeros((len(columns), 1))
    for memory in memories:
        values = memory.values[np.isfinite(memory.values)]
        is_whole = len(values) == len(memory.values) or memory.kind == "thresholds"
        if len(values) and is_whole and memory.place < len(columns):
            kept = memory._replace(values=values)
            totals[memory.place] += [_misfit(kept, *column) for column in zip(finite, distinct, strict=True)]
            counts[memory.place] += 1
    return totals / np.maximum(counts, 1)


def _misfit(memory: Memory, values: Floats, distinct: Floats) -> float:
    """From 0, where a column's sorted values are just as remembered, to 1, where they are nothing like it."""
    if len(distinct) < 2:  # A constant fits anywhere, as in a table of one year or one region.
        return _FITS / 2 if len(distinct) else _CONTRADICTS
    match memory.kind:
        case "thresholds":
            inside = (distinct[0] <= memory.values) & (memory.values <= distinct[-1])
            ranks = np.interp(memory.values, distinct, np.linspace(0, 1, len(distinct)))
            # Many thresholds within one step of the values belong to a finer column.
            crowding = 1 - len(np.unique(np.searchsorted(distinct, memory.values))) / min(len(ranks), 8)
            return float(min(1, 1 - inside.mean() + abs(ranks.mean() - 0.5) / 2 + max(crowding, 0) / 2))
        case "range":
            lows, highs = (memory.values[0], values[0]), (memory.values[1], values[-1])
            return float(1 - max(min(highs) - max(lows), 0) / (max(highs) - min(lows))) ** 2
        case "moments":
            mean, spread = memory.values
            smaller, larger = sorted([spread, values.std()])
            distance = abs(values.mean() - mean) / larger + np.log(larger / max(smaller, larger / 1e3))
        case "centre":
            distance = min(abs(each - memory.values[0]) for each in (values.mean(), np.median(values))) / values.std()
    return float(-np.expm1(-distance))
