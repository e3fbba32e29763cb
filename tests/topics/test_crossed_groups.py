"""Two group columns are judged crossed."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import null_space

import reportgen
from reportgen.topics.groups.crossing import crossed_rows
from reportgen.topics.groups.members import group_rows
from tests.samples import read


def people(rows=2000, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"sex": rng.choice(["f", "m"], rows), "age": rng.choice(["old", "young"], rows)})
    table["score"] = rng.normal(0, 3, rows)
    return table.assign(y=table["score"] + rng.normal(size=rows))


def audit(table, groups=("sex", "age"), **options):
    return reportgen.audit(None, table, "y", predictions="score", groups=groups, only=["groups"], jobs=1, **options)


def disparities(report):
    return [each.features for each in report.record.findings if each.code == "group-disparity"]


def of_counts(counts):
    cells = [(f"a{down}", f"b{across}") for (down, across), rows in np.ndenumerate(counts) for _ in range(rows)]
    return people(len(cells)).assign(sex=[each for each, _ in cells], age=[each for _, each in cells])


def test_a_gap_that_cancels_in_each_column_is_found_and_drawn(tmp_path):
    table = people()
    table["score"] += np.where((table["sex"] == "f") == (table["age"] == "old"), 0.6, -0.6)
    report = audit(table, names={"sex": "Gender"})
    assert disparities(report) == [("sex", "age")]
    bias = report.tables["groups"].query("group == 'sex × age' and metric == 'bias'")
    truth = (table["y"] - table["score"]).groupby(table["sex"] + " × " + table["age"]).mean()
    assert dict(bias[["level", "value"]].to_numpy()) == pytest.approx(truth.to_dict())
    report.save(tmp_path / "report.html")
    assert "f × old (" in (page := (tmp_path / "report.html").read_text()) and "Gender × age" in page


def test_a_gap_in_one_column_is_not_told_again():
    table = people()
    assert disparities(audit(table)) == []
    assert disparities(audit(table.assign(score=table["score"] + (table["sex"] == "f")))) == [("sex",)]


def test_women_over_sixty_are_named_beside_their_columns():
    table = people()
    table["score"] -= 2 * ((table["sex"] == "f") & (table["age"] == "old"))
    assert ("sex", "age") in disparities(audit(table))


def test_a_tiny_cell_raises_no_alarm_and_leaves_the_gates_judged():
    table = of_counts(np.array([[2, 200, 200, 200], [200, 200, 200, 200]]))
    table.loc[:1, "score"] += 2
    gate = {"group_gap": [{"group": "sex", "metric": "rmse", "max_difference": 1}]}
    report = audit(table, require=gate)
    assert not disparities(report) and [each.status for each in report.record.gates] == ["passed"]
    assert next(each for each in report.record.checks if each.code == "group-disparity").status == "passed"
    assert report.tables["groups"].query("group == 'sex × age'")["level"].nunique() == 4


@given(st.integers(0, 10_000))
def test_no_subtraction_gives_a_tiny_cell_away(seed):
    rng = np.random.default_rng(seed)
    counts = rng.choice([0, 1, 2, 12, 40], rng.integers(2, 5, 2), p=[0.05, 0.1, 0.05, 0.1, 0.7])
    table = of_counts(counts)
    subject = read(None, table, predictions="score", groups=["sex", "age"])
    first, second = (group_rows(each, subject.test)[0] for each in subject.groups)
    crossed = crossed_rows(first, second, subject.test)
    known = [np.arange(len(table)), *first.values(), *second.values()]

    def derivable(groups):
        cells = pd.get_dummies(table["sex"] + table["age"])
        free = null_space([cells.iloc[rows].any().to_numpy(float) for rows in groups])
        return set(cells.columns[(cells.sum() < 5) & (np.abs(free) < 1e-9).all(axis=1)])

    assert derivable([*known, *crossed.values()]) == derivable(known)


def test_many_columns_make_few_crossings_and_nested_ones_none():
    rng = np.random.default_rng(1)
    table = people().assign(**{name: rng.integers(0, 2, 2000) for name in "abcd"})
    assert audit(table, ["sex", "age", *"abcd"]).tables["groups"]["group"].nunique() == 6 + 6
    table["both"] = table["sex"] + table["age"]
    assert set(audit(table, ["sex", "both"]).tables["groups"]["group"]) == {"sex", "both"}
