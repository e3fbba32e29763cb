"""Reading CatBoost's trees, and the target statistics (CTRs) of categories on which they split."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, partial
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints
from reportgen.engines.base import Unsuited
from reportgen.engines.links import Link
from reportgen.engines.structure import EMPTY_SLOT, Ensemble, Lookup, Symmetric, Tree, in_float32
from reportgen.models.libraries.catboost.stored import Table, read_stored

_MIXER = 0x4906BA494954CB65
"""A combination's key starts at 0, and takes in each part as `(key + part * _MIXER) * _MIXER`."""
_BORDERS, _BUCKETS, _MEANS, _FLOAT_MEANS = range(4)
"""The kinds of statistic that read the target. Later ones count rows."""
_AS_TRUE = 2
_SLOT = np.dtype([("key", "<u8"), ("row", "<u4")])


class _Base(NamedTuple):
    """What a table of counts is of. Features go by their index among those of their kind."""

    categories: tuple[int, ...]
    borders: tuple[tuple[int, float], ...]
    levels: tuple[tuple[int, int], ...]
    kind: int
    target_classifier: int


class _Readings:
    """What the trees read from single inputs. Each is a function of one input, and is listed once."""

    def __init__(self, stored: Table) -> None:
        self._numbers = {each.number("index", default=-1): each for each in stored.tables("numbers")}
        self._categories = {each.number("index", default=-1): each for each in stored.tables("categories")}
        self._places: dict[tuple[Any, ...], int] = {}
        self.sources: list[int] = []
        self.functions: list[Callable[[Floats], Floats]] = []

    def number(self, index: int, whole: bool = False) -> int:
        """The number itself, or a whole number in the same order."""
        feature = self._numbers[index]
        is_high = feature.number("has_missing", "?") and feature.number("missing_as", "b") == _AS_TRUE
        return self._add(feature, (index, whole), partial(_number, np.inf if is_high else -np.inf, whole))

    def category(self, index: int, level: int | None = None) -> int:
        """The hash of the level, or whether it is a given one."""
        return self._add(self._categories[index], (index, level), np.asarray if level is None else partial(_is, level))

    def statistic(self, index: int, keys: Ints, values: Floats) -> int:
        return self._add(self._categories[index], (len(self.sources),), partial(_look_up, keys, values))

    def _add(self, feature: Table, key: tuple[Any, ...], function: Callable[[Floats], Floats]) -> int:
        place = self._places.setdefault((feature.kind, *key), len(self.sources))
        if place == len(self.sources):
            self.sources.append(feature.number("position", default=-1))
            self.functions.append(function)
        return place


def read_ensemble(model: Any, link: Link | None, table: Any) -> Ensemble:
    """The levels in `table` are hashed at once, which is far quicker than as they come."""
    stored, counts = read_stored(model._serialize_model())
    if len(stored.array("estimated")):
        raise Unsuited("the model splits on what it estimates from text or embeddings")
    readings = _Readings(stored)
    # A split is a place in one list of tests: the borders of numbers, then single levels, then borders of statistics.
    tests = [
        (readings.number(each.number("index", default=-1)), borders)
        for each in stored.tables("numbers")
        if len(borders := each.array("borders", "<f4"))
    ]
    for each in stored.tables("one_hot"):
        index = each.number("index", default=-1)
        tests += [(readings.category(index, level), [0.5]) for level in each.array("hashes").tolist()]
    statistics = stored.tables("statistics")
    places, lookups = _statistics([each.table("formula") for each in statistics], counts, readings)
    tests += [(place, each.array("borders", "<f4")) for place, each in zip(places, statistics, strict=True)]
    if not tests:
        raise Unsuited("the trees have no splits")
    splits = stored.array("splits")
    inputs = np.repeat([place for place, _ in tests], [len(borders) for _, borders in tests])[splits]
    thresholds = np.concatenate([borders for _, borders in tests], dtype=np.float64)[splits]

    scale, bias = model.get_scale_and_bias()
    leaves = stored.array("leaves", "<f8").reshape(-1, stored.number("dimension")) * scale
    trees = _uneven_trees(stored, inputs, thresholds, leaves)
    if trees and lookups:
        raise Unsuited("its trees are not symmetric, and split on statistics of combined features")
    hashes, categorical = partial(_hashes, {}), model.get_cat_feature_indices()
    if categorical:
        hashes(pd.unique(pd.DataFrame(table).iloc[:, categorical].to_numpy(object).ravel()))
    return Ensemble(
        trees,
        np.zeros(leaves.shape[1]) + bias,
        link,
        dict.fromkeys(categorical, hashes),
        lambda values, place: readings.functions[place](values),
        sources=readings.sources,
        symmetric=None if trees else Symmetric(stored.array("sizes"), inputs, thresholds, leaves, lookups),
    )


