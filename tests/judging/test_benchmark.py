"""A slice of benchmarks/findings.py."""

import pandas as pd
import pytest

from tests.simulation.real_faults import FAULTS, NoBearing, planted
from tests.simulation.real_tables import DEVELOPMENT, HELD_OUT, rows_of, study_of

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")
TABLES = {table.name: table for table in DEVELOPMENT}
BY_NAME = {fault.name: fault for fault in FAULTS}


@pytest.fixture(scope="module")
def votes():
    return study_of(TABLES["Chile"], 0)


def test_the_held_out_tables_load_and_share_no_source_with_the_others():
    assert {table.source for table in HELD_OUT}.isdisjoint(table.source for table in DEVELOPMENT)
    assert all(300 <= len(rows_of(table)) <= 10_000 for table in HELD_OUT)


def test_a_split_in_time_tests_on_later_rows():
    study = study_of(TABLES["Wage-in-time"], 0)
    assert study.train["when"].max() < study.test["when"].min()
    assert "when" not in study.features


@pytest.mark.parametrize("fault", [each for each in FAULTS if each.code == "broken-input"], ids=lambda each: each.name)
def test_a_broken_input_changes_only_its_culprits_in_the_test(votes, fault):
    faulty, culprits = fault.planted_in(votes, 0)
    changed = [name for name in votes.test if not votes.test[name].equals(faulty.test[name])]
    assert sorted(changed) == sorted(culprits)
    pd.testing.assert_frame_equal(faulty.train, votes.train)


def test_a_fault_without_bearing_says_so():
    with pytest.raises(NoBearing):
        BY_NAME["classes balanced in training"].planted_in(study_of(TABLES["Auto"], 0), 0)


def test_a_planted_leak_is_named_first():
    found = planted(study_of(TABLES["College"], 0), BY_NAME["leak by a noisy copy"], 0)
    assert found["first"], found["story"]
