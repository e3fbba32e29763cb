"""Numbers that are in another unit, in all rows or in some, or that belong to another column."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from reportgen.arrays import Flags, Floats
from reportgen.formatting import decimals_for
from reportgen.stats.significance import p_value
from reportgen.topics.inputs.suspects import LEAST_SHARE, PERCENTILES, Belief, Compared, Side, Suspect

CHANCE, RESTORED = 0.75, 1.7
"""In the units of `distance`: its standard error, roughly, and how far two samples of one population may be apart."""
LEFT = 0.2
"""Among many rows, a repair may leave this share of the distance."""
LEAST_MOVE = 0.1
"""In mean absolute deviations. Any long table has smaller ones beyond chance."""
FAR = 2
"""A factor that populations seldom differ by."""
ABSURD = 10
"""No true value is this many times as far out as all those in training."""
MATCHED = 300
"""The test values that are looked up among the training values."""
TOLERANCE = 3e-7
"""What single precision leaves of a value."""

_TENS = 10.0 ** np.arange(1, 10)
_TIMES_AND_BYTES = (7, 12, 24, 52, 60, 365, 1024, 3600)
_IMPERIAL = (2.2, 1 / 0.45359237, 2.54, 1 / 0.3048, 1 / 0.3048**2, 1.609344, 3.785411784, 28.349523125)
PLAIN = np.array(
    [(each, 0) for size in (*_TENS, *_TIMES_AND_BYTES, *_IMPERIAL) for each in (size, 1 / size)] + [(-1, 0)]
)
"""Familiar factors, as lines."""
FAMILIAR = np.array([*PLAIN, (1.8, 32), (1 / 1.8, -32 / 1.8), (1, 273.15), (1, -273.15)])


def distance(pair: Compared, percentiles: Floats) -> Floats:
    """Wasserstein's, from the training values to those with these percentiles, in units of what chance gives."""
    middles = PERCENTILES[1:] - 0.005
    spread = np.sqrt(middles * (1 - middles)) @ np.diff(pair.usual) or np.ptp(pair.train.present) / 10
    return np.abs(percentiles - pair.usual).mean(axis=-1) / (pair.noise * spread)


def _misfit(pair: Compared, percentiles: Floats, relation: Floats | float) -> Floats:
    """`distance`, or the change in the relation to the target, which tells apart features that are spread alike."""
    return np.maximum(distance(pair, percentiles), np.abs(relation - pair.train.relation) / pair.noise * CHANCE * 0.8)


def changed(pair: Compared) -> float:
    """Roughly the p-value of the test values' misfit."""
    return float(p_value(_misfit(pair, pair.found, pair.test.relation) / CHANCE))


def swapped(pairs: Sequence[Compared]) -> Iterator[Suspect]:
    """Among features that have changed, the rings in which each holds the values of the next."""
    found, relations = np.array([pair.found for pair in pairs]), np.array([pair.test.relation for pair in pairs])
    distances = np.array([_misfit(pair, found, relations) for pair in pairs])
    holders = [int(each.argmin()) for each in distances]
    for first in range(len(pairs)):
        ring = [first]
        while holders[ring[-1]] not in ring:
            ring.append(holders[ring[-1]])
        if len(ring) < 2 or holders[ring[-1]] != first or first != min(ring):
            continue
        if all(_is_restored(distances[at, at], distances[at, holders[at]]) for at in ring):
            p = max(changed(pairs[at]) for at in ring)
            is_plain = min(distance(pairs[at], pairs[at].found) for at in ring) > 3 * RESTORED
            names = [pairs[at].feature.name for at in np.roll(ring, 1)]
            fault, *others = (
                pairs[at].fault("swapped", share=1.0, expected=name) for at, name in zip(ring, names, strict=True)
            )
            yield Suspect(
                fault,
                tuple(pairs[at].column for at in ring),
                Belief.LIKELY if is_plain else Belief.POSSIBLE,
                p,
                affects=lambda values: np.ones(len(values), dtype=bool),
                restore=lambda cells: np.roll(cells, -1, axis=1)[:, None],
                others=tuple(others),
            )


