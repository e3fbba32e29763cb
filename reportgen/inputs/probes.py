"""Trying a model on a few rows, to learn how it wants them and whether its answers can be audited."""

import re
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Flags, Floats
from reportgen.errors import InputError, describe
from reportgen.formatting import count, listing, percent
from reportgen.inputs.bindings import Binding
from reportgen.inputs.cells import gaps, read_cells
from reportgen.inputs.columns import GAP_CODE, Column
from reportgen.inputs.feeds import Feed, choose_writer, fitted_places, handed
from reportgen.inputs.levels import TRUTH_WORDS, level_text
from reportgen.inputs.models.files import version_advice
from reportgen.inputs.models.fitted import Form, Need
from reportgen.inputs.names import quoted
from reportgen.inputs.numbers import is_gap
from reportgen.inputs.tables.table import Table

PROBE_ROWS = 48
_MOST_TRIED_LEVELS = 100
_NO_LEVEL = "no such level"
_FILLERS = ("nan", "", "None", "NA", "missing", "Missing", "unknown", "Unknown")
"""What people write into gaps for a model that takes none."""


@dataclass(frozen=True, eq=False)
class Probe:
    """A model that has answered."""

    binding: Binding
    feed: Feed
    width: int
    """How many numbers it gives for a row."""
    answer_names: tuple[Any, ...] | None
    """The names of those numbers, where it returns a frame."""
    instability: float
    fitted_levels: dict[int, frozenset[int]]
    notes: tuple[str, ...]


class ModelFailure(InputError):
    """A model raised an error, which is the cause of this one."""

    label = ""


def as_matrix(answer: Any, rows: int) -> Floats:
    values = np.asarray(answer, dtype=float)
    squeezed = rows == 1 and values.ndim < 2
    if not squeezed and (values.shape[:1] != (rows,) or values.ndim > 2):
        raise ValueError(f"it returned an array of shape {values.shape} for {count(rows, 'row')}")
    return values.reshape(rows, -1)


def probe(binding: Binding, columns: Sequence[Column], rows: Floats) -> Probe:
    """`columns` are the subject's features, and `rows` its test rows."""
    place_of = {column.feature.name: place for place, column in enumerate(columns)}
    read = [(place_of[name], columns[place_of[name]], need) for name, need in binding.needs.items()]
    fitted_levels, notes = _compare_levels(binding, read)
    trial = _Trial(binding, read, rows[np.unique(np.linspace(0, len(rows) - 1, PROBE_ROWS).astype(int))])
    feed, answer = trial.first_answer()
    first = _checked_matrix(binding, answer, len(trial.rows))
    instability = _discrepancy(first, trial.ask(feed, trial.rows))
    if not instability:
        trial.refuse_dependence_on_batch(feed, first)
        feed, respelt = trial.respell(feed)
        notes += respelt
    if feed.form == "array" and binding.fitted.needs is None:
        notes += [f"It takes an array, so it was given by position: {listing(binding.needs, 30)}."]
    names = tuple(answer.columns) if hasattr(answer, "columns") else None
    return Probe(binding, feed, first.shape[1], names, instability, fitted_levels, tuple(notes))


def failure(binding: Binding, error: BaseException, table: Table | None = None) -> InputError:
    """The model's own error, with its likeliest cause."""
    fitted, table = binding.fitted, table or binding.table
    if re.search(r"NaN|nan\b|missing|gaps", str(error)) and (gap := _first_gaps(binding, table)):
        advice = str(table.fault(*gap, "is a gap. Fill such cells, remove their rows, or give the model an imputer."))
    elif fitted.saved_under:
        advice = version_advice(fitted.saved_under)
    elif fitted.names is None:
        advice = f"It was given the columns {quoted(binding.needs)}; name others with --features."
    else:
        advice = "Check that it knows every level. If it needs dtypes such as category, give a DataFrame or Parquet."
    failed = ModelFailure(f"The model {binding.label!r} fails on {table.name}: {describe(error)} {advice}")
    failed.label = binding.label
    return failed


