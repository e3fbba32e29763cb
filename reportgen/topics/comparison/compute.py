"""Which model is better, and where the models part.

comparison          model, other, metric, difference (model − other), low, high; each pair in both orders
ranking             model, rank, metric, value, tied (not clearly behind the best, allowing for the number of pairs)
residual_histogram  model, start, end, share; over the middle 99% of every model's residuals
residual_boxes      model, p05, p25, p50, p75, p95, rms, worst_share (one row's part of the squared error); of
                    the absolute residuals
disagreement        model, other, feature, start, end, level, rows, gap (the mean of model − other), overall
                    (the mean absolute gap on all rows); the best model against each other, where they part most
rank_agreement      model, other, correlation (Spearman's, of permutation importance)
"""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.record.tables import Tables
from reportgen.stats.disclosure import Coarsening
from reportgen.stats.quantiles import Distribution
from reportgen.subject.grids import cut
from reportgen.subject.subject import Split, Subject
from reportgen.topics.analysis import rounded, samples
from reportgen.topics.builders import Rows

BOX = {"p05": 0.05, "p25": 0.25, "p50": 0.5, "p75": 0.75, "p95": 0.95}
SLICES_PER_PAIR = 4


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> dict[Any, pd.DataFrame]:
    return {
        "comparison": _differences(subject),
        "ranking": _ranking(subject),
        **_residuals(subject),
        "disagreement": _disagreement(subject),
        "rank_agreement": _rank_agreement(earlier.get("importance")),
        "samples": samples("comparison", ("the table of where the models differ", len(subject.overview))),
    }


def _differences(subject: Subject) -> pd.DataFrame:
    rows = []
    for (label, ours), (other, theirs) in combinations(subject.estimates.items(), 2):
        for name in ours:
            difference, low, high = subject.resampler.interval(ours[name] - theirs[name])
            rows += [(label, other, name, difference, low, high), (other, label, name, -difference, -high, -low)]
    return pd.DataFrame(rows, columns=["model", "other", "metric", "difference", "low", "high"])


def _ranking(subject: Subject) -> pd.DataFrame:
    name, labels = subject.task.info.headline, subject.ranking
    # The best was picked from among all pairs, so each pair gets its share of the 5% (Bonferroni).
    level = 1 - 0.05 / max(len(labels) * (len(labels) - 1) // 2, 1)
    best = subject.estimates[labels[0]][name]
    rows = []
    for rank, label in enumerate(labels, 1):
        estimate = subject.estimates[label][name]
        difference, low, high = subject.resampler.interval(estimate - best, level)
        is_clear = (low > 0 or high < 0) and abs(difference) > 1e-6 * abs(best.value)
        rows.append((label, rank, name, estimate.value, not is_clear))
    return pd.DataFrame(rows, columns=["model", "rank", "metric", "value", "tied"])


def _residuals(subject: Subject) -> dict[Any, pd.DataFrame]:
    test = subject.test
    residuals = {label: subject.task.residuals(test.target, values) for label, values in test.predictions.items()}
    ends = np.array([_quantiles(values, test, [0.005, 0.995]) for values in residuals.values()])
    bins = int(np.clip(np.sqrt(len(test)), 6, 48))
    margin = 0.5 * (np.ptp(ends) <= 1e-9 * test.target.std())  # A perfect model's residuals still need an axis.
    edges = np.linspace(ends.min() - margin, ends.max() + margin, bins + 1)
    drawn = rounded(edges, edges[1] - edges[0], 3)
    histogram, boxes = Rows("model", "start", "end", "share"), Rows("model", *BOX, "rms", "worst_share")
    for label, values in residuals.items():
        totals, _ = np.histogram(values, bins, (edges[0], edges[-1]), weights=test.weights)
        histogram.add(model=label, start=drawn[:-1], end=drawn[1:], share=(totals / test.weights.sum()).round(5))
        box = _quantiles(np.abs(values), test, list(BOX.values()))
        rms = np.sqrt(np.average(values**2, weights=test.weights))
        squares = test.weights * values**2
        boxes.add(
            model=label, rms=rms, worst_share=squares.max() / (squares.sum() or 1), **dict(zip(BOX, box, strict=True))
        )
    return {"residual_histogram": histogram.table(), "residual_boxes": boxes.table()}


def _quantiles(residuals: Floats, test: Split, shares: list[float]) -> Floats:
    return Coarsening(residuals, test.ids).in_tails(Distribution(residuals, test.weights).quantiles(shares))


def _disagreement(subject: Subject) -> pd.DataFrame:
    heads = ["model", "other", "feature", "start", "end", "level", "rows", "gap", "overall"]
    heads += ["label"] * bool(subject.task.labels)
    best, *others = subject.ranking
    overview, predictions = subject.overview, subject.test.predictions
    gaps = {other: predictions[best][overview.indices] - predictions[other][overview.indices] for other in others}
    overall = {other: np.average(np.abs(gap), axis=0, weights=overview.weights) for other, gap in gaps.items()}
    rows: list[tuple[Any, ...]] = []
    for column, feature in enumerate(subject.features if others else ()):
        bins = cut(feature, overview.rows[:, column], overview.weights, 10, overview.ids)
        for other, gap in gaps.items() if len(bins) > 1 else ():
            # A bin of a handful of rows would win by chance alone.
            means = bins.means(gap) * (bins.cells["rows"] >= min(20, len(overview) / 5))[:, None]
            at, output = np.unravel_index(np.abs(means).argmax(), means.shape)
            place = [bins.cells[name][at] for name in ("start", "end", "level", "rows")]
            label = subject.task.labels[output : output + 1]
            rows.append((best, other, feature.name, *place, means[at, output], overall[other][output], *label))
    rows.sort(key=lambda row: (others.index(row[1]), -abs(row[7]), row[2]))
    table = pd.DataFrame([row for row in rows if row[7]], columns=heads)
    return table.groupby("other", sort=False).head(SLICES_PER_PAIR).reset_index(drop=True)


def _rank_agreement(importance: pd.DataFrame | None) -> pd.DataFrame:
    rows = []
    if importance is not None:
        rises = importance.pivot(index="feature", columns="model", values="difference")
        correlations = rises.corr("spearman", min_periods=3)
        rows = [(*pair, correlations.loc[pair]) for pair in combinations(importance["model"].unique(), 2)]
    return pd.DataFrame(rows, columns=["model", "other", "correlation"])
