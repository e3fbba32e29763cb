"""Every metric of every model, beside that of a constant."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.record.tables import Frames, TableBuilder, Tables, frame_of
from reportgen.stats.estimates import Estimate
from reportgen.stats.quantiles import Distribution
from reportgen.stats.resampling import Resampler
from reportgen.subject.subject import Split, Subject
from reportgen.tasks.base import Scored
from reportgen.topics.performance import tables

DECILES = np.arange(11) / 10
CUTOFFS = np.arange(1, 10) / 10
CURVE_POINTS = 80


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    test, train, task, resampler = subject.test, subject.train, subject.task.info, subject.resampler
    constant = subject.task.estimates(_constant(subject, test), resampler)
    scores = list(_scores(test, subject.estimates, constant, resampler))
    if train is not None and train.predictions:
        on_train = train.resampler(rng)
        scored = {model.label: train.scored(model) for model in subject.models if model.label in train.predictions}
        estimates = {model: subject.task.estimates(rows, on_train) for model, rows in scored.items()}
        scores += _scores(train, estimates, subject.task.estimates(_constant(subject, train), on_train), on_train)

    skill, quantiles = TableBuilder(tables.Skill), TableBuilder(tables.ResidualQuantile)
    for model, found in subject.estimates.items():
        for name in dict.fromkeys([task.headline, task.runner_up, task.loss]):
            difference, low, high = resampler.interval(found[name] - constant[name])
            skill.add(model=model, metric=name, difference=difference, low=low, high=high)
    for split in filter(None, (test, train)):
        for model, predictions in split.predictions.items():
            residuals = Distribution(subject.task.residuals(split.target, predictions), split.weights)
            quantiles.add(model=model, split=split.name, quantile=DECILES, residual=residuals.quantiles(DECILES))
    return {
        tables.Score: frame_of(tables.Score, scores),
        tables.Skill: skill.frame(),
        tables.ResidualQuantile: quantiles.frame(),
        **(_class_tables(subject) if task.has_classes else {}),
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
        cells = test.target.astype(int) * len(classes) + task.decided(rows)
        confusion.add(
            model=model.label,
            observed=classes.repeat(len(classes)),
            predicted=np.tile(classes, len(classes)),
            rows=np.bincount(cells, minlength=len(classes) ** 2),
            weight=np.bincount(cells, test.weights, len(classes) ** 2),
        )
        for code, label in enumerate(classes):
            for name in ("auc", "precision", "recall", "f1"):
                interval = subject.resampler.summarise(task.class_metric(name, rows, code))
                metrics.add(model=model.label, label=label, metric=name, **interval._asdict())
            members = test.target == code
            if task.info.positive in (None, label) and 0 < members.sum() < len(test):
                points = _ranking_curve(members * test.weights, task.probability(rows.predictions, code), test.weights)
                curves.add(model=model.label, label=label, **points)
    return {
        tables.ClassMetric: metrics.frame(),
        tables.ConfusionCell: confusion.frame(),
        tables.RankingPoint: curves.frame(),
    }


def _ranking_curve(positive: Floats, scores: Floats, weights: Floats) -> dict[str, Floats]:
    """The rates as the cut-off falls through the scores, at points evenly spaced along the ROC curve."""
    _, rank = np.unique(-scores, return_inverse=True)
    hits, selected = np.bincount(rank, positive).cumsum(), np.bincount(rank, weights).cumsum()
    recall, false_rate = hits / hits[-1], (selected - hits) / (selected[-1] - hits[-1])
    kept = np.unique(np.searchsorted(recall + false_rate, np.linspace(0, 2, CURVE_POINTS)).clip(max=len(hits) - 1))
    rates = {
        "selected": selected / selected[-1],
        "recall": recall,
        "false_positive_rate": false_rate,
        "precision": hits / selected,
    }
    return {name: values[kept].round(4) for name, values in rates.items()}


def _cutoffs(subject: Subject) -> pd.DataFrame:
    test, table = subject.test, TableBuilder(tables.CutoffRates)
    positive = test.weights * test.target
    total, positives = test.weights.sum(), positive.sum()
    for model in subject.models:
        own = model.info.cutoff or 0.0
        cutoffs = np.union1d([each for each in CUTOFFS if not np.isclose(each, own)], [own])
        passed = np.searchsorted(cutoffs, test.predictions[model.label][:, 0], side="right")
        selected, hits = (
            pd.Series(np.bincount(passed, weights, len(cutoffs) + 1)[::-1].cumsum()[::-1][1:])
            for weights in (test.weights, positive)
        )
        table.add(
            model=model.label,
            cutoff=cutoffs,
            selected=selected / total,
            precision=hits / selected,
            recall=hits / positives,
            false_positive_rate=(selected - hits) / (total - positives or np.nan),
            accuracy=(total - positives - selected + 2 * hits) / total,
            f1=2 * hits / (selected + positives),
        )
    return table.frame()
