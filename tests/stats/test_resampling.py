import operator

import numpy as np
import pytest
from scipy import stats

from reportgen.stats import metrics
from reportgen.stats.estimates import average, mean, proportion
from reportgen.stats.ranking import Ranking
from reportgen.stats.resampling import Resampler


def resampler(units):
    return Resampler(np.asarray(units), np.random.default_rng(0))


@pytest.mark.parametrize("rows", [20, 500, 50_000])
def test_the_interval_of_a_normal_mean_is_students(rows):
    values = np.random.default_rng(1).normal(size=rows)
    found = resampler(range(rows)).summarise(mean(values, np.ones(rows)))
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert found.high - found.low == pytest.approx(high - low, rel=0.1)


@pytest.mark.parametrize("hits", [0, 3, 40])
def test_the_interval_of_a_share_is_wilsons(hits):
    found = resampler(range(40)).summarise(proportion((np.arange(40) < hits) * 1.0, np.ones(40)))
    assert found[1:] == pytest.approx(stats.binomtest(hits, 40).proportion_ci(method="wilson"))


def test_copies_of_a_row_under_one_id_do_not_narrow_an_interval():
    values = np.random.default_rng(1).normal(size=200)
    once = resampler(range(200)).summarise(mean(values, np.ones(200)))
    copied = resampler(np.repeat(range(200), 5)).summarise(mean(np.repeat(values, 5), np.ones(1000)))
    assert copied == pytest.approx(once, rel=1e-5)


def measure(name, *arrays):
    return Ranking(*arrays).auc() if name == "auc" else getattr(metrics, name)(*arrays)


@pytest.mark.parametrize("name", ["recall", "f1", "auc", "mean of recalls"])
def test_a_perfect_score_rests_on_the_ids_and_not_on_their_rows(name):
    ids = np.repeat(range(20), 50)
    positive, ones = (ids < 6) * 1.0, np.ones(1000)
    if name == "mean of recalls":
        perfect = average([metrics.recall(each, each, ones) for each in (1 - positive, positive)])
    else:
        perfect = measure(name, positive, positive, ones)
    assert resampler(ids).summarise(perfect)[1:] == pytest.approx(stats.binomtest(6, 6).proportion_ci(method="wilson"))


@pytest.mark.parametrize("name", ["recall", "f1", "auc"])
def test_a_high_share_under_uneven_weights_is_covered(name):
    rng, rows = np.random.default_rng(3), resampler(range(100))
    # The classes are equally common, and their normal scores lie 3 apart.
    truth = stats.norm.cdf(3 / 2**0.5 if name == "auc" else 3 / 2)
    covered = []
    for _ in range(500):
        positive = rng.integers(2, size=100) * 1.0
        scores = rng.normal(3 * positive)
        answers = scores if name == "auc" else (scores > 1.5) * 1.0
        _, low, high = rows.summarise(measure(name, positive, answers, rng.exponential(size=100)))
        covered.append(low <= truth <= high)
    assert 0.92 < np.mean(covered) < 0.99


def test_a_share_of_all_rows_is_exactly_one_under_any_weights():
    assert {proportion(np.ones(300), weights).value for weights in np.random.default_rng(0).random((50, 300))} == {1}


@pytest.mark.parametrize("name", ["auc", "r2", "median"])
def test_influences_give_the_standard_error_of_a_plain_bootstrap(name):
    rng, ones = np.random.default_rng(2), np.ones(1500)
    scores = rng.normal(size=1500)
    outcome = scores + rng.normal(size=1500)
    measure = {
        "auc": lambda rows: Ranking((outcome[rows] > 0.5) * 1.0, scores[rows], ones).auc(),
        "r2": lambda rows: metrics.r2(outcome[rows], scores[rows], ones),
        "median": lambda rows: metrics.quantile(outcome[rows], ones, 0.5),
    }[name]
    spread = np.std([measure(rng.integers(1500, size=1500)).value for _ in range(500)])
    assert np.linalg.norm(measure(np.arange(1500)).influence) == pytest.approx(spread, rel=0.2)


def test_the_rows_of_one_id_give_no_interval():
    found = resampler(np.repeat(range(20), 10)).summarise(mean(np.arange(10.0), np.ones(10)), np.arange(10))
    assert found.value == 4.5
    assert np.isnan(found[1:]).all()


@pytest.mark.parametrize("combine", [operator.add, operator.sub, operator.truediv, lambda *both: average(both)])
def test_estimates_that_are_pooled_differently_do_not_combine_though_their_lengths_agree(combine):
    ours, theirs = (Resampler(np.arange(1000), np.random.default_rng(seed)) for seed in (0, 1))
    by_row = mean(np.random.default_rng(2).random(1000), np.ones(1000))
    pooled = ours.pool(by_row)
    assert len(pooled.influence) == len(by_row.influence)
    assert ours.interval(combine(pooled, pooled)) == pytest.approx(ours.summarise(combine(by_row, by_row)))
    for other in (by_row, theirs.pool(by_row)):
        with pytest.raises(TypeError, match="combine only if"):
            combine(pooled, other)
        with pytest.raises(TypeError, match="must first be pooled"):
            ours.interval(other)


def test_an_estimate_is_pooled_once():
    rows = resampler(range(1000))
    with pytest.raises(TypeError, match="pooled already"):
        rows.summarise(rows.pool(mean(np.arange(1000.0), np.ones(1000))).root().complement())
