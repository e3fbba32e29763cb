"""From a model's raw scores, on the last axis, to its predictions."""

from collections.abc import Callable, Sequence

import numpy as np

from reportgen.arrays import Floats

Link = Callable[[Floats], Floats]


def sigmoid(raw: Floats, slope: float = 1.0) -> Floats:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-slope * raw))


def softmax(raw: Floats) -> Floats:
    return _normalised(np.exp(raw - raw.max(axis=-1, keepdims=True)))


def logistic(raw: Floats) -> Floats:
    """For one score, the second class's probability; for several, each class's."""
    return sigmoid(raw) if raw.shape[-1] == 1 else softmax(raw)


def one_against_rest(raw: Floats) -> Floats:
    return sigmoid(raw) if raw.shape[-1] == 1 else _normalised(sigmoid(raw))


def for_classes(link: Link | None, classes: Sequence[int]) -> Link:
    """The link narrowed to the classes that the report shows."""
    return lambda raw: of_classes(raw if link is None else link(raw), classes)


def of_classes(probabilities: Floats, classes: Sequence[int]) -> Floats:
    """The probabilities of some classes, by their places. A lone one is that of the second of two classes."""
    if probabilities.shape[-1] > 1:
        return probabilities[..., list(classes)]
    if tuple(classes) == (1,):
        return probabilities
    return np.concatenate([probabilities if place else 1 - probabilities for place in classes], axis=-1)


def _normalised(probabilities: Floats) -> Floats:
    return probabilities / probabilities.sum(axis=-1, keepdims=True)
