"""What the test table holds, and the range of what each model makes of it.

columns              column, role
features             feature, kind, distinct, missing (a share), minimum, lower, median, upper (the quartiles),
                     maximum, mean, commonest, commonest_share; dates are days since 1970
distributions        feature, start, end, level, share
target_distribution  start, end, level, share, rows, people (distinct ids, or rows); by class, or in bins of about
                     equal count with rounded ends
prediction_ranges    model, quantity (`prediction`, `residual`), minimum, mean, maximum; the ends rounded outwards
"""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.record.schema import MISSING, POOLED
from reportgen.record.tables import Tables
from reportgen.stats.disclosure import Coarsening, count_people
from reportgen.stats.quantiles import Distribution, level_weights
from reportgen.subject.grids import cut
from reportgen.subject.subject import Feature, Split, Subject
from reportgen.topics.analysis import rounded
from reportgen.topics.builders import OutputRows, Rows
from reportgen.topics.importance.leading import WIDE

QUARTILES = ("minimum", "lower", "median", "upper", "maximum")
TARGET_BINS = 30


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> dict[Any, pd.DataFrame]:
    test = subject.test
    bins = 24 if len(subject.features) <= WIDE else 8
    summaries = []
    distributions = Rows("feature", "start", "end", "level", "share")
    for column, feature in enumerate(subject.features):
        describe = _levels if feature.is_categorical else _numbers
        summary, histogram = describe(feature, test.rows[:, column], test.weights, bins)
        missing = float(test.weights @ np.isnan(test.rows[:, column]) / test.weights.sum())
        summaries.append({"feature": feature.name, "kind": feature.kind, "missing": missing, **summary})
        distributions.add(feature=feature.name, **histogram)
    heads = ["feature", "kind", "distinct", "missing", *QUARTILES, "mean", "commonest", "commonest_share"]
    return {
        "columns": pd.DataFrame(subject.roles.items(), columns=["column", "role"]),
        "features": pd.DataFrame(summaries, columns=heads),
        "distributions": distributions.table(),
        "target_distribution": _target_distribution(subject),
        "prediction_ranges": _prediction_ranges(subject),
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
    rest = {POOLED: 1 - missing - sum(by_level.values()), MISSING: missing}
    by_level |= {level: share for level, share in rest.items() if share > 1e-12}
    share = np.round(list(by_level.values()), 4)
    return summary, {"start": np.nan, "end": np.nan, "level": list(by_level), "share": share}


def _target_distribution(subject: Subject) -> pd.DataFrame:
    test, classes = subject.test, subject.task.classes
    table = Rows("start", "end", "level", "share", "rows")
    if classes:
        codes = test.target.astype(int)
        share = np.bincount(codes, test.weights, len(classes)) / test.weights.sum()
        table.add(start=np.nan, end=np.nan, level=classes, share=share, rows=np.bincount(codes, minlength=len(classes)))
    else:
        bins = cut(Feature(subject.task.target, "numeric"), test.target, test.weights, TARGET_BINS, test.ids)
        codes, cells = bins.index, bins.cells
        table.add(**cells | Coarsening(test.target, test.ids).ranges(cells["start"], cells["end"]))
    frame = table.table()
    # Rows that are in no bin have the code after the last.
    return frame.assign(people=count_people(codes, len(frame) + 1, test.ids)[:-1])


def coarse_quartiles(outputs: Floats, split: Split) -> Floats:
    """The QUARTILES (down) of each column of outcomes or predictions (across), rounded so as to be nobody's own."""
    shares = np.linspace(0, 1, len(QUARTILES))
    exact = (Distribution(values, split.weights).quantiles(shares) for values in outputs.T)
    pairs = zip(outputs.T, exact, strict=True)
    return np.column_stack([Coarsening(values, split.ids).five_numbers(quartiles) for values, quartiles in pairs])


def _prediction_ranges(subject: Subject) -> pd.DataFrame:
    test = subject.test
    table = OutputRows(subject, "model", "quantity", "minimum", "mean", "maximum")
    for label, predictions in test.predictions.items():
        residuals = subject.task.observed(test.target) - predictions
        for quantity, values in {"prediction": predictions, "residual": residuals}.items():
            mean = np.average(values, axis=0, weights=test.weights)
            low, *_, high = coarse_quartiles(values, test)
            table.add_outputs({"minimum": low, "mean": mean, "maximum": high}, model=label, quantity=quantity)
    return table.table()
