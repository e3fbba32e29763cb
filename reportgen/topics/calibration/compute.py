"""Outcomes against predictions, bin by bin and as one line."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from reportgen.arrays import Floats
from reportgen.record.tables import Frames, Sampled, Tables, frame_of
from reportgen.stats.significance import independent_rows, p_value, z_score
from reportgen.subject.grids import cut
from reportgen.subject.subject import Feature, Subject
from reportgen.topics.analysis import samples
from reportgen.topics.calibration.tables import IDEAL, CalibrationTerm, ReliabilityBin

ROWS_PER_BIN = 30


class Output(NamedTuple):
    """One output of one model, on the rows of the overview."""

    model: str
    label: str | None
    observed: Floats
    predicted: Floats


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    overview, observed = subject.overview, subject.task.observed(subject.overview.target)
    outputs = [
        Output(model, label, observed[:, at], predictions[overview.indices, at])
        for model, predictions in subject.test.predictions.items()
        for at, label in enumerate(subject.task.info.outputs or [None])
    ]
    return {
        ReliabilityBin: frame_of(ReliabilityBin, (row for each in outputs for row in _reliability(subject, each))),
        CalibrationTerm: frame_of(CalibrationTerm, (row for each in outputs for row in _terms(subject, each))),
        Sampled: samples("calibration", ("the fit", len(overview))),
    }


def _reliability(subject: Subject, output: Output) -> Iterator[ReliabilityBin]:
    overview, (model, label, observed, predicted) = subject.overview, output
    most = int(np.clip(len(overview) // ROWS_PER_BIN, 3, 10))
    bins = cut(Feature("prediction", "numeric"), predicted, overview.weights, most, overview.ids)
    for at, (centre, share) in enumerate(zip(bins.cells["value"], bins.cells["share"], strict=True)):
        rows = np.flatnonzero(bins.index == at)
        estimate = subject.task.mean_outcome(observed[rows], predicted[rows], overview.weights[rows])
        mean, low, high = subject.resampler.summarise(estimate, overview.indices[rows])
        yield ReliabilityBin(
            model=model, label=label, predicted=centre, observed=mean, low=low, high=high, rows=len(rows), share=share
        )


def _terms(subject: Subject, output: Output) -> Iterator[CalibrationTerm]:
    overview, resampler, (model, label, observed, predicted) = subject.overview, subject.resampler, output
    slope, intercept, unit = subject.task.recalibration(observed, predicted, overview.weights)
    tests = 2 * len(subject.models) * subject.task.outputs
    # Skewed errors make a standard error much less sure than the number of rows suggests.
    dof = independent_rows(overview.weights, subject.test.units[overview.indices]) / 4
    for term, estimate, scale in (("slope", slope, 1), ("intercept", intercept, unit or np.nan)):
        pooled = resampler.pool(estimate, overview.indices)
        p = float(p_value(z_score(pooled.value - IDEAL[term], resampler.standard_error(pooled)), tests, dof))
        interval = resampler.interval(pooled)._asdict()
        yield CalibrationTerm(model=model, label=label, term=term, size=pooled.value / scale, p_value=p, **interval)
