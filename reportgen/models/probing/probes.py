"""Trying a model on a few rows, to learn how it wants them and whether its answers can be audited."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints
from reportgen.data.columns import Column
from reportgen.data.names import quoted
from reportgen.data.table import Table
from reportgen.data.values.levels import level_text
from reportgen.errors import InputError
from reportgen.formatting import listing, percent
from reportgen.models.fitted import InputSpec
from reportgen.models.probing.answer_columns import has_named_columns, with_audited_columns
from reportgen.models.probing.bindings import Binding
from reportgen.models.probing.calling import Caller, as_matrix, call, discrepancy, thinned
from reportgen.models.probing.encoders import InputEncoder, fitted_places, form_of, make_encoder
from reportgen.models.probing.fidelity import require_own_answers
from reportgen.models.probing.spellings import respell

PROBE_ROWS = 48
ANSWER_ROWS = 2000
"""Enough to meet a rare label, among the columns of an answer."""


@dataclass(frozen=True, eq=False)
class Probe:
    """A model that has answered."""

    caller: Caller
    width: int
    """How many numbers it gives for a row."""
    answer_names: tuple[Any, ...] | None
    """The names of those numbers, where it returns a frame."""
    instability: float
    fitted_levels: dict[int, frozenset[int]]
    notes: tuple[str, ...]

    @property
    def binding(self) -> Binding:
        return self.caller.binding

    @property
    def encoder(self) -> InputEncoder:
        return self.caller.encoder


def probe(binding: Binding, columns: Sequence[Column], tables: Sequence[Table], rows: Sequence[Floats]) -> Probe:
    """`columns` are the subject's features, and `rows` hold them for each table."""
    place_of = {column.feature.name: place for place, column in enumerate(columns)}
    places = tuple(place_of[name] for name in binding.specs)
    fitted_levels, notes = _compare_levels(binding, places, columns, tables)
    indices = _probe_rows(rows[0], [place for place in places if columns[place].feature.is_categorical])
    callers = (
        Caller(binding, encoder, columns, tables, rows) for encoder in _encoders(binding, places, columns, tables)
    )
    caller, answer = _first_answer(callers, indices)
    if binding.fitted.task is None and has_named_columns(answer):
        caller, answer = _first_answer([_narrowed(caller)], indices)
    first = _checked_matrix(binding, answer, len(indices))
    instability = discrepancy(first, caller.ask(indices))
    if not instability:
        _refuse_dependence_on_batch(caller, indices, first)
        require_own_answers(caller, as_written=True)
        answered = indices[np.isfinite(first).all(axis=1)]
        caller, respelt = respell(caller, rows[0][answered if len(answered) else indices])
        require_own_answers(caller, as_written=False)
        notes += respelt
    if caller.encoder.form == "array" and binding.fitted.specs is None:
        notes += [f"It takes an array, so it was given by position: {listing(binding.specs, 30)}."]
    names = tuple(answer.columns) if hasattr(answer, "columns") else None
    return Probe(caller, first.shape[1], names, instability, fitted_levels, tuple(notes))


def _probe_rows(rows: Floats, categorical: Sequence[int]) -> Ints:
    """From all over the table, and with a missing value of each column of levels that has one."""
    spread = np.linspace(0, len(rows) - 1, PROBE_ROWS).astype(int)
    return np.unique([*spread, *(np.isnan(rows[:, place]).argmax() for place in categorical)])


def _encoders(
    binding: Binding, places: tuple[int, ...], columns: Sequence[Column], tables: Sequence[Table]
) -> Iterator[InputEncoder]:
    """The forms of input to try, in turn."""
    forms = (binding.exactness.form,) if binding.exactness.form else binding.fitted.forms
    if form_of(tables[0].given) == "sparse matrix" and forms[0] == "array":
        forms = ("sparse matrix", *forms)
    has_dates = any(columns[place].feature.kind == "date" for place in places)
    for form in forms:
        if has_dates or form != "frame with dates as text":
            yield make_encoder(binding, places, columns, form)
    if any(columns[place].is_decimal for place in places):  # A database may hold what the model learnt as floats.
        floats = [replace(column, write=None) if column.is_decimal else column for column in columns]
        yield from _encoders(binding, places, floats, tables)
    if not tables[0].typed:  # A text file writes empty text as it writes a missing value.
        yield make_encoder(binding, places, columns, forms[0], empty_text=True)


