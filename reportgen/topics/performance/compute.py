"""How accurate each model is, on all rows.

metrics             model, split, metric, value, low, high, baseline (the score of predicting a constant)
skill               model, metric, difference (model − constant, on the test rows), low, high
residual_quantiles  model, split, quantile, residual

and for classes, on the test rows:

class_metrics       model, label, metric, value, low, high (each class against the rest)
confusion           model, observed, predicted, rows, weight
ranking_curves      model, label, selected, recall, false_positive_rate, precision (ROC, precision-recall and gain)
cutoffs             model, cutoff, selected, precision, recall, false_positive_rate, accuracy, f1 (two classes)
"""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.record.tables import Tables
from reportgen.stats.estimates import Estimate
from reportgen.stats.quantiles import Distribution
from reportgen.stats.resampling import Resampler
from reportgen.subject.subject import Split, Subject
from reportgen.tasks.base import Scored, Task
from reportgen.topics.builders import Rows

DECILES = np.arange(11) / 10
CUTOFFS = np.arange(1, 10) / 10
CURVE_POINTS = 80


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> dict[Any, pd.DataFrame]:
    resampler = subject.resampler
    constant = _constant(subject, subject.test, resampler)
    metrics = [_metrics(subject.test, subject.estimates, constant, resampler)]
    splits = [subject.test]
    if (train := subject.train) is not None and train.predictions:
        splits.append(train)
        on_train = Resampler(train.units, rng)
        scored = {model.label: train.scored(model) for model in subject.models if model.label in train.predictions}
        estimates = {label: _estimates(subject, rows, on_train) for label, rows in scored.items()}
        metrics.append(_metrics(train, estimates, _constant(subject, train, on_train), on_train))

    skill = Rows("model", "metric", "difference", "low", "high")
    for label, found in subject.estimates.items():
        for name in dict.fromkeys([subject.task.info.headline, subject.task.info.runner_up]):
            difference, low, high = resampler.interval(found[name] - constant[name])
            skill.add(model=label, metric=name, difference=difference, low=low, high=high)

    tables = {
        "metrics": pd.concat(metrics, ignore_index=True),
        "skill": skill.table(),
        "residual_quantiles": _residual_quantiles(subject, splits),
    }
    if subject.task.info.has_classes:
        tables |= _class_tables(subject, subject.task)
    if subject.task.info.positive is not None:
        tables["cutoffs"] = _cutoffs(subject)
    return tables


def _estimates(subject: Subject, rows: Scored, resampler: Resampler) -> dict[str, Estimate]:
    return {name: resampler.pool(metric(rows)) for name, metric in subject.task.metrics.items()}


def _constant(subject: Subject, split: Split, resampler: Resampler) -> dict[str, Estimate]:
    predictions = subject.task.constant(split.target, split.weights)
    return _estimates(subject, Scored(split.target, predictions, split.weights), resampler)


def _metrics(
    split: Split, estimates: dict[str, dict[str, Estimate]], constant: dict[str, Estimate], resampler: Resampler
) -> pd.DataFrame:
    rows = [
        (label, split.name, name, *resampler.interval(estimate), constant[name].value)
        for label, found in estimates.items()
        for name, estimate in found.items()
    ]
    return pd.DataFrame(rows, columns=["model", "split", "metric", "value", "low", "high", "baseline"])


def _residual_quantiles(subject: Subject, splits: list[Split]) -> pd.DataFrame:
    table = Rows("model", "split", "quantile", "residual")
    for split in splits:
        for label, predictions in split.predictions.items():
            residuals = Distribution(subject.task.residuals(split.target, predictions), split.weights)
            table.add(model=label, split=split.name, quantile=DECILES, residual=residuals.quantiles(DECILES))
    return table.table()


def _class_tables(subject: Subject, task: Task) -> dict[Any, pd.DataFrame]:
    test, classes = subject.test, task.classes
    metrics = Rows("model", "label", "metric", "value", "low", "high")
    confusion = Rows("model", "observed", "predicted", "rows", "weight")
    curves = Rows("model", "label", "selected", "recall", "false_positive_rate", "precision")
    names = np.array(classes, dtype=object)
    for model in subject.models:
        rows = test.scored(model)
        cells = test.target.astype(int) * len(classes) + task.decided(rows)
        confusion.add(
            model=model.label,
            observed=names.repeat(len(classes)),
            predicted=np.tile(names, len(classes)),
            rows=np.bincount(cells, minlength=len(classes) ** 2),
            weight=np.bincount(cells, test.weights, len(classes) ** 2),
        )
        for code, label in enumerate(classes):
            for name in ("auc", "precision", "recall", "f1"):
                interval = subject.resampler.summarise(task.class_metric(name, rows, code))
                metrics.add(model=model.label, label=label, metric=name, **interval._asdict())
            members = test.target == code
            if (task.labels or code) and 0 < members.sum() < len(test):
                points = _ranking_curve(members * test.weights, task.probability(rows.predictions, code), test.weights)
                curves.add(model=model.label, label=label, **points)
    return {"class_metrics": metrics.table(), "confusion": confusion.table(), "ranking_curves": curves.table()}


def _ranking_curve(positive: Floats, scores: Floats, weights: Floats) -> dict[str, Floats]:
    """The rates as the cut-off falls through the scores, at points evenly spaced along the ROC curve."""
    _, rank = np.unique(-scores, return_inverse=True)
    hits, selected = np.bincount(rank, positive).cumsum(), np.bincount(rank, weights).cumsum()
    recall, alarms = hits / hits[-1], (selected - hits) / (selected[-1] - hits[-1])
    kept = np.unique(np.searchsorted(recall + alarms, np.linspace(0, 2, CURVE_POINTS)).clip(max=len(hits) - 1))
    rates = {
        "selected": selected / selected[-1],
        "recall": recall,
        "false_positive_rate": alarms,
        "precision": hits / selected,
    }
    return {name: values[kept].round(4) for name, values in rates.items()}


def _cutoffs(subject: Subject) -> pd.DataFrame:
    test, parts = subject.test, []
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
        rates = {
            "selected": selected / total,
            "precision": hits / selected,
            "recall": hits / positives,
            "false_positive_rate": (selected - hits) / (total - positives or np.nan),
            "accuracy": (total - positives - selected + 2 * hits) / total,
            "f1": 2 * hits / (selected + positives),
        }
        parts.append(pd.DataFrame({"model": model.label, "cutoff": cutoffs, **rates}))
    return pd.concat(parts, ignore_index=True)
