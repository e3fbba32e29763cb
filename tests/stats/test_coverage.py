import pandas as pd
import pytest

from tests.simulation.populations import FEW_EVENTS, IN_TIME, POPULATIONS, coverage


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr("reportgen.stats.resampling.RESAMPLES", 200)


def shares(populations, runs):
    """So few runs settle only the mean. The benchmark shows each metric of each population."""
    return pd.concat(coverage(each, runs, seed, truth_rows=50_000) for seed, each in enumerate(populations)).mean()


def test_intervals_of_metrics_and_paired_differences_cover_the_truth():
    assert shares(POPULATIONS, 30).between(0.93, 0.97).all()


def test_they_cover_it_for_rows_in_time():
    assert shares(IN_TIME, 8).between(0.91, 0.98).all()


def test_they_cover_it_on_a_handful_of_events():
    assert (shares(FEW_EVENTS, 25) > 0.93).all()
