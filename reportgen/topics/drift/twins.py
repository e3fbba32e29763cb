"""Test rows with a near twin in training, and whether twins share their outcome more than other neighbours do."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reportgen.arrays import Flags, Floats, Ints
from reportgen.stats.additive import Additive, basis
from reportgen.stats.association import ranks
from reportgen.stats.neighbours import Space
from reportgen.stats.significance import p_value
from reportgen.subject.subject import Split, Subject
from reportgen.topics.drift.overlap_checks import TWINS

NEIGHBOURS, NEARER = 10, 10
"""A twin is this many times nearer than the last of the neighbours."""
WIDER = 30
"""Once twins stand out, they are counted against so many neighbours, so that few copies stay among the rest."""
SCREENED, SEARCHED = 400, 6000
THINNINGS = (1, 5, 25, 125)
"""A row that was copied dozens of times has only twins for neighbours, until the training rows are thinned."""
MOST_RATIO = 0.8
"""Twins must differ in outcome at most this much as other neighbours do."""
FEWEST_TWINS, TREND_ROWS, TREND_COLUMNS, MOST_CLASSES = 5, 1000, 30, 12


class Neighbourhoods(NamedTuple):
    searched: Ints
    """The test rows that were looked up. The rest is only of those that have a twin."""
    twinned: Ints
    neighbours: Ints
    is_twin: Flags
    loosely_twinned: Ints


class Likeness(NamedTuple):
    share: float
    """Of the searched rows that have a twin."""
    ratio: float
    """How much twins differ in outcome, as a part of how much the other neighbours do."""
    p_value: float

    @property
    def excess(self) -> float:
        return self.share * (1 - self.ratio)

    def stands_out(self, least: float, significance: float) -> bool:
        return self.excess >= least and self.ratio <= MOST_RATIO and self.p_value < significance


class Twinned(NamedTuple):
    searched: Ints
    rows: Ints
    likeness: Likeness


def twins(subject: Subject, train: Split, rng: np.random.Generator) -> Twinned | None:
    """None unless they stand out."""
    levels = [-1 if each.is_secret else len(each.levels) * each.is_categorical for each in subject.features]
    space, limits = Space(subject.test.rows, train.rows, levels, rng), subject.settings.limits
    least, found = TWINS * limits.shared_rows, []
    for thinning in THINNINGS if space.columns else ():
        trained = np.arange(len(train)) if thinning == 1 else np.flatnonzero(rng.random(len(train)) < 1 / thinning)
        if len(trained) < 2 * WIDER:
            break
        cells = list(space.cells(np.arange(len(subject.test)), trained))
        if _likeness(subject, train, _look_up(space, cells, SCREENED)).excess < least * 0.8:
            continue
        near = _look_up(space, cells, SEARCHED)
        # Nearer rows are more alike wherever the features matter, so the trend is taken out for a second test.
        likeness, chance = _likeness(subject, train, near), limits.significance / thinning**0.5
        trend = space.columns[:TREND_COLUMNS]
        if likeness.stands_out(least, chance) and _likeness(subject, train, near, trend).stands_out(least, chance):
            found.append(Twinned(near.searched, near.loosely_twinned, likeness))
    if not found:
        return None
    best = max(found, key=lambda each: each.likeness.excess)
    return best._replace(rows=np.intersect1d(best.searched, np.concatenate([each.rows for each in found])))


def _look_up(space: Space, cells: list[tuple[Ints, Ints]], most: int) -> Neighbourhoods:
    share = most / sum(len(tested) for tested, _ in cells)
    drawn = [(tested[space.rng.random(len(tested)) < share], trained) for tested, trained in cells]
    found = [(tested, *space.nearest(tested, trained, WIDER)) for tested, trained in drawn]
    searched, neighbours, distances = map(np.concatenate, zip(*found, strict=True))
    is_twin = NEARER * distances[:, :NEIGHBOURS] < distances[:, NEIGHBOURS - 1, None]
    has_twin, loosely = is_twin[:, 0], searched[NEARER * distances[:, 0] < distances[:, -1]]
    return Neighbourhoods(searched, searched[has_twin], neighbours[has_twin, :NEIGHBOURS], is_twin[has_twin], loosely)


def _likeness(subject: Subject, train: Split, near: Neighbourhoods, trend: Sequence[int] = ()) -> Likeness:
    """`trend` has the columns whose additive effects are first taken from the outcomes."""
    share = len(near.twinned) / max(len(near.searched), 1)
    if len(near.twinned) < FEWEST_TWINS:
        return Likeness(share, 1, 1)
    kept = slice(None, None, len(near.twinned) // TREND_ROWS + 1 if trend else 1)
    twinned, is_twin = near.twinned[kept], near.is_twin[kept]
    trained, places = np.unique(near.neighbours[kept], return_inverse=True)
    places = len(twinned) + places.reshape(is_twin.shape)
    outcomes = _outcomes(subject, np.r_[subject.test.target[twinned], train.target[trained]])
    if trend:
        columns = (np.r_[subject.test.rows[twinned, column], train.rows[trained, column]] for column in trend)
        blocks = [basis(values, subject.features[at].is_categorical) for at, values in zip(trend, columns, strict=True)]
        outcomes = outcomes - Additive(blocks, outcomes, np.ones(len(outcomes))).predictions()
    differences = np.abs(outcomes[: len(twinned), None] - outcomes[places]) ** (1 + subject.task.info.has_classes)
    theirs, others = (np.average(differences.sum(axis=2), axis=1, weights=each) for each in (is_twin, ~is_twin))
    # Test rows with one and the same twin are a single witness.
    witnesses = np.unique(places[:, 0], return_inverse=True)[1]
    gain = others - theirs
    error = np.linalg.norm(np.bincount(witnesses, gain - gain.mean()))
    if others.sum() <= 0 or error <= 0 or witnesses.max() < FEWEST_TWINS:
        return Likeness(share, 1, 1)
    return Likeness(share, theirs.sum() / others.sum(), float(p_value(max(gain.sum(), 0) / error)))


def _outcomes(subject: Subject, target: Floats) -> Floats:
    if not subject.task.info.has_classes:
        return ranks(target, np.ones(len(target)))[:, None]
    common = np.argsort(-np.bincount(target.astype(np.intp)), kind="stable")[:MOST_CLASSES]
    return (target[:, None] == common).astype(float)
