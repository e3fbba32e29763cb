"""The features that give a group away, and how much of a gap between two groups each carries."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from reportgen.arrays import Flags, Floats
from reportgen.engines.base import Change
from reportgen.stats.association import ranks
from reportgen.stats.estimates import mean
from reportgen.stats.sampling import draw_rows
from reportgen.subject.subject import Model, Sample, Subject
from reportgen.topics.groups.checks import ERROR_RATES
from reportgen.topics.groups.members import Members
from reportgen.topics.groups.tables import PREDICTION, GroupDisparity, Proxy

ROWS, MOST_CELLS = 4000, 2_000_000
BINS, TRIED, MOST_PAIRS = 10, 3, 6


def proxies(
    subject: Subject, columns: Mapping[str, Members], clear: Sequence[GroupDisparity], rng: np.random.Generator
) -> Iterator[Proxy]:
    for group, members in columns.items():
        pair_of = cache(partial(_Pair, subject, members, rng))
        for model in (each for each in subject.models if each.engine and len(members) > 1):
            own = (gap for gap in clear if (gap.model, gap.group) == (model.label, group))
            wanted = ("selection_rate", *ERROR_RATES) if subject.task.info.has_classes else ("bias",)
            gaps = sorted((gap for gap in own if gap.metric in wanted), key=lambda gap: gap.p_value)[:MOST_PAIRS]
            keys = [(gap.metric, gap.label, gap.level, gap.other, gap.p_value) for gap in gaps]
            if not subject.task.info.has_classes:
                keys.append((PREDICTION, None, *_furthest(subject, model, members, len(columns))))
            for metric, label, level, other, p in keys:
                if p < subject.settings.limits.significance:
                    pair, measure = pair_of(*sorted([level, other])), partial(_measured, subject, model, metric, label)
                    for cells in pair.carriers(model, measure, is_first_lower=level < other):
                        key: dict[str, Any] = {"model": model.label, "group": group, "metric": metric, "label": label}
                        yield Proxy(**key, level=level, other=other, **cells)


def _furthest(subject: Subject, model: Model, members: Members, columns: int) -> tuple[str, str, float]:
    """The two groups whose mean predictions differ most surely, the lower first, and the p-value of that."""
    test, resampler = subject.test, subject.resampler
    predictions = test.predictions[model.label][:, 0]
    means = {level: mean(predictions[rows], test.weights[rows]) for level, rows in members.items()}
    centre = np.average(predictions, weights=test.weights)
    low, *_, high = sorted(means, key=lambda level: (means[level].value - centre) * len(members[level]) ** 0.5)
    difference = resampler.pool(means[high], members[high]) - resampler.pool(means[low], members[low])
    tests, dof = len(members) * (len(members) - 1) / 2 * columns, min(len(members[low]), len(members[high])) - 1
    return low, high, resampler.p_value(difference, tests=tests, dof=dof)


def _measured(
    subject: Subject, model: Model, metric: str, label: str | None, sample: Sample, predictions: Floats
) -> tuple[Floats, Floats]:
    """The values and the weights of which the metric is the mean."""
    task, weights = subject.task, sample.weights
    if label is None:
        return predictions[:, 0] if metric == PREDICTION else task.residuals(sample.target, predictions), weights
    code = task.classes.index(label)
    if metric in ERROR_RATES:
        weights = weights * ((sample.target == code) == (metric == "true_positive_rate"))
    return (task.decided(model.scored(sample.target, predictions, weights)) == code) * 1.0, weights


class _Pair:
    """Some rows of two groups, and how well each feature tells them apart."""

    def __init__(self, subject: Subject, members: Members, rng: np.random.Generator, first: str, second: str) -> None:
        test, rows = subject.test, np.concatenate([members[first], members[second]])
        size = int(np.clip(MOST_CELLS // max(len(subject.features), 1), ROWS // 10, ROWS))
        is_second = np.arange(len(rows)) >= len(members[first])
        drawn, weights = draw_rows(test.weights[rows], size, rng, is_second.astype(np.int8))
        self._subject, self._rng, self._is_second, rows = subject, rng, is_second[drawn], rows[drawn]
        self._sample = Sample(rows, np.ascontiguousarray(test.rows[rows]), test.target[rows], weights)
        self._associations = {
            column: _association(self._sample.rows[:, column], each.is_categorical, self._is_second, weights)
            for column, each in enumerate(subject.features)
            if not each.is_secret
        }
        self._levelled = cache(self._predict_levelled)

    def carriers(
        self, model: Model, measure: Callable[[Sample, Floats], tuple[Floats, Floats]], *, is_first_lower: bool
    ) -> Iterator[dict[str, Any]]:
        def gap(predictions: Floats) -> float:
            values, weights = measure(self._sample, predictions)
            first, second = (mean(values, weights * side).value for side in (~self._is_second, self._is_second))
            return second - first if is_first_lower else first - second

        subject, found = self._subject, self._associations
        telling = (column for column in model.columns if found.get(column, 0) >= subject.settings.limits.proxy)
        own = subject.test.predictions[model.label][self._sample.indices]
        spread = subject.test.predictions[model.label][subject.overview.indices].std()
        for column in sorted(telling, key=found.__getitem__, reverse=True)[:TRIED] if gap(own) > 0 else ():
            after = gap(self._levelled(model, column))
            numbers = {"association": found[column], "gap": gap(own), "carried": 1 - after / gap(own)}
            yield {"feature": subject.features[column].name, **numbers, "size": gap(own) / (spread or np.nan)}

    def _predict_levelled(self, model: Model, column: int) -> Floats:
        """With the feature distributed alike in both groups: each row keeps its rank in its own group."""
        rows, weights = self._sample.rows, self._sample.weights
        order = np.lexsort((self._rng.random(len(rows)), rows[:, column]))
        places, levelled = np.cumsum(weights[order]) / weights.sum(), np.empty(len(rows))
        for side in ~self._is_second, self._is_second:
            own = order[side[order]]
            shares = (np.cumsum(weights[own]) - weights[own] / 2) / weights[own].sum()
            levelled[own] = rows[order[np.searchsorted(places, shares)], column]
        engine = self._subject.held_out_engine(model, self._sample.indices).lenient()
        answers = next(engine.vary(rows, [Change((column,), levelled[:, None, None])]))[:, 0]
        given = self._subject.test.predictions[model.label][self._sample.indices]
        return np.where(np.isfinite(answers), answers, given)


def _association(values: Floats, is_categorical: bool, is_member: Flags, weights: Floats) -> float:
    """The correlation ratio of membership over the feature's levels or deciles, less what their number gives."""
    cells = values if is_categorical else np.floor(ranks(values, weights) * BINS)
    codes = np.unique(np.nan_to_num(cells, nan=-1), return_inverse=True)[1]
    centred = is_member - np.average(is_member, weights=weights)
    totals, sums, squares = (np.bincount(codes, weights * each) for each in (1, centred, weights))
    explained = np.sum(sums**2 / totals) / (weights @ centred**2)
    chance = (np.sum(squares / totals) - squares.sum() / totals.sum()) / totals.sum()
    return float(np.sqrt(np.maximum((explained - chance) / (1 - chance), 0))) if chance < 0.9 else 0.0