def _first_gaps(binding: Binding, table: Table) -> tuple[str, Flags] | None:
    """The first of the model's columns that has gaps, and their rows."""
    for name, need in binding.needs.items():
        if (empty := gaps(read_cells(table, name, "number" if need.kind == "number" else "text"))).any():
            return name, empty
    return None


def _checked_matrix(binding: Binding, answer: Any, rows: int) -> Floats:
    try:
        if np.asarray(answer).dtype.kind in "US" or any(isinstance(each, str) for each in np.ravel(answer)[:rows]):
            raise ValueError("it returned labels")
        if answer is None:
            raise ValueError("it returned None")
        return as_matrix(answer, rows)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The answer of the model {binding.label!r} cannot be audited: {error}. It must return a number for "
            "each row, or for a classifier the probability of the positive class or of each class."
        ) from None


def _discrepancy(first: Floats, second: Floats, rounding: float = 1e-5) -> float:
    """The largest difference between two answers, in standard deviations; 0 where rounding explains it."""
    both = np.isfinite(first) & np.isfinite(second)
    if not both.any():
        return 0.0
    most, spread = np.abs(first - second)[both].max(), np.concatenate([first[both], second[both]]).std()
    return float(most / spread) if most > rounding * spread + rounding**2 * np.abs(first[both]).max() else 0.0


def _compare_levels(
    binding: Binding, read: Sequence[tuple[int, Column, Need]]
) -> tuple[dict[int, frozenset[int]], list[str]]:
    """Which levels the model was fitted on, and notes on the test rows that hold others."""
    fitted_levels, notes = {}, []
    for place, column, need in read:
        name = column.feature.name
        if need.holder == "category" and not need.levels and column.dtype is None:
            raise InputError(
                f"The model {binding.label!r} takes {name!r} as a category, but keeps no record of its levels. Give "
                "the data as a DataFrame or Parquet file in which that column has the dtype that it had in training."
            )
        if not need.levels:
            continue
        known = np.array([each is not None for each in fitted_places(column, need)], dtype=bool)
        fitted_levels[place] = frozenset(np.flatnonzero(known).tolist())
        rows = column.test_rows()
        if rows.sum() >= 2 * np.count_nonzero(rows) > 0 and not rows[known].sum():
            present = [level for level, some in zip(column.feature.levels, rows, strict=True) if some]
            raise InputError(
                f"Column {name!r} holds {quoted(present)}, but the model {binding.label!r} was fitted on "
                f"{quoted(map(level_text, need.levels))}. Write the levels as they were in training."
            )
        if unseen := rows[~known].sum():
            taken = " They reach it as gaps." if need.holder == "category" else ""
            share = percent(unseen / len(column.values[0]))
            notes.append(f"In {share} of the test rows, {name} has a level that it was not fitted on.{taken}")
    return fitted_levels, notes


