"""Curves and a surface through the typical row, and the flows of the alluvial plot."""

from itertools import pairwise

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.engines.base import Change
from reportgen.errors import NotApplicable
from reportgen.formatting import decimals_for
from reportgen.record.schema import DETAILED
from reportgen.record.tables import Frames, Sampled, TableBuilder, Tables
from reportgen.stats.disclosure import evened_weights
from reportgen.stats.quantiles import Distribution
from reportgen.subject.grids import commonest_levels, grid, typical_row
from reportgen.subject.subject import Subject
from reportgen.tasks.transforms import TRANSFORMS
from reportgen.topics.analysis import samples
from reportgen.topics.data.compute import QUARTILES, coarse_quartiles
from reportgen.topics.effects import explained_by_scale
from reportgen.topics.importance.leading import SHOWN, varying
from reportgen.topics.interactions.compute import has_axis, surfaces
from reportgen.topics.response import tables
from reportgen.views.units import Amounts


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    subject.require_engines()
    options, overview = subject.settings.alluvial, subject.overview
    columns = [column for column in varying(subject, earlier)[:DETAILED] if has_axis(subject, column)]
    if not columns:
        raise NotApplicable("No feature takes two values that can be shown.")
    base = typical_row(subject, overview.rows, evened_weights(overview.ids, overview.weights))[None]
    described = TableBuilder(tables.TypicalValue)
    for column in columns:
        described.add(feature=subject.features[column].name, **subject.features[column].cells(base[:, column]))
    chosen = columns[: options.features] if isinstance(options.features, int) else map(subject.column, options.features)
    axes = {column: values for column in chosen if len(values := _axis(subject, column))}
    found: Frames = {
        tables.TypicalValue: described.frame(),
        tables.ResponsePoint: _curves(subject, base, columns[:SHOWN]),
        tables.ResponseCell: surfaces(subject, list(pairwise(columns[:2])), base, np.ones(1)),
    }
    if not options.average:
        return {**found, **_alluvial(subject, axes, base, np.ones(1))}
    sample = subject.sample(subject.settings.sizes.interaction_rows, rng)
    used = samples("response", ("the mean prediction of each flow", len(sample)))
    return {**found, Sampled: used, **_alluvial(subject, axes, sample.rows, sample.weights)}


def _curves(subject: Subject, base: Floats, columns: list[int]) -> pd.DataFrame:
    grids = {column: grid(subject, column, subject.settings.sizes.grid_values) for column in columns}
    changes = [Change((column,), points[:, None]) for column, points in grids.items()]
    table = TableBuilder(tables.ResponsePoint, subject.task.labels)
    for model, engine in subject.engines().items():
        for (column, points), (curve,) in zip(grids.items(), engine.vary(base, changes), strict=True):
            feature = subject.features[column]
            table.add_outputs({"prediction": curve}, model=model, feature=feature.name, **feature.cells(points))
    return table.frame()


def _axis(subject: Subject, column: int) -> Floats:
    """The minimum, the medians of equal-count parts and the maximum; or else the commonest levels."""
    size, distribution = subject.settings.alluvial.values, subject.distribution(column)
    if subject.features[column].is_categorical:
        return np.sort(commonest_levels(subject, column)[:size]).astype(float)
    if len(distribution.distinct) <= size:
        return distribution.distinct
    middles = (np.arange(size - 2) + 0.5) / max(size - 2, 1)
    values = np.unique(distribution.observed_quantiles([0, *middles, 1]))
    # Where ties make two of those one, the commonest other values take their places.
    totals = np.bincount(np.searchsorted(distribution.distinct, distribution.values), distribution.weights)
    commonest = distribution.distinct[np.argsort(-totals, kind="stable")]
    return np.union1d(values, commonest[~np.isin(commonest, values)][: size - len(values)])


