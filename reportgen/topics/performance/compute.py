"""Every metric of every model, beside that of a constant."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.record.tables import Frames, TableBuilder, Tables, frame_of
from reportgen.stats.estimates import Estimate
from reportgen.stats.metrics import FEWEST_DECISIONS
from reportgen.stats.quantiles import Distribution
from reportgen.stats.ranking import Ranking, roundest
from reportgen.stats.resampling import Resampler
from reportgen.subject.subject import Split, Subject
from reportgen.tasks.base import Scored
from reportgen.topics.analysis import rounded
from reportgen.topics.performance import tables
from reportgen.topics.performance.errors import error_tables

DECILES = np.arange(11) / 10
TAIL = np.array([0.0001, 0.0002, 0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05])
"""Further shares of the rows for a cut-off to part from the rest, as far down as the rarer class makes them matter."""
SLACK = 0.02
"""A cut-off may miss its share of the rows by this part of it, to be a round number and not one person's score."""
CURVE_POINTS = 80


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    test, task, resampler = subject.test, subject.task.info, subject.resampler
    train = subject.train or subject.apparent
    constant = subject.task.estimates(_constant(subject, test), resampler)
    scores = list(_scores(test, subject.estimates, constant, resampler))
    if train is not None and train.predictions:
        on_train = train.resampler(rng)
        scored = {model.label: train.scored(model) for model in subject.models if model.label in train.predictions}
        estimates = {model: subject.task.estimates(rows, on_train) for model, rows in scored.items()}
        scores += _scores(train, estimates, subject.task.estimates(_constant(subject, train), on_train), on_train)

    skill, batches, quantiles = map(TableBuilder, (tables.Skill, tables.Batch, tables.ResidualQuantile))
    for model, found in subject.estimates.items():
        if len(totals := resampler.batches(found[task.headline])):
            batches.add(model=model, metric=task.headline, influence=rounded(totals, totals.std()))
        for name in dict.fromkeys([task.headline, task.runner_up, task.loss]):
            difference, low, high = resampler.interval(found[name] - constant[name])
            skill.add(model=model, metric=name, difference=difference, low=low, high=high)
    for split in filter(None, (test, train)):
        for model in (each.label for each in subject.valued if each.label in split.predictions):
            residuals = Distribution(subject.task.residuals(split.target, split.predictions[model]), split.weights)
            quantiles.add(model=model, split=split.name, quantile=DECILES, residual=residuals.quantiles(DECILES))
    return {
        tables.Score: frame_of(tables.Score, scores),
        tables.Batch: batches.frame(),
        tables.Skill: skill.frame(),
        tables.ResidualQuantile: quantiles.frame(),
        **(_class_tables(subject) if task.has_classes else error_tables(subject)),
        **({} if task.positive is None else {tables.CutoffRates: _cutoffs(subject)}),
    }


def _constant(subject: Subject, split: Split) -> Scored:
    return Scored(split.target, subject.task.constant(split.target, split.weights), split.weights)


def _scores(
    split: Split, estimates: dict[str, dict[str, Estimate]], constant: dict[str, Estimate], resampler: Resampler
) -> Iterator[tables.Score]:
    for model, found in estimates.items():
        for name, estimate in found.items():
            interval = resampler.interval(estimate)._asdict()
            yield tables.Score(model=model, split=split.name, metric=name, baseline=constant[name].value, **interval)


def _class_tables(subject: Subject) -> Frames:
    test, task, classes = subject.test, subject.task, np.array(subject.task.classes, dtype=object)
    metrics, confusion, curves = map(TableBuilder, (tables.ClassMetric, tables.ConfusionCell, tables.RankingPoint))
    for model in subject.models:
        rows = test.scored(model)
        if model.info.decides:
            cells = test.target.astype(int) * len(classes) + task.decided(rows)
            confusion.add(
                model=model.label,
                observed=classes.repeat(len(classes)),
                predicted=np.tile(classes, len(classes)),
                rows=np.bincount(cells, minlength=len(classes) ** 2),
                weight=np.bincount(cells, test.weights, len(classes) ** 2),
            )
        for code, label in enumerate(classes):
            for name in ("auc", "precision", "recall", "f1") if model.info.decides else ("auc",):
                interval = subject.resampler.summarise(task.class_metric(name, rows, code))
                metrics.add(model=model.label, label=label, metric=name, **interval._asdict())
            members = test.target == code
            if task.info.positive in (None, label) and 0 < members.sum() < len(test):
                scores = task.probability(rows.predictions, code)
                ranking = Ranking(members * 1.0, scores, test.weights) if task.info.outputs else rows.ranking
                curves.add(model=model.label, label=label, **_ranking_curve(ranking))
    return {
        tables.ClassMetric: metrics.frame(),
        tables.ConfusionCell: confusion.frame(),
        tables.RankingPoint: curves.frame(),
    }


def _rates(ranking: Ranking, hits: Floats, alarms: Floats) -> dict[str, Floats]:
    selected = hits + alarms
    return {
        "selected": selected / (ranking.positives + ranking.negatives),
        "recall": hits / (ranking.positives or np.nan),
        "false_positive_rate": alarms / (ranking.negatives or np.nan),
        "precision": hits / np.where(selected > 0, selected, np.nan),
    }


def _ranking_curve(ranking: Ranking) -> dict[str, Floats]:
    """The rates as the cut-off falls through the scores, at points evenly spaced along the ROC curve."""
    along = ranking.hits / ranking.positives + ranking.alarms / ranking.negatives
    kept = np.unique(np.searchsorted(along, np.linspace(0, 2, CURVE_POINTS)).clip(max=len(along) - 1))
    rates = _rates(ranking, ranking.hits[kept], ranking.alarms[kept])
    return {name: rounded(values, values[values > 0].min(initial=0.1), 4) for name, values in rates.items()}


def _cutoffs(subject: Subject) -> pd.DataFrame:
    table = TableBuilder(tables.CutoffRates)
    for model in subject.models:
        rows = subject.test.scored(model)
        ranking, own = rows.ranking, [] if rows.cutoff is None else [rows.cutoff]
        cutoffs = np.union1d(
            [each for each in _at_quantiles(ranking, len(rows.target)) if not np.isclose(each, own, 1e-9, 0).any()], own
        )
        hits, alarms = ranking.flagged(cutoffs)
        table.add(
            model=model.label,
            cutoff=cutoffs * model.info.sign + 0.0,
            accuracy=(hits + ranking.negatives - alarms) / (ranking.positives + ranking.negatives),
            f1=2 * pd.Series(hits) / (hits + alarms + ranking.positives),
            **_rates(ranking, hits, alarms),
        )
    return table.frame()


def _at_quantiles(ranking: Ranking, rows: int) -> list[float]:
    prevalence = ranking.positives / (ranking.positives + ranking.negatives)
    tail = TAIL[max(min(prevalence, 1 - prevalence) / 5, FEWEST_DECISIONS / rows) <= TAIL]
    shares = np.append(DECILES[1:-1], tail if prevalence < 0.5 else 1 - tail)
    first, last = (ranking.ranks_at(shares + side * SLACK * np.minimum(shares, 1 - shares)) for side in (-1, 1))
    return [roundest(low, high) for low, high in zip(ranking.scores[last + 1], ranking.scores[first], strict=True)]
