"""From the subject's rows back to the table that one model takes. Every batch passes through here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.arrays import Floats
from reportgen.data.columns import Column
from reportgen.models.fitted import Form
from reportgen.models.probing.bindings import Binding
from reportgen.models.probing.writers import Writer, choose_writer


@dataclass(frozen=True, eq=False)
class Feed:
    columns: tuple[int, ...]
    names: pd.Index
    writers: dict[int, Writer]
    """By place among `columns`. The other columns go as they are."""
    form: Form
    keeps_dtypes: bool = False
    """An array gets the dtype that pandas finds for its columns, which is slower than filling one of floats."""

    def __call__(self, rows: Floats) -> Any:
        # Always a copy, since a model may write into what it is given.
        whole = self.columns == tuple(range(rows.shape[1]))
        block = rows.copy(order="K") if whole else rows[:, self.columns]
        written = {place: write(block[:, place]) for place, write in self.writers.items()}
        if self.form not in ("array", "sparse matrix"):
            frame = self._frame(block, written)
            return _to_polars(frame) if self.form == "polars frame" else frame
        if self.keeps_dtypes:
            array = self._frame(block, written).to_numpy(copy=True)
        else:
            array = _fill(block if all(map(_is_numeric, written.values())) else block.astype(object), written)
        return sparse.csr_matrix(array) if self.form == "sparse matrix" else array

    def _frame(self, block: Floats, written: Mapping[int, Any]) -> pd.DataFrame:
        if all(each.dtype == np.float64 for each in written.values()):
            return pd.DataFrame(_fill(block, written), columns=self.names, copy=False)
        parts = {place: _series(written.get(place, block[:, place])) for place in range(len(self.columns))}
        frame = pd.DataFrame(parts, copy=False)
        frame.columns = self.names
        return frame


def make_feed(
    binding: Binding, places: tuple[int, ...], columns: Sequence[Column], form: Form, *, empty_text: bool = False
) -> Feed:
    """`places` are the model's among the subject's `columns`. With `empty_text`, that stands for missing text."""
    exactness, writers = binding.exactness, {}
    for at, need in enumerate(binding.needs.values()):
        column = columns[places[at]]
        if empty_text and not need.levels and any(isinstance(level, str) for level in column.originals):
            need = replace(need, gap="")
        if write := choose_writer(column, need, form, exactness):
            writers[at] = write
    names = pd.Index(binding.own_names, tupleize_cols=binding.table.has_multi_index)
    return Feed(places, names, writers, form, keeps_dtypes=bool(exactness.dtypes or exactness.verbatim))


def form_of(table: Any) -> Form:
    """Of a table in memory. Whatever else was given has become a pandas frame."""
    if sparse.issparse(table):
        return "sparse matrix"
    if isinstance(table, np.ndarray) and not table.dtype.names:
        return "array"
    return "polars frame" if type(table).__module__.startswith("polars.") else "frame"


def _is_numeric(values: Any) -> bool:
    return values.dtype.kind in "iufb"


def _fill(block: np.ndarray, written: Mapping[int, Any]) -> np.ndarray:
    for place, values in written.items():
        block[:, place] = np.asarray(values, dtype=block.dtype)
    return block


def _series(values: Any) -> Any:
    """Unless told that text is of dtype object, pandas 3 converts every string."""
    return pd.Series(values, dtype=object, copy=False) if values.dtype == object else values


def _to_polars(frame: pd.DataFrame) -> Any:
    import polars

    return polars.from_pandas(frame)
