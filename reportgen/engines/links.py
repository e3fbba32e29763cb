"""From a model's raw scores, on the last axis, to its predictions."""

from collections.abc import Callable, Sequence

import numpy as np
import scipy  # It loads `special` on first use.

from reportgen.arrays import Floats

Link = Callable[[Floats], Floats]


def sigmoid(raw: Floats, slope: float = 1.0) -> Floats:
    return scipy.special.expit(raw if slope == 1 else slope * raw)


def softmax(raw: Floats) -> Floats:
    return scipy.special.softmax(raw, axis=-1)


def logistic(raw: Floats) -> Floats:
    """For one score, the second class's probability; for several, each class's."""
    return sigmoid(raw) if raw.shape[-1] == 1 else softmax(raw)


def one_against_rest(raw: Floats) -> Floats:
    each = sigmoid(raw)
    return each if raw.shape[-1] == 1 else each / each.sum(axis=-1, keepdims=True)


def link_named(name: str, classifies: bool, inverse: Link | None) -> Link | None:
    """The usual inverse link of a classifier or a regression as the engines know it, and else the library's own."""
    usual = {"logit": logistic, "mlogit": logistic} if classifies else {"identity": None, "log": np.exp}
    return usual.get(name.lower(), inverse)


def of_classes(probabilities: Floats, classes: Sequence[int]) -> Floats:
    """The probabilities of some classes, by their places. A lone one is that of the second of two classes."""
    if probabilities.shape[-1] > 1:
        return probabilities[..., list(classes)]
    if tuple(classes) == (1,):
        return probabilities
    return np.concatenate([probabilities if place else 1 - probabilities for place in classes], axis=-1)
