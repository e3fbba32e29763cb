"""What the test rows share with the training rows."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.arrays import Flags, Ints
from reportgen.record.tables import Frames, frame_of
from reportgen.stats.association import fingerprints
from reportgen.stats.disclosure import FEWEST_PEOPLE
from reportgen.stats.significance import p_value, proportions_z_score
from reportgen.subject.subject import Split, Subject
from reportgen.topics.costs import hidden_share
from reportgen.topics.drift.overlap_checks import has_copies
from reportgen.topics.drift.tables import Overlap, OverlapWorth, Twins
from reportgen.topics.drift.twins import twins

FINE = 0.1
"""In a fine-grained column, two rows drawn at random agree less often than this."""
FINE_COLUMNS = 3
SHUFFLED = 2000
SLACK = 5
"""Rows with equal features may share their outcome at so many times the odds of random rows, by chance."""
FEWEST_FRESH, LEAST_FRESH = 20, 0.1
"""The rows of each class, and its share, that must remain for a score. Fewer may well be copies that were missed."""


def overlap(subject: Subject, train: Split, rng: np.random.Generator) -> Frames:
    test, is_seen = subject.test, np.zeros(len(subject.test), dtype=bool)
    shared_ids = later = np.nan
    if test.ids is not None and train.ids is not None:
        is_seen = np.isin(test.ids, train.ids)
        shared_ids = float(is_seen.sum())
    if test.time is not None and train.time is not None:
        test_dates, train_dates = (time[~np.isnan(time)] for time in (test.time, train.time))
        if len(test_dates) and len(train_dates):
            later = (train_dates > test_dates.min()).mean()

    width = len(subject.features)
    ours, theirs = (fingerprints(split.rows[:, :width], split.target) for split in (test, train))
    theirs = np.sort(theirs)
    is_equal = pd.Series(ours).isin(theirs).to_numpy()
    equal, coincidence = int(is_equal.sum()), _coincidence(subject, len(train))
    is_same = len(ours) == len(theirs) and np.array_equal(np.sort(ours), theirs)
    expected = 0.0 if is_same else min(_repeated_fraction(theirs), coincidence)
    # Where chance gives next to nothing, a single equal row is evidence, which a normal score would not see.
    tested = p_value(np.fmax(proportions_z_score(equal / len(test), len(test), expected, len(train)), 0))
    bound = coincidence * len(test) / equal if equal else 1
    found = Overlap(
        rows=len(test),
        shared_ids=float(shared_ids),
        equal_rows=equal,
        expected=round(expected * len(test), 1),
        p_value=round(float(min(tested, bound)), 6),
        later=float(later),
    )
    twinned, limits = twins(subject, train, rng), subject.settings.limits
    if has_copies(found, limits) and equal <= SLACK * _by_mismatches(subject, train, theirs, equal, rng):
        found.expected, found.p_value = round(max(_repeated_fraction(theirs) * len(test), found.expected), 1), 1.0
    if has_copies(found, limits):
        is_seen |= is_equal
    judged: Ints = np.arange(len(test))
    near = []
    if twinned:
        judged, likeness = twinned.searched, twinned.likeness
        is_seen[twinned.rows] = True
        near = [Twins(searched=len(judged), rows=len(twinned.rows), ratio=likeness.ratio, excess=likeness.excess)]
    return {
        Overlap: frame_of(Overlap, [found]),
        Twins: frame_of(Twins, near),
        OverlapWorth: frame_of(OverlapWorth, _worth(subject, judged, is_seen[judged])),
    }


def _worth(subject: Subject, judged: Ints, is_seen: Flags) -> Iterator[OverlapWorth]:
    """The rows that remain are weighted to the whole's mix of outcomes, which oversampling a class would change."""
    task, test, fresh = subject.task, subject.test, judged[~is_seen]
    strata = task.strata(test.target)
    strata = np.zeros(len(test), dtype=int) if strata is None else strata
    size = strata.max() + 1
    before, after = (np.bincount(strata[rows], minlength=size) for rows in (judged, fresh))
    needed = np.maximum(np.minimum(FEWEST_FRESH, before / 2), LEAST_FRESH * before)
    if is_seen.sum() < FEWEST_PEOPLE or (after < needed).any():
        return
    totals, kept = (np.bincount(strata[rows], test.weights[rows], size) for rows in (judged, fresh))
    weights = test.weights[fresh] * totals[strata[fresh]] / kept[strata[fresh]]
    for model in subject.models:
        sides = test.scored(model, judged), replace(test.scored(model, fresh), weights=weights)
        value, without = (task.measure(task.info.headline, rows).value for rows in sides)
        cost = hidden_share(task, *sides)
        yield OverlapWorth(model=model.label, rows=len(fresh), value=value, without=without, cost=cost)


def _by_mismatches(subject: Subject, train: Split, known: Ints, equal: int, rng: np.random.Generator) -> float:
    """How many equal rows chance gives, going by the test rows that equal a training row in all but the target.

    Their odds against equal rows are those that arise once the targets are shuffled. No copy adds to them.
    """
    test, width = subject.test, len(subject.features)
    ours, theirs = (fingerprints(split.rows[:, :width], np.zeros(len(split))) for split in (test, train))
    alike = np.flatnonzero(pd.Series(ours).isin(theirs))
    drawn = rng.permutation(alike)[:SHUFFLED]
    hits = pd.Series(fingerprints(test.rows[drawn, :width], np.roll(test.target[drawn], 1))).isin(known).sum()
    return (len(alike) - equal) * hits / max(len(drawn) - hits, 1)


def _repeated_fraction(ordered: Ints) -> float:
    """A fresh row is at most as likely to equal a training row as a training row is to equal another.

    Oversampling inflates this, so it is only a ceiling on chance, and `twins` does without it.
    """
    same = ordered[1:] == ordered[:-1]
    return float((np.append(same, False) | np.append(False, same)).mean())


def _coincidence(subject: Subject, training_rows: int) -> float:
    """How likely a fresh row is to equal some training row, going by the fine-grained columns alone.

    Copies among the training rows would otherwise excuse copies across the splits. Coarse columns are left out since
    they often settle each other, as dummy columns do, and the root allows for dependence among the rest.
    """
    overview = subject.overview
    columns = [*overview.rows[:2000, : len(subject.features)].T, overview.target[:2000]]
    agreements = [((np.unique(values, return_counts=True)[1] / len(values)) ** 2).sum() for values in columns]
    fine = [agreement for agreement in agreements if agreement < FINE]
    return min(training_rows * float(np.sqrt(np.prod(fine))), 1) if len(fine) >= FINE_COLUMNS else 1.0
