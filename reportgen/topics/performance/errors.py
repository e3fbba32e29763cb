"""Where predictions meet a numeric outcome, and how far they miss it, in summaries that show no row."""

import math
from typing import SupportsFloat

import numpy as np
import pandas as pd

from reportgen.arrays import Flags, Floats, Ints
from reportgen.formatting import decimals_for
from reportgen.record.tables import Frames, TableBuilder
from reportgen.stats.disclosure import publishable_cells
from reportgen.stats.estimates import mean
from reportgen.subject.grids import prediction_bins
from reportgen.subject.subject import Sample, Subject
from reportgen.topics.analysis import rounded
from reportgen.topics.level import judges_totals
from reportgen.topics.performance.tables import DensityCell, ErrorSpread

STEPS = (32, 22, 16, 11, 8, 6, 4, 3)
"""Along each side of the grids that are tried, from the finest."""
ENOUGH = 0.9
"""The share of the rows that a grid should show, once its cells with too few people are withheld."""
TAIL = 0.002
"""The share of the rows at each end that a grid need not reach."""


def error_tables(subject: Subject) -> Frames:
    overview, cells, spread = subject.overview, TableBuilder(DensityCell), TableBuilder(ErrorSpread)
    for model in subject.valued:
        predictions = subject.test.predictions[model.label][overview.indices]
        cells.add(model=model.label, **density(predictions[:, 0], overview, judges_totals(subject.task.info)))
        sizes = np.abs(subject.task.residuals(overview.target, predictions))
        bins = prediction_bins(subject, predictions[:, 0])
        for at, (centre, share) in enumerate(zip(bins.cells["value"], bins.cells["share"], strict=True)):
            rows = np.flatnonzero(bins.index == at)
            estimate = mean(sizes[rows], overview.weights[rows], floor=0)
            size = subject.resampler.summarise(estimate, overview.indices[rows])
            spread.add(model=model.label, predicted=centre, share=share, **size._asdict())
    return {DensityCell: cells.frame(), ErrorSpread: spread.frame()}


def density(predicted: Floats, rows: Sample, are_rates: bool) -> dict[str, Floats]:
    """The finest grid that shows enough, or else the one that shows most. Of rates, the rows above 0 must show."""
    wanted = rows.weights * (rows.target > 0) if are_rates and rows.target.any() else rows.weights
    sides = [_Side(values, rows.weights, wanted > 0, are_rates) for values in (predicted, rows.target)]
    best, most = {}, -1.0
    for steps in STEPS:
        (across, x_edges), (up, y_edges) = (side.cut(steps) for side in sides)
        cell, codes = pd.factorize((across + 1) * (len(y_edges) + 1) + up + 1, sort=True)
        x, y = np.subtract(np.divmod(codes, len(y_edges) + 1), 1)
        is_shown = publishable_cells(cell, len(codes), rows.ids, rows.weights) & (x >= 0) & (y >= 0)
        if (shown := wanted @ is_shown[cell] / wanted.sum()) > most:
            x, y, shares = x[is_shown], y[is_shown], np.bincount(cell, rows.weights)[is_shown] / rows.weights.sum()
            best, most = {"predicted_start": x_edges[x], "predicted_end": x_edges[x + 1]}, shown
            best |= {"observed_start": y_edges[y], "observed_end": y_edges[y + 1], "share": rounded(shares, 0.01)}
        if most >= ENOUGH:
            break
    return best


class _Side:
    """One side of a grid. Its steps are round and even, for rates in logarithms that leave 0 a place."""

    def __init__(self, values: Floats, weights: Floats, is_wanted: Flags, are_rates: bool) -> None:
        self._offset = _round(np.average(values, weights=weights) / 4) if are_rates and values.min() >= 0 else 0
        self._places = np.log1p(values / self._offset) if self._offset else values
        self._low, self._high = np.quantile(self._places, [TAIL, 1 - TAIL])
        self._high = max(self._high, np.quantile(self._places[is_wanted], 1 - TAIL))
        self._is_whole = not self._offset and bool((values % 1 == 0).all())

    def cut(self, steps: int) -> tuple[Ints, Floats]:
        """Each row's step, or -1 beyond the grid, and the edges. Whole numbers lie between edges."""
        step = _round((self._high - self._low) / steps or abs(self._high) / steps or 1) or 1e-12
        step, shift = (max(step, 1), 0.5 * (step < 10)) if self._is_whole else (step, 0)
        at = np.floor((self._places + shift) / step)
        first, last = (math.floor((end + shift) / step) for end in (self._low, self._high))
        edges = rounded(np.arange(first, last + 2) * step - shift, step)
        edges = rounded(self._offset * np.expm1(edges), self._offset * step, 3) if self._offset else edges
        return np.where((first <= at) & (at <= last), at - first, -1).astype(int), edges


def _round(value: SupportsFloat) -> float:
    return round(float(value), decimals_for(float(value), 1))
