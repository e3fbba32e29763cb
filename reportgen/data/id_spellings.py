"""Ids that two tables write so differently that one person's would never be seen to match."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.errors import InputError

EXACT_IN_FLOATS = {4: 2**24, 8: 2**53}
"""By the bytes of a float, the size from which it rounds whole numbers."""


def refuse_unmatchable(name: str, cells: list[pd.Series], texts: list[pd.Series]) -> None:
    """Of the test and the training table: the ids as they were read, and as they are compared."""
    if len(cells) < 2:
        return
    if any(map(_are_rounded, cells)) and cells[0].dtype != cells[1].dtype:
        _refuse(name, "one table holds them as floats, which have lost their last digits")
    test, train = (each.dropna().astype("string[pyarrow]") for each in texts)
    if test.empty or train.empty or _share_any(test, train):
        return
    are_numbers = [each.str.fullmatch(r"-?\d+") for each in (test, train)]
    if any(ours.all() and not theirs.any() for ours, theirs in (are_numbers, are_numbers[::-1])):
        _refuse(name, "they are numbers in one table and text in the other")
    loose = [_loosely(test), _loosely(train)]
    # Where one table has both a1 and A1, the difference is meant.
    if _share_any(*loose) and [each.nunique() for each in loose] == [test.nunique(), train.nunique()]:
        _refuse(name, "they match only if letter case, punctuation and leading zeros are ignored")


def _are_rounded(cells: pd.Series) -> bool:
    limit = EXACT_IN_FLOATS.get(getattr(cells.dtype, "itemsize", 8), 0)
    return cells.dtype.kind == "f" and bool((cells.abs() > limit).any())


def _share_any(test: pd.Series, train: pd.Series) -> bool:
    return bool(pc.any(pc.is_in(pa.array(test), pa.array(train))).as_py())


def _loosely(texts: pd.Series) -> pd.Series:
    """A mark between two digits stays, since 1-12 and 11-2 are different ids."""
    plain = texts.str.lower().str.replace(r"(\pL)[^\pL\d]+|[^\pL\d]+(\pL)", r"\1\2", regex=True)
    return plain.str.replace(r"(^|\D)0+(\d)", r"\1\2", regex=True)


def _refuse(name: str, cause: str) -> None:
    raise InputError(
        f"The ids in column {name!r} cannot be compared between the test and the training data: {cause}. "
        "Write them alike in both, or drop the column from the training data."
    )
