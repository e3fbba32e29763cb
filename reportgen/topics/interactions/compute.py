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
from reportgen.subject.subject import Subject
from reportgen.topics.analysis import rounded, samples
from reportgen.topics.importance.leading import varying
from reportgen.topics.interactions.pairs import Columns, Design, Effects, design_of
from reportgen.topics.interactions.tables import Interaction, SurfaceCell
from reportgen.topics.links import deviation_of_known, link_of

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
    design = design_of(subject, sample, rng)
    strengths = _strengths(subject, design, pairs)

    strongest = strengths[["feature", "other"]].drop_duplicates().to_numpy()
    ranked = [(subject.column(first), subject.column(second)) for first, second in strongest]
    drawable = [pair for pair in asked or ranked if all(has_axis(subject, column) for column in pair)]
    return {
        Interaction: strengths,
        SurfaceCell: surfaces(subject, drawable[: len(asked) or SURFACES], sample.rows, sample.weights),
        Sampled: samples("interactions", ("H statistics", len(design.sample)), ("two-feature surfaces", len(sample))),
    }


def _strengths(subject: Subject, design: Design, pairs: list[Columns]) -> pd.DataFrame:
    """The largest first. Sizes on different scales are each held against the spread of the predictions on theirs."""
    sample = design.sample
    table, weights = TableBuilder(Interaction, subject.task.labels), sample.weights / sample.weights.sum()
    for model in subject.models:
        if not model.engine:
            continue
        link, predictions = link_of(subject, model), subject.test.own_predictions[model.label][sample.indices]
        spread = deviation(predictions, weights)
        link_spread = deviation_of_known(link(predictions), weights) if link else spread
        for pair, (own, linked) in zip(pairs, design.effects(model.engine, link, pairs), strict=True):
            size, h = _size_and_h(own, ROUNDING * np.abs(predictions).max())
            link_size, link_h = _size_and_h(linked, 4 * link.precision) if link else (size, h)
            if link and link.is_exact:
                link_size = link_h = np.zeros_like(size)
            found = {"h": h, "size": size, "spread": spread}
            found |= {"link_h": link_h, "link_size": link_size, "link_spread": link_spread}
            feature, other = (subject.features[column].name for column in pair)
            table.add_outputs(found, model=model.label, feature=feature, other=other, link=link and link.name)
    rows, ranking = table.frame(), [model.label for model in subject.models if model.info.only_ranks]
    scales = [rows["link"].fillna(""), rows["model"].where(rows["model"].isin(ranking), "")]
    relative = (rows["link_size"] / rows.groupby(scales)["link_spread"].transform("max")).fillna(0)
    return rows.iloc[np.lexsort((-(rows["size"] / rows["spread"]).fillna(0), -relative))]


def _size_and_h(effects: Effects, rounding: float) -> tuple[Floats, Floats]:
    size = np.where(effects.beyond > rounding, effects.beyond, 0)
    return size, np.divide(size, effects.joint, out=np.zeros_like(size), where=size > 0)


def surfaces(subject: Subject, pairs: list[Columns], rows: Floats, weights: Floats) -> pd.DataFrame:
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


def _empty(subject: Subject, pair: Columns, axes: list[Floats]) -> Flags:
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
