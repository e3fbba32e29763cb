"""The mean outcome and the mean prediction along each feature, on the rows as they are."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import scipy

from reportgen.arrays import Floats
from reportgen.record.tables import TableBuilder
from reportgen.stats.disclosure import Coarsening
from reportgen.stats.estimates import Estimate
from reportgen.stats.resampling import CONFIDENCE, FEWEST_EVENTS
from reportgen.subject.grids import MOST_LEVELS, Bins, cut
from reportgen.subject.subject import Subject
from reportgen.topics.analysis import rounded
from reportgen.topics.level import observes_quantiles
from reportgen.topics.profiles.tables import ObservedBin


def observed_means(subject: Subject, columns: list[int]) -> pd.DataFrame:
    overview, table = subject.overview, TableBuilder(ObservedBin, subject.task.labels)
    outcomes = subject.task.observed(overview.target)
    predictions = {model: values[overview.indices] for model, values in subject.test.predictions.items()}
    for column in columns:
        feature = subject.features[column]
        most = MOST_LEVELS if feature.is_categorical else int(np.clip(len(overview) // 40, 4, 12))
        bins = cut(feature, overview.rows[:, column], overview.weights, most, overview.ids)
        if observes_quantiles(subject.task.info):
            means, low, high = _quantiles(subject, bins, predictions[subject.leading[0]][:, 0])
        else:
            means = bins.means(outcomes)
            low, high = np.stack(list(_intervals(subject, bins, outcomes, means)), axis=-1)
        low, high = rounded(np.stack([low, high]), min((high - low)[high > low], default=0))
        for model, predicted in predictions.items():
            found = {"observed": means, "low": low, "high": high, "predicted": bins.means(predicted)}
            table.add_outputs(found, model=model, feature=feature.name, **bins.cells)
    return table.frame()


def _quantiles(subject: Subject, bins: Bins, predicted: Floats) -> Floats:
    """Where a model's predictions would have to lie in each bin, and the two ends of that."""
    overview, found = subject.overview, []
    for at in range(len(bins)):
        rows = np.flatnonzero(bins.index == at)
        estimate = subject.task.mean_outcome(overview.target[rows], predicted[rows], overview.weights[rows])
        found.append(subject.resampler.summarise(estimate, overview.indices[rows]))
    # A high quantile of a small bin can be one person's outcome.
    return Coarsening(overview.target, overview.ids).in_tails(np.ravel(found)).reshape(-1, 3).T[:, :, None]


def _intervals(subject: Subject, bins: Bins, outcomes: Floats, means: Floats) -> Iterator[Floats]:
    """For each output, the bins' lower and upper ends. They are too many to resample, so Student's t serves."""
    resampler, totals = subject.resampler, bins.cells["share"] * bins.weights.sum()

    def by_block(values: Floats) -> Floats:
        return resampler.totals(values, subject.overview.indices, bins.index, len(bins) + 1)[:-1]

    independent = totals**2 / (by_block(bins.weights)[:, : resampler.sizes[0]] ** 2).sum(axis=1)
    dof = np.where(independent > 1.5, independent - 1, np.nan)
    for values, centres in zip(outcomes.T, means.T, strict=True):
        influences = by_block(bins.weights * (values - np.append(centres, 0)[bins.index])) / totals[:, None]
        if subject.task.info.predicts_probabilities:
            each = zip(centres, influences, independent, strict=True)
            rates = (Estimate(rate, row, 0, 1, trials, pooled_by=resampler.key) for rate, row, trials in each)
            yield np.array([resampler.interval(rate)[1:] for rate in rates]).reshape(-1, 2).T
        else:
            variances, in_time = np.array([resampler.spread(row)[:2] for row in influences]).reshape(-1, 2).T
            events = [resampler.events(subject.overview.indices[bins.index == at]) for at in range(len(bins))]
            least = np.min([dof, in_time, np.where(np.less(events, FEWEST_EVENTS), np.nan, events)], axis=0)
            reach = scipy.special.stdtrit(least, (1 + CONFIDENCE) / 2) * np.sqrt(variances * independent / dof)
            yield np.stack([centres - reach, centres + reach])
