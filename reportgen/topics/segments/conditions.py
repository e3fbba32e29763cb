"""The conditions on one feature from which segments are made, such as "age ≤ 25" or "region = north"."""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Flags, Floats, Ints
from reportgen.formatting import decimals_for
from reportgen.subject.grids import MOST_LEVELS, commonest_levels, value_name
from reportgen.subject.subject import Feature, Subject

CUTS = np.array([0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.975, 0.99])
PAIRED_CUTS = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
"""As quantiles."""
PAIRED_LEVELS = 12


@dataclass(frozen=True)
class Conditions:
    """A feature is cut into cells, and a condition is a run of them. The last cell holds the missing values."""

    feature: Feature
    marks: Floats
    """The upper end of every cell of values but the last, or the level of each."""
    runs: list[tuple[int, int]]
    """The first and last cell of each condition."""
    simple: list[int]
    """The conditions that are also tried in pairs."""
    values: Floats | None = None
    """Where each cell holds a single value, that value."""

    @property
    def missing_cell(self) -> int:
        return len(self.marks) + 1

    def cells(self, values: Floats) -> Ints:
        cells = np.searchsorted(self.marks, values)
        if self.feature.is_categorical:
            cells[np.append(self.marks, np.nan)[cells] != values] = len(self.marks)
        return np.where(np.isnan(values), self.missing_cell, cells).astype(np.int16)

    @property
    def members(self) -> Flags:
        """Which cells (across) each condition (down) holds."""
        first, last = np.array(self.runs).T[:, :, None]
        cells = np.arange(self.missing_cell + 1)
        return (first <= cells) & (cells <= last)

    def name(self, condition: int) -> str:
        (first, last), name = self.runs[condition], self.feature.name
        if first == self.missing_cell:
            return f"{name} is missing"
        if first == last and self.values is not None:
            return f"{name} = {value_name(self.feature, self.values[first])}"
        above = value_name(self.feature, self.marks[first - 1]) if first else None
        below = value_name(self.feature, self.marks[last]) if last < len(self.marks) else None
        if above and below:
            return f"{above} < {name} ≤ {below}"
        return f"{name} > {above}" if above else f"{name} ≤ {below}"


def conditions_on(subject: Subject, column: int) -> Conditions:
    feature, distribution = subject.features[column], subject.distribution(column)
    if feature.is_categorical:
        common = commonest_levels(subject, column)[:MOST_LEVELS]
        marks = np.sort(common).astype(float)
        runs = [(at, at) for at in range(len(marks))] + [(len(marks) + 1,) * 2]
        return Conditions(feature, marks, runs, [*np.searchsorted(marks, common[:PAIRED_LEVELS]), len(marks)], marks)

    is_few = len(distribution.distinct) <= len(CUTS)
    marks = distribution.distinct[:-1] if is_few else _round_marks(feature, distribution.observed_quantiles(CUTS))
    top = len(marks)
    runs = [(first, last) for first in range(top + 1) for last in range(first, top + 1) if (first, last) != (0, top)]
    # Of conditions that hold the same rows the first is taken, so those with one end come before those with two.
    runs.sort(key=lambda run: run[0] > 0 and run[1] < top)
    runs.append((top + 1, top + 1))
    cuts = [int(np.abs(marks - value).argmin()) for value in distribution.observed_quantiles(PAIRED_CUTS) if top]
    tails = {run for at in cuts for run in ((0, at), (at + 1, top))} | {runs[-1]}
    simple = [at for at, run in enumerate(runs) if run in tails]
    return Conditions(feature, marks, runs, simple, distribution.distinct if is_few else None)


def _round_marks(feature: Feature, quantiles: Floats) -> Floats:
    """Rounded before the rows are counted, so that a segment's name is its exact definition."""
    marks = np.unique(quantiles)
    if feature.whole or len(marks) < 2:
        return marks
    steps = np.minimum(np.diff(marks, prepend=-np.inf), np.diff(marks, append=np.inf))
    return np.unique([round(mark, decimals_for(step, 2)) for mark, step in zip(marks.tolist(), steps, strict=True)])