def _first_answer(callers: Iterable[Caller], indices: Ints) -> tuple[Caller, Any]:
    """Under the first form of input that the model takes."""
    failed = []
    for caller in callers:
        try:
            return caller, call(caller.binding.fitted.predict, caller.encoder(caller.rows[0][indices]))
        except Exception as error:
            failed.append((caller, error))
        require_own_answers(caller, as_written=False)
    caller, first_error = failed[0]
    raise caller.failure(first_error, indices) from first_error


def _narrowed(caller: Caller) -> Caller:
    _, answer = _first_answer([caller], thinned(np.arange(len(caller.rows[0])), ANSWER_ROWS))
    fitted = with_audited_columns(caller.binding.fitted, pd.DataFrame(answer), caller.binding.name)
    return replace(caller, binding=replace(caller.binding, fitted=fitted))


def _checked_matrix(binding: Binding, answer: Any, rows: int) -> Floats:
    try:
        if np.asarray(answer).dtype.kind in "US" or any(isinstance(each, str) for each in np.ravel(answer)[:rows]):
            raise ValueError("it returned labels")
        if answer is None:
            raise ValueError("it returned None")
        return as_matrix(answer, rows)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The answer of the model {binding.name!r} cannot be audited: {error}. It must return a number for "
            "each row, or for a classifier the probability of the positive class or of each class."
        ) from None


def _refuse_dependence_on_batch(caller: Caller, indices: Ints, first: Floats) -> None:
    """Every explanation sends altered rows in batches of its own, so a row's score must be the row's alone."""
    if len(indices) < 4 or all(spec.kind != "any" for spec in caller.binding.specs.values()):
        return
    half = np.arange(len(indices))[::-2]
    for part in half, np.repeat(half[0], 2):
        try:
            apart = caller.ask(indices[part])
        except InputError:
            require_own_answers(caller, as_written=False)
            raise
        replaced = first.copy()
        replaced[part] = apart if apart.shape[1] == first.shape[1] else first[part] + 1
        if discrepancy(first, replaced, rounding=1e-3):
            require_own_answers(caller, as_written=False)  # The dtype of a rebuilt column may depend on its batch.
            raise InputError(
                f"The model {caller.binding.name!r} scores a row differently when other rows come with it. It may "
                "sort them, or take means, dummies or codes from its input. Make it use values fixed in training."
            )


def _compare_levels(
    binding: Binding, places: Sequence[int], columns: Sequence[Column], tables: Sequence[Table]
) -> tuple[dict[int, frozenset[int]], list[str]]:
    """Which levels the model was fitted on, and notes on the test rows that hold others."""
    fitted_levels, notes = {}, []
    for place, (name, spec) in zip(places, binding.specs.items(), strict=True):
        column = columns[place]
        if spec.holder == "category" and not spec.levels and column.dtype is None:
            raise InputError(
                f"The model {binding.name!r} takes {name!r} as categorical, but keeps no record of its categories. "
                "Give the data as a DataFrame or Parquet file in which that column has its dtype from training."
            )
        if not spec.levels:
            continue
        matched = fitted_places(column, spec, exactly=name in binding.exactness.verbatim)
        known, rows = np.array([each is not None for each in matched], dtype=bool), column.test_rows()
        fitted_levels[place] = frozenset(np.flatnonzero(known).tolist())
        _refuse_other_levels(binding.name, column, spec, matched, tables[0])
        if unseen := rows[~known].sum():
            taken = " They reach it as missing values." if spec.holder == "category" else ""
            fraction = percent(unseen / len(column.values[0]))
            notes.append(f"In {fraction} of the test rows, {name} has a level that it was not fitted on.{taken}")
    return fitted_levels, notes


def _refuse_other_levels(
    model_name: str, column: Column, spec: InputSpec, matched: Sequence[int | None], table: Table
) -> None:
    """Where no level is known, or where those with letters beyond ASCII are unknown and others of the kind absent."""
    rows = column.test_rows()
    unknown = [code for code, place in enumerate(matched) if place is None and rows[code]]
    strange = [level_text(column.originals[code]) for code in unknown]
    present = set(matched)
    absent = [level_text(level) for place, level in enumerate(spec.levels) if place not in present]
    is_garbled = table.guessed_encoding and not any(all(map(str.isascii, each)) for each in (strange, absent))
    if is_garbled:
        strange, absent = ([text for text in each if not text.isascii()] for each in (strange, absent))
    if is_garbled or rows[unknown].sum() == rows.sum() >= 2 * len(unknown) > 0:
        raise InputError(
            f"Column {column.feature.name!r} holds {quoted(strange)}, but the model {model_name!r} was fitted on "
            f"{quoted(absent)}.{table.encoding_advice if is_garbled else ' Write the categories as in training.'}"
        )
