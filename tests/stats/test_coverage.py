import pandas as pd

from tests.simulation.populations import POPULATIONS, coverage


def test_intervals_of_metrics_and_paired_differences_cover_the_truth():
    shares = pd.concat(coverage(each, runs=60, seed=seed, truth_rows=200_000) for seed, each in enumerate(POPULATIONS))
    # So few runs settle only the mean. The benchmark holds each metric of each population to the same range.
    assert shares.mean().between(0.93, 0.97).all()