def rescaled(pair: Compared) -> Suspect | None:
    """The simplest line that takes the training values to the test values."""
    usual, found = pair.usual, pair.found
    whole = float(distance(pair, found))
    p, has_left = float(p_value(whole / CHANCE)), _has_left_known_values(pair)
    is_reversed = pair.train.relation * pair.test.relation < 0 and changed(pair) < pair.clear
    if not (p < pair.faint or has_left or is_reversed) or pair.test.present[0] == pair.test.present[-1]:
        return None

    def left(lines: Floats) -> Floats:
        return distance(pair, np.sort((found - lines[:, 1:]) / lines[:, :1]))

    fitted = _lines(usual, found)
    if has_left:
        lines = np.vstack([FAMILIAR, _round_factors(pair, fitted[:2, 0])])
        lines = lines[left(lines) <= max(2 * RESTORED, 2 * LEFT * whole)]
        # A symmetric distribution matches either way up, so the relation to the target has the first word.
        is_first = (lines[:, 0] < 0) == is_reversed
        matches = (_matching(pair, lines[each], pair.test.present) for each in (is_first, ~is_first))
        if (line := next((each for each in matches if each is not None), None)) is not None:
            belief = Belief.CERTAIN if _recurrence(pair.train) > 0.5 else Belief.LIKELY
            return _undone(pair, "rescaled", line, belief, min(p, pair.clear), is_exact=True)
    move = np.abs(found - usual).mean() / (np.abs(usual - np.median(usual)).mean() or np.inf)
    if is_reversed:
        fitted, whole = fitted[fitted[:, 0] < 0], max(whole, 2 * RESTORED)
    elif p > pair.faint or move < LEAST_MOVE:
        return None
    if not len(fitted) or pair.is_gradual():
        return None
    if not _is_restored(whole, float((rests := left(fitted)).min())):
        return _transformed(pair, p) if p < pair.clear and move > 1 else None
    at = int(np.argmax(rests <= max(1.5 * rests.min(), rests.min() + CHANCE)))
    familiar = FAMILIAR[(FAMILIAR[:, 0] * fitted[at, 0] > 0) & ((FAMILIAR[:, 1] == 0) | bool(fitted[at, 1]))]
    is_familiar = (known := left(familiar)).min() <= min(rests[at] + CHANCE / 2, whole / 2)
    line = familiar[known.argmin()] if is_familiar else _rounded(fitted[at], usual)
    is_far = p < pair.clear and not line[1] and not 1 / FAR < line[0] < FAR and np.mean(usual != 0) > 0.2
    return _undone(pair, "rescaled", line, Belief.LIKELY if is_far else Belief.POSSIBLE, min(p, changed(pair)))


def _transformed(pair: Compared, p: float) -> Suspect | None:
    """As by a logarithm. Each value goes back to the training value of its rank."""
    if (
        np.mean((pair.found < pair.usual[9]) | (pair.found > pair.usual[-10])) < 0.8
        or not (np.diff(pair.found) > 0).mean() > 0.1
    ):
        return None

    def restore(cells: Floats) -> Floats:
        ranks = sum(pair.test.present.searchsorted(cells, side) for side in ("left", "right"))
        return pair.train.quantiles(np.minimum(ranks / (2 * len(pair.test.present)), 0.999))[:, None]

    return Suspect(pair.fault("transformed", share=1.0), (pair.column,), Belief.POSSIBLE, p, np.isfinite, restore)


def part_rescaled(pair: Compared) -> Suspect | None:
    """Rows with values that training lacks, and has once a familiar factor is undone."""
    train, values = pair.train, pair.test.present[pair.test.present != 0]
    usual, strangers = 1 - _recurrence(train), values[~_is_known(train, values)]
    share = len(strangers) / max(len(values), 1)
    if usual > 0.5 or share - usual < LEAST_SHARE or (p := pair.p_value(usual, share)) > pair.faint:
        return None
    if not _are_varied(strangers) or (line := _matching(pair, PLAIN, strangers, 1 - usual / share)) is None:
        return None
    belief = Belief.LIKELY if p < pair.clear else Belief.POSSIBLE
    return _undone(pair, "part rescaled", line, belief, p, is_exact=True, affects=_returning(train, line[0]))