def _alluvial(subject: Subject, axes: dict[int, Floats], rows: Floats, weights: Floats) -> Frames:
    positions = np.indices([len(values) for values in axes.values()]).reshape(len(axes), -1)
    points = np.stack([values[at] for values, at in zip(axes.values(), positions, strict=True)], axis=1)
    names, numbers = [subject.features[column].name for column in axes], np.arange(len(points))
    filled = (tables.FlowValue, tables.FlowPath, tables.Flow, tables.FlowShare, tables.FlowRange)
    values, paths, flows, shares, ranges = builders = [TableBuilder(row, subject.task.labels) for row in filled]
    for name, (column, axis), at in zip(names, axes.items(), positions, strict=True):
        values.add(feature=name, position=np.arange(len(axis)), **subject.features[column].cells(axis))
        paths.add(flow=numbers, feature=name, position=at)

    scales, test, is_scalar = explained_by_scale(subject), subject.test, not subject.task.labels
    bands = [_bins(subject, models, is_first=models == scales[0]) for models in scales]
    bins_of = {model: bins for models, bins in zip(scales, bands, strict=True) for model in models}
    outcomes = coarse_quartiles(subject.task.observed(test.target), test)
    for model, engine in subject.engines().items():
        (predictions,) = engine.average(rows, weights, [Change(tuple(axes), points)])
        shown = predictions.max(axis=1)
        colours = np.searchsorted(bins_of[model]["start"][1:], shown, "right") if is_scalar else predictions.argmax(1)
        flows.add(model=model, flow=numbers, prediction=shown, bin=colours)
        for name, at in zip(names, positions, strict=True):
            places, used = np.unique(at), np.unique(colours)
            counts = (at == places[:, None]).astype(float) @ (colours[:, None] == used)
            cells = {"position": places.repeat(len(used)), "bin": np.tile(used, len(places))}
            shares.add(model=model, feature=name, **cells, share=(counts / counts.sum(axis=0)).ravel())
        series = {
            "flows": np.quantile(predictions, np.linspace(0, 1, len(QUARTILES)), axis=0),
            "predictions": coarse_quartiles(test.own_predictions[model], test),
            "target": outcomes,
        }
        for name, quartiles in series.items():
            ranges.add_outputs(dict(zip(QUARTILES, quartiles, strict=True)), model=model, series=name)
    return {
        **{row: table.frame() for row, table in zip(filled, builders, strict=True)},
        tables.FlowBin: pd.concat(bands),
    }


def _bins(subject: Subject, models: list[str], *, is_first: bool) -> pd.DataFrame:
    """For some models on one scale. The user's cuts are on that of the best."""
    options, classes, overview = subject.settings.alluvial, subject.task.labels, subject.overview
    owner = next((model.label for model in subject.models if model.label in models and model.info.only_ranks), None)
    if classes:
        return pd.DataFrame(
            {"bin": range(len(classes)), "name": classes, "start": np.nan, "end": np.nan, "model": None}
        )
    cuts = np.array(options.cuts, dtype=float)
    if not (options.cuts and is_first):
        real = [subject.test.own_predictions[model][overview.indices, 0] for model in models]
        pooled = Distribution(np.concatenate(real), np.tile(overview.weights, len(real)))
        cuts = pooled.quantiles(np.arange(1, count := len(options.labels) or options.bins) / count)
        # The legend prints the cuts, so they are rounded here and what it says is exactly true.
        amount = Amounts(TRANSFORMS.get(subject.task.transform or ""))
        widths = np.diff(np.unique(amount.own([pooled.values[0], *cuts, pooled.values[-1]])))
        cuts = amount.modelled(amount.own(cuts).round(decimals_for(float(widths.min()), 2) if len(widths) else 6))
        cuts = cuts if options.labels else np.unique(cuts)
    edges = np.array([np.nan, *cuts, np.nan])
    names = list(options.labels) or None
    return pd.DataFrame(
        {"bin": range(len(cuts) + 1), "name": names, "start": edges[:-1], "end": edges[1:], "model": owner}
    )
