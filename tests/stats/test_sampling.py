import numpy as np
import pytest

from reportgen.stats.sampling import draw_rows, shuffle


def test_a_weighted_sample_estimates_the_weighted_mean():
    rng = np.random.default_rng(0)
    values = rng.normal(size=3000)
    weights = np.where(values > 1, 50.0, 1.0)
    means = [
        np.average(values[rows], weights=carried)
        for rows, carried in (draw_rows(weights, 100, rng) for _ in range(300))
    ]
    assert np.mean(means) == pytest.approx(np.average(values, weights=weights), abs=4 * np.std(means) / 300**0.5)


def test_a_rare_class_gets_enough_rows_and_keeps_its_true_share():
    strata = (np.arange(20_000) < 100).astype(int)
    rows, carried = draw_rows(np.ones(20_000), 500, np.random.default_rng(0), strata)
    assert len(set(rows)) == 500
    assert strata[rows].sum() >= 25
    assert np.average(strata[rows], weights=carried) == pytest.approx(0.005)


def test_a_shuffle_is_a_permutation_in_which_heavy_rows_give_more():
    rng = np.random.default_rng(0)
    assert sorted(shuffle(np.ones(50), rng)) == list(range(50))
    assert np.bincount(shuffle(np.array([3, 0.5, 0.25, 0.25]), rng))[0] == 3


def test_large_amounts_on_light_rows_do_not_sway_a_sample():
    rng = np.random.default_rng(0)
    exposure = rng.uniform(0.002, 1, 20_000) ** 2
    rates = (rng.random(20_000) < 0.03) / exposure
    samples = (draw_rows(exposure, 500, rng, (rates > 0).astype(int), 1, rates) for _ in range(30))
    means = np.array([np.average(rates[rows], weights=carried) for rows, carried in samples])
    assert means == pytest.approx(np.average(rates, weights=exposure), rel=0.25)
