import numpy as np
import pytest
import statsmodels.api as sm

from reportgen.stats.estimates import mean
from reportgen.stats.resampling import Resampler
from reportgen.stats.serial import stretches
from tests.simulation.populations import persistent


def spread(values, time, units=None):
    resampler = Resampler(np.arange(len(values)) if units is None else units, np.random.default_rng(0), time=time)
    return resampler.spread(resampler.pool(mean(values, np.ones(len(values)))).influence)


@pytest.mark.parametrize("order", ["sorted", "shuffled", "with missing times"])
def test_the_variance_of_an_autoregressions_mean_has_its_closed_form(order):
    rng, rows = np.random.default_rng(0), 100_000
    values, time = persistent(rows, 0.9, rng), np.arange(rows, dtype=float)
    if order == "shuffled":
        values, time = rng.permutation(np.c_[values, time]).T
    elif order == "with missing times":
        time[(rng.random(rows) < 0.3) | (time > 0.9 * rows)] = np.nan
    assert spread(values, time).variance == pytest.approx((1 + 0.9) / (1 - 0.9) / rows, rel=0.25)


@pytest.mark.parametrize("rows_per_time", [1, 100, 500])
def test_independent_rows_mostly_keep_the_variance_that_they_have_without_time(rows_per_time):
    time = (np.arange(500) // rows_per_time).astype(float)
    draws = np.random.default_rng(1).normal(size=(100, 500))
    assert np.mean([spread(each, time).variance == spread(each, None).variance for each in draws]) > 0.85


def test_a_panel_gets_the_variance_of_two_way_clusters():
    rng = np.random.default_rng(2)
    ids, time = np.divmod(np.arange(60 * 80), 80)
    values = rng.normal(size=60)[ids] + rng.normal(size=80)[time] + rng.normal(size=len(ids))
    fit = sm.OLS(values, np.ones(len(ids))).fit(cov_type="cluster", cov_kwds={"groups": np.c_[ids, time]})
    assert spread(values, time.astype(float), ids).variance == pytest.approx(fit.bse[0] ** 2, rel=0.15)


def test_stretches_follow_time_and_never_part_a_tie():
    time = np.random.default_rng(3).integers(300, size=5000).astype(float)
    found = stretches(time, 100)
    assert (np.diff(found[np.argsort(time)]) >= 0).all()
    assert len(set(zip(time, found, strict=True))) == 300
    assert 90 <= len(set(found)) <= 100
