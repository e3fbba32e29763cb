"""Ready-made dummies as one categorical feature, from which each model gets back the flags that it reads."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from reportgen.arrays import Ints
from reportgen.assembly.dataset import Dataset
from reportgen.assembly.features import Features, rearranged, role_column, without_telling_levels
from reportgen.assembly.selections import feature_lists, read_grid
from reportgen.data.columns import Column, ColumnSpec, level_feature, read_column
from reportgen.data.dummies import (
    ABSENT,
    BARE_PREFIXES,
    MISSING_LEVELS,
    SET,
    Family,
    find_families,
    flags_of,
    member_values,
    splits,
)
from reportgen.data.names import quoted
from reportgen.data.values.levels import is_missing, level_text
from reportgen.errors import InputError
from reportgen.models.probing.probes import Probe
from reportgen.settings import Cell, Settings
from reportgen.subject.subject import Feature

REFERENCE = "(reference level)"
_FOLDED = "the levels were read from dummy columns with that prefix"
_HAS_REFERENCE = f"{REFERENCE} stands for the rows with no dummy set"


def fold_dummies(probes: Sequence[Probe], features: Features, dataset: Dataset) -> tuple[list[Probe], Features]:
    """Nothing is lost, so the models' answers stay those that probing has checked."""
    settings = dataset.settings
    by_name = {column.feature.name: column for column in features.columns}
    named = {*settings.groups, *settings.names, *(name for _, names in feature_lists(settings) for name in names)}
    flags, folded, members = _flags(features.columns), dict[str, Column](), dict[str, Any]()
    for family in find_families(flags, list(by_name), named | set(dataset.test.columns)):
        column = _host(family, flags, by_name, settings) or _folded(family, flags, dataset, {*by_name})
        name = column.feature.name
        members |= {each: (name, member_values(column, level, flags[each])) for each, level in family.levels.items()}
        codes = tuple((each, int(np.argmax(members[each][1] == SET))) for each in family.levels)
        by_name[name] = column = replace(column, feature=replace(column.feature, dummies=codes))
        folded |= dict.fromkeys([name, *family.levels], column)
    if not folded:
        return list(probes), features

    columns = {each.feature.name: each for old in features.columns for each in [folded.get(old.feature.name, old)]}
    grids = {name: grid for name, grid in features.grids.items() if name not in members}
    for name, column in columns.items():
        if name not in grids and column.feature.dummies and (grid := _grid(column, members, settings)):
            columns[name], grids[name] = read_grid(column, grid, ColumnSpec(known=column.originals), settings)
    return rearranged(probes, list(columns.values()), grids, members)


def group_column(name: str, features: Features, dataset: Dataset) -> Column:
    """A group may be named by the prefix of its dummies, whether or not a model reads them."""
    if name not in dataset.test.columns:
        dataset, spec = replace(dataset, tables=dataset.tables[:1]), ColumnSpec(is_feature=True)
        flags = _flags(read_column(each, dataset.tables, spec) for each in dataset.test.columns if name in splits(each))
        for family in find_families(flags, (), [name]):
            if family.prefix == name:
                return _folded(family, flags, dataset, set())
    dataset.test.require(name, "which --group names")
    return role_column(name, features, dataset)


def _flags(columns: Iterable[Column]) -> dict[str, Ints]:
    return {column.feature.name: flags for column in columns if (flags := flags_of(column)) is not None}


def _host(family: Family, flags: Mapping[str, Ints], read: Mapping[str, Column], settings: Settings) -> Column | None:
    """The column from which the dummies were made, where a model reads that too."""
    host = read.get(family.prefix)
    if host is None or not host.feature.is_categorical or host.feature.dummies or host.feature.name in flags:
        return None
    if family.levels.keys() & {*settings.monotone, *settings.grids}:  # Those need a level at which no flag is set.
        return None
    values = (member_values(host, level, flags[member]) for member, level in family.levels.items())
    return host if all(each is not None for each in values) else None


