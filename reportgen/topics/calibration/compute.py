"""Whether predictions can be taken at face value.

reliability  model, predicted, observed, low, high (of observed), rows, share; means in bins of the prediction
calibration  model, term (`slope`, `intercept`), value, low, high, size, p_value (against a slope of 1 or an intercept
             of 0). The slope is that of the outcome on the prediction. The intercept is the shift that would make the
             mean prediction right, and its size is that shift in RMSEs. For classes both are in log-odds.

With more than two classes each table ends in `label`, and each class stands against the rest.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.record.tables import Tables
from reportgen.stats.significance import independent_rows, p_value, z_score
from reportgen.subject.grids import cut
from reportgen.subject.subject import Feature, Subject
from reportgen.topics.analysis import samples

ROWS_PER_BIN = 30


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> dict[Any, pd.DataFrame]:
    overview, task = subject.overview, subject.task
    observed = task.observed(overview.target)
    points, terms = [], []
    for model, predictions in subject.test.predictions.items():
        for output, label in enumerate(task.labels or [None]):
            pair = observed[:, output], predictions[overview.indices, output]
            points += [(model, *row, label) for row in _reliability(subject, *pair)]
            terms += [(model, *row, label) for row in _terms(subject, *pair)]
    tables = {
        "reliability": pd.DataFrame(
            points, columns=["model", "predicted", "observed", "low", "high", "rows", "share", "label"]
        ),
        "calibration": pd.DataFrame(
            terms, columns=["model", "term", "value", "low", "high", "size", "p_value", "label"]
        ),
    }
    tables = {name: table if task.labels else table.drop(columns="label") for name, table in tables.items()}
    return tables | {"samples": samples("calibration", ("the fit", len(overview)))}


def _reliability(subject: Subject, observed: Floats, predicted: Floats) -> Iterator[tuple[float, ...]]:
    overview = subject.overview
    most = int(np.clip(len(overview) // ROWS_PER_BIN, 3, 10))
    bins = cut(Feature("prediction", "numeric"), predicted, overview.weights, most, overview.ids)
    for at, centre in enumerate(bins.cells["value"]):
        rows = np.flatnonzero(bins.index == at)
        estimate = subject.task.mean_outcome(observed[rows], predicted[rows], overview.weights[rows])
        interval = subject.resampler.summarise(estimate, overview.indices[rows])
        yield centre, *interval, len(rows), bins.cells["share"][at]


def _terms(subject: Subject, observed: Floats, predicted: Floats) -> Iterator[tuple[str | float, ...]]:
    overview, resampler = subject.overview, subject.resampler
    slope, intercept, unit = subject.task.recalibration(observed, predicted, overview.weights)
    tests = 2 * len(subject.models) * subject.task.outputs
    # Skewed errors make a standard error much less sure than the number of rows suggests.
    freedom = independent_rows(overview.weights, subject.test.units[overview.indices]) / 4
    for term, estimate, ideal, scale in (("slope", slope, 1, 1), ("intercept", intercept, 0, unit or np.nan)):
        pooled = resampler.pool(estimate, overview.indices)
        chance = p_value(z_score(pooled.value - ideal, resampler.standard_error(pooled)), tests, freedom)
        yield term, *resampler.interval(pooled), pooled.value / scale, float(chance)
