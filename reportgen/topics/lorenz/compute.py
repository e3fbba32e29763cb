"""The Lorenz curve and the double lift, from all test rows, since events may be rare."""

from collections.abc import Iterator

import numpy as np

from reportgen.arrays import Floats
from reportgen.errors import Irrelevant, NotApplicable
from reportgen.record.tables import Frames, Tables, frame_of
from reportgen.stats.lorenz import weight_bins
from reportgen.subject.grids import Bins, cut
from reportgen.subject.subject import Feature, Split, Subject
from reportgen.topics.lorenz.tables import DoubleLiftBin, LorenzPoint, Total

CURVE_BINS, LIFT_BINS = 50, 10


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    if subject.task.info.has_classes or "gini" not in subject.task.metrics:
        raise Irrelevant("It is for counts, rates and amounts.")
    test = subject.test
    if not (actual := float(test.weights @ test.target)):
        raise NotApplicable("The target is 0 in every test row.")
    totals = (
        Total(
            model=model,
            weight=float(test.weights.sum()),
            actual=actual,
            expected=float(test.weights @ predictions[:, 0]),
        )
        for model, predictions in test.predictions.items()
    )
    return {
        Total: frame_of(Total, totals),
        LorenzPoint: frame_of(LorenzPoint, (point for model in subject.ranking for point in _curve(test, model))),
        DoubleLiftBin: frame_of(DoubleLiftBin, _double_lift(subject)),
    }


def _bins(test: Split, values: Floats, most: int) -> Bins:
    return cut(Feature("bin", "numeric"), weight_bins(values, test.weights, most), test.weights, most, test.ids)


def _curve(test: Split, model: str) -> Iterator[LorenzPoint]:
    bins = _bins(test, test.predictions[model][:, 0], CURVE_BINS)
    shares = bins.cells["share"]
    totals = shares * bins.means(test.target[:, None])[:, 0]
    for weight, outcome in zip(shares.cumsum(), totals.cumsum() / totals.sum(), strict=True):
        yield LorenzPoint(model=model, weight=weight, outcome=outcome)


def _double_lift(subject: Subject) -> Iterator[DoubleLiftBin]:
    if not subject.leading[1:]:
        return
    test, (model, rival) = subject.test, subject.leading[:2]
    both = np.hstack([test.predictions[model], test.predictions[rival]])
    # The angle rises with the ratio, and is defined at 0 too. Rounding keeps noise from parting equal ratios.
    bins = _bins(test, np.arctan2(*both.T).round(9), LIFT_BINS)
    for at, (predicted, rival_predicted) in enumerate(bins.means(both) if len(bins) > 1 else ()):
        rows = np.flatnonzero(bins.index == at)
        estimate = subject.task.mean_outcome(test.target[rows], both[rows, 0], test.weights[rows])
        yield DoubleLiftBin(
            model=model,
            rival=rival,
            predicted=predicted,
            rival_predicted=rival_predicted,
            **subject.resampler.summarise(estimate, rows).named("observed"),
            rows=len(rows),
            share=bins.cells["share"][at],
        )