@dataclass(frozen=True, eq=False)
class _Trial:
    binding: Binding
    read: Sequence[tuple[int, Column, Need]]
    rows: Floats

    def feed(self, form: Form) -> Feed:
        writers = {at: choose_writer(column, need, form, {}) for at, (_, column, need) in enumerate(self.read)}
        return Feed(
            tuple(place for place, _, _ in self.read),
            pd.Index(self.binding.own_names, tupleize_cols=False),
            {at: write for at, write in writers.items() if write is not None},
            form,
        )

    def first_answer(self) -> tuple[Feed, Any]:
        """Under the first form of input that the model takes."""
        errors = []
        has_dates = any(column.feature.kind == "date" for _, column, _ in self.read)
        for form in self.binding.fitted.forms:
            if has_dates or form != "frame with dates as text":
                feed = self.feed(form)
                try:
                    return feed, self.binding.fitted.predict(feed(self.rows))
                except Exception as error:
                    errors.append(error)
        raise failure(self.binding, errors[0]) from errors[0]

    def ask(self, feed: Feed, rows: Floats) -> Floats:
        try:
            return as_matrix(self.binding.fitted.predict(feed(rows)), len(rows))
        except Exception as error:
            raise failure(self.binding, error) from error

    def refuse_dependence_on_batch(self, feed: Feed, first: Floats) -> None:
        """Every explanation sends altered rows in batches of its own, so a row's score must be the row's alone."""
        if len(self.rows) < 4 or all(need.kind != "any" for _, _, need in self.read):
            return
        half = np.arange(len(self.rows))[::-2]
        for part in half, np.repeat(half[0], 2):
            if _discrepancy(first, _replaced(first, part, self.ask(feed, self.rows[part])), rounding=1e-3):
                raise InputError(
                    f"The model {self.binding.label!r} scores a row differently when other rows come with it. It may "
                    "sort them, or take means, dummies or codes from its input. Make it use values fixed in training."
                )

    def respell(self, feed: Feed) -> tuple[Feed, list[str]]:
        """A model that does not list its levels still shows which it knows: those that it scores unlike nonsense."""
        notes = []
        for at, (place, column, need) in enumerate(self.read):
            if need.levels or not (need.holder == "text" or (column.spellings and column.dtype is None)):
                continue
            if respelt := self._known_spellings(feed, at, place):
                feed = self._with(feed, at, respelt)
                some = f"{count(len(respelt), 'value')} of {column.feature.name}"
                notes.append(f"It knows {some} by another spelling, which it was given.")
        return feed, notes

    def _with(self, feed: Feed, at: int, respelt: dict[int, Hashable]) -> Feed:
        _, column, need = self.read[at]
        write = choose_writer(column, need, feed.form, respelt)
        return feed if write is None else replace(feed, writers=feed.writers | {at: write})

    def _known_spellings(self, feed: Feed, at: int, place: int) -> dict[int, Hashable]:
        _, column, need = self.read[at]
        rows = self.rows.copy()
        rows[:, place] = np.nan

        def answer(spelling: Hashable) -> Floats | None:
            with suppress(Exception):
                given = self._with(feed, at, {GAP_CODE: spelling})(rows)
                scores = as_matrix(self.binding.fitted.predict(given), len(rows))
                return scores if np.isfinite(scores).all() else None
            return None

        def knows(spelling: Hashable) -> bool:
            scores = answer(spelling)
            return scores is not None and (unknown is None or _discrepancy(unknown, scores) > 0)

        unknown, usual, found = answer(_NO_LEVEL), handed(column, need), {}
        taken = set(usual[:-1])
        has_gaps = any(np.isnan(part).any() for part in column.values)
        commonest = np.argsort(-column.test_rows(), kind="stable")[:_MOST_TRIED_LEVELS]
        for code in [GAP_CODE] * has_gaps + commonest.tolist():
            others = [*column.spellings.get(code, ()), *(_guesses(usual[code], code) if need.holder == "text" else ())]
            others = [other for other in dict.fromkeys(others) if other != usual[code] and other not in taken]
            if others and not knows(usual[code]) and (spelling := next(filter(knows, others), None)) is not None:
                found[code] = spelling
        return found


def _replaced(values: Floats, rows: np.ndarray, new: Floats) -> Floats:
    copy = values.copy()
    copy[rows] = new if new.shape[1] == values.shape[1] else values[rows] + 1
    return copy


def _guesses(text: str, code: int) -> Iterator[str]:
    """How the training table may have spelt a level that a file or a spreadsheet has since rewritten."""
    if code == GAP_CODE or is_gap(text):
        yield from _FILLERS
        return
    yield from (text.lower(), text.capitalize(), text.title(), text.upper())
    if text.lower() in TRUTH_WORDS:  # CatBoost takes a flag as 0 or 1.
        yield str(int(TRUTH_WORDS[text.lower()]))
    if text.isdecimal():
        yield from (str(int(text)), f"{text}.0", *(text.zfill(width) for width in range(len(text) + 1, 6)))
