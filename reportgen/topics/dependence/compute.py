"""The associations between features, and the rules that hold in every row."""

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from reportgen.arrays import Flags, Floats, Ints
from reportgen.policy import Limits
from reportgen.record.tables import Frames, Note, Sampled, TableBuilder, Tables, frame_of
from reportgen.stats import constraints
from reportgen.stats.association import (
    Associations,
    associations,
    chained_order,
    components,
    fitted,
    ranks,
    spanning,
    spearman,
)
from reportgen.stats.disclosure import FEWEST_PEOPLE
from reportgen.stats.estimates import mean
from reportgen.stats.significance import chi_square_limits, chi_square_p_value, independent_rows
from reportgen.subject.subject import OVERVIEW_ROWS, Feature, Sample, Subject
from reportgen.topics.analysis import notes, samples
from reportgen.topics.dependence.checks import strong_pairs
from reportgen.topics.dependence.leaks import leaks
from reportgen.topics.dependence.tables import Association, AssociationOrder, ClusterMember, Identity, Ordering

WORK, FEWEST_ROWS = 2e7, 2000
"""The rows times the features to the power 1.5, since the cost lies partly in each column and partly in each pair."""
DRAWN = 25
MODERATE = 0.3
"""A weaker association is kept only for the matrix."""
MOST_PAIRS = 300
HELD_PAIRS = 8000
"""As many of the closest as a thorough search for leaks looks at."""
MOST_RULES = 30
MOST_UNPOOLED_LEVELS = 100
MEASURES = np.array(["spearman", "correlation_ratio", "cramers_v"], dtype=object)
"""By the number of categorical features in the pair."""


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    names, limits = np.array([feature.name for feature in subject.features], dtype=object), subject.settings.limits
    sample = subject.sample(int(np.clip(WORK / max(len(names), 1) ** 1.5, FEWEST_ROWS, OVERVIEW_ROWS)), rng)
    pairs, shuffled = _pairs(subject, sample, np.arange(len(names))), rng.permutation(sample.rows)
    closest = pd.unique(pairs[["feature", "other"]].to_numpy().ravel())
    if len(names) * (len(names) - 1) // 2 > HELD_PAIRS:
        both = pd.concat([pairs, _pairs(subject, sample, np.sort(closest[:DRAWN]))])
        pairs = _strongest_first(both.drop_duplicates(["feature", "other"]))
    summable = [column for column, feature in enumerate(subject.features) if _is_summable(feature)]
    # The terms of an identity go together, so where not all columns can be searched the closest come first.
    searched = constraints.searchable(shuffled, [*dict.fromkeys([*closest[np.isin(closest, summable)], *summable])])
    terms = list(_identities(subject, shuffled, searched))
    partial = f"The complete rows suffice to seek identities among only {len(searched)} of the numeric features."

    strong = names[strong_pairs(pairs, limits)[["feature", "other"]].to_numpy()]
    clusters = TableBuilder(ClusterMember)
    for number, members in enumerate(components([*strong, *((term.feature, term.other) for term in terms)]), 1):
        clusters.add(cluster=number, feature=members)

    order = _matrix_order(pairs, closest[:DRAWN])
    in_matrix = pairs["feature"].isin(order) & pairs["other"].isin(order)
    notable = pairs["association"].abs() >= min(MODERATE, limits.correlation)
    kept = pairs[in_matrix | (notable & (np.arange(len(pairs)) < MOST_PAIRS))]
    return {
        Association: kept.assign(feature=names[kept["feature"]], other=names[kept["other"]]),
        AssociationOrder: pd.DataFrame({"feature": names[order]}),
        ClusterMember: clusters.frame(),
        Identity: frame_of(Identity, terms),
        Ordering: frame_of(Ordering, _orderings(subject, shuffled, summable)),
        **leaks(subject, sample, pairs, rng),
        Sampled: samples("dependence", ("associations", len(sample))),
        Note: notes("dependence", [partial] if len(searched) < len(summable) else []),
    }


def _pairs(subject: Subject, sample: Sample, columns: Ints) -> pd.DataFrame:
    """The closest pairs among some columns, strongest first, and enough of the others to join each cluster."""
    features, tests = [subject.features[column] for column in columns], math.comb(len(subject.features), 2)
    is_categorical = np.array([feature.is_categorical for feature in features], dtype=bool)
    rows = np.asfortranarray(sample.rows[:, columns])
    for column in np.flatnonzero(is_categorical):
        rows[:, column] = np.nan if features[column].kind == "text" else _pool_rare_levels(rows[:, column])
    worth = independent_rows(sample.weights, subject.test.units[sample.indices]) / len(sample)
    tiles = associations(rows, is_categorical, sample.weights)
    found = _held(tiles, len(columns), subject.settings.limits, worth, tests)
    a, b, complete, value, dof, scale = found.part(np.lexsort((found.second, found.first)))
    categorical = is_categorical[a].astype(int) + is_categorical[b]

    is_rough = (categorical == 0) & (complete < len(sample))
    for at in np.argsort(-np.abs(value) * is_rough, kind="stable")[: 2 * MOST_PAIRS]:
        if is_rough[at]:
            value[at] = spearman(rows[:, a[at]], rows[:, b[at]], sample.weights)

    independent = complete * worth
    for at in np.argsort(-np.abs(value), kind="stable")[: 2 * MOST_PAIRS] if subject.time else ():
        effect = _design_effect(subject, sample, rows[:, [a[at], b[at]]], is_categorical[[a[at], b[at]]])
        independent[at] = min(independent[at], complete[at] / effect)
    table = {
        "feature": columns[a],
        "other": columns[b],
        "measure": MEASURES[categorical],
        "association": value.round(10),
        "rows": complete.astype(int),
        "p_value": chi_square_p_value(independent * scale * value**2, dof, tests).round(6),
    }
    return _strongest_first(pd.DataFrame(table)[~np.isnan(value)])


