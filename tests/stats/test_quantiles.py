import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.stats.quantiles import Distribution

SHARES = np.arange(21) / 20
weighted_values = st.lists(st.tuples(st.integers(-20, 20), st.integers(1, 6)), min_size=1, max_size=30)


@given(weighted_values)
def test_whole_weights_give_numpys_quantiles_of_repeated_rows(pairs):
    values, weights = np.array(pairs).T
    found, repeated = Distribution(values.astype(float), weights.astype(float)), np.repeat(values, weights)
    assert found.quantiles(SHARES) == pytest.approx(np.quantile(repeated, SHARES))
    assert found.observed_quantiles(SHARES).tolist() == np.quantile(repeated, SHARES, method="inverted_cdf").tolist()


def test_the_scale_of_fractional_weights_is_immaterial():
    rng = np.random.default_rng(0)
    values, weights = rng.normal(size=200), rng.uniform(size=200)
    assert Distribution(values, weights).quantiles(SHARES) == pytest.approx(
        Distribution(values, weights / 1000).quantiles(SHARES)
    )


def test_gaps_are_left_out_and_ties_count_half():
    found = Distribution(np.array([1, np.nan, 2, 2, 3]), np.ones(5))
    assert found.quantiles(0.5) == 2
    assert found.percentile_rank([1, 2, 9]).tolist() == [0.125, 0.5, 1]
