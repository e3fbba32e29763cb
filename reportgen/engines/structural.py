"""What the tree engine and the additive engine share: inputs, refusals and the link."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.arrays import Flags, Floats, Ints
from reportgen.engines.base import Change, Engine, Unsuited
from reportgen.engines.links import Link, logistic, of_classes, one_against_rest, sigmoid, softmax
from reportgen.engines.structure import Chain, InputLevels


class StructuralEngine(Engine):
    """Explains from the model's parameters. Plain predictions still come from the model, so metrics are its own."""

    coarse = False
    """The library computes in float32, so it agrees with exact sums to some six digits only."""

    def __init__(self, chain: Chain, plain: Engine, link: Link | None, levels: InputLevels) -> None:
        self._chain, self._plain, self._levels = chain, plain, levels
        self._link, self._classes = link, chain.predictor.classes if link else ()
        self._predicts_raw = link is None and not chain.inverses
        self._accepted: set[tuple[int, bytes]] = set()

    @property
    def has_link(self) -> bool | None:
        if self._predicts_raw:
            return False
        return self._link in (sigmoid, logistic, softmax, one_against_rest, np.exp) or None

    def predict(self, rows: Floats) -> Floats:
        return self._plain.predict(rows)

    def _finish(self, raw: Floats) -> Floats:
        """From raw scores to the report's scale."""
        predictions = raw if self._link is None else self._link(raw)
        return self._chain.on_target_scale(of_classes(predictions, self._classes) if self._classes else predictions)

    def _inputs(self, rows: Floats) -> Any:
        """The numbers that the model at the end of the pipeline sees: a float64 array, or a CSC matrix."""
        table = self._chain.table(rows)
        if table.shape[1] != len(self._chain.features):
            raise Unsuited("the model's inputs could not be traced back to the features")
        if sparse.issparse(table):
            inputs = sparse.csc_array(table, dtype=np.float64)
            cells = inputs.tocoo()
            odd = _is_odd(cells.data)
            self._ask_about(rows, cells.row[odd], cells.col[odd])
        else:
            inputs = _as_numbers(table, self._levels)
            self._ask_about(rows, *np.nonzero(_is_odd(inputs)))
        return inputs

    def _ask_about(self, rows: Floats, odd_rows: Ints, odd_inputs: Ints) -> None:
        """Show the model each new value that reaches it as a missing value or an overflow, so that it may refuse."""
        features = self._chain.features[odd_inputs]
        cells = pd.DataFrame({"feature": features, "value": rows[odd_rows, features]}).drop_duplicates()
        keys = [(int(feature), value.tobytes()) for feature, value in cells.to_numpy()]
        new = cells.index[[key not in self._accepted for key in keys]]
        if len(new):
            self._plain.predict(rows[np.unique(odd_rows[new])])
            self._accepted.update(keys)


def stack(rows: Floats, changes: Sequence[Change]) -> tuple[Floats, list[dict[int, slice]]]:
    """The rows, and below them every alternative value in its own column; and for each change, where those lie.

    Columns do not meet before the model, so one pass through the steps transforms all of a question's values.
    """
    ends = np.full(rows.shape[1], len(rows))
    places = []
    for columns, values in changes:
        count = int(np.prod(values.shape[:-1]))
        places.append({column: slice(ends[column], ends[column] + count) for column in columns})
        ends[list(columns)] += count
    stacked = np.empty((ends.max(), rows.shape[1]), order="F")
    stacked[: len(rows)], stacked[len(rows) :] = rows, rows[0]
    for (_, values), place in zip(changes, places, strict=True):
        for position, (column, span) in enumerate(place.items()):
            stacked[span, column] = values[..., position].ravel()
    return stacked, places


def _as_numbers(table: Any, levels: InputLevels) -> Floats:
    if not levels and not isinstance(table, pd.DataFrame):
        return np.asarray(table, dtype=np.float64)
    frame = pd.DataFrame(table)
    numbers = np.empty(frame.shape, order="F")
    numeric = [column for column in range(frame.shape[1]) if column not in levels]
    numbers[:, numeric] = frame.iloc[:, numeric].to_numpy(dtype=np.float64, na_value=np.nan)
    for column, known in levels.items():
        values = frame.iloc[:, column].astype(object)
        codes = pd.Index(known, dtype=object).get_indexer(values)
        numbers[:, column] = np.where((codes < 0) | values.isna(), np.nan, codes)
    return numbers


def _is_odd(numbers: Floats) -> Flags:
    """Missing, or too large for float32."""
    return ~(np.abs(numbers) <= np.finfo(np.float32).max)
