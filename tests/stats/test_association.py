import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from reportgen.stats.association import associations, chained_order


def test_whole_weights_give_scipys_measures_and_tests_of_repeated_rows():
    rng = np.random.default_rng(0)
    blurred = rng.normal(size=(200, 1)) + rng.normal(size=(200, 4))
    levels = np.digitize(blurred[:, 2], [-1, 1]), np.digitize(blurred[:, 3], [-1, 0, 1])
    columns, weights = np.column_stack([blurred[:, :2].round(1), *levels]), rng.integers(1, 5, 200)
    value, dof, scale = associations(columns, np.arange(4) >= 2, weights.astype(float))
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
