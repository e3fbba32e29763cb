"""The one condition on another feature that best parts a feature's individual curves, as a tree's first split would."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from reportgen.arrays import Flags, Floats
from reportgen.formatting import decimals_for, listing
from reportgen.stats.disclosure import publishable_cells
from reportgen.subject.grids import value_name
from reportgen.subject.subject import Feature, Sample, Subject

MATERIAL_DIVERGENCE = 0.25
"""How far individual curves must part to matter, in standard deviations of the predictions."""
LARGEST_RATIO = 1000
"""Effects that cancel exactly would give a ratio of rounding errors."""
SMALLEST_SIDE, LEAST_EXPLAINED = 0.05, 0.1
COMPONENTS, POINTS = 4, 200
"""The search sees so many principal components of the curves, at the points where they differ most."""
ROUNDING = 0.01
"""The share of rows that may change sides, so that the threshold is a round number and nobody's own value."""


class Parting(NamedTuple):
    other: str
    threshold: float
    conditions: tuple[str, str]
    sides: Floats
    """For each of the two, the rows' shares within it."""
    shares: Floats
    explained: float


def stray(size: Any, divergence: Any, link_ratio: Any) -> Any:
    """A link bends curves that are parallel in log-odds or logarithms, so they must part on its scale too."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.minimum(np.fmin(divergence / size, link_ratio), LARGEST_RATIO)


def part(subject: Subject, sample: Sample, deviations: Floats, columns: Sequence[int]) -> Parting | None:
    """`deviations` has a line for each row: how its curve differs from the mean one."""
    shares = sample.weights / sample.weights.sum()
    variances = shares @ deviations**2
    widest = deviations[:, variances.argsort()[-POINTS:]]
    scores = widest @ np.linalg.eigh((widest.T * shares) @ widest)[1][:, -COMPONENTS:]
    cuts = []
    for column in columns:
        feature, values = subject.features[column], sample.rows[:, column]
        keys = _ranked_levels(feature, values, scores[:, -1], shares) if feature.is_categorical else values
        cuts += [(gain, column, keys, low, high) for gain, low, high in _best_cut(keys, scores, shares)]
    for _, column, keys, low, high in sorted(cuts, key=lambda cut: -cut[0]):
        feature, values = subject.features[column], sample.rows[:, column]
        threshold = np.nan if feature.is_categorical or np.isnan(high) else _rounded(feature, values, shares, low, high)
        is_above = ~(keys <= (low if np.isnan(threshold) else threshold))
        if publishable_cells(is_above.astype(int), 2, sample.ids, sample.weights).all():
            sides = np.stack([~is_above, is_above]) * shares
            totals = sides.sum(axis=1)
            explained = (((sides @ deviations) ** 2).sum(axis=1) / totals).sum() / variances.sum()
            conditions = _conditions(feature, values, is_above, threshold)
            parting = Parting(feature.name, threshold, conditions, sides / totals[:, None], totals, explained)
            return parting if explained >= LEAST_EXPLAINED else None
    return None


def _ranked_levels(feature: Feature, values: Floats, scores: Floats, shares: Floats) -> Floats:
    """For each row, the mean score of its level. Those without a name stay together, with the missing values."""
    codes = np.where(np.isin(values, list(feature.named)), values + 1, 0)
    cells = np.unique(codes, return_inverse=True)[1]
    return (np.bincount(cells, shares * scores) / np.bincount(cells, shares))[cells]


def _best_cut(keys: Floats, scores: Floats, shares: Floats) -> Iterator[tuple[float, float, float]]:
    """The variance between the sides, and the keys next to the cut, if there is one. Missing values count as high."""
    order = np.argsort(keys, kind="stable")
    keys, below, sums = keys[order], shares[order].cumsum(), (shares[:, None] * scores)[order].cumsum(axis=0)
    is_step = ~np.isnan(keys[:-1]) & (keys[:-1] != keys[1:])
    if len(at := np.flatnonzero(is_step & (np.minimum(below, 1 - below)[:-1] >= SMALLEST_SIDE))):
        gains = (sums[at] ** 2).sum(axis=1) / (below[at] * (1 - below[at]))
        best = at[gains.argmax()]
        yield gains.max(), keys[best], keys[best + 1]


def _rounded(feature: Feature, values: Floats, shares: Floats, low: float, high: float) -> float:
    middle = float(low + high) / 2
    coarsest = 0 if feature.kind == "date" else decimals_for(np.nanmax(np.abs(values)), 1)
    rounded = (round(middle, n) for n in range(coarsest, 13))
    threshold = next((each for each in rounded if shares @ ((values <= each) != (values <= low)) <= ROUNDING), middle)
    return float(np.floor(threshold)) if feature.whole else threshold


def _conditions(feature: Feature, values: Floats, is_above: Flags, threshold: float) -> tuple[str, str]:
    name, sides = feature.name, [np.unique(values[side]) for side in (~is_above, is_above)]
    told = [_told(feature, side) for side in sides]
    if feature.is_categorical or np.isnan(threshold):
        at = min((0, 1), key=lambda at: (not told[at], len(sides[at])))
        rest = told[1 - at] if len(sides[1 - at]) <= 2 else ""
        rest = rest or f"{name} {'has another value' if feature.is_categorical else 'is known'}"
        return (rest, told[1]) if at else (told[0], rest)
    if all(told):
        return told[0], told[1]
    mark = value_name(feature, threshold)
    return f"{name} ≤ {mark}", f"{name} > {mark}{' or is missing' * bool(np.isnan(values).any())}"


def _told(feature: Feature, distinct: Floats) -> str:
    """A side by its values. Empty where they are many numbers, or not all may be named."""
    if np.isnan(distinct).all():
        return f"{feature.name} is missing"
    if feature.named.issuperset(distinct.tolist()) if feature.is_categorical else len(distinct) == 1:
        names = listing((value_name(feature, value) for value in distinct), 4)
        return f"{feature.name} {'is among' if len(distinct) > 1 else '='} {names}"
    return ""