def _strongest_first(pairs: pd.DataFrame) -> pd.DataFrame:
    return pairs.sort_values("association", key=np.abs, ascending=False, kind="stable", ignore_index=True)


def _held(tiles: Iterator[Associations], width: int, limits: Limits, worth: float, tests: int) -> Associations:
    """The closest pairs, each column's closest, and a forest that spans the strong ones."""
    held = Associations._make([*np.empty((2, 0), dtype=np.intp), *np.empty((4, 0))])
    best, least = np.zeros(width), 0.0

    def is_best(pairs: Associations) -> Flags:
        return np.abs(pairs.value) >= np.minimum(best[pairs.first], best[pairs.second])

    for tile in tiles:
        size = np.where((tile.rows < FEWEST_PEOPLE) | np.isnan(tile.value), -1, np.abs(tile.value))
        for ends in tile.first, tile.second:
            np.maximum.at(best, ends, size)
        tile = tile.part(np.flatnonzero((size >= min(least, limits.correlation)) | (is_best(tile) & (size > 0))))
        held = Associations._make(map(np.concatenate, zip(held, tile, strict=True)))
        if len(size := np.abs(held.value)) > HELD_PAIRS:
            closest, kept = np.argpartition(-size, HELD_PAIRS)[:HELD_PAIRS], is_best(held) & (size > 0)
            strong = held.part(at := np.flatnonzero(size >= limits.correlation))
            statistic = strong.rows * worth * strong.scale * strong.value**2
            at = at[statistic > chi_square_limits(strong.dof, limits.significance / tests)]
            kept[closest] = kept[at[spanning(held.first[at], held.second[at], size[at])]] = True
            held, least = held.part(kept), size[closest].min()
    return held


def _design_effect(subject: Subject, sample: Sample, pair: Floats, is_categorical: Flags) -> float:
    """Two columns that both move slowly in time go together by chance far more often than their rows suggest."""
    one, other = np.argsort(is_categorical, kind="stable")
    first, second = (np.nan_to_num(ranks(pair[:, each], sample.weights), nan=0.5) for each in (one, other))
    second = fitted(np.nan_to_num(pair[:, other], nan=-1), True, first) if is_categorical[other] else second
    first, second = ((each - each.mean()) / (each.std() or 1) for each in (first, second))
    influence = first * second - (first @ second / len(pair)) * (first**2 + second**2) / 2
    return subject.resampler.design_effect(mean(influence, sample.weights).influence, sample.indices)[0]


def _pool_rare_levels(codes: Floats) -> Floats:
    """A level of one row would seem to settle every other column, so rare levels count as one."""
    present = ~np.isnan(codes)
    _, position, rows = np.unique(codes[present], return_inverse=True, return_counts=True)
    common = np.argsort(-rows, kind="stable")[: min(MOST_UNPOOLED_LEVELS, (rows >= FEWEST_PEOPLE).sum())]
    renumbered = np.full(len(rows), len(common))
    renumbered[common] = np.arange(len(common))
    pooled = codes.copy()
    pooled[present] = renumbered[position]
    return pooled


def _matrix_order(pairs: pd.DataFrame, chosen: Ints) -> Ints:
    a, b = (pd.Index(chosen).get_indexer(pd.Index(pairs[end])) for end in ("feature", "other"))
    strength = np.zeros((len(chosen) + 1, len(chosen) + 1))  # Other columns land in a spare row and column.
    strength[a, b] = strength[b, a] = pairs["association"].abs()
    return chosen[chained_order(strength[:-1, :-1])]


def _all_rows(subject: Subject) -> list[Floats]:
    """A rule that training rows break is a coincidence of the test, and the model has seen such rows."""
    return [split.rows for split in (subject.test, subject.train) if split is not None]


def _identities(subject: Subject, shuffled: Floats, columns: list[int]) -> Iterator[Identity]:
    found = islice(constraints.identities(_all_rows(subject), shuffled, columns), MOST_RULES)
    for number, (column, terms, constant, rows) in enumerate(found, 1):
        for term, factor in terms.items():
            name, other = subject.features[column].name, subject.features[term].name
            yield Identity(identity=number, feature=name, other=other, coefficient=factor, constant=constant, rows=rows)


def _orderings(subject: Subject, shuffled: Floats, columns: list[int]) -> Iterator[Ordering]:
    for kind in ("numeric", "date"):
        alike = [column for column in columns if subject.features[column].kind == kind]
        found = constraints.orderings(_all_rows(subject), shuffled, alike, MOST_RULES)
        for larger, smaller, margin, broken, rows in found:
            name, other = subject.features[larger].name, subject.features[smaller].name
            yield Ordering(feature=name, other=other, margin=margin, broken=round(broken, 4), rows=rows)


def _is_summable(feature: Feature) -> bool:
    """Flags count, as 0 and 1, so that a set of dummy columns is seen to add up to 1."""
    return not feature.is_categorical or [level.lower() for level in feature.levels] == ["false", "true"]