def outside(pair: Compared) -> Suspect | None:
    """Rows beyond the training range, which one factor may bring back."""
    train, test = pair.train, pair.test
    least, most = train.present[[0, -1]]

    def is_beyond(values: Floats) -> Flags:
        return (values < least) | (values > most)

    def is_far(values: Floats) -> Flags:
        return _reach(train, values) >= FAR

    strays = test.present[is_beyond(test.present)]
    far, share = strays[is_far(strays)], len(strays) / len(test.values)
    usual = 2 / (len(train.present) * train.worth + 1)
    # Even under a tail as heavy as Cauchy's, a row is r times as far out as all training rows this seldom.
    odds = len(test.present) / (len(test.present) + len(train.present)) / _reach(train, np.unique(far))
    if len(far) > 1 and (p := float(np.prod(np.sort(odds)[:10]))) < pair.clear and 2 * len(far) < len(test.present):
        is_absurd = np.median(_reach(train, far)) >= ABSURD
        belief, struck, strays = Belief.CERTAIN if is_absurd else Belief.LIKELY, is_far, far
    elif share >= max(LEAST_SHARE, 5 * usual) and (p := pair.p_value(usual, share)) < pair.faint:
        belief, struck = Belief.POSSIBLE, is_beyond
    else:
        return None
    if (belief == Belief.POSSIBLE or share > 0.1) and pair.is_gradual():
        return None
    lines = PLAIN[is_beyond(strays[:: len(strays) // MATCHED + 1] / PLAIN[:, :1]).mean(axis=1) <= 0.2]
    if (belief > Belief.POSSIBLE or _are_varied(strays)) and (line := _matching(pair, lines, strays)) is not None:
        returns = _returning(train, line[0])
        belief = Belief(min(belief + 1, Belief.CERTAIN))
        return _undone(pair, "part rescaled", line, belief, p, is_exact=True, affects=lambda x: struck(x) | returns(x))
    if len(tens := np.intersect1d(lines[:, 0], [*_TENS, *1 / _TENS])) and belief >= Belief.LIKELY and share < 0.3:
        ratio = np.median(np.abs(strays)) / np.median(np.abs(_some(train.present)))
        factor = tens[np.abs(np.log(tens) - np.log(ratio or 1)).argmin()]
        return _undone(pair, "part rescaled", np.array([factor, 0]), belief, p, affects=struck)
    return pair.lost(pair.fault("outside", share=len(strays) / len(test.values), usual=0.0), belief, p, struck)


def _are_varied(values: Floats) -> bool:
    """A few round numbers, such as new sizes of a product, are often a familiar multiple of older ones."""
    return len(np.unique(values)) > 3


def _returning(train: Side, factor: float) -> Callable[[Floats], Flags]:
    return lambda values: _is_known(train, values / factor) & ~_is_known(train, values)


def _reach(train: Side, values: Floats) -> Floats:
    """How many times as far out as the furthest training value. A sign that training lacks is far by itself."""
    least, most, middle = *train.present[[0, -1]], train.present[len(train.present) // 2]
    reach = np.abs(values - middle) / max(most - middle, middle - least)
    if least > 0:
        reach = np.maximum(reach, np.divide(least, values, out=np.zeros(len(values)), where=values > 0) / FAR)
    return np.where((values < 0) & (least >= 0), np.maximum(reach, ABSURD / 2), reach)


def _is_restored(whole: float, rest: float) -> bool:
    return rest <= max(min(RESTORED, 0.7 * whole), LEFT * whole)


def _lines(usual: Floats, found: Floats) -> Floats:
    """Factors and offsets, simplest first: a factor, a change of sign, a shift, and both either way up."""
    if not usual.std() or not found.std():
        return np.empty((0, 2))
    size, spread = np.abs(found).mean() / np.abs(usual).mean(), found.std() / usual.std()
    lines = [(size, 0), (-size, 0), *((each, found.mean() - each * usual.mean()) for each in (1, -1, spread, -spread))]
    return np.array(lines)


def _round_factors(pair: Compared, fitted: Floats) -> Floats:
    """As lines: round factors near the fitted ones, and the ratio of the steps between neighbouring values."""
    before, after = (np.diff(np.unique(side.present)).min() for side in (pair.train, pair.test))
    steps = [(each, 10.0 ** -decimals_for(each, digits)) for each in fitted for digits in (2, 3)]
    near = [(np.round(each / step) + np.arange(-30, 31)) * step for each, step in steps]
    factors = np.concatenate([[after / before, -after / before], *near])
    return np.column_stack([factors, np.zeros(len(factors))])[factors != 0]


def _rounded(line: Floats, usual: Floats) -> Floats:
    factor, offset = line
    coarse = round(factor, max(decimals_for(factor, 2), decimals_for(factor - 1, 2) * (0.5 < factor < 2)))
    offset += (factor - coarse) * usual.mean() * bool(offset)
    return np.array([coarse, round(offset, decimals_for(min(abs(offset), abs(factor) * usual.std()), 2))])


def _is_known(train: Side, values: Floats) -> Flags:
    slack = TOLERANCE * np.abs(values)
    return train.present.searchsorted(values - slack) < train.present.searchsorted(values + slack, "right")


def _recurrence(train: Side) -> float:
    """How often a value other than 0 would be one that training has already (Good and Turing)."""
    repeats = np.diff(values := train.present[train.present != 0]) == 0
    return float((np.append(repeats, False) | np.append(False, repeats)).mean()) if len(values) else 0.0


def _some(values: Floats) -> Floats:
    """Any factor leaves 0 as it is."""
    return (values := values[values != 0])[:: len(values) // MATCHED + 1]


def _has_left_known_values(pair: Compared) -> bool:
    expected, found = _recurrence(pair.train), _is_known(pair.train, _some(pair.test.present))
    return bool(expected * len(found) >= 5 and found.mean() < 0.7 * expected)


def _matching(pair: Compared, lines: Floats, values: Floats, due: float = 1) -> Floats | None:
    """The line whose undoing turns a share `due` of the values into ones that training has, as often as it should."""
    if not len(lines) or not len(values := _some(values)):
        return None
    train, middle = pair.train, np.median(_some(pair.train.present))
    undone = (values - lines[:, 1:]) / lines[:, :1]
    hits = _is_known(train, undone).sum(axis=1)
    best = np.lexsort((np.abs(np.median(undone, axis=1) - middle), -hits))[0]
    expected, step = due * _recurrence(train) * len(values), np.diff(np.unique(train.present)).min()
    # Whole numbers stay whole when they are doubled, and so would their neighbours. That shows nothing.
    is_mirrored = lines[best, 0] == -1 and train.present[0] * train.present[-1] >= 0
    decoys = [] if is_mirrored else [undone[best] + each * step / lines[best, 0] for each in (-1, 1)]
    by_chance = max(_is_known(train, each).sum() for each in (values, *decoys))
    least = max(2 * by_chance, 0.8 * expected - np.sqrt(expected), min(5, max(len(values), 2)))
    counts = np.unique(values[_is_known(train, undone[best])], return_counts=True)[1]
    is_broad = 2 * counts.max(initial=0) <= hits[best] or 2 * len(counts) > len(np.unique(values))
    return lines[best] if hits[best] >= least and is_broad else None


def _undone(
    pair: Compared,
    kind: str,
    line: Floats,
    belief: Belief,
    p: float,
    *,
    is_exact: bool = False,
    affects: Callable[[Floats], Flags] = np.isfinite,
) -> Suspect:
    (factor, offset), known = line, pair.train.present
    is_whole = pair.feature.whole or not (known % 1).any()

    def restore(cells: Floats) -> Floats:
        values = (cells - offset) / factor
        # A model may take nothing beyond its training values, as where it takes a logarithm.
        values = values if is_exact and kind == "rescaled" else values.clip(known[0], known[-1])
        return (values.round() if is_whole else values)[:, None]

    share = affects(pair.test.values).mean()
    fault = pair.fault(kind, share=share, factor=factor, offset=offset, is_exact=is_exact)
    return Suspect(fault, (pair.column,), belief, p, affects, restore)
