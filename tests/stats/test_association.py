import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from reportgen.stats import association
from reportgen.stats.association import associations, chained_order


def matrices(columns, is_categorical, weights):
    found = np.zeros((3, len(is_categorical), len(is_categorical)))
    for tile in associations(columns, is_categorical, weights):
        found[:, tile.first, tile.second] += tile.value, tile.dof, tile.scale
    return found


@pytest.mark.parametrize("dense_cells", [0, 2**21])
def test_tiles_hold_each_pair_once_on_the_rows_that_have_both(monkeypatch, dense_cells):
    monkeypatch.setattr(association, "TILE", 4)
    monkeypatch.setattr(association, "DENSE_CELLS", dense_cells)
    rng, is_categorical = np.random.default_rng(0), np.arange(14) % 3 == 1
    columns = rng.normal(size=(150, 1)) + rng.normal(size=(150, 14))
    columns[:, is_categorical] = np.digitize(columns[:, is_categorical], [-1, 1])
    columns[:, 4:][rng.random((150, 10)) < 0.1] = np.nan
    value = matrices(columns, is_categorical, np.ones(150))[0]
    for a, b in zip(*np.triu_indices(14, 1), strict=True):
        pair = pd.DataFrame(columns)[[a, b]].dropna()
        if is_categorical[a] and is_categorical[b]:
            expected = stats.contingency.association(pd.crosstab(pair[a], pair[b]))
        elif is_categorical[a] or is_categorical[b]:
            levels, numbers = (a, b) if is_categorical[a] else (b, a)
            expected = pair.groupby(levels)[numbers].transform("mean").std() / pair[numbers].std()
        else:
            expected = pd.DataFrame(columns).rank().corr().loc[a, b]
        assert value[a, b] == pytest.approx(expected)


def test_whole_weights_give_scipys_measures_and_tests_of_repeated_rows():
    rng = np.random.default_rng(0)
    blurred = rng.normal(size=(200, 1)) + rng.normal(size=(200, 4))
    levels = np.digitize(blurred[:, 2], [-1, 1]), np.digitize(blurred[:, 3], [-1, 0, 1])
    columns, weights = np.column_stack([blurred[:, :2].round(1), *levels]), rng.integers(1, 5, 200)
    value, dof, scale = matrices(columns, np.arange(4) >= 2, weights.astype(float))
    x, y, three, four = columns.repeat(weights, axis=0).T

    assert value[0, 1] == pytest.approx(stats.spearmanr(x, y).statistic)
    explained = value[0, 3] ** 2
    ratio = explained / dof[0, 3] / ((1 - explained) / (len(x) - 4))
    assert ratio == pytest.approx(stats.f_oneway(*(x[four == level] for level in range(4))).statistic)
    test = stats.chi2_contingency(pd.crosstab(three, four))
    assert (len(x) * scale[2, 3] * value[2, 3] ** 2, dof[2, 3]) == pytest.approx((test.statistic, test.dof))


def test_each_of_scipys_average_linkage_clusters_stands_together():
    distances = np.random.default_rng(0).random(66)
    places = np.argsort(chained_order(1 - squareform(distances)))
    for node in hierarchy.to_tree(hierarchy.average(distances), rd=True)[1]:
        assert np.ptp(places[node.pre_order()]) == node.count - 1
