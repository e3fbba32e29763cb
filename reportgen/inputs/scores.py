"""Models known only by their scores."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.errors import InputError
from reportgen.inputs.answers import improbable
from reportgen.inputs.columns import read_number_column
from reportgen.inputs.tables.table import Table

_ADVICE = "Give a score for every row that has a target."


def _is_names(given: Any) -> bool:
    return isinstance(given, list | tuple) and all(isinstance(each, str) for each in given)


def mentioned_columns(predictions: Any) -> set[str]:
    """Every name that `predictions` may mean, before there is a table to tell."""
    parts = predictions.values() if isinstance(predictions, Mapping) else [predictions]
    texts = [text for part in parts for text in ([part] if isinstance(part, str) else part if _is_names(part) else [])]
    return {piece for text in texts for piece in (text, *re.split("[=,]", text))}


def score_columns(predictions: Any, table: Table) -> tuple[Table, dict[str, list[str]], set[str]]:
    """The table with any arrays of scores added, each label's columns, and the names of those that were added."""
    if predictions is None:
        return table, {}, set()
    if isinstance(predictions, str) or _is_names(predictions):
        return table, _from_texts([predictions] if isinstance(predictions, str) else predictions, table), set()
    given, columns = set(table.columns), {}
    for label, scores in (predictions if isinstance(predictions, Mapping) else {"scores": predictions}).items():
        if isinstance(scores, str) or _is_names(scores):
            columns[str(label)] = _required([scores] if isinstance(scores, str) else scores, table)
        else:
            table, columns[str(label)] = _add_array(str(label), scores, table)
    return table, columns, set(table.columns) - given


def _required(names: Sequence[str], table: Table) -> list[str]:
    columns = [table.resolve(name, "which --predictions names") for name in names]
    if not columns or len(set(columns)) < len(columns):
        raise InputError("--predictions needs one column for a model, or one for each class, and none twice.")
    return columns


def _from_texts(specs: Sequence[str], table: Table) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    bare = []
    for spec in specs:
        label, _, names = spec.partition("=")
        if not names or spec in table.columns:
            label, names = "", spec
        found = _required([names] if names in table.columns else names.split(","), table)
        if not label and len(found) == 1:
            bare += found
        label = label.strip() or (found[0] if len(found) == 1 else "scores")
        columns[label] = _required([*columns.get(label, []), *found], table)
    if len(bare) > 2 and len(bare) == len(specs):  # They may be one model's classes, given one by one.
        values = np.column_stack([read_number_column(name, table, _ADVICE) for name in bare])
        if not improbable(values).any():
            return {"scores": bare}
    return columns


def _add_array(label: str, scores: Any, table: Table) -> tuple[Table, list[str]]:
    values = np.asarray(scores)
    if values.ndim not in (1, 2) or len(values) != len(table):
        raise InputError(
            f"The scores of {label!r} have the shape {values.shape}, and {table.name} has {len(table):,} rows. "
            "Give a score, or a score for each class, for every row."
        )
    table.refuse_other_order(scores, f"The scores of {label!r}")
    values = values.reshape(len(table), -1)
    parts = scores.columns if hasattr(scores, "columns") else (f"#{place + 1}" for place in range(values.shape[1]))
    names = [f"{label} scores: {part}" for part in parts]
    for name, column in zip(names, values.T, strict=True):
        table = table.add(name, pd.Series(column).infer_objects())
    return table, names


def class_names(columns: Sequence[str], added: set[str]) -> tuple[str, ...] | None:
    """The names that may tell each column's class. An array's columns have none."""
    names = tuple(name.partition(" scores: ")[2] if name in added else name for name in columns)
    return None if columns[0] in added and names[0] == "#1" else names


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