def _uneven_trees(stored: Table, inputs: Ints, thresholds: Floats, leaves: Floats) -> list[Tree]:
    """A node gives the distance to each child. At 0 its own value applies, so each node is listed again as a leaf."""
    steps, trees = stored.array("steps", ("<u2", 2)).astype(np.int64), []
    places = stored.array("leaf_places", "<u4") // leaves.shape[1]
    for start, size in zip(stored.array("starts"), stored.array("sizes"), strict=True) if len(steps) else ():
        own, nodes = steps[start : start + size], np.tile(np.arange(start, start + size), 2)
        children = np.full((2 * size, 2), -1)
        children[:size] = np.where(own.any(axis=1)[:, None], np.arange(size)[:, None] + np.where(own, own, size), -1)
        values = leaves.take(places[nodes], axis=0, mode="clip")
        left, right = children.T
        trees.append(Tree(inputs[nodes], left, right, thresholds[nodes], np.zeros(2 * size, dtype=bool), values))
    return trees


def _statistics(formulas: list[Table], counts: list[Table], readings: _Readings) -> tuple[list[int], list[Lookup]]:
    """Each statistic's place among what the trees read. Those of one category are readings, and the rest follow."""
    tables, members = {_base_of(each): each for each in counts}, defaultdict(list)
    for at, formula in enumerate(formulas):
        members[_base_of(formula)].append(at)
    places: dict[int, int] = {}
    lookups, combined = [], []
    for base, own in members.items():
        slots = tables[base].array("slots", "u1").view(_SLOT)
        is_used = slots["key"] != EMPTY_SLOT
        values = np.column_stack([_statistic(formulas[at], tables[base], base.kind) for at in own])
        if len(base.categories) == 1 and not base.borders and not base.levels:
            used = np.flatnonzero(is_used)[slots["key"][is_used].argsort()]
            keys, values = np.append(slots["key"][used], EMPTY_SLOT), values[np.append(slots["row"][used], -1)]
            places |= {at: readings.statistic(base.categories[0], keys, values[:, n]) for n, at in enumerate(own)}
            continue
        parts = [(readings.category(index), 0, 0) for index in base.categories]
        parts += [(readings.number(index, True), _ordered(border), 2**31) for index, border in base.borders]
        parts += [(readings.category(index), level - 1, level) for index, level in base.levels]
        factors = np.array([_factor(later) for later in reversed(range(len(parts)))])
        lookups.append(
            Lookup(np.array(parts), factors, slots["key"], values[np.where(is_used, slots["row"], len(values) - 1)])
        )
        combined += own
    places |= {at: len(readings.sources) + n for n, at in enumerate(combined)}
    return [places[at] for at in range(len(formulas))], lookups


def _base_of(holder: Table) -> _Base:
    base = holder.table("base")
    combination = base.table("combination")
    forms = {"categories": "<i4", "borders": "<i4,<f4", "levels": "<i4,<i4"}
    categories, borders, levels = (tuple(combination.array(*each).tolist()) for each in forms.items())
    return _Base(categories, borders, levels, base.number("kind", "b"), base.number("target_classifier"))


