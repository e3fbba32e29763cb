"""Finding the columns that a model is handed but never reads, by altering them and watching its answers."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.arrays import Flags, Floats
from reportgen.data.columns import Column
from reportgen.engines.base import pieces
from reportgen.engines.dependence import guess_sources, rolled_copies
from reportgen.models.libraries.scikit.pipelines import Trace, layers_of, steps_before, transformed
from reportgen.models.probing.calling import call, thinned
from reportgen.models.probing.probes import Probe

SCREENED_ROWS = 200
"""Most columns that a model reads show it in these few rows, so an ordinary model costs no more than that."""
ROLLED_ROWS = 512
MOST_ONE_BY_ONE = 32
BATCH_ROWS = 16_384
SWEPT_ROWS = 100_000
FEWEST_SWEEPS, MOST_SWEEPS = 2, 16
"""How many other values each cell takes: as many as keep the altered rows near SWEPT_ROWS."""
ROUNDING = 1e-12
NOISE_MARGIN = 4


def unread_columns(probe: Probe, suspects: Collection[int], rng: np.random.Generator) -> set[int]:
    """Those of `suspects` that change no answer in any row, at their extremes or at values from across their range."""
    unread = sorted(suspects)
    choices = {column: _choices(probe.caller.columns[column]) for column in unread}
    sweeps = int(np.clip(SWEPT_ROWS // sum(map(len, probe.caller.rows)), FEWEST_SWEEPS, MOST_SWEEPS))
    batches = _batches(probe.caller.rows, rng)
    while unread and (rows := next(batches, None)) is not None:
        trial = _Trial(probe, rows, rng)
        for altered in _alterations(rows, {column: choices[column] for column in unread}, sweeps, rng):
            while read := trial.read_among(unread, altered):
                unread = [column for column in unread if column not in read]
    return set(unread)


def handed_on(probe: Probe, suspects: Collection[int], rng: np.random.Generator) -> set[int]:
    """Some columns that a pipeline's steps hand to a last model which says what its inputs must hold."""
    layers = layers_of(probe.binding.fitted.estimator)
    if not (steps := steps_before(layers)):
        return set()
    rows = rng.choice(probe.caller.rows[0], ROLLED_ROWS)
    for column in sorted(suspects):
        rows[:, column] = rng.permutation(
            np.resize(thinned(_choices(probe.caller.columns[column]), len(rows)), len(rows))
        )
    try:
        table = call(partial(transformed, steps), probe.encoder(np.concatenate([rows, *rolled_copies(rows)])))
        if not sparse.issparse(table):
            table = pd.DataFrame(table).apply(lambda each: each if each.dtype.kind == "f" else each.factorize()[0])
        numbers = table.astype(float) if sparse.issparse(table) else table.to_numpy(float, na_value=np.nan)
        specs = Trace(layers[-1:], table.shape[1]).specs()
        pairs = list(zip(guess_sources(numbers, *rows.shape), specs, strict=True))
    except Exception:  # A step may refuse such rows with any error.
        return set()
    return {column for sources, spec in pairs if spec.kind != "any" for column in sources}


def _choices(column: Column) -> Floats:
    """The column's values in order. Where it has just one, others are made up."""
    values = np.sort(pd.unique(np.concatenate(column.values)))
    if len(values) > 1:
        return values
    if column.feature.is_categorical:
        return np.append(values, np.nan)
    return np.nan_to_num(values[0]) + np.array([-1000.0, -1, 0, 1, 1000])


def _batches(tables: Sequence[Floats], rng: np.random.Generator) -> Iterator[Floats]:
    """A few rows, then all, then the test rows with each column shuffled, so that none hides behind its twin."""
    test = tables[0]
    yield test[:: len(test) // SCREENED_ROWS + 1]
    for rows in tables:
        yield from np.array_split(rows, len(rows) // BATCH_ROWS + 1)
    for rows in np.array_split(test, len(test) // BATCH_ROWS + 1):
        yield rng.permuted(rows, axis=0)


def _alterations(rows: Floats, choices: dict[int, Floats], sweeps: int, rng: np.random.Generator) -> Iterator[Floats]:
    """The rows with those columns at values that step through their choices, then at the lowest and the highest."""
    starts = {column: rng.integers(len(values), size=len(rows)) for column, values in choices.items()}
    altered = rows.copy()
    for sweep in range(sweeps):
        for column, values in choices.items():
            altered[:, column] = values[(starts[column] + sweep * len(values) // sweeps) % len(values)]
        yield altered
    for extreme in (np.fmin, np.fmax):
        altered[:, list(choices)] = [extreme.reduce(values) for values in choices.values()]
        yield altered


class _Trial:
    """One batch of rows, and the model's answers to them."""

    def __init__(self, probe: Probe, rows: Floats, rng: np.random.Generator) -> None:
        self._probe, self._rows, self._rng = probe, rows, rng
        self._answers = self._ask(rows)
        sizes = np.abs(self._answers[np.isfinite(self._answers)])
        self._tolerance = ROUNDING * float(np.median(sizes)) if len(sizes) else 0.0
        if probe.instability:
            self._tolerance += NOISE_MARGIN * np.nan_to_num(np.abs(self._ask(rows) - self._answers)).max()

    def read_among(self, columns: list[int], altered: Floats) -> set[int]:
        """Some of the columns whose altered values change an answer; none only if together they change nothing."""
        if not columns:
            return set()
        return self._read_alone(columns, altered) or self._read_upon(self._rows.copy(), columns, altered)

    def _read_alone(self, columns: list[int], altered: Floats) -> set[int]:
        """Of very many, each is altered in a row of its own. The rows between must keep their answers."""
        read, places = set[int](), np.arange(0, len(self._rows) - 1, 2)
        for some in pieces(len(columns), len(places)) if len(columns) > MOST_ONE_BY_ONE and len(places) else ():
            chosen, rows = np.array(columns[some]), self._rows.copy()
            own = self._rng.permutation(places)[: len(chosen)]
            rows[own, chosen] = altered[own, chosen]
            if not np.delete(differs := self._differs(rows).any(axis=1), own).any():
                read.update(chosen[differs[own]].tolist())
        return read

    def _read_upon(self, rows: Floats, columns: list[int], altered: Floats) -> set[int]:
        """The columns are altered in `rows` one upon another, which also finds those that matter only together."""
        rows[:, columns] = altered[:, columns]
        if not self._differs(rows).any():
            return set()
        rows[:, columns] = self._rows[:, columns]
        if len(columns) == 1:
            return set(columns)
        size = len(columns) // 8 if len(columns) > MOST_ONE_BY_ONE else 1
        return set().union(*(self._read_upon(rows, columns[some], altered) for some in pieces(len(columns), size)))

    def _differs(self, rows: Floats) -> Flags:
        return ~np.isclose(self._ask(rows), self._answers, rtol=ROUNDING, atol=self._tolerance, equal_nan=True)

    def _ask(self, rows: Floats) -> Floats:
        """To fail on a value is to have read it, so a failure is an answer like any other."""
        try:
            return self._probe.caller.answer(rows)
        except Exception:
            return np.full((len(rows), self._probe.width), np.nan)