def _folded(family: Family, flags: Mapping[str, Ints], dataset: Dataset, taken: set[str]) -> Column:
    """The first level is that of the rows with no flag set, even if there are none."""
    settings, levels = dataset.settings, dict(family.levels)
    is_absent = flags[next(iter(levels))] == ABSENT
    codes = np.where(is_absent, np.nan, 0)
    of_missing = next((name for name, level in levels.items() if level in MISSING_LEVELS), None)
    if of_missing and not is_absent.any() and of_missing not in settings.monotone:
        codes[flags[of_missing] == SET] = np.nan
        del levels[of_missing]
    for code, member in enumerate(levels, 1):
        codes[flags[member] == SET] = code
    values = tuple(np.split(codes, np.cumsum([len(table) for table in dataset.tables])[:-1]))

    name, reference = family.prefix, REFERENCE
    is_free = name not in taken and name != dataset.target and name not in dataset.scores
    if is_free and name in dataset.test.columns:
        is_free, reference = _as_in_source(dataset.test.cells(name), values[0])
    if not is_free or (name.lower() in BARE_PREFIXES and name not in (*settings.groups, *settings.names)):
        name = f"{name} (dummies)"
    texts = [reference, *(settings.names.get(member, level) for member, level in levels.items())]
    notes = (_FOLDED, _HAS_REFERENCE) if reference == REFERENCE and (codes == 0).any() else (_FOLDED,)
    column = Column(level_feature(name, texts, values[0]), values, (reference, *levels.values()), notes=notes)
    return without_telling_levels(column, dataset)


def _as_in_source(cells: pd.Series, codes: np.ndarray) -> tuple[bool, str]:
    """Whether the dummies could have been made from these cells, and what those call the reference level."""
    pairs = pd.DataFrame({"cell": cells.to_numpy(object), "code": codes}).drop_duplicates()
    unset = pairs["cell"][pairs["code"] == 0].tolist()
    is_source = pairs["cell"].is_unique
    return is_source, level_text(unset[0]) if is_source and len(unset) == 1 and not is_missing(unset[0]) else REFERENCE


def _grid(column: Column, members: Mapping[str, Any], settings: Settings) -> list[Cell | None]:
    """The user's levels. In the grid of a member, 1 stands for its own level and 0 for the others."""
    grid = list(settings.grids.get(column.feature.name, ()))
    for member in (name for name, _ in column.feature.dummies if name in settings.grids):
        cells, flags = settings.grids[member], members[member][1]
        if wrong := [cell for cell in cells if cell not in (0, 1, None)]:
            raise InputError(f"The grid of {member!r} holds {quoted(wrong)}, but it is a dummy. Give 0 and 1.")
        for code, (level, flag) in enumerate(zip([*column.originals, None], flags, strict=True)):
            grid += [level] * bool(flag in cells and (flag or code in column.feature.named))
        grid += [None] * (None in cells)
    return grid


def with_feature_names(settings: Settings, features: Sequence[Feature]) -> Settings:
    """Where a setting names a dummy, it means the feature. A direction stays that of the flag."""
    owners = {member: each.name for each in features for member, _ in each.dummies}

    def meant(names: Sequence[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(owners.get(name, name) for name in names))

    alluvial, pairs = settings.alluvial, dict.fromkeys(map(meant, settings.pairs))
    return structs.replace(
        settings,
        profile_features=meant(settings.profile_features),
        feature_groups={name: meant(names) for name, names in settings.feature_groups.items()},
        pairs=tuple(pair for pair in pairs if len(pair) == 2),
        alluvial=alluvial
        if isinstance(alluvial.features, int)
        else structs.replace(alluvial, features=meant(alluvial.features)),
        accept=tuple(
            structs.replace(each, features=tuple(dict.fromkeys([*each.features, *meant(each.features)])))
            for each in settings.accept
        ),
    )
