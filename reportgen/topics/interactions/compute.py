"""Friedman's H for pairs of leading features, and the surfaces of the strongest pairs."""

from itertools import combinations

import numpy as np
import pandas as pd

from reportgen.arrays import Flags, Floats
from reportgen.engines.base import Change
from reportgen.errors import NotApplicable
from reportgen.record.tables import Frames, Sampled, TableBuilder, Tables
from reportgen.stats.disclosure import FEWEST_PEOPLE, count_people
from reportgen.stats.estimates import deviation
from reportgen.subject.grids import grid, nearest
from reportgen.subject.subject import Sample, Subject
from reportgen.topics.analysis import rounded, samples
from reportgen.topics.importance.leading import varying
from reportgen.topics.interactions.tables import Interaction, SurfaceCell

FEATURES = 5
SURFACES = 3
ROUNDING = 1e-12
"""An interaction below this share of the predictions' magnitude is an error of rounding."""


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    subject.require_engines()
    asked = [(subject.column(first), subject.column(second)) for first, second in dict.fromkeys(subject.settings.pairs)]
    found = combinations(varying(subject, earlier)[:FEATURES], 2)
    pairs = asked + [pair for pair in found if pair not in asked and pair[::-1] not in asked]
    if not pairs:
        raise NotApplicable("Needs two features that vary.")
    sample = subject.sample(subject.settings.sizes.interaction_rows, rng)
    strengths = _strengths(subject, sample, pairs).sort_values("size", ascending=False, kind="stable")

    strongest = strengths[["feature", "other"]].drop_duplicates().to_numpy()
    ranked = [(subject.column(first), subject.column(second)) for first, second in strongest]
    drawable = [pair for pair in asked or ranked if all(has_axis(subject, column) for column in pair)]
    return {
        Interaction: strengths,
        SurfaceCell: surfaces(subject, drawable[: len(asked) or SURFACES], sample.rows, sample.weights),
        Sampled: samples("interactions", ("H statistics and two-feature surfaces", len(sample))),
    }


def _strengths(subject: Subject, sample: Sample, pairs: list[tuple[int, int]]) -> pd.DataFrame:
    sets = [*((column,) for column in sorted({column for pair in pairs for column in pair})), *pairs]
    changes = [Change(columns, sample.rows[:, columns]) for columns in sets]
    weights = sample.weights / sample.weights.sum()
    table = TableBuilder(Interaction, subject.task.labels)
    for model, engine in subject.engines().items():
        answers = engine.average(sample.rows, sample.weights, changes)
        effects = {columns: each - weights @ each for columns, each in zip(sets, answers, strict=True)}
        predictions = subject.test.predictions[model][sample.indices]
        spread = deviation(predictions, weights)
        for first, second in pairs:
            joint = effects[first, second]
            size = np.sqrt(weights @ (joint - effects[first,] - effects[second,]) ** 2)
            size[size <= ROUNDING * np.abs(predictions).max()] = 0
            h = np.divide(size, np.sqrt(weights @ joint**2), out=np.zeros_like(size), where=size > 0)
            names = {"feature": subject.features[first].name, "other": subject.features[second].name}
            table.add_outputs({"h": h, "size": size, "spread": spread}, model=model, **names)
    return table.frame()


def surfaces(subject: Subject, pairs: list[tuple[int, int]], rows: Floats, weights: Floats) -> pd.DataFrame:
    """The mean prediction for `rows` over a grid of each pair, with the regions that hold no data marked."""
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
