"""Finding the flags that were made from one categorical column, by their names and by never being set together."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.data.columns import MISSING_CODE, Column, to_codes
from reportgen.data.values.levels import LevelIndex, is_flag, is_number

# As pandas and scikit-learn join a name to a level, and as DictVectorizer and patsy do.
_SEPARATOR = re.compile(r"_+|(?<=[^\W_]|\))(?:=|\[(?:T\.)?)")
# For a name with none of those, as from R.
_FAINT_SEPARATOR = re.compile(r"(?<!\d)[-.: ]+|(?<=[a-z])(?=[A-Z])|(?<=[a-z]{3})(?=\d+$)")
SURPRISE = 5.0
"""Independent flags would miss each other in every row with a probability of at most e to the minus this, 0.7%."""
UNSET, SET, ABSENT = 0, 1, 2
BARE_PREFIXES = ("is", "has")
"""They begin the names of flags of all kinds, and name nothing."""
MISSING_LEVELS = ("nan", "None", "<NA>", "NaT")
"""How `dummy_na` and OneHotEncoder name the flag of a missing value."""


class Family(NamedTuple):
    prefix: str
    levels: dict[str, str]
    """For each member, the rest of its name."""


def flags_of(column: Column) -> Ints | None:
    """UNSET, SET or ABSENT for the rows of every table in turn; None unless the column holds flags."""
    if column.feature.kind == "date" or not all(is_flag(each) or is_number(each) for each in column.originals):
        return None
    if not splits(column.feature.name) or len(column.originals) > 2 or not (column.originals or column.feature.whole):
        return None
    values = np.concatenate(column.numbers())
    is_absent = np.isnan(values)
    if not ((values == 0) | (values == 1) | is_absent).all():
        return None
    return np.where(is_absent, ABSENT, values).astype(np.int8)


def splits(name: str) -> dict[str, str]:
    """Each prefix that a name could have, shortest first, with the level that it leaves."""
    for separator in _SEPARATOR, _FAINT_SEPARATOR:
        if found := [each for each in separator.finditer(name) if each.start()]:
            return {name[: each.start()]: name[each.end() :].removesuffix("]" * ("[" in each[0])) for each in found}
    return {}


def find_families(flags: Mapping[str, Ints], order: Sequence[str], preferred: Collection[str]) -> list[Family]:
    """`order` has all columns. A family goes by a `preferred` prefix, or else the longest that its members share."""

    def sets_among(names: Iterable[str], surprise: float) -> list[list[str]]:
        return [each for block in _blocks(names, 0) for each in _exclusive_sets(block, flags, 1, surprise)]

    sets, families = sets_among(flags, SURPRISE), []
    taken = {name for each in sets for name in each}
    # An encoder writes its columns side by side, so rare flags that stand amid its work are its work too.
    runs = [(kind, list(run)) for kind, run in groupby(order, lambda name: (name in flags) + (name in taken))]
    for (before, _), (kind, names), (after, _) in zip(runs, runs[1:], runs[2:], strict=False):
        if (before, kind, after) == (2, 1, 2):
            sets += sets_among((name for name in names if next(iter(splits(name))).lower() not in BARE_PREFIXES), 0)
    for members in sets:
        shared = [prefix for prefix in splits(members[0]) if all(prefix in splits(each) for each in members)]
        prefix = next((each for each in shared if each in preferred), shared[-1])
        family = Family(prefix, {name: splits(name)[prefix] for name in members})
        if len(set(family.levels.values())) == len(members):
            families.append(family)
    return families


def _blocks(names: Iterable[str], depth: int) -> list[list[str]]:
    """The names by their prefix at that depth. One that has none stands alone."""
    blocks: dict[tuple[str, bool], list[str]] = {}
    for name in names:
        prefixes = list(splits(name))[depth:]
        blocks.setdefault((prefixes[0], True) if prefixes else (name, False), []).append(name)
    return list(blocks.values())


def _exclusive_sets(names: list[str], flags: Mapping[str, Ints], depth: int, surprise: float) -> list[list[str]]:
    """Of names with one prefix. Heating_Gas and Heating_Wall are a set, though Heating_QC_Good begins as they do."""
    if len(names) < 2:
        return []
    if _union(flags[name] for name in names) is not None:
        return [names] if _surprise(names, flags) >= surprise else []
    blocks = _blocks(names, depth)
    kept = [block[0] for block in blocks if len(splits(block[0])) <= depth]
    longer = [block for block in blocks if len(splits(block[0])) > depth]
    if kept and (union := _union(flags[name] for name in kept)) is not None:
        others = []
        for block in longer:
            if (wider := _union([union, *(flags[name] for name in block)])) is None:
                others.append(block)
            else:
                kept, union = kept + block, wider
        # Among many flags that overlap, some always happen not to.
        if sum(len(block) == 1 for block in others) <= 1 and _surprise(kept, flags) >= SURPRISE:
            rest = (each for block in others for each in _exclusive_sets(block, flags, depth + 1, surprise))
            return [[name for name in names if name in kept], *rest]
    return [each for block in longer for each in _exclusive_sets(block, flags, depth + 1, surprise)]


def _union(flags: Iterable[Ints]) -> Ints | None:
    """The flag that is set where one of these is; None if a row has two set, or some of them absent and others not."""
    union, *others = flags
    for each in others:
        if ((union == SET) & (each == SET)).any() or ((union == ABSENT) != (each == ABSENT)).any():
            return None
        union = np.maximum(union, each)
    return union


def _surprise(names: Sequence[str], flags: Mapping[str, Ints]) -> float:
    """How unlikely independent flags are to exclude each other as these do. Infinite where they share out all rows."""
    rows = np.count_nonzero(flags[names[0]] != ABSENT)
    counts = np.array([np.count_nonzero(flags[name] == SET) for name in names])
    if np.count_nonzero(counts) < 2:
        return 0.0
    shares = counts / rows
    at_most_one = np.log1p(-shares).sum() + np.log1p((shares / (1 - shares)).sum())
    return np.inf if counts.sum() == rows else max(-rows * at_most_one, 0.0)


def member_values(column: Column, level: str, flags: Ints) -> Floats | None:
    """The flag of `level` at each level of a column, and last at a missing value; None if the column does not tell."""
    by_code = np.full(len(column.originals) + 1, UNSET, dtype=np.int8)
    own = LevelIndex(column.originals).find(level)
    if own is not None or level in MISSING_LEVELS:  # No row may show it.
        by_code[MISSING_CODE if own is None else own] = SET
    codes = to_codes(np.concatenate(column.values))
    by_code[codes] = flags
    return np.where(by_code == ABSENT, np.nan, by_code) if (by_code[codes] == flags).all() else None
