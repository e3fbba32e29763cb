"""The inputs of the model at the end of a pipeline, for all the rows of a question, from few rows through its steps."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.arrays import Floats, Ints
from reportgen.engines.base import Change, Unsuited, pieces
from reportgen.engines.dependence import UNSTEADY, Sources, Table
from reportgen.engines.layout import Layout, Part, Passage, by_sources
from reportgen.engines.shapley import Walks
from reportgen.engines.structure import Chain, InputLevels

FEW = 4
COLUMNS_AT_ONCE = 512
NARROW = 256
"""A sparse table with no more inputs than this, beyond one for each feature, is quicker as a dense one."""


class Refused(Exception):
    """The steps or the model raised an error, maybe on a row that the question does not hold."""


class Inputs:
    """For inputs that are known to be made from one feature each, and cost next to nothing to make."""

    fault = ""
    """Why the steps can no longer be served, once that has shown."""

    def __init__(self, chain: Chain, levels: InputLevels, absent: float) -> None:
        self._chain, self._levels, self._absent = chain, levels, absent
        self.sources: Sources = list(chain.sources or ())
        self._groups = by_sources(self.sources, ())

    @property
    def mixes(self) -> list[tuple[int, ...]]:
        """The sets of several features that lie behind an input."""
        return [features for features in self._groups if len(features) > 1]

    @property
    def mixes_per_feature(self) -> float:
        return sum(map(len, self.mixes)) / len(self._chain.predictor.columns)

    @property
    def is_widely_mixed(self) -> bool:
        """Whether nearly every altered row must pass the steps: a combination of many features hardly comes twice."""
        among_many = {feature for each in self.mixes if len(each) > FEW for feature in each}
        return 2 * len(among_many) > len(self._chain.predictor.columns) or self.mixes_per_feature > FEW

    def lay_out(self, rows: Floats, changes: Sequence[Change]) -> Layout:
        given = values_given(rows, changes)
        distinct = [_distinct(joined_values(each), len(rows)) for each in given]
        stacked = np.empty((max(len(rows), *(len(values) for _, values in distinct)), rows.shape[1]), order="F")
        for feature, (_, values) in enumerate(distinct):
            stacked[: len(values), feature], stacked[len(values) :, feature] = values, values[0]
        table, layout = self._transform(stacked), Layout.of(changes)
        self._confirm(stacked, table)
        first = np.zeros(len(rows), dtype=np.int64)  # Its values serve the inputs that depend on nothing.
        for features, inputs in self._groups.items():
            places, values = distinct[features[0]] if features else (first, rows[0, :1])
            # Views, since copies of a wide table's columns would double the memory.
            cells, held = stacked[: len(values), _as_slice(features)], table[: len(values), _as_slice(inputs)]
            add_part(
                layout, Part(features, inputs, cells, held, places), given[features[0]] if features else {-1: first}
            )
        return layout

    def _confirm(self, rows: Floats, table: Table) -> None:
        """For sources that were learnt, and may be wrong."""

    def along(self, rows: Floats, walks: Walks, mixes: Sequence[tuple[int, ...]]) -> list[Passage]:
        return []

    def _transform(self, rows: Floats) -> Table:
        try:
            table = self._chain.table(rows)
        except Exception as error:  # A step may refuse a value with any error.
            raise Refused from error
        if not sparse.issparse(table):
            table = _as_numbers(table, self._levels)
        elif table.shape[1] > NARROW + rows.shape[1]:
            table = sparse.csc_array(table, dtype=np.float64)
        else:
            cells, table = table.tocoo(), np.full(table.shape, self._absent, dtype=np.float64, order="F")
            table[cells.row, cells.col] = cells.data
        if table.shape != (len(rows), len(self.sources) or table.shape[1]):
            raise Unsuited(UNSTEADY)
        return table


def values_given(rows: Floats, changes: Sequence[Change]) -> list[dict[int, Floats]]:
    """For each feature, its values under each change that touches it, after the rows' own under -1."""
    given = [{-1: values} for values in rows.T]
    for at, (columns, values) in enumerate(changes):
        for position, column in enumerate(columns):
            given[column][at] = values[..., position]
    return given


def joined_values(given: Mapping[int, Any]) -> Any:
    return np.concatenate([each.ravel() for each in given.values()])


def _distinct(values: Floats, rows: int) -> tuple[Ints, Floats]:
    """Places among some values. Only a long column is worth searching for repeats: all are padded to the longest."""
    if len(values) < 2 * rows:
        return np.arange(len(values), dtype=np.int32), values
    places, bits = pd.factorize(values.view(np.uint64))
    return places.astype(np.int32), bits.view(np.float64)


def _as_slice(positions: Sequence[int] | Ints) -> Any:
    """Where they are neighbours."""
    is_run = len(positions) and positions[-1] - positions[0] == len(positions) - 1
    return slice(positions[0], positions[-1] + 1) if is_run else list(positions)


def add_part(layout: Layout, part: Part, given: Mapping[int, Any]) -> None:
    """So far, the part's `own` holds the places of all that was given, in its order."""
    start = 0
    for at, each in given.items():
        if at >= 0:
            layout.moves[at][len(layout.parts)] = part.own[start : start + each.size].reshape(each.shape)
        start += each.size
    layout.parts.append(part._replace(own=part.own[: len(given[-1])]))


def _as_numbers(table: Any, levels: InputLevels) -> Floats:
    is_frame = isinstance(table, pd.DataFrame)
    if not levels:
        return table.to_numpy(np.float64, na_value=np.nan) if is_frame else np.asarray(table, dtype=np.float64)
    frame = table if is_frame else table.to_pandas() if hasattr(table, "to_pandas") else pd.DataFrame(table)
    numbers = np.empty(frame.shape, order="F")
    numeric = [column for column in range(frame.shape[1]) if column not in levels]
    for some in pieces(len(numeric), COLUMNS_AT_ONCE):
        numbers[:, numeric[some]] = frame.iloc[:, numeric[some]].to_numpy(dtype=np.float64, na_value=np.nan)
    for (column, known), (_, cells) in zip(levels.items(), frame.iloc[:, list(levels)].items(), strict=True):
        places, distinct = pd.factorize(cells.to_numpy() if cells.dtype == object else cells.array)
        codes = (known if callable(known) else partial(_codes, known))(np.asarray(distinct.astype(object)))
        numbers[:, column] = np.append(codes, np.nan)[places]
    return numbers


def _codes(known: Sequence[Any], levels: Any) -> Floats:
    codes = pd.Index(known, dtype=object).get_indexer(pd.Index(levels, dtype=object))
    return np.where(codes < 0, np.nan, codes)
