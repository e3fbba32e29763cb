"""Summaries of the features, the target and the predictions."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.record.schema import MISSING
from reportgen.record.tables import Frames, TableBuilder, Tables, frame_of
from reportgen.stats.disclosure import Coarsening, count_people
from reportgen.stats.quantiles import Distribution, level_weights
from reportgen.subject.grids import cut
from reportgen.subject.subject import Feature, Split, Subject
from reportgen.topics.analysis import rounded
from reportgen.topics.data.tables import ColumnRole, FeatureBin, FeatureSummary, PredictionRange, TargetBin
from reportgen.topics.importance.leading import WIDE

QUARTILES = ("minimum", "lower", "median", "upper", "maximum")
TARGET_BINS = 30


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    test = subject.test
    bins = 24 if len(subject.features) <= WIDE else 8
    summaries, distributions = [], TableBuilder(FeatureBin)
    for column, feature in enumerate(subject.features):
        describe = _levels if feature.is_categorical else _numbers
        summary, histogram = describe(feature, test.rows[:, column], test.weights, bins)
        missing = float(test.weights @ np.isnan(test.rows[:, column]) / test.weights.sum())
        summaries.append(FeatureSummary(feature=feature.name, kind=feature.kind, missing=missing, **summary))
        distributions.add(feature=feature.name, **histogram)
    return {
        ColumnRole: frame_of(ColumnRole, (ColumnRole(column=name, role=role) for name, role in subject.roles.items())),
        FeatureSummary: frame_of(FeatureSummary, summaries),
        FeatureBin: distributions.frame(),
        TargetBin: _target_distribution(subject),
        PredictionRange: _prediction_ranges(subject),
    }


def _numbers(feature: Feature, values: Floats, weights: Floats, bins: int) -> tuple[dict[str, Any], dict[str, Any]]:
    distribution = Distribution(values, weights)
    distinct = distribution.distinct
    summary: dict[str, Any] = dict(zip(QUARTILES, distribution.quantiles(np.linspace(0, 1, 5)), strict=True))
    summary["distinct"] = len(distinct)
    if len(distribution):
        summary["mean"] = np.average(distribution.values, weights=distribution.weights)
    if len(distinct) <= bins:
        start = end = distinct
        first_rows = np.searchsorted(distribution.values, distinct)
    else:
        # A far outlier joins the last bin, so that it does not squeeze all other rows into the first.
        low, high = distribution.quantiles([0.005, 0.995])
        low, high = (low, high) if low < high else (distinct[0], distinct[-1])
        inner = np.linspace(low, high, bins + 1)
        inner = rounded(inner, inner[1] - inner[0], 3)
        start, end = inner[:-1], inner[1:]
        first_rows = np.append(0, np.searchsorted(distribution.values, start[1:]))
    carried = np.ones(len(distribution)) if distribution.weights is None else distribution.weights
    totals = np.diff(np.append(0, carried.cumsum())[np.append(first_rows, len(distribution))])
    present = weights @ ~np.isnan(values) / weights.sum()
    share = np.round(present * totals / (totals.sum() or 1), 4)
    return summary, {"start": start, "end": end, "level": None, "share": share}


def _levels(feature: Feature, codes: Floats, weights: Floats, most: int) -> tuple[dict[str, Any], dict[str, Any]]:
    *shares, missing = level_weights(codes, weights, len(feature.levels)) / weights.sum()
    ranked = sorted((code for code in feature.named if shares[code]), key=lambda code: (-shares[code], code))
    by_level = {feature.levels[code]: shares[code] for code in sorted(ranked[:most])}
    summary: dict[str, Any] = {"distinct": np.count_nonzero(shares)}
    if ranked:
        summary |= {"commonest": feature.levels[ranked[0]], "commonest_share": shares[ranked[0]]}
    rest = {feature.unnamed: 1 - missing - sum(by_level.values()), MISSING: missing}
    by_level |= {level: share for level, share in rest.items() if share > 1e-12}
    share = np.round(list(by_level.values()), 4)
    return summary, {"start": np.nan, "end": np.nan, "level": list(by_level), "share": share}


def _target_distribution(subject: Subject) -> pd.DataFrame:
    test, task, table = subject.test, subject.task.info, TableBuilder(TargetBin)
    if task.has_classes:
        codes, size = test.target.astype(int), len(task.classes)
        share, rows = np.bincount(codes, test.weights, size) / test.weights.sum(), np.bincount(codes, minlength=size)
        cells = {"start": np.nan, "end": np.nan, "level": task.classes, "share": share, "rows": rows}
    else:
        bins = cut(Feature(task.target, "numeric"), test.target, test.weights, TARGET_BINS, test.ids)
        codes, size = bins.index, len(bins)
        cells = bins.cells | Coarsening(test.target, test.ids).ranges(bins.cells["start"], bins.cells["end"])
    # Rows that are in no bin have the code after the last.
    table.add(**cells, people=count_people(codes, size + 1, test.ids)[:-1])
    return table.frame()


def coarse_quartiles(outputs: Floats, split: Split) -> Floats:
    """The QUARTILES (down) of each column of outcomes or predictions (across), rounded so as to be nobody's own."""
    probabilities = np.linspace(0, 1, len(QUARTILES))
    exact = (Distribution(values, split.weights).quantiles(probabilities) for values in outputs.T)
    pairs = zip(outputs.T, exact, strict=True)
    return np.column_stack([Coarsening(values, split.ids).five_numbers(quartiles) for values, quartiles in pairs])


def _prediction_ranges(subject: Subject) -> pd.DataFrame:
    test = subject.test
    table = TableBuilder(PredictionRange, subject.task.info.outputs)
    for model, predictions in test.predictions.items():
        quantities = {"prediction": predictions}
        if any(each.label == model for each in subject.valued):
            quantities["residual"] = subject.task.observed(test.target) - predictions
        for quantity, values in quantities.items():
            mean = np.average(values, axis=0, weights=test.weights)
            low, *_, high = coarse_quartiles(values, test)
            table.add_outputs({"minimum": low, "mean": mean, "maximum": high}, model=model, quantity=quantity)
    return table.frame()
