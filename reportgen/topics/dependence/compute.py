"""How the features hang together, and whether one of them gives the target away.

associations       feature, other, measure (`spearman`, `cramers_v`, `correlation_ratio`), association (only Spearman's
                   has a sign), rows, p_value; each pair once, strongest first: all pairs of the features in
                   `association_order`, and the strongest of the rest
association_order  feature; up to 25 that are worth drawing as a matrix, with related ones side by side
clusters           cluster, feature; features joined by strong associations or identities, largest cluster first
identities         identity, feature, other, coefficient, constant, rows; a row for each term of
                   feature = constant + Σ coefficient × other
orderings          feature, other, margin, broken, rows; feature ≥ other + margin in every row, which a share `broken`
                   of rows would break if the two were independent
leaks              see leaks.py
"""

from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints
from reportgen.record.tables import Tables
from reportgen.stats import constraints
from reportgen.stats.association import associations, spearman
from reportgen.stats.disclosure import FEWEST_PEOPLE
from reportgen.stats.linkage import chained_order, components
from reportgen.stats.significance import chi_square_p_value, independent_rows
from reportgen.subject.subject import OVERVIEW_ROWS, Feature, Sample, Subject
from reportgen.topics.analysis import notes, samples
from reportgen.topics.dependence.leaks import leak_table

DRAWN = 25
MODERATE = 0.3
"""A weaker association is kept only for the matrix."""
MOST_PAIRS = 300
MOST_RULES = 30
MOST_UNPOOLED_LEVELS = 100
MEASURES = np.array(["spearman", "correlation_ratio", "cramers_v"], dtype=object)
"""By the number of categorical features in the pair."""


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> dict[Any, pd.DataFrame]:
    names = np.array([feature.name for feature in subject.features], dtype=object)
    sample = subject.sample(int(np.clip(2e7 / max(len(names), 1) ** 1.5, 2000, OVERVIEW_ROWS)), rng)
    pairs = _pairs(subject, sample)
    rules, left_out = _rules(subject, rng.permutation(sample.rows))

    limits, identities = subject.settings.limits, rules["identities"]
    strong = pairs[(pairs["association"].abs() >= limits.correlation) & (pairs["p_value"] < limits.significance)]
    links = [*zip(names[strong["feature"]], names[strong["other"]], strict=True)]
    clusters = components([*links, *zip(identities["feature"], identities["other"], strict=True)])

    order = _matrix_order(pairs, len(names))
    in_matrix = pairs["feature"].isin(order) & pairs["other"].isin(order)
    notable = pairs["association"].abs() >= min(MODERATE, limits.correlation)
    kept = pairs[in_matrix | (notable & (np.arange(len(pairs)) < MOST_PAIRS))].reset_index(drop=True)
    members = [(number, name) for number, cluster in enumerate(clusters, 1) for name in cluster]
    return {
        "associations": kept.assign(feature=names[kept["feature"]], other=names[kept["other"]]),
        "association_order": pd.DataFrame({"feature": names[order]}),
        "clusters": pd.DataFrame(members, columns=["cluster", "feature"]),
        **rules,
        "leaks": leak_table(subject, sample, rng),
        "samples": samples("dependence", ("associations", len(sample))),
        "notes": notes("dependence", left_out),
    }


def _pairs(subject: Subject, sample: Sample) -> pd.DataFrame:
    """Every pair of columns whose association is defined, strongest first."""
    is_categorical = np.array([feature.is_categorical for feature in subject.features], dtype=bool)
    rows = np.array(sample.rows[:, : len(subject.features)], order="F")
    for column in np.flatnonzero(is_categorical):
        rows[:, column] = _pool_rare_levels(rows[:, column])
    found = associations(rows, is_categorical, sample.weights)
    present = (~np.isnan(rows)).astype(float)
    a, b = np.triu_indices(len(is_categorical), 1)
    value, complete = found.value[a, b], (present.T @ present)[a, b]
    categorical = is_categorical[a].astype(int) + is_categorical[b]

    is_rough = (categorical == 0) & (complete < len(sample))
    for at in np.argsort(-np.abs(value) * is_rough, kind="stable")[: 2 * MOST_PAIRS]:
        if is_rough[at]:
            value[at] = spearman(rows[:, a[at]], rows[:, b[at]], sample.weights)

    independent = complete * independent_rows(sample.weights, subject.test.units[sample.indices]) / len(sample)
    statistic = independent * found.scale[a, b] * value**2
    columns = {
        "feature": a,
        "other": b,
        "measure": MEASURES[categorical],
        "association": value.round(10),
        "rows": complete.astype(int),
        "p_value": chi_square_p_value(statistic, found.dof[a, b], len(a)).round(6),
    }
    table = pd.DataFrame(columns)[~np.isnan(value) & (complete >= FEWEST_PEOPLE)]
    return table.sort_values("association", key=np.abs, ascending=False, kind="stable")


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


def _matrix_order(pairs: pd.DataFrame, width: int) -> Ints:
    ends = pairs[["feature", "other"]].to_numpy()
    chosen = pd.unique(ends.ravel())[:DRAWN]
    strength = np.zeros((width, width))
    strength[ends[:, 0], ends[:, 1]] = strength[ends[:, 1], ends[:, 0]] = pairs["association"].abs()
    return chosen[chained_order(strength[np.ix_(chosen, chosen)])]


def _rules(subject: Subject, shuffled: Floats) -> tuple[dict[Any, pd.DataFrame], list[str]]:
    features, table = subject.features, subject.test.rows
    summable = [column for column, feature in enumerate(features) if _is_summable(feature)]
    searched = constraints.searchable(shuffled, summable)
    terms = [
        (number, features[found.column].name, features[column].name, coefficient, found.constant, found.rows)
        for number, found in enumerate(islice(constraints.identities(table, shuffled, searched), MOST_RULES), 1)
        for column, coefficient in found.terms.items()
    ]
    orderings = [
        (features[found.larger].name, features[found.smaller].name, found.margin, round(found.broken, 4), found.rows)
        for kind in ("numeric", "date")
        for found in constraints.orderings(
            table, shuffled, [c for c in summable if features[c].kind == kind], MOST_RULES
        )
    ]
    tables = {
        "identities": pd.DataFrame(terms, columns=["identity", "feature", "other", "coefficient", "constant", "rows"]),
        "orderings": pd.DataFrame(orderings, columns=["feature", "other", "margin", "broken", "rows"]),
    }
    partial = f"The complete rows suffice to seek identities among only {len(searched)} of the numeric features."
    return tables, [partial] if len(searched) < len(summable) else []


def _is_summable(feature: Feature) -> bool:
    """Flags count, as 0 and 1, so that a set of dummy columns is seen to add up to 1."""
    return not feature.is_categorical or [level.lower() for level in feature.levels] == ["false", "true"]
