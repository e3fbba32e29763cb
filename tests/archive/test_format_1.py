"""What the migration from format 1 fills in."""

from pathlib import Path

import msgspec
import pytest

import reportgen
from reportgen.archive.migration import migrated
from tests.archive import test_frozen

FROZEN = Path(__file__).parent / "format_1"


def stored_record(name):
    return test_frozen.stored_record(f"format_1/{name}")


@pytest.mark.parametrize(("name", "rows_each"), [("audit.json", 1), ("ids_and_groups.json", 2)])
def test_people_are_rows_only_where_the_record_did_not_count_them(name, rows_each):
    classes = reportgen.load(FROZEN / name).tables["target_distribution"]
    assert (classes["people"] * rows_each).tolist() == classes["rows"].tolist()


def test_a_finding_gets_a_measure_only_where_it_is_plain_what_its_value_is_of():
    findings = {finding.code: finding for finding in reportgen.load(FROZEN / "time_and_cases.html").findings}
    single = findings["hidden-heterogeneity"]
    assert msgspec.to_builtins(single.measures) == (
        {"quantity": "heterogeneity", "value": single.value, "model": "truth", "features": ("z",)},
    )
    assert findings["group-disparity"].measures == ()
    stored = stored_record("time_and_cases.html")
    for finding in stored["findings"]:
        finding["features"].append("x")
    assert not any(finding["measures"] for finding in migrated(stored, 1)["findings"])
