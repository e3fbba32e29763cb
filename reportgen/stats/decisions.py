"""When a classifier's decisions are too alike for rates to say anything."""

import numpy as np
from numpy.typing import ArrayLike

FEWEST_DECISIONS = 10
DECISION_RATES = frozenset(
    {"accuracy", "precision", "recall", "f1", "selection_rate", "true_positive_rate", "false_positive_rate"}
)
"""The metrics that rest on decisions rather than on probabilities."""


def is_one_decision(rows_by_class: ArrayLike) -> bool:
    """Whether next to no rows are given any class but one."""
    rows = np.asarray(rows_by_class)
    return bool(rows.sum() - rows.max() < FEWEST_DECISIONS)
