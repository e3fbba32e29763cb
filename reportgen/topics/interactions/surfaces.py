"""The prediction over a grid of two features, with the regions that hold no data marked."""

import numpy as np
import pandas as pd

from reportgen.arrays import Flags, Floats
from reportgen.engines.base import Change
from reportgen.record.tables import TableBuilder
from reportgen.stats.disclosure import FEWEST_PEOPLE, count_people
from reportgen.subject.grids import grid, nearest
from reportgen.subject.subject import Subject
from reportgen.topics.analysis import rounded
from reportgen.topics.interactions.tables import SurfaceCell


def surfaces(subject: Subject, pairs: list[tuple[int, int]], rows: Floats, weights: Floats) -> pd.DataFrame:
    """The mean prediction for `rows` in each cell."""
    table, changes, places = TableBuilder(SurfaceCell, subject.task.labels), [], []
    for pair in pairs:
        (first, second), axes = (subject.features[at] for at in pair), [_axis(subject, at) for at in pair]
        points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 2)
        cells = first.cells(points[:, 0]) | {f"other_{name}": each for name, each in second.cells(points[:, 1]).items()}
        changes.append(Change(pair, points))
        places.append(dict(cells, feature=first.name, other=second.name, empty=_empty(subject, pair, axes).ravel()))
    for model, engine in subject.engines().items():
        for cells, predictions in zip(places, engine.average(rows, weights, changes), strict=True):
            table.add_outputs({"prediction": rounded(predictions, np.ptp(predictions))}, model=model, **cells)
    return table.frame()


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
