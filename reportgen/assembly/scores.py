"""Models known only by their scores."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.arrays import Flags, Floats
from reportgen.data.column_labels import ColumnLabels, is_label
from reportgen.data.columns import read_number_column
from reportgen.data.table import Table
from reportgen.errors import InputError

_ADVICE = "Give a score for every row that has a target."


class Scores(NamedTuple):
    """Where one model's scores stand in the test table."""

    columns: list[str]
    names: tuple[str, ...] | None
    """What the user calls those columns, which may tell each one's class. An array has no names."""


def improbable(values: Floats) -> Flags:
    """The rows that are not probabilities, allowing for scores that were rounded when they were saved."""
    outside = ((values < -1e-6) | (values > 1 + 1e-6)).any(axis=1)
    return outside | (np.abs(values.sum(axis=1) - 1) > 0.0051 * values.shape[1]) if values.shape[1] > 1 else outside


def _is_names(given: Any) -> bool:
    return isinstance(given, list | tuple) and all(isinstance(each, str) for each in given)


def with_score_names(predictions: Any, data: Any) -> Any:
    """`predictions` with the name of each column that it gives by a label that is not text."""
    labels = ColumnLabels(data)

    def named(given: Any) -> Any:
        if is_label(given) or (isinstance(given, tuple) and labels.find(given)):
            return given if given is None or isinstance(given, str) else [labels.name(given)]
        are_labels = isinstance(given, list | tuple | pd.Index) and len(given) < min(len(labels), labels.rows or 0)
        return labels.names(given) if are_labels and not _is_names(given) and all(map(labels.find, given)) else given

    if isinstance(predictions, Mapping):
        return {model_name: named(given) for model_name, given in predictions.items()}
    return named(predictions)


def mentioned_columns(predictions: Any) -> set[str]:
    """Every name that `predictions` may mean, before there is a table to tell."""
    parts = predictions.values() if isinstance(predictions, Mapping) else [predictions]
    texts = [text for part in parts for text in ([part] if isinstance(part, str) else part if _is_names(part) else [])]
    return {piece for text in texts for piece in (text, *re.split("[=,]", text))}


def find_scores(predictions: Any, table: Table) -> tuple[Table, dict[str, Scores]]:
    """The table with any arrays of scores added, and each model's scores in it."""
    if predictions is None:
        return table, {}
    if isinstance(predictions, str) or _is_names(predictions):
        by_model = _from_texts([predictions] if isinstance(predictions, str) else predictions, table)
        return table, {model_name: Scores(columns, tuple(columns)) for model_name, columns in by_model.items()}
    found = {}
    for model_name, given in (predictions if isinstance(predictions, Mapping) else {"scores": predictions}).items():
        if isinstance(given, str) or _is_names(given):
            columns = _required([given] if isinstance(given, str) else given, table)
            found[str(model_name)] = Scores(columns, tuple(columns))
        else:
            table, found[str(model_name)] = _add_array(str(model_name), given, table)
    return table, found


def _required(names: Sequence[str], table: Table) -> list[str]:
    columns = [table.resolve(name, "which --predictions names") for name in names]
    if not columns or len(set(columns)) < len(columns):
        raise InputError("--predictions needs one column for a model, or one for each class, and none twice.")
    return columns


def _from_texts(specs: Sequence[str], table: Table) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    bare = []
    for spec in specs:
        model_name, _, names = spec.partition("=")
        if not names or spec in table.columns:
            model_name, names = "", spec
        found = _required([names] if names in table.columns else names.split(","), table)
        if not model_name and len(found) == 1:
            bare += found
        model_name = model_name.strip() or (found[0] if len(found) == 1 else "scores")
        columns[model_name] = _required([*columns.get(model_name, []), *found], table)
    if len(bare) > 2 and len(bare) == len(specs):  # They may be one model's classes, given one by one.
        values = np.column_stack([read_number_column(name, table, _ADVICE) for name in bare])
        if not improbable(values).any():
            return {"scores": bare}
    return columns


def _add_array(model_name: str, scores: Any, table: Table) -> tuple[Table, Scores]:
    values = np.asarray(scores)
    if values.ndim not in (1, 2) or len(values) != len(table):
        raise InputError(
            f"The scores of {model_name!r} have the shape {values.shape}, and {table.name} has {len(table):,} rows. "
            "Give a score, or a score for each class, for every row."
        )
    table.refuse_other_order(scores, f"The scores of {model_name!r}")
    values = values.reshape(len(table), -1)
    names = tuple(map(str, scores.columns)) if hasattr(scores, "columns") else None
    numbered = (f"#{place + 1}" for place in range(values.shape[1]))
    columns = [f"{model_name} scores: {name}" for name in names or numbered]
    for column, cells in zip(columns, values.T, strict=True):
        table = table.add(column, pd.Series(cells).infer_objects())
    return table, Scores(columns, names)


def read_scores(columns: Sequence[str], table: Table, *, required: bool) -> Floats | None:
    """None for a training table that has no scores."""
    if not required and any(name not in table.columns for name in columns):
        return None
    parts = {name: read_number_column(name, table, _ADVICE) for name in columns}
    if not required and all(np.isnan(part).all() for part in parts.values()):
        return None
    for name, part in parts.items():
        if np.isnan(part).any():
            raise table.fault(name, np.isnan(part), f"is no score. {_ADVICE}")
    return np.column_stack(list(parts.values()))
