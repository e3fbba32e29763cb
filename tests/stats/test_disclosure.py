import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reportgen.stats.disclosure import Coarsening
from reportgen.subject.grids import cut
from reportgen.subject.subject import Feature


@given(st.integers(0, 999), st.integers(2, 12), st.booleans())
def test_every_bin_has_five_people_and_none_with_most_of_its_weight(seed, most, has_levels):
    rng = np.random.default_rng(seed)
    ids = np.minimum(rng.zipf(1.3, 300), 60)
    rows = pd.DataFrame({"id": ids, "x": (ids + rng.integers(0, 3, 300)) // 4.0, "weight": rng.lognormal(0, 1.5, 300)})
    levels = Feature("x", "categorical", tuple(map(str, range(16))), frozenset(range(16)))
    bins = cut(levels if has_levels else Feature("x", "numeric"), *rows[["x", "weight"]].to_numpy().T, most, ids)
    for at in range(len(bins)):
        by_person = rows[bins.index == at].groupby("id")["weight"].sum()
        assert len(by_person) >= 5
        assert by_person.max() <= by_person.sum() / 2
    assert has_levels or not len(bins) or bins.cells["rows"].sum() == 300


@pytest.mark.parametrize(
    ("others", "highest", "expected"),
    [
        (np.linspace(40_000.5, 65_000, 99), [1_234_567], 1_300_000),
        (np.linspace(0.01, 0.6, 99), [0.8712], 0.9),
        (np.arange(99.0) % 7, [41], 50),
        (np.linspace(1, 40, 99), [50.001] * 5, 50.001),
    ],
)
def test_an_extreme_is_rounded_outwards_unless_five_people_share_it(others, highest, expected):
    values = np.append(others, highest)
    assert Coarsening(values, None).up(values[-1:]) == [expected]
    assert Coarsening(-values, None).down(-values[-1:]) == [-expected]


def test_rows_of_one_person_share_nothing():
    values, ids = np.append(np.linspace(0, 9, 50), [123.456] * 9), np.append(np.arange(50), [50] * 9)
    assert Coarsening(values, ids).in_tails(np.array([4.321, 123.456])).tolist() == [4.321, 130]
