"""The prediction over a grid of two features, with the regions that hold no data marked."""

from typing import Any, NamedTuple

import numpy as np

from reportgen.arrays import Flags, Floats
from reportgen.engines.base import Change
from reportgen.stats.disclosure import FEWEST_PEOPLE, count_people
from reportgen.subject.grids import grid, nearest
from reportgen.subject.subject import Subject


class Grid(NamedTuple):
    change: Change
    cells: dict[str, Any]
    """The columns of a table that say where each alternative lies."""


def surface(subject: Subject, pair: tuple[int, int]) -> Grid:
    first, second = (subject.features[column] for column in pair)
    axes = [_axis(subject, column) for column in pair]
    points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
    cells = {"feature": first.name, "other": second.name, "empty": _empty(subject, pair, axes).ravel()}
    cells |= first.cells(points[:, 0])
    cells |= {f"other_{name}": values for name, values in second.cells(points[:, 1]).items()}
    return Grid(Change(pair, points), cells)


def has_axis(subject: Subject, column: int) -> bool:
    return len(_axis(subject, column)) > 1


def _axis(subject: Subject, column: int) -> Floats:
    size = subject.settings.sizes.surface_values
    points = grid(subject, column, size, missing=subject.features[column].is_categorical, extremes=False)
    return points[np.unique(np.linspace(0, len(points) - 1, min(len(points), size + 1)).round().astype(int))]


def _empty(subject: Subject, pair: tuple[int, int], axes: list[Floats]) -> Flags:
    """Whether too few people lie near each cell. "Near" widens in a small table, which could not fill the grid."""
    overview = subject.overview
    places = [nearest(subject.features[at], overview.rows[:, at], axis) for at, axis in zip(pair, axes, strict=True)]
    shape = [len(axis) + 1 for axis in axes]
    cells = np.ravel_multi_index(tuple(places), shape, "wrap")  # Rows off the grid land in a spare row and column.
    counts = count_people(cells, shape[0] * shape[1], overview.ids).reshape(shape)
    windows = []
    for column, axis in zip(pair, axes, strict=True):
        width = len(axis) * np.sqrt(3 * FEWEST_PEOPLE / len(overview))
        reach = 0 if subject.features[column].is_categorical else round(width / 2)
        windows.append(np.abs(np.subtract.outer(np.arange(len(axis)), np.arange(len(axis)))) <= reach)
    return windows[0] @ counts[:-1, :-1] @ windows[1] < FEWEST_PEOPLE
