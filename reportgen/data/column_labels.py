"""pandas lets any hashable value label a column. Here, and in the record, each column has a name that is text."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

_MOST_LEVELS = 4
"""Of a MultiIndex in a file, whose labels are not known before it is read. A longer tuple is taken for values."""


def column_names(labels: Iterable[Hashable]) -> list[str]:
    """A distinct name for each label. Text keeps its spelling, so beside "1" the number 1 is named "1 (2)"."""
    labels = list(labels)
    names = list(map(_spelt, labels))
    reserved, taken = set(names), set()
    for place in sorted(range(len(names)), key=lambda place: not isinstance(labels[place], str)):
        if names[place] in taken:
            numbered = (f"{names[place]} ({number})" for number in itertools.count(2))
            names[place] = next(name for name in numbered if name not in reserved and name not in taken)
        taken.add(names[place])
    return names


def is_label(value: Any) -> bool:
    """Whether a value is of a kind that labels one column. A tuple may also be a list of labels, or of values."""
    return not pd.api.types.is_list_like(value) and isinstance(value, Hashable)


class ColumnLabels:
    """Finds the name of the column that a label means, by the rules of pandas where the data is a frame."""

    def __init__(self, data: Any) -> None:
        self._labels = data.columns if isinstance(data, pd.DataFrame) else pd.Index([])
        self._names = np.array(column_names(self._labels), dtype=object)
        self.rows = len(data) if isinstance(data, pd.DataFrame | np.ndarray) else None

    def __len__(self) -> int:
        return len(self._labels)

    def find(self, label: Any) -> str | None:
        with suppress(KeyError, TypeError, ValueError, IndexError, pd.errors.InvalidIndexError):
            exact = [name for name, own in zip(self._names, self._labels, strict=True) if _same(own, label)]
            found = exact or np.atleast_1d(self._names[self._labels.get_loc(label)])
            return found[0] if exact or len(found) == 1 else None
        return None

    def name(self, label: Any) -> Any:
        """What is no label is left as it is, to be refused with the setting that holds it."""
        if label is None or not (is_label(label) or isinstance(label, tuple)):
            return label
        return self.find(label) or _spelt(label)

    def names(self, labels: Any) -> Any:
        """One label serves for a list of one."""
        if is_label(labels) or (isinstance(labels, tuple) and self.find(labels)):
            return self.name(labels)
        return labels if isinstance(labels, Mapping) else list(map(self.name, labels))

    def means_column(self, given: Any) -> bool:
        """Whether `given` labels a column, where it might also be the column's values."""
        if not isinstance(given, tuple):
            return is_label(given)
        has_text = any(isinstance(part, str) for part in given)
        return self.find(given) is not None or (self.rows != len(given) and has_text and len(given) <= _MOST_LEVELS)


def with_column_names(settings: Mapping[str, Any], data: Any) -> dict[str, Any]:
    """The keywords of an audit with each label replaced by its column's name. A target given as values becomes None."""
    labels = ColumnLabels(data)

    def keys(table: Any) -> Any:
        return {labels.name(key): value for key, value in table.items()} if isinstance(table, Mapping) else table

    def values(table: Any) -> Any:
        return _within(**dict.fromkeys(map(str, table), labels.names))(table) if isinstance(table, Mapping) else table

    return _within(
        target=lambda target: labels.name(target) if labels.means_column(target) else None,
        **dict.fromkeys(("weight", "id", "time"), labels.name),
        **dict.fromkeys(("features", "categorical", "groups", "profile_features"), labels.names),
        **dict.fromkeys(("grids", "monotone", "names", "units"), keys),
        feature_groups=values,
        pairs=_each(labels.names),
        alluvial=_within(features=lambda chosen: chosen if is_label(chosen) else labels.names(chosen)),
        accept=_each(_within(features=labels.names)),
        require=_within(**dict.fromkeys(("group_gap", "each_group"), _each(_within(group=labels.name)))),
    )(settings)


def _within(**changes: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Applies each change to the value under its key."""

    def change(table: Any) -> Any:
        if not isinstance(table, Mapping):
            return table
        return {key: changes[key](value) if key in changes else value for key, value in table.items()}

    return change


def _each(change: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda items: list(map(change, items)) if isinstance(items, list | tuple) else items


def _same(own: Hashable, label: Any) -> bool:
    return type(own) is type(label) and own == label


def _spelt(label: Hashable) -> str:
    if isinstance(label, tuple):
        return str(tuple(part.item() if isinstance(part, np.generic) else part for part in label))
    return str(label)
