"""Which rows each fold of a cross-validation is fitted on, and which it holds out."""

import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.errors import InputError, describe
from reportgen.formatting import count
from reportgen.subject.subject import Split, Subject

MOST_FOLDS = 1000


class Fold(NamedTuple):
    train: Ints
    test: Ints


def name_of(cv: Any) -> Any:
    """The setting `cv` as the record keeps it."""
    if isinstance(cv, str):
        raise InputError(f"The setting cv cannot be {cv!r}. Give a number of folds, or in Python a splitter.")
    if hasattr(cv, "split"):
        return type(cv).__name__
    return "the given folds" if isinstance(cv, Iterable) else cv


def choose_folds(cv: Any, subject: Subject) -> tuple[list[Fold], str]:
    """The folds, and how they were made, in words that follow their number."""
    rows, strata = subject.test, subject.task.strata(subject.test.target)
    if not isinstance(subject.settings.cv, int):
        folds = _split(cv, rows, rows.target if strata is None else strata)
        parts_ids = any(np.isin(rows.units[test], rows.units[train]).any() for train, test in folds)
        return folds, f" made by {subject.settings.cv}" + ", which part the rows of some ids" * parts_ids
    if rows.time is not None:
        return _forward(subject.settings.cv, rows.time, rows.ids)
    from sklearn import model_selection

    random = {"shuffle": True, "random_state": subject.settings.seed % 2**32}
    if (units := len(np.unique(rows.units))) < cv:
        what = count(units, "row" if rows.ids is None else "id")
        raise InputError(f"--cv {cv} needs as many rows or ids, and there are only {what}. Ask for fewer folds.")
    is_grouped = units < len(rows)
    if strata is None or np.bincount(strata).max() < cv:
        splitter = model_selection.GroupKFold(cv) if is_grouped else model_selection.KFold(cv, **random)
        return _split(splitter, rows, rows.target), ", with the rows of an id together" * is_grouped
    splitter = (model_selection.StratifiedGroupKFold if is_grouped else model_selection.StratifiedKFold)(cv, **random)
    return _split(splitter, rows, strata), ", stratified" + " and with the rows of an id together" * is_grouped


def _split(cv: Any, rows: Split, target: np.ndarray) -> list[Fold]:
    every, folds, tested = np.arange(len(rows)), list[Fold](), np.zeros(len(rows), dtype=bool)
    try:
        with warnings.catch_warnings(action="ignore"):  # Of ids that it does not use, and of rare classes.
            pairs = cv.split(rows.rows, target, rows.ids) if hasattr(cv, "split") else cv
            folds += (Fold(every[train], every[test]) for _, (train, test) in zip(range(MOST_FOLDS + 1), pairs))  # noqa: B905
    except Exception as error:
        raise InputError(
            f"The setting cv cannot split the {count(len(rows), 'usable row')}: {describe(error)} "
            "A splitter by groups takes them from --id."
        ) from error
    if len(folds) > MOST_FOLDS:
        raise InputError(f"The setting cv makes over {MOST_FOLDS:,} folds. Give fewer.")
    folds = [fold for fold in folds if len(fold.test)]
    for train, test in folds:
        if tested[test].any() or np.isin(test, train).any():
            raise InputError(
                "The setting cv holds a row out twice, or fits on a row that it holds out. Every analysis needs one "
                "prediction for a row, so give a splitter that is neither repeated nor drawn at random, such as KFold."
            )
        tested[test] = True
    if not folds:
        raise InputError("The setting cv holds out no row. Give a number of folds, or a splitter.")
    return folds


def _forward(number: int, time: Floats, ids: Ints | None) -> tuple[list[Fold], str]:
    """As TimeSeriesSplit on the rows in order, but rows of one moment stay together."""
    if np.isnan(time).any():
        raise InputError(
            f"--cv goes forward in time, and {count(int(np.isnan(time).sum()), 'row')} of --time are empty. "
            "Fill or remove them."
        )
    ordered, size = np.sort(time), len(time) // (number + 1)
    starts = np.unique(ordered[len(time) - size * np.arange(1, number + 1)]) if size else ordered[:0]
    starts = starts[starts > ordered[0]]
    if len(starts) < number:
        raise InputError(f"--time has too few distinct values to go forward in {number} folds. Ask for fewer.")
    period = np.searchsorted(starts, time, side="right")
    folds = [Fold(np.flatnonzero(period < at), np.flatnonzero(period == at)) for at in range(1, number + 1)]
    if ids is None:
        return folds, ", each fitted on the rows before it in time"
    purged = [Fold(train[~np.isin(ids[train], ids[test])], test) for train, test in folds]
    # In a panel every id recurs, and the model will meet the same ones in use.
    if any(2 * len(fewer.train) < len(fold.train) for fewer, fold in zip(purged, folds, strict=True)):
        return folds, ", each fitted on the rows before it in time, among which most of its ids recur"
    return purged, ", each fitted on the rows of other ids before it in time"
