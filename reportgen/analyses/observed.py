"""The mean outcome and the mean prediction along each feature, on the rows as they are. Part of the profiles analysis.

observed  model, feature, value, level, start, end, rows, share, observed, low, high (of observed), predicted; by bin
"""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from reportgen.analyses.base import OutputRows, rounded
from reportgen.analyses.grids import MOST_LEVELS, Bins, cut
from reportgen.arrays import Floats
from reportgen.stats.estimates import Estimate
from reportgen.subject import Subject

HEADS = ("model", "feature", "value", "level", "start", "end", "rows", "share", "observed", "low", "high", "predicted")


def observed_means(subject: Subject, columns: list[int]) -> pd.DataFrame:
    overview, table = subject.overview, OutputRows(subject, *HEADS)
    outcomes = subject.task.observed(overview.target)
    predictions = {label: values[overview.indices] for label, values in subject.test.predictions.items()}
    for column in columns:
        feature = subject.features[column]
        most = MOST_LEVELS if feature.is_categorical else int(np.clip(len(overview) // 40, 4, 12))
        bins = cut(feature, overview.rows[:, column], overview.weights, most)
        means = bins.means(outcomes)
        ends = np.stack([_intervals(subject, bins, *each) for each in zip(outcomes.T, means.T, strict=True)], axis=-1)
        low, high = rounded(ends, outcomes.std())
        for label, predicted in predictions.items():
            found = {"observed": means, "low": low, "high": high, "predicted": bins.means(predicted)}
            table.add_outputs(found, model=label, feature=feature.name, **bins.cells)
    return table.table()


def _intervals(subject: Subject, bins: Bins, outcomes: Floats, means: Floats) -> Floats:
    """The lower and upper ends for each bin. They are only drawn, and too many to resample, so Student's t serves."""
    resampler, totals = subject.resampler, bins.cells["share"] * bins.weights.sum()
    cells = bins.index * resampler.size + resampler.blocks[subject.overview.indices]

    def by_block(values: Floats) -> Floats:
        return np.bincount(cells, values, (len(bins) + 1) * resampler.size).reshape(-1, resampler.size)[:-1]

    influences = by_block(bins.weights * (outcomes - np.append(means, 0)[bins.index])) / totals[:, None]
    independent = totals**2 / (by_block(bins.weights) ** 2).sum(axis=1)
    if subject.task.classes:
        shares = (Estimate(means[at], influences[at], trials=independent[at]) for at in range(len(bins)))
        return np.array([resampler.interval(share)[1:] for share in shares]).reshape(-1, 2).T
    freedom = np.where(independent > 1.5, independent - 1, np.nan)
    reach = stdtrit(freedom, 0.975) * np.sqrt((influences**2).sum(axis=1) * independent / freedom)
    return np.stack([means - reach, means + reach])
