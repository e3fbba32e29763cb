"""What the test rows share with the training rows."""

import numpy as np

from reportgen.arrays import Ints
from reportgen.stats.association import fingerprints
from reportgen.stats.significance import p_value, proportions_z_score
from reportgen.subject.subject import Split, Subject
from reportgen.topics.drift.tables import Overlap

FINE = 0.1
"""In a fine-grained column, two rows drawn at random agree less often than this."""
FINE_COLUMNS = 3


def overlap(subject: Subject, train: Split) -> Overlap:
    test = subject.test
    shared_ids = later = np.nan
    if test.ids is not None and train.ids is not None:
        shared_ids = float(np.isin(test.ids, train.ids).sum())
    if test.time is not None and train.time is not None:
        test_dates, train_dates = (time[~np.isnan(time)] for time in (test.time, train.time))
        if len(test_dates) and len(train_dates):
            later = (train_dates > test_dates.min()).mean()

    width = len(subject.features)
    ours, theirs = (np.sort(fingerprints(split.rows[:, :width], split.target)) for split in (test, train))
    equal = int((theirs[np.searchsorted(theirs, ours).clip(max=len(theirs) - 1)] == ours).sum())
    expected = (
        0.0 if np.array_equal(ours, theirs) else min(_repeated_fraction(theirs), _coincidence(subject, len(train)))
    )
    # Where chance gives next to nothing, a single equal row is evidence, which a normal score would not see.
    tested = p_value(np.fmax(proportions_z_score(equal / len(test), len(test), expected, len(train)), 0))
    bound = _coincidence(subject, len(train)) * len(test) / equal if equal else 1
    return Overlap(
        rows=len(test),
        shared_ids=float(shared_ids),
        equal_rows=equal,
        expected=round(expected * len(test), 1),
        p_value=round(float(min(tested, bound)), 6),
        later=float(later),
    )


def _repeated_fraction(ordered: Ints) -> float:
    """A fresh row is as likely to equal a training row as a training row is to equal another."""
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
