"""The rebuilt rows must give the answers that the model gives on the user's own table.

Analyses hold rows as floats and rebuild a table for every batch, in plain dtypes and with levels spelt as the model
knows them. Where that changes an answer, the columns that differ are handed over ever more nearly as they were.
"""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.arrays import Floats, Ints
from reportgen.data.columns import as_written, to_codes
from reportgen.data.names import quoted
from reportgen.errors import InputError
from reportgen.formatting import number
from reportgen.models.fitted import InputSpec
from reportgen.models.probing.bindings import Exactness
from reportgen.models.probing.calling import Caller, as_matrix, call, differ, thinned
from reportgen.models.probing.encoders import form_of

COMPARED_ROWS = 2000
"""From all over the table. Rows with missing values, rare levels and extremes come on top."""
_COMPARED_LEVELS = 500
_COMPARED_MISSING = 50
_INSPECTED_ROWS = 200
_ROWS_IF_SAME = 50


class Unfaithful(Exception):
    """The rebuilt rows change a model's answers, and may not under `exactness`."""

    def __init__(self, model_name: str, exactness: Exactness) -> None:
        self.model_name, self.exactness = model_name, exactness


def require_own_answers(caller: Caller, *, as_written: bool) -> None:
    """For the typed tables, or with `as_written` for the text files. Raises Unfaithful, and in the end InputError."""
    for part, table in enumerate(caller.tables):
        if table.typed == as_written or (as_written and not _merged_columns(caller)):
            continue
        indices = _telling_rows(caller, part)
        if _has_same_cells(caller, part, indices):
            indices = thinned(indices, _ROWS_IF_SAME)
        truth = _own_answers(caller, part, indices)
        if truth is None:
            continue  # It does not take the table as it stands, and rebuilding is what makes it work.
        try:
            found = caller.answer(caller.rows[part][indices])
        except Exception:
            found = np.full_like(truth, np.nan)
        if (wrong := differ(truth, found)).any():
            raise _remedy(caller, part, indices, np.flatnonzero(wrong)[:_INSPECTED_ROWS], truth, found)


def _telling_rows(caller: Caller, part: int) -> Ints:
    rows = caller.rows[part]
    chosen = [thinned(np.arange(len(rows)), COMPARED_ROWS)]
    for place in caller.encoder.columns if len(rows) > COMPARED_ROWS else ():
        values = rows[:, place]
        chosen.append(thinned(np.flatnonzero(np.isnan(values)), _COMPARED_MISSING))
        if caller.columns[place].feature.is_categorical:
            cells = caller.tables[part].columns[caller.columns[place].feature.name].iloc[caller.tables[part].positions]
            chosen.append(thinned(np.flatnonzero(~cells.duplicated()), _COMPARED_LEVELS))
        elif not np.isnan(values).all():
            chosen.append(np.array([np.nanargmin(values), np.nanargmax(values)]))
    return np.unique(np.concatenate(chosen))


def _has_same_cells(caller: Caller, part: int, indices: Ints) -> bool:
    """Whether a library reads each column and finds there what the user gave, so that no row is more telling."""
    specs, table = caller.binding.specs.values(), caller.tables[part]
    if any(spec.kind == "any" for spec in specs) or not form_of(table.given) == caller.encoder.form == "frame":
        return False
    own, rebuilt = _own_input(caller, part, indices), caller.encoder(caller.rows[part][indices])

    def is_same(spec: InputSpec, given: pd.Series, built: pd.Series) -> bool:
        if spec.kind == "number":
            is_widened = built.dtype == np.float64 and given.dtype in (np.float64, np.int64, np.bool_)
            return is_widened and np.array_equal(given.to_numpy(), built.to_numpy(), equal_nan=True)
        is_text = pd.api.types.is_string_dtype(given) and pd.api.types.is_string_dtype(built)
        is_alike = given.dtype == built.dtype or is_text
        return is_alike and not given.hasnans and given.tolist() == built.tolist()

    return all(is_same(spec, own.iloc[:, at], rebuilt.iloc[:, at]) for at, spec in enumerate(specs))


def _own_answers(caller: Caller, part: int, indices: Ints) -> Floats | None:
    # Whatever it says of a table without the names that it expects is about this trial, and not about the audit.
    with suppress(Exception), warnings.catch_warnings(action="ignore"):
        return as_matrix(call(caller.binding.fitted.predict, _own_input(caller, part, indices)), len(indices))
    return None


def _own_input(caller: Caller, part: int, indices: Ints) -> Any:
    """Those rows of the user's own object, with the model's columns in its order and under its names."""
    table, names, encoder = caller.tables[part], list(caller.binding.specs), caller.encoder
    positions, form = table.positions[indices], form_of(table.given)
    if form != "frame":
        order = {name: place for place, name in enumerate(table.columns)}
        rows = table.given.tocsr() if form == "sparse matrix" else table.given
        rows = rows[positions][:, [order[name] for name in names]]
        if form == "polars frame":
            rows.columns = list(map(str, encoder.names))
            return rows.to_numpy() if encoder.form == "array" else rows
        return rows
    rebuilt = replace(encoder, form="frame")(caller.rows[part][indices])
    cells = [_own_cells(caller, part, indices, at, rebuilt.iloc[:, at]) for at in range(len(names))]
    index = table.columns[names[0]].index[positions] if table.typed else None
    frame = pd.DataFrame({at: each.reset_index(drop=True) for at, each in enumerate(cells)})
    frame = frame.set_axis(encoder.names, axis=1).set_axis(frame.index if index is None else index)
    if encoder.form == "series":
        return frame.iloc[:, 0]
    return frame.to_numpy(copy=True) if encoder.form == "array" else frame


