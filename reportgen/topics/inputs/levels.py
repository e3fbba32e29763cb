"""Levels that were renamed, merged or exchanged."""

from difflib import SequenceMatcher

import numpy as np

from reportgen.arrays import Floats
from reportgen.data.names import fold
from reportgen.topics.inputs.suspects import LEAST_SHARE, Belief, Compared, Suspect

MOST_LEVELS = 30
ALIKE = 0.6
"""The likeness from which two names are spellings of one."""
AGREES = 0.001
"""The p-value down to which two shares agree."""


def recoded(pair: Compared) -> Suspect | None:
    codes = np.arange(len(pair.feature.levels))
    before, after = pair.train.share(codes), pair.test.share(codes)
    if np.abs(after - before).max() < LEAST_SHARE:
        return None
    return _renamed(pair, before, after) or _merged(pair, before, after) or _exchanged(pair, before, after)


def _renamed(pair: Compared, before: Floats, after: Floats) -> Suspect | None:
    """Each new level is matched to one that lacks as many rows, by the likeness of their names and then by share."""
    fallen = [old for old in np.argsort(after - before)[:MOST_LEVELS] if after[old] < before[old]]
    arrived = [new for new in np.argsort(-after * (before == 0))[:MOST_LEVELS] if before[new] == 0 < after[new]]
    matches = []
    for old in fallen if arrived else ():
        is_gone = after[old] < before[old] / 10 and pair.p_value(before[old], after[old]) < pair.faint
        for new in arrived:
            likeness = _likeness(pair.feature.levels[old], pair.feature.levels[new])
            is_as_common = _agree(pair, before[old], after[old] + after[new])
            if sum(map(bool, (is_gone, likeness == 1, is_as_common))) >= 2:
                misfit = abs(np.log(after[new] / before[old]))
                matches.append((not is_as_common, -likeness * (likeness >= ALIKE), misfit, new, old))
    origins: dict[int, int] = {}
    for *_, new, old in sorted(matches):
        if new not in origins and old not in origins.values():
            origins[new] = old
    if (share := float(after[list(origins)].sum())) < LEAST_SHARE or (p := pair.p_value(0.0, share)) > pair.faint:
        return None
    new = max(origins, key=after.__getitem__)
    is_respelt = _likeness(pair.feature.levels[origins[new]], pair.feature.levels[new]) == 1
    if not is_respelt and pair.is_gradual(lambda values: values == origins[new]):
        return None
    signs = [is_respelt, after[origins[new]] == 0 and p < pair.clear and (is_respelt or len(arrived) == 1)]
    return _mapped(pair, "renamed", origins, new, share, Belief(sum(map(bool, signs))), p)


def _merged(pair: Compared, before: Floats, after: Floats) -> Suspect | None:
    """Levels have vanished, and one other has gained their rows. Had they only closed, all the others would have."""
    gone = np.flatnonzero((after == 0) & (before >= LEAST_SHARE))
    gone = gone[pair.p_value(before[gone], 0.0) < pair.faint]
    if not len(gone) or (p := pair.p_value(lacking := before[gone].sum(), 0.0)) > pair.clear:
        return None
    host = int(np.argmin(np.where(after > 0, np.abs(after - before - lacking) / np.sqrt(before + lacking), np.inf)))
    if not _agree(pair, before[host] + lacking, after[host]) or pair.is_gradual(lambda values: np.isin(values, gone)):
        return None
    merged, closed = before.copy(), before / (1 - min(lacking, 0.999))
    merged[host] += lacking
    rows, is_met = len(pair.test.present) * pair.test.worth, (after > 0) & (before > 0)
    log_odds = rows * after[is_met] @ np.log(merged[is_met] / closed[is_met])
    if log_odds < -2:
        return None
    first = gone[before[gone].argmax()]
    found, expected = _name(pair, host), _name(pair, first)
    return Suspect(
        pair.fault(
            "merged", share=after[host], usual=before[host], found=found, expected=expected, more_levels=len(gone) - 1
        ),
        (pair.column,),
        Belief.CERTAIN if log_odds > -np.log(pair.clear) else Belief.LIKELY,
        p,
        affects=lambda values: values == host,
        restore=lambda cells: gone[:, None].astype(float),
        damage=lambda values: np.where(np.isin(values, gone), host, values),
        purity=lacking / (before[host] + lacking),
    )


def _exchanged(pair: Compared, before: Floats, after: Floats) -> Suspect | None:
    up, down = int(np.argmax(after - before)), int(np.argmin(after - before))
    if not before[up] or (p := max(pair.p_value(before[[up, down]], after[[up, down]]))) > pair.clear:
        return None
    if not (_agree(pair, before[up], after[down]) and _agree(pair, before[down], after[up])):
        return None
    if pair.is_gradual(lambda values: values == up):
        return None
    return _mapped(pair, "exchanged", {up: down, down: up}, up, after[up] + after[down], Belief.POSSIBLE, p)


def _mapped(
    pair: Compared, kind: str, origins: dict[int, int], shown: int, share: float, belief: Belief, p: float
) -> Suspect:
    more = len(origins) - 1 if kind == "renamed" else 0
    table = np.arange(len(pair.feature.levels), dtype=float)
    table[list(origins)] = list(origins.values())
    return Suspect(
        pair.fault(kind, share=share, found=_name(pair, shown), expected=_name(pair, origins[shown]), more_levels=more),
        (pair.column,),
        belief,
        p,
        affects=lambda values: np.isin(values, list(origins)),
        restore=lambda cells: table[cells.astype(int)][:, None],
    )


def _agree(pair: Compared, before: float, after: float) -> bool:
    """Within chance, or among many rows within a fifth."""
    before, after = min(before, 1), min(after, 1)
    return bool(abs(after - before) < min(before, 1 - before) / 5 or pair.p_value(before, after) > AGREES)


def _likeness(first: str, second: str) -> float:
    """1 where one name is the other with something added, unless that only carries on a number."""
    short, long = sorted((fold(first), fold(second)), key=len)
    rest = long.removeprefix(short) if long.startswith(short) or len(short) < 3 else long.removesuffix(short)
    if short and rest != long and not rest.isdigit():
        return 1.0
    return min(SequenceMatcher(None, short[:50], long[:50]).ratio(), 0.99)


def _name(pair: Compared, code: int) -> str | None:
    """A level that has left the test rows may be shown on the strength of the training rows, if they tell people."""
    tells_people = pair.train.ids is not None or pair.test.ids is None
    is_shown = code in pair.feature.named or (tells_people and pair.train.is_common(code))
    return pair.feature.levels[code] if is_shown else None
