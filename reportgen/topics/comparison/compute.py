"""Paired differences between the models, in their scores, residuals and predictions."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from reportgen.arrays import Floats
from reportgen.record.tables import Frames, Sampled, TableBuilder, Tables, frame_of
from reportgen.stats.disclosure import Coarsening
from reportgen.stats.quantiles import Distribution
from reportgen.stats.resampling import CONFIDENCE
from reportgen.subject.grids import cut
from reportgen.subject.subject import Split, Subject
from reportgen.topics.analysis import rounded, samples
from reportgen.topics.comparison.tables import Difference, Disagreement, Rank, RankAgreement, ResidualBin, ResidualBox
from reportgen.topics.importance.tables import Importance
from reportgen.topics.level import Level

BOX = {"p05": 0.05, "p25": 0.25, "p50": 0.5, "p75": 0.75, "p95": 0.95}
MOST_BINS = 4


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    return {
        Difference: frame_of(Difference, _differences(subject)),
        Rank: frame_of(Rank, _ranking(subject)),
        **_residuals(subject),
        Disagreement: frame_of(Disagreement, _disagreement(subject)),
        RankAgreement: frame_of(RankAgreement, _rank_agreement(earlier)),
        Sampled: samples("comparison", ("the table of where the models differ", len(subject.overview))),
    }


def _differences(subject: Subject) -> Iterator[Difference]:
    for (model, ours), (other, theirs) in combinations(subject.estimates.items(), 2):
        for name in ours:
            difference, low, high = subject.resampler.interval(ours[name] - theirs[name])
            yield Difference(model=model, other=other, metric=name, difference=difference, low=low, high=high)
            yield Difference(model=other, other=model, metric=name, difference=-difference, low=-high, high=-low)


def _ranking(subject: Subject) -> Iterator[Rank]:
    name, models = subject.task.info.headline, subject.ranking
    # The best was picked from among all pairs, so each pair gets its share of the 5% (Bonferroni).
    confidence = 1 - (1 - CONFIDENCE) / max(len(models) * (len(models) - 1) // 2, 1)
    best = subject.estimates[models[0]][name]
    for rank, model in enumerate(models, 1):
        estimate = subject.estimates[model][name]
        difference, low, high = subject.resampler.interval(estimate - best, confidence)
        is_clear = (low > 0 or high < 0) and abs(difference) > 1e-6 * abs(best.value)
        yield Rank(model=model, rank=rank, metric=name, value=estimate.value, tied=not is_clear)


def _residuals(subject: Subject) -> Frames:
    test = subject.test
    residuals = {
        each.label: subject.task.residuals(test.target, test.predictions[each.label]) for each in subject.valued
    }
    if not residuals:
        return {row: frame_of(row, ()) for row in (ResidualBin, ResidualBox)}
    ends = np.array([_quantiles(values, test, [0.005, 0.995]) for values in residuals.values()])
    bins = int(np.clip(np.sqrt(len(test)), 6, 48))
    margin = 0.5 * (np.ptp(ends) <= 1e-9 * test.target.std())  # A perfect model's residuals still need an axis.
    edges = np.linspace(ends.min() - margin, ends.max() + margin, bins + 1)
    drawn = rounded(edges, edges[1] - edges[0], 3)
    histogram, boxes = TableBuilder(ResidualBin), TableBuilder(ResidualBox)
    for model, values in residuals.items():
        totals, _ = np.histogram(values, bins, (edges[0], edges[-1]), weights=test.weights)
        histogram.add(model=model, start=drawn[:-1], end=drawn[1:], share=(totals / test.weights.sum()).round(5))
        box = dict(zip(BOX, _quantiles(np.abs(values), test, list(BOX.values())), strict=True))
        losses = test.weights * values**2
        rms = np.sqrt(losses.sum() / test.weights.sum())
        if Level.of(subject.task.info):
            losses = test.weights * subject.task.row_losses(test.target, test.predictions[model])
        boxes.add(model=model, rms=rms, worst_share=losses.max() / (losses.sum() or 1), **box)
    return {ResidualBin: histogram.frame(), ResidualBox: boxes.frame()}


def _quantiles(residuals: Floats, test: Split, probabilities: list[float]) -> Floats:
    return Coarsening(residuals, test.ids).in_tails(Distribution(residuals, test.weights).quantiles(probabilities))


def _disagreement(subject: Subject) -> Iterator[Disagreement]:
    valued, overview, predictions = (
        {model.label for model in subject.valued},
        subject.overview,
        subject.test.predictions,
    )
    best, *others = [label for label in subject.leading if label in valued] or [""]
    differences = {other: (predictions[best] - predictions[other])[overview.indices] for other in others}
    overall = {other: np.average(abs(each), axis=0, weights=overview.weights) for other, each in differences.items()}
    found: dict[str, list[Disagreement]] = {other: [] for other in others}
    for column, feature in enumerate(subject.features if others else ()):
        bins = cut(feature, overview.rows[:, column], overview.weights, 10, overview.ids)
        for other in others if len(bins) > 1 else ():
            # A bin of a handful of rows would win by chance alone.
            means = bins.means(differences[other]) * (bins.cells["rows"] >= min(20, len(overview) / 5))[:, None]
            at, output = np.unravel_index(np.abs(means).argmax(), means.shape)
            cells = {name: bins.cells[name][at] for name in ("start", "end", "level", "rows")}
            cells |= {"gap": means[at, output], "overall": overall[other][output]}
            label = (subject.task.info.outputs or [None])[output]
            found[other].append(Disagreement(model=best, other=other, feature=feature.name, label=label, **cells))
    for rows in found.values():
        yield from sorted((row for row in rows if row.gap), key=lambda row: (-abs(row.gap), row.feature))[:MOST_BINS]


def _rank_agreement(earlier: Tables) -> Iterator[RankAgreement]:
    if Importance in earlier:
        rises = earlier[Importance].pivot(index="feature", columns="model", values="difference")
        correlations = rises.corr("spearman", min_periods=3)
        for model, other in combinations(earlier[Importance]["model"].unique(), 2):
            yield RankAgreement(model=model, other=other, correlation=correlations[other][model])