def training_input(caller: Caller, indices: Ints) -> Any:
    """Test rows to fit the model on. A first step that drops columns may count on their places, so it gets them too."""
    inputs, table = _own_input(caller, 0, indices), caller.tables[0]
    seen = getattr(caller.binding.fitted.estimator, "feature_names_in_", ())
    if not isinstance(inputs, pd.DataFrame) or len(seen) <= inputs.shape[1]:
        return inputs
    for name in set(seen) - set(inputs.columns):
        inputs[name] = table.cells(name).iloc[indices].array if name in table.columns else np.nan
    return inputs[list(seen)]


def _own_cells(caller: Caller, part: int, indices: Ints, at: int, rebuilt: pd.Series) -> pd.Series:
    """What a file cannot hold, the model has to tell: a category dtype, and which marker stood for a missing value."""
    table, place = caller.tables[part], caller.encoder.columns[at]
    column = caller.columns[place]
    name = list(caller.binding.specs)[at]
    if not table.typed:
        if name not in _merged_columns(caller):
            return rebuilt
        codes = to_codes(caller.rows[part][indices, place])
        written = pd.Series(as_written(name, column.originals, codes, table, indices), dtype=object)
        return written.where(codes >= 0, rebuilt.to_numpy())
    cells = table.columns[name].iloc[table.positions[indices]]
    if caller.binding.specs[name].holder == "category" and not isinstance(cells.dtype, pd.CategoricalDtype):
        return rebuilt
    holds_objects = object in (cells.dtype, rebuilt.dtype) and cells.dtype.name != "category"
    if table.given is None and cells.hasnans and holds_objects:
        is_marker = cells.isna().to_numpy() & rebuilt.isna().to_numpy()
        return pd.Series(np.where(is_marker, rebuilt.to_numpy(object), cells.to_numpy(object)), dtype=object)
    return cells


def _merged_columns(caller: Caller) -> set[str]:
    """Those in which reading took several spellings for one level, with no list of the model's to go by."""
    merged = {column.feature.name for column in caller.columns if column.merged}
    return {name for name, spec in caller.binding.specs.items() if name in merged and not spec.levels}


def _remedy(caller: Caller, part: int, indices: Ints, wrong: Ints, truth: Floats, found: Floats) -> Exception:
    """`truth` and `found` are the answers for some rows, and differ at the places `wrong`."""
    binding, table = caller.binding, caller.tables[part]
    now, form = binding.exactness, form_of(table.given)
    if form not in ("frame", caller.encoder.form) and now.form is None:
        return Unfaithful(binding.name, replace(now, form=form))
    changed = _changed_columns(caller, part, indices, wrong)
    as_levels = {column.feature.name for column in caller.columns if column.feature.is_categorical}
    dtypes = {name: table.columns[name].dtype for name in changed - as_levels}
    gently = Exactness(now.form, dtypes | now.dtypes, now.verbatim | (changed & as_levels))
    for stricter in gently, replace(gently, verbatim=gently.verbatim | changed):
        if stricter != now:
            return Unfaithful(binding.name, stricter)
    cause = "The cells are the same, so it reads something else, such as the index. Make that a column"
    if culprits := [name for name in binding.specs if name in changed]:
        cause = (
            f"It tells apart cells of {quoted(culprits)} that the audit cannot keep apart, such as two kinds of "
            "missing value, or a stored and an absent 0. Write them in one way"
        )
    own, rebuilt = truth[wrong[0], -1], found[wrong[0], -1]
    instead = f"gives {number(rebuilt, 6)}" if np.isfinite(rebuilt) else "fails"
    return InputError(
        f"The model {binding.name!r} gives {number(own, 6)} for {table.place(indices[wrong[0]])} of {table.name}, but "
        f"{instead} when the audit rebuilds that row. {cause}, or give its scores with --predictions."
    )


def _changed_columns(caller: Caller, part: int, indices: Ints, wrong: Ints) -> frozenset[str]:
    """The columns that reach the model in another dtype or with other cells, in the rows whose answers differ."""
    own, rebuilt = _as_frame(_own_input(caller, part, indices)), _as_frame(caller.encoder(caller.rows[part][indices]))

    def seen(cells: pd.Series) -> tuple[str, list[str]]:
        return repr(cells.dtype), list(map(repr, cells.iloc[wrong]))

    names = enumerate(caller.binding.specs)
    return frozenset(name for at, name in names if seen(own.iloc[:, at]) != seen(rebuilt.iloc[:, at]))


def _as_frame(inputs: Any) -> pd.DataFrame:
    """With every difference that a model could see: null or NaN in polars, and a stored or an absent 0."""
    if sparse.issparse(inputs):
        stored = sparse.csr_matrix((np.ones(inputs.nnz), inputs.indices, inputs.indptr), inputs.shape)
        return pd.DataFrame(inputs.toarray()).where(stored.toarray() > 0)
    is_polars = form_of(inputs) == "polars frame"
    return inputs.to_pandas(use_pyarrow_extension_array=True) if is_polars else pd.DataFrame(inputs)
