"""Which columns to audit, of a model that answers with several: a label beside a probability, or bounds."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.formatting import listing
from reportgen.models.fitted import Fitted

_SPREAD = r"lower|upper|low|high|lo|hi|lb|ub|min|max|ci|pi|std|sd|se|stddev|sigma|variance|confidence|threshold|cutoff"
_PROBABILITY = r"p|prob|proba|probability|probabilities|score"
_PREDICTION = r"pred|predicted|prediction|predictions|yhat|mean|forecast|estimate"
_LABEL = rf"label|class|decision|{_PREDICTION}"


def has_named_columns(answer: Any) -> bool:
    """In any of the forms that a served model returns."""
    is_records = isinstance(answer, list) and all(isinstance(each, Mapping) for each in answer)
    is_columns = isinstance(answer, Mapping) and all(np.ndim(each) == 1 for each in answer.values())
    return is_records or is_columns or (isinstance(answer, pd.DataFrame) and answer.shape[1] > 1)


def with_audited_columns(fitted: Fitted, answer: pd.DataFrame, model_name: str) -> Fitted:
    """The model that gives only those, and decides by its label. As it was, where the names and values do not tell."""
    kept = _audited(answer) if answer.columns.is_unique else []
    if not kept:
        return fitted
    narrowed = replace(fitted, predict=partial(_ask, fitted.predict, kept))
    if not (others := [name for name in answer.columns if name not in kept]):
        return narrowed
    note = f"Of its answer, {listing(map(str, kept))} is audited, and not {listing(map(str, others))}."
    narrowed = replace(narrowed, notes=(*fitted.notes, note))
    discrete = [name for name in others if not _is_continuous(answer[name])]
    labels = _named(discrete, _LABEL)
    for name in (labels or discrete) if len(kept) == 1 else ():
        ranges = answer[kept[0]].groupby(answer[name], observed=True).agg(["min", "max"]).sort_values("max")
        if len(ranges) == 2 and ranges["max"].iloc[0] < ranges["min"].iloc[1]:  # A cut-off, whatever its words.
            return replace(narrowed, decide=partial(_is_given, fitted.predict, name, ranges.index[1]))
        if len(ranges) == 2 and name in labels and answer[kept[0]].between(0.5, 1).all():
            raise InputError(
                f"The column {kept[0]!r} of the model {model_name!r} seems to be the probability of whichever class "
                f"its column {name!r} names. Give a function that returns the probability of the positive class."
            )
    if not labels:
        return narrowed
    return replace(narrowed, decide=partial(_ask, fitted.predict, labels[0]), label_column=str(labels[0]))


def _audited(answer: pd.DataFrame) -> list[Any]:
    numbers = list(answer.select_dtypes("number").columns)
    continuous = [name for name in numbers if _is_continuous(answer[name])]
    floats = list(answer.select_dtypes("floating").columns)
    for names in numbers, floats, continuous, _named(numbers, _PROBABILITY):
        if names[1:] and np.allclose(answer[names].sum(axis=1), 1, atol=1e-3):  # One for each class.
            return names
    central = [name for name in continuous if not _named([name], _SPREAD)]
    central = central or [name for name in numbers if not _named([name], _SPREAD)]
    choices = numbers, central, _named(central, _PREDICTION), _named(central, _PROBABILITY)
    return next((names for names in choices if len(names) == 1), [])


def _named(names: list[Any], words: str) -> list[Any]:
    return [name for name in names if re.search(rf"(?i)(?<![a-z])({words})(?![a-z])", str(name))]


def _is_continuous(column: pd.Series) -> bool:
    return column.dtype.kind == "f" and bool((column.dropna() % 1).any())


def _ask(predict: Callable[[Any], Any], columns: Any, rows: Any) -> Any:
    return pd.DataFrame(predict(rows))[columns]


def _is_given(predict: Callable[[Any], Any], column: Any, label: Any, rows: Any) -> Any:
    return (_ask(predict, column, rows) == label).to_numpy(int)
