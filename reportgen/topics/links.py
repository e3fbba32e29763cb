"""The scale on which a model adds its effects up. On any other, effects that merely add would seem to interact."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import scipy

from reportgen.arrays import Floats
from reportgen.subject.subject import Model, Subject

PROBED_ROWS = 64
Scale = Callable[[Floats], Floats]
OF_NUMBERS: dict[str, Scale] = {"logarithms": np.log, "reciprocals": np.reciprocal, "square roots": np.sqrt}
OF_PROBABILITIES: dict[str, Scale] = {
    "log-odds": lambda values: scipy.special.logit(values),
    "probits": lambda values: scipy.special.ndtri(values),
    "complementary log-logs": lambda values: np.log(-np.log1p(-values)),
}
"""The usual one is first."""


class Link(NamedTuple):
    name: str
    precision: float
    """How far a prediction's rounding may move it on this scale. Probabilities that near to 0 or 1 tell nothing."""
    is_exact: bool = False
    """The model's structure shows it to be one sum on this scale, however near to 0 or 1 it comes."""

    def __call__(self, predictions: Floats) -> Floats:
        """NaN where a prediction has no place on the scale. Each of many classes is held against their mean."""
        is_of_many = predictions.shape[-1] > 1
        is_lost = predictions <= 0
        if self.name in OF_PROBABILITIES and not is_of_many:
            is_lost = np.abs(predictions - 0.5) > 0.5 - self.precision
        scale = np.log if is_of_many else (OF_NUMBERS | OF_PROBABILITIES)[self.name]
        linked = scale(np.where(is_lost, np.nan, predictions))
        return linked - linked.mean(axis=-1, keepdims=True) if is_of_many else linked


def link_of(subject: Subject, model: Model) -> Link | None:
    """None where the predictions' own scale is that one, as in a forest or a least-squares line."""
    assert model.engine
    rows, has_classes = subject.overview.rows, subject.task.info.has_classes
    predictions = subject.test.own_predictions[model.label][subject.overview.indices]
    if model.info.only_ranks or model.engine.has_link is False:
        return None
    is_single = any((each.astype(np.float32) == each).all() for each in (predictions, 1 - predictions))
    precision = float(np.sqrt(np.finfo(np.float32 if is_single else float).eps))
    if has_classes:
        usual, *others = (Link(name, precision) for name in OF_PROBABILITIES)
    else:
        ends = np.array([1, 2]) * (np.abs(predictions).mean() or 1)
        usual, *others = (Link(name, precision * float(np.ptp(scale(ends)))) for name, scale in OF_NUMBERS.items())
    if model.engine.has_link:
        return usual._replace(is_exact=model.engine.is_additive)
    # Its structure is hidden. If two rows swap half of their cells, a sum of effects keeps their total.
    rng = np.random.default_rng(0)
    first, second = rows[rng.integers(len(rows), size=(2, PROBED_ROWS))]
    swaps = rng.random(first.shape) < 0.5
    with suppress(Exception):  # A model may refuse such rows with any error.
        crossed = first, second, np.where(swaps, first, second), np.where(swaps, second, first)
        answers = model.engine.lenient().predict(np.concatenate(crossed)).reshape(4, PROBED_ROWS, -1)
        # No link gives a negative number, though the positive ones among them may well be a product.
        for link in (None,) if (answers < 0).any() else (None, usual, *others):
            a, b, c, d = link(answers) if link else answers / (np.ptp(predictions) or 1)
            misses = np.abs(a + b - c - d)
            if np.isfinite(misses).mean() > 0.1 and np.nanmax(misses) <= (4 * precision if link else precision / 100):
                return link
    # Shares of votes reach 0 or 1 in a step. A logistic curve does so only by rounding, after coming ever nearer.
    room = np.minimum(predictions, 1 - predictions) if has_classes else predictions
    is_inside = (room > 0).all() or (has_classes and ((room > 0) & (room < 1e-6)).mean() > 0.01)
    return usual if is_inside and (has_classes or subject.task.info.multiplies) else None


def mean_of_known(values: Floats, weights: Floats) -> Floats:
    """The weighted mean along the first axis, without the NaNs; 0 where there is nothing else."""
    is_known = ~np.isnan(values)
    total = np.tensordot(weights, is_known, 1)
    return np.tensordot(weights, np.where(is_known, values, 0), 1) / np.where(total > 0, total, 1)


def deviation_of_known(values: Floats, weights: Floats) -> Floats:
    return np.sqrt(mean_of_known((values - mean_of_known(values, weights)) ** 2, weights))