def _statistic(formula: Table, counts: Table, kind: int) -> Floats:
    """For each row of counts, and last for a combination that training never saw. In float32, as CatBoost has it."""
    cells, border = counts.array("cells", "u1"), formula.number("target_border")
    if kind in (_BORDERS, _BUCKETS):
        classes = cells.view("<i4").reshape(-1, counts.number("classes"))
        found = classes[:, border] if kind == _BUCKETS else classes[:, border + 1 :].sum(axis=1)
        total = np.append(classes.sum(axis=1), 0)
    elif kind in (_MEANS, _FLOAT_MEANS):
        found, total = cells.view("<f4")[::2], np.append(cells.view("<i4")[1::2], 0)
    else:
        found, total = cells.view("<i4"), np.array(counts.number("total"))
    defaults = {"prior": 0, "prior_weight": 1, "shift": 0, "scale": 1}
    prior, weight, shift, scale = (np.float32(formula.number(name, "f", each)) for name, each in defaults.items())
    with np.errstate(all="ignore"):
        shares = (np.append(found, 0).astype(np.float32) + prior) / (total.astype(np.float32) + weight)
    return np.fmax((shares + shift) * scale, -np.inf)


def _factor(later_parts: int) -> np.uint64:
    """What a part is multiplied by in the key."""
    return np.uint64(pow(_MIXER, later_parts + 2, 2**64))


def _number(missing: float, whole: bool, values: Floats) -> Floats:
    numbers = np.where(np.isnan(values), missing, in_float32(values))
    return _ordered(numbers) if whole else numbers


def _ordered(numbers: Any) -> Any:
    """Without its sign, the bits of a float32 count up as it does."""
    return np.sign(numbers).astype(np.int32) * np.abs(np.float32(numbers)).view(np.int32)


def _is(level: int, hashes: Floats) -> Floats:
    return 1.0 * (hashes == level)


def _look_up(keys: Ints, values: Floats, hashes: Floats) -> Floats:
    """The keys rise, and the last stands for any that is not there."""
    places = keys.searchsorted(wanted := hashes.astype(np.int64).view(np.uint64) * _factor(0))
    return values[np.where(keys[places] == wanted, places, -1)]


def _hashes(known: dict[str | None, int], levels: Iterable[Any]) -> Floats:
    """CatBoost knows a level by a 32-bit hash of its text, and tells the hashes of a table when it exports a model.

    An export lists one text for each hash, so a level that shares its hash with another is asked about again.
    """
    from catboost import Pool

    texts = list(map(_text, levels))
    while new := [[text] for text in texts if text is not None and text not in known]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.json")
            _smallest_model().save_model(str(path), format="json", pool=Pool(new, cat_features=[0], thread_count=1))
            listed = json.loads(path.read_bytes())["features_info"]["cat_features_hash"]
        known.update((each["value"], (each["hash"] + 2**31) % 2**32 - 2**31) for each in listed)
        if not any(text in known for (text,) in new):
            raise Unsuited("CatBoost does not tell the hash of a category")
    return np.array(list(map(known.get, texts)), dtype=np.float64)


def _text(level: Any) -> str | None:
    """A float has none and comes out as missing, which leaves the refusal to the model."""
    if isinstance(level, Integral | np.bool_):
        return str(int(level))
    if level is None or isinstance(level, float | np.floating):
        return None
    if isinstance(level, str):
        return level
    raise Unsuited("a category is neither text nor an integer")


@cache
def _smallest_model() -> Any:
    from catboost import CatBoost

    model = CatBoost({"iterations": 1, "thread_count": 1, "logging_level": "Silent", "allow_writing_files": False})
    return model.fit([["a"], ["b"]], [0, 1], cat_features=[0])
