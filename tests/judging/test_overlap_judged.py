"""Ids, dates and rows that were never compared are not said to be apart."""

import numpy as np
import pandas as pd
import pytest

import reportgen
from tests.problems import audit, table

NUMBERS = pd.Series(range(300))
TEST, TRAIN = (table(300, seed).assign(y=lambda rows: rows["x"] + rows["idle"]) for seed in (0, 1))


def outcome(test, train, code="train-test-overlap", **options):
    report = audit(lambda rows: rows["x"], test, "y", train=train, features=["x"], only=["drift"], **options)
    return next(check for check in report.checks if check.code == code)


@pytest.mark.parametrize("columns", [{}, {"customer": NUMBERS}])
def test_ids_that_the_training_rows_lack(columns):
    found = outcome(TEST.assign(id=NUMBERS), TRAIN.assign(**columns), id="id")
    assert found.status == "skipped" and "ids were not compared" in found.reason


def test_copied_rows_are_found_without_the_ids():
    found = outcome(TEST.assign(id=NUMBERS), TEST, id="id")
    assert found.status == "fired" and "ids were not compared" in found.reason


@pytest.mark.parametrize("columns", [{}, {"sold": NUMBERS + 100}, {"day": np.nan}])
def test_dates_that_the_training_rows_lack(columns):
    found = outcome(TEST.assign(day=NUMBERS), TRAIN.assign(**columns), "time-overlap", time="day")
    assert found.status == "skipped" and "dates were not compared" in found.reason


def test_undated_training_rows_do_not_count_as_early():
    train = TRAIN.assign(day=(NUMBERS + 1).where(NUMBERS < 30))
    assert outcome(TEST.assign(day=NUMBERS), train, "time-overlap", time="day").value == 1


def test_rows_too_coarse_to_tell_copies_by():
    test, train = (each.assign(x=each["count"], y=each["count"] + (each["z"] > 0)) for each in (TEST, TRAIN))
    found = outcome(test, train)
    assert found.status == "skipped" and "--id" in found.reason


def written(form, start=0):
    return (NUMBERS + start).map(form.format)


def test_an_empty_column_of_training_ids():
    assert outcome(TEST.assign(id=NUMBERS), TRAIN.assign(id=np.nan), id="id").status == "skipped"


@pytest.mark.parametrize(
    ("ours", "theirs", "cause"),
    [
        (NUMBERS, written("C{}"), "numbers in one table"),
        (written("ab{}"), written("AB{}"), "letter case"),
        (written("C-{:05}"), written("C{}"), "punctuation"),
        (NUMBERS * 1001 + 10**17, (NUMBERS * 1001 + 10**17).astype(float), "floats"),
    ],
)
def test_ids_written_in_two_ways_are_refused(ours, theirs, cause):
    with pytest.raises(reportgen.InputError, match=cause):
        outcome(TEST.assign(id=ours), TRAIN.assign(id=theirs), id="id")


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (NUMBERS, NUMBERS + 300.0),
        (written("test_{}"), written("train_{}")),
        (written("1-1{}"), written("11-{}")),
        (written("ab{}").mask(NUMBERS == 0, "Ab1"), written("AB{}")),
    ],
)
def test_ids_of_other_people_pass(ours, theirs):
    assert outcome(TEST.assign(id=ours), TRAIN.assign(id=theirs), id="id").status == "passed"
