"""Calling a model, and finding the cause by experiment when it fails."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.arrays import Flags, Floats, Ints
from reportgen.data.columns import Column
from reportgen.data.names import quoted
from reportgen.data.table import Table
from reportgen.errors import InputError, describe
from reportgen.formatting import count
from reportgen.models.opening.files import version_advice
from reportgen.models.probing.bindings import Binding
from reportgen.models.probing.encoders import InputEncoder

_ROWS_TRIED_ALONE = 12


class ModelFailure(InputError):
    """A model raised an error, which is the cause of this one."""

    model_name = ""


def call(predict: Callable[[Any], Any], inputs: Any) -> Any:
    """Nothing else calls a model, so that none can end the process with a status of its own."""
    try:
        return predict(inputs)
    except SystemExit as ending:
        raise RuntimeError(f"the model called sys.exit({'' if ending.code is None else repr(ending.code)})") from None


def thinned(rows: np.ndarray, most: int) -> np.ndarray:
    """At most so many, from all over."""
    return rows[:: -(-len(rows) // most) or 1]


def as_matrix(answer: Any, rows: int) -> Floats:
    values = np.asarray(answer, dtype=float)
    squeezed = rows == 1 and values.ndim < 2
    if not squeezed and (values.shape[:1] != (rows,) or values.ndim > 2):
        raise ValueError(f"it returned an array of shape {values.shape} for {count(rows, 'row')}")
    return values.reshape(rows, -1)


def discrepancy(first: Floats, second: Floats, rounding: float = 1e-5) -> float:
    """The largest difference between two answers, in standard deviations; 0 where rounding explains it."""
    both = np.isfinite(first) & np.isfinite(second)
    if not both.any():
        return 0.0
    most, spread = np.abs(first - second)[both].max(), np.concatenate([first[both], second[both]]).std()
    return float(most / spread) if most > rounding * spread + rounding**2 * np.abs(first[both]).max() else 0.0


def differ(truth: Floats, found: Floats) -> Flags:
    """The rows whose answers differ by more than the rounding of float32, which depends on the layout in memory."""
    if truth.shape != found.shape:
        return np.ones(len(truth), dtype=bool)
    finite = truth[np.isfinite(truth)]
    allowed = 1e-5 * finite.std() + 1e-6 * np.abs(finite).max() if finite.size else 0.0
    return ~np.isclose(truth, found, rtol=0, atol=allowed, equal_nan=True).all(axis=1)


@dataclass(frozen=True, eq=False)
class Caller:
    """A model behind its encoder, and the tables from which its rows come."""

    binding: Binding
    encoder: InputEncoder
    columns: Sequence[Column]
    """The subject's features."""
    tables: Sequence[Table]
    rows: Sequence[Floats]
    """For each table."""

    def answer(self, rows: Floats) -> Floats:
        return as_matrix(call(self.binding.fitted.predict, self.encoder(rows)), len(rows))

    def attempt(self, rows: Floats) -> Floats | None:
        """None unless the model gives a finite answer for every row."""
        try:
            answers = self.answer(rows)
        except Exception:  # A model may refuse a value with any error.
            return None
        return answers if np.isfinite(answers).all() else None

    def ask(self, indices: Ints, part: int = 0) -> Floats:
        """The answers for some rows of one table."""
        try:
            return self.answer(self.rows[part][indices])
        except Exception as error:
            raise self.failure(error, indices, part) from error

    def failure(self, error: BaseException, indices: Ints, part: int = 0) -> ModelFailure:
        """The model's own error on those rows, with its cause as far as trying shows it."""
        fitted, table = self.binding.fitted, self.tables[part]
        if cause := self.blame(indices, part):
            advice = cause
        elif fitted.saved_under:
            advice = version_advice(fitted.saved_under)
        elif fitted.names is None:
            advice = f"It was given the columns {quoted(self.binding.specs)}; name others with --features."
        else:
            advice = "No single cell is the cause. If it needs dtypes such as category, give a DataFrame or Parquet."
        model_name = self.binding.name
        failed = ModelFailure(f"The model {model_name!r} fails on {table.name}: {describe(error)} {advice}")
        failed.model_name = model_name
        return failed

    def blame(self, indices: Ints, part: int) -> str | None:
        """Names a cell of those rows that makes the model fail when it is copied into a row that the model takes."""
        rows, table = self.rows[part], self.tables[part]
        while len(indices) > 1:
            halves = (half for half in np.array_split(indices, 2) if not self._takes(rows[half]))
            if (failing := next(halves, None)) is None:
                return None
            indices = failing
        bad = rows[indices[0]]
        if (good := self._row_that_it_takes()) is None or self._takes(bad[None]):
            return None
        places = np.array(self.encoder.features)
        while len(places) > 1:
            first, second = np.array_split(places, 2)
            mixed = np.where(np.isin(np.arange(len(bad)), first), bad, good)
            good, places = (mixed, second) if self._takes(mixed[None]) else (good, first)
        column, value = self.columns[places[0]], bad[places[0]]
        name = list(self.binding.specs)[self.encoder.columns.index(places[0])]
        same = np.isnan(rows[:, places[0]]) if np.isnan(value) else rows[:, places[0]] == value
        if problem := _problem(column, value, table):
            return str(table.fault(name, same, problem))
        problem = "makes it fail in that row. Correct the cell, remove the row, or make the model handle it."
        return str(table.fault(name, np.arange(len(rows)) == indices[0], problem))

    def _takes(self, rows: Floats) -> bool:
        return self.attempt(rows.repeat(2, axis=0) if len(rows) == 1 else rows) is not None

    def _row_that_it_takes(self) -> Floats | None:
        """Real rows are tried with their missing values filled, as a whole column may hardly have another value."""
        rows = thinned(self.rows[0], 1000)
        filled = rows[np.isnan(rows).argmin(axis=0), np.arange(rows.shape[1])]
        tried = thinned(rows, _ROWS_TRIED_ALONE)
        return next((row for row in np.where(np.isnan(tried), filled, tried) if self._takes(row[None])), None)


def _problem(column: Column, value: float, table: Table) -> str | None:
    """What is wrong with a value wherever it stands."""
    if np.isnan(value):
        return "is a missing value, which it does not take. Fill such cells, remove their rows, or give it an imputer."
    if value in column.infinite:
        return "is infinite, which it does not take. Correct such cells, or remove their rows."
    if column.feature.is_categorical:
        advice = "" if column.feature.levels[int(value)].isascii() else table.encoding_advice
        return f"is a category that it does not take. Write it as in training, or remove its rows.{advice}"
    return None
