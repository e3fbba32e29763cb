"""An XGBoost booster that was trained on after it had stopped early.

It keeps its old best round, and nothing says that this is out of date. So the rounds after it have to show it.
"""

from dataclasses import replace

import numpy as np

from reportgen.arrays import Floats
from reportgen.models.evidence import CLEAR, Evidence, gain
from reportgen.models.fitted import Fitted
from reportgen.models.xgboost import stored_trees

_NOISE_GAIN = 25
"""In variances of the residuals, about the most that the best of a tree's splits gains from noise alone."""
_JUMP = 8
"""How many times larger than any other a step must be, not to be part of one run."""


def with_right_rounds(fitted: Fitted, evidence: Evidence) -> Fitted:
    uncut = fitted.with_all_rounds
    if uncut is None:
        return fitted
    best, rounds = fitted.estimator.num_boosted_rounds(), stored_trees(uncut.estimator)
    covers = np.array([sum(tree["sum_hessian"][0] for tree in each) for each in rounds])
    gains = np.array([max(max(tree["loss_changes"]) for tree in each) for each in rounds])
    if not (_has_other_rows(covers, best) or _learned_more(np.median(gains[best:][:5]), fitted, uncut, evidence)):
        return fitted
    note = (
        f"Its trees show training after its best round, {best:,}, so every number rests on all {len(rounds):,} rounds."
    )
    return replace(
        fitted,
        estimator=uncut.estimator,
        predict=uncut.predict,
        parameters=uncut.parameters,
        importance=uncut.importance,
        notes=(note,),
        with_all_rounds=None,
    )


def _has_other_rows(covers: Floats, best: int) -> bool:
    """Within one run the weight of the training rows changes smoothly from round to round, or by chance alone."""
    first = max(best - 10, 0)
    steps = np.abs(np.diff(np.log(np.maximum(covers[first:], 1e-9))))
    if len(steps) < 6:
        return False
    *_, second, largest = np.sort(steps)
    return bool(first + steps.argmax() + 1 >= best and largest > max(_JUMP * second, 1e-3))


def _learned_more(strongest_split: float, fitted: Fitted, uncut: Fitted, evidence: Evidence) -> bool:
    """The rounds that early stopping waits out do not help on new rows. On training rows they fit noise."""
    cut, whole = (each.predict(evidence.inputs) for each in (fitted, uncut))
    better = gain(cut, whole, evidence.target, classifies=fitted.task == "classification")
    is_squared = fitted.parameters["objective"] == "reg:squarederror" and np.ndim(cut) == 1
    # Other objectives divide by the variance themselves, through their second derivatives.
    variance = np.var(cut - evidence.target) if is_squared else 1.0
    return better.standard_errors > CLEAR and better.fraction > 0.02 and strongest_split > _NOISE_GAIN * variance
