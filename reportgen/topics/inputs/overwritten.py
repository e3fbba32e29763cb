"""Faults that put one thing in the place of many values: a missing value, a zero, a sentinel or a default level."""

import re

import numpy as np

from reportgen.formatting import number, unmarked
from reportgen.topics.inputs.suspects import LEAST_SHARE, Belief, Compared, Suspect, odds_ratio

RISEN, SPIKE = 2, 5
"""Odds ratios: the least that is looked into, and that of a spike."""
DEFAULTS = re.compile(r"0|-1|-9|-?99+(\.9+)?")
"""What systems write for a value that they do not have."""
FEW_VALUES = 10


def missing(pair: Compared) -> Suspect | None:
    usual, share = (1 - len(side.present) / len(side.values) for side in (pair.train, pair.test))
    if share - usual < LEAST_SHARE or odds_ratio(usual, share) < RISEN:
        return None
    if (p := pair.p_value(usual, share)) > pair.clear or (share < 1 and pair.is_gradual(np.isnan)):
        return None
    belief = Belief.CERTAIN if odds_ratio(usual, share) >= SPIKE else Belief.LIKELY
    return pair.lost(pair.fault("missing", share=share, usual=usual), belief, p, np.isnan)


def marker(pair: Compared) -> Suspect | None:
    """A value at either end that repeats and can be no measurement. However few rows have it, it is a fault."""
    known, ends = pair.train.present, np.unique(pair.test.present[[0, -1]])
    strays = [each for each in ends if not known[0] <= each <= known[-1] and np.sum(pair.test.present == each) > 1]
    if not (markers := [each for each in strays if _is_marker(pair, each)]):
        return None
    return _spike_at(pair, max(markers, key=pair.test.share), Belief.CERTAIN, 0)


def spike(pair: Compared) -> Suspect | None:
    """The one value whose share has risen furthest beyond chance. A level that training lacks is another matter."""
    train, test, feature = pair.train, pair.test, pair.feature
    values = np.unique(test.present[1:][np.diff(test.present) == 0])
    before, after = train.share(values), test.share(values)
    is_risen = (after - before >= LEAST_SHARE) & ((before > 0) | (not feature.is_categorical))
    if feature.kind == "date" or not (risen := np.flatnonzero(is_risen)).size:
        return None
    at = risen[np.lexsort((-after[risen], pair.p_value(before[risen], after[risen])))[0]]
    value, usual, share = values[at], before[at], after[at]
    p, odds, is_blank = pair.p_value(usual, share), odds_ratio(usual, share), is_default(pair, value)
    if odds < RISEN or p > pair.faint / (1 if is_blank else len(values)):
        return None
    # Among a few values, such as flags and counts, any may become the usual one.
    is_measured = not feature.is_categorical and len(np.unique(train.present)) > FEW_VALUES
    is_filler = is_measured and (is_blank or _is_central(pair, value) or _is_lone(pair, share))
    if not (is_filler or (odds >= SPIKE and not is_measured)):
        return None
    if pair.is_gradual(lambda cells: cells == value) or (not is_blank and pair.is_gradual()):
        return None
    if odds < SPIKE or p > pair.clear or not (is_filler or (is_blank and share == 1)):
        return _spike_at(pair, value, Belief.POSSIBLE, p)
    return _spike_at(pair, value, Belief.CERTAIN if is_measured and is_blank and share == 1 else Belief.LIKELY, p)


def _spike_at(pair: Compared, value: float, belief: Belief, p: float) -> Suspect:
    feature, found = pair.feature, None
    if int(value) in feature.named if feature.is_categorical else is_default(pair, value) or pair.test.is_common(value):
        found = feature.level(value) or unmarked(number(value, 6), value)
    fault = pair.fault("spike", share=pair.test.share(value), usual=pair.train.share(value), found=found)
    return pair.lost(fault, belief, p, lambda cells: cells == value)


def is_default(pair: Compared, value: float) -> bool:
    return pair.feature.kind == "numeric" and bool(DEFAULTS.fullmatch(f"{value + 0.0:.15g}"))


def _is_marker(pair: Compared, value: float) -> bool:
    least, most = pair.train.present[[0, -1]]
    others = pair.test.present[pair.test.present != value]
    gap = min(np.abs(np.append(others, [least, most]) - value))
    if is_default(pair, value):
        # Counts may well reach 0, and ages 99. A marker stands apart, or has a sign that no true value has.
        spread = np.subtract(*pair.train.quantiles(np.array([0.75, 0.25]))) or most - least
        return bool(value < 0 <= least or gap > 2 * spread)
    strays = np.count_nonzero((others < least) | (others > most))
    return bool(gap > 3 * (most - least) and 2 * strays < len(pair.test.present) - len(others) < len(others))


def _is_central(pair: Compared, value: float) -> bool:
    """It is about the mean or the median, with which gaps are often filled."""
    known = pair.train.present
    return bool(min(abs(value - known.mean()), abs(value - np.median(known))) <= known.std() / 10)


def _is_lone(pair: Compared, share: float) -> bool:
    """No training value is nearly as common, as some would be if the feature were shared by a day or a shop."""
    return bool(share > SPIKE * pair.train.share(pair.train.present).max())
