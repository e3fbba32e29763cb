"""Which rows form each group of a `--group` column, and which are in no group that can be compared."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from reportgen.arrays import Flags, Floats, Ints
from reportgen.data.identifiers import is_named_as_code
from reportgen.formatting import count
from reportgen.record.schema import POOLED
from reportgen.stats.disclosure import FEWEST_PEOPLE
from reportgen.subject.grids import bin_names, cut, value_name
from reportgen.subject.subject import Feature, Split

MOST_GROUPS = 60
MOST_CODES = 30
"""Up to this many whole numbers are codes, each a group of its own. So are more, if the column's name says so."""
FEW_VALUES = 12
"""The same for fractions and dates."""
BANDS = 4
"""A column with more values is cut into this many groups of equal size."""

Members = Mapping[str, Ints]


class Omission(NamedTuple):
    cause: Literal["small", "surplus", "single", "decisions"]
    share: float
    reason: str


def group_rows(feature: Feature, test: Split) -> tuple[Members, list[Omission], list[str]]:
    """Last come notes for the reader."""
    feature, values = _codes_as_levels(feature, test.groups[feature.name])
    bins = cut(feature, values, test.weights, MOST_GROUPS if feature.is_categorical else BANDS, test.ids)
    members = {name: np.flatnonzero(bins.index == at) for at, name in enumerate(bin_names(feature, bins))}

    is_missing, is_left_out = np.isnan(values), bins.index == len(bins)
    notes = []
    if unknown := int((is_missing & is_left_out).sum()):
        notes.append(f"{feature.name} is missing in {count(unknown, 'row')}, too few to form a group.")
    if feature.kind == "numeric" and feature.whole and not feature.unit:
        way_out = "If they are codes, name it in --categorical."
        notes.append(f"{feature.name} has over {MOST_CODES} values, so it is cut into bands. {way_out}")
    is_lost = is_left_out & ~is_missing
    is_lost[members.get(POOLED, [])] = True
    omissions = [_lost_groups(feature.name, len(members), is_lost, test.weights)] if is_lost.any() else []
    if len(members) < 2:
        omissions = [Omission("single", 1, f"{feature.name} has no two groups that are large enough to compare.")]
    return members, omissions, notes


def _codes_as_levels(feature: Feature, values: Floats) -> tuple[Feature, Floats]:
    """Neighbouring codes have nothing in common, so a band of them would hide the one that fares badly."""
    codes, distinct = pd.factorize(values, sort=True)
    is_whole = feature.kind == "numeric" and (np.floor(distinct) == distinct).all()
    are_codes = is_whole and (len(distinct) <= MOST_CODES or is_named_as_code(feature))
    if feature.is_categorical or not (are_codes or len(distinct) <= FEW_VALUES):
        return feature, values
    names = [value_name(feature, value, 16 if is_whole else 10) for value in distinct]
    levels = tuple(dict.fromkeys(names))
    recoded = np.array([*map(levels.index, names), np.nan])[codes]
    return Feature(feature.name, "categorical", levels, frozenset(range(len(levels)))), recoded


def _lost_groups(column: str, shown: int, is_lost: Flags, weights: Floats) -> Omission:
    share, rows = max(is_lost.mean(), np.average(is_lost, weights=weights)), count(int(is_lost.sum()), "row")
    if shown > MOST_GROUPS:
        reason = f"Only the {MOST_GROUPS} largest groups of {column} are compared, which leaves out {rows}."
        return Omission("surplus", share, f"{reason} Merge some groups.")
    reason = (
        f"Groups of {column} that have under {FEWEST_PEOPLE} people, or are mostly one person's weight, are not "
        f"compared on their own ({rows})."
    )
    return Omission("small", share, f"{reason} Merge them with others, or test on more people.")
