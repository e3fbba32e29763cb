"""Which features of a very wide table are tried one at a time. Each try costs a model whole rows, so trying them all
would cost the square of their number."""

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines.base import NO_CHANGE, Change
from reportgen.record.schema import DETAILED
from reportgen.subject.subject import Model, Subject, stream

MOST_UNSCREENED = 500
SCREENED_ROWS = 32
STRUCTURAL = ("trees", "additive")
"""The engines to which a change costs only the cells that it writes."""


def most_tried(subject: Subject) -> int:
    """As many as cost what MOST_UNSCREENED features do in rows of that width."""
    return max(MOST_UNSCREENED**2 // len(subject.features), DETAILED)


def is_screened(subject: Subject, model: Model) -> bool:
    return model.engine is not None and model.engine.name not in STRUCTURAL and len(model.columns) > most_tried(subject)


def screened(subject: Subject, model: Model) -> tuple[int, ...]:
    """The columns that move the model's predictions most, as many as may be tried."""
    if len(model.columns) <= most_tried(subject):
        return model.columns
    if model not in subject.screened:
        order = np.argsort(-_movements(subject, model), kind="stable")[: most_tried(subject)]
        subject.screened[model] = tuple(model.columns[at] for at in sorted(order))
    return subject.screened[model]


def _movements(subject: Subject, model: Model) -> Floats:
    """For each column, the mean squared change of the predictions that shuffling it makes.

    Every row gets a value other than its own, and counts by the chance of that, so that a rare flag is not missed.
    """
    assert model.engine
    rng, changes, chances = stream(subject.settings.seed, "screening"), [NO_CHANGE], []
    sample = subject.sample(SCREENED_ROWS, rng)
    for column in model.columns:
        values = np.sort(subject.overview.rows[:, column])
        first, past = (np.searchsorted(values, sample.rows[:, column], side) for side in ("left", "right"))
        others = len(values) - (past - first)
        drawn = (past + (rng.random(len(sample)) * others).astype(int)) % len(values)
        changes.append(Change((column,), values[drawn, None, None]))
        chances.append(sample.weights * others)
    own, *answers = model.engine.lenient().vary(sample.rows, changes)
    return np.nansum(((np.array(answers) - own) ** 2).sum(axis=(2, 3)) * chances, axis=1)
