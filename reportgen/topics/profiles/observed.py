"""The mean outcome and the mean prediction along each feature, on the rows as they are. Part of the profiles analysis.

observed  model, feature, value, level, start, end, rows, share, observed, low, high (of observed), predicted; by bin
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from reportgen.arrays import Floats
from reportgen.stats.estimates import Estimate
from reportgen.subject.grids import MOST_LEVELS, Bins, cut
from reportgen.subject.subject import Subject
from reportgen.topics.analysis import rounded
from reportgen.topics.builders import OutputRows

HEADS = ("model", "feature", "value", "level", "start", "end", "rows", "share", "observed", "low", "high", "predicted")


def observed_means(subject: Subject, columns: list[int]) -> pd.DataFrame:
    overview, table = subject.overview, OutputRows(subject, *HEADS)
    outcomes = subject.task.observed(overview.target)
    scale = outcomes.std()
    predictions = {label: values[overview.indices] for label, values in subject.test.predictions.items()}
    for column in columns:
        feature = subject.features[column]
        most = MOST_LEVELS if feature.is_categorical else int(np.clip(len(overview) // 40, 4, 12))
        bins = cut(feature, overview.rows[:, column], overview.weights, most, overview.ids)
        means = bins.means(outcomes)
        low, high = rounded(np.stack(list(_intervals(subject, bins, outcomes, means)), axis=-1), scale)
        for label, predicted in predictions.items():
            found = {"observed": means, "low": low, "high": high, "predicted": bins.means(predicted)}
            table.add_outputs(found, model=label, feature=feature.name, **bins.cells)
    return table.table()


def _intervals(subject: Subject, bins: Bins, outcomes: Floats, means: Floats) -> Iterator[Floats]:
    """For each output, the bins' lower and upper ends. They are too many to resample, so Student's t serves."""
    resampler, totals = subject.resampler, bins.cells["share"] * bins.weights.sum()
    cells = bins.index * resampler.size + resampler.blocks[subject.overview.indices]

    def by_block(values: Floats) -> Floats:
        return np.bincount(cells, values, (len(bins) + 1) * resampler.size).reshape(-1, resampler.size)[:-1]

    independent = totals**2 / (by_block(bins.weights) ** 2).sum(axis=1)
    freedom = np.where(independent > 1.5, independent - 1, np.nan)
    for values, centres in zip(outcomes.T, means.T, strict=True):
        influences = by_block(bins.weights * (values - np.append(centres, 0)[bins.index])) / totals[:, None]
        if subject.task.classes:
            shares = (
                Estimate(centres[at], influences[at], trials=independent[at], pooled_by=resampler.key)
                for at in range(len(bins))
            )
            yield np.array([resampler.interval(share)[1:] for share in shares]).reshape(-1, 2).T
        else:
            reach = stdtrit(freedom, 0.975) * np.sqrt((influences**2).sum(axis=1) * independent / freedom)
            yield np.stack([centres - reach, centres + reach])
