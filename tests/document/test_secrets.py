"""A secret is planted in every row, and none may come out."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from tests.problems import TASKS, audit, problem, rows_of

PEOPLE = 90
READ = ["age", "x", "account"]


def planted(task, rng):
    """People with one row to sixty. The first has most rows, most weight and by far the highest outcome."""
    people = pd.DataFrame({"key": [f"zq{at}key" for at in range(PEOPLE)], "age": rng.integers(20, 70, PEOPLE)})
    people = people.assign(
        who=[f"Zq{at}ann Lee" for at in range(PEOPLE)],
        contact=[f"zq{at}@example.org" for at in range(PEOPLE)],
        account=rng.integers(3 * 10**9, 10**10, PEOPLE).astype(rng.choice([int, float])),
        line=[f"0{each}" for each in rng.integers(10**9, 10**10, PEOPLE)],
        born=pd.Timestamp("1931-01-01") + pd.to_timedelta(rng.choice(9000, PEOPLE, replace=False), "D"),
        sex=rng.choice(["f", "m"], PEOPLE),
        own=rng.integers(-90_000, 90_000, PEOPLE),
    )
    people.loc[0, ["age", "own"]] = 95, 76_543_211
    rows = people.loc[people.index.repeat([60, *rng.integers(1, 9, PEOPLE - 1)])].reset_index(drop=True)
    rows = rows.assign(
        x=rng.normal(size=len(rows)).round(2),
        remark=[f"zq{at} said so" for at in range(len(rows))],
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(rows.index, "D"),
        w=np.where(rows["age"] == 95, 3.0, 1.0),
    )
    own = rows.pop("own")
    if task == "regression":
        return rows.assign(y=1_000_000 + 9000 * rows["age"] + own + 0.37)
    classes = np.digitize(rows["x"] + rng.normal(size=len(rows)), [0] if task == "binary" else [-0.5, 0.5])
    return rows.assign(y=classes)


def formula(task):
    def model(rows):
        score = rows["x"] + rows["account"] % 7 / 10
        if task == "regression":
            return 1_000_000 + 9000 * rows["age"] + 1000 * score
        return expit(score) if task == "binary" else softmax(np.outer(score, [-1, 0, 1]), axis=1)

    return model


def numbers_in(text):
    """Every long number, without its fraction, however it is written."""
    plain = re.findall(r"(?<![\d.])\d+(?:\.\d+)?(?:e\+?\d\d?\b)?", text)
    grouped = re.findall(r"\d{1,3}(?:,\d{3})+", text)
    return {int(float(each.replace(",", ""))) for each in plain + grouped if len(each) < 30}


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("source", ["forest", "function", "scores"])
def test_no_rows_secret_is_in_the_page_the_record_or_the_summary(task, source, tmp_path):
    turn = TASKS.index(task) + len(source)
    rng = np.random.default_rng([TASKS.index(task), len(source)])
    test, train = planted(task, rng), planted(task, rng)
    options = {"train": train, "time": "day", "groups": ["sex"], "effort": "quick"}
    options |= {"id": "key"} if task == "regression" or turn % 2 else {}
    options |= {"weight": "w"} if turn % 3 else {}
    secrets = {*test["account"], *train["account"], *test["line"].astype(int)}
    secrets |= {*test["y"].astype(int), *train["y"].astype(int)} if task == "regression" else set()
    if source == "scores":
        options["predictions"] = np.asarray(formula(task)(test))
        model = None
    elif source == "function":
        model = formula(task)
    else:
        forest = RandomForestRegressor if task == "regression" else RandomForestClassifier
        model = forest(5, min_samples_leaf=70, random_state=0).fit(train[READ], train["y"])
    if source != "scores":
        test["salary"], train["salary"] = (rng.integers(2_000_000, 9_000_000, len(each)) for each in (test, train))
        secrets |= set(test["salary"])

    outputs = [tmp_path / f"audit{suffix}" for suffix in (".html", ".json", ".md")]
    audit(model, test, "y", **options).save(*outputs)
    for text in (path.read_text(encoding="utf-8") for path in outputs):
        assert not re.findall(r"(?i)zq\d+(?:key|ann|@| said)", text)
        assert not re.findall(r"\b19[3-5]\d-\d\d-\d\d", text)
        assert not numbers_in(text) & secrets


@pytest.mark.parametrize("by", ["id", "weight"])
def test_no_mean_is_mostly_one_persons(by):
    """All outcomes are near 0 but one person's, which is 1000, so a mean tells that person's share of its bin."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"who": range(400), "x": np.linspace(0, 1, 400), "y": rng.normal(size=400), "w": 1})
    table["town"] = np.where(table["x"] > 0.98, "small", rng.choice(["east", "west"], 400))
    table.loc[399, ["y", "w"]] = 1000, 80
    table = table.loc[table.index.repeat(table["w"])] if by == "id" else table
    options = {"id": "who"} if by == "id" else {"weight": "w"}
    table = table.assign(day=table["x"], score=table["x"])
    tables = audit(None, table, "y", predictions="score", features=["x", "town"], time="day", **options).tables
    for name, column in {"observed": "observed", "reliability": "observed", "periods": "bias"}.items():
        assert 100 < tables[name][column].max() < 502, name
    assert (tables["segments"]["bias"] < 502).all()
    assert "small" not in set(rows_of(tables["observed"], feature="town")["level"])


def test_the_typical_row_is_not_that_of_a_person_with_most_rows():
    people = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 4))).add_prefix("x").assign(who=range(40))
    visits = people.loc[people.index.repeat([100] + [1] * 39)].assign(y=lambda rows: rows["x0"])
    base = audit(lambda rows: rows.sum(axis=1), visits, "y", id="who", only=["response"]).tables["response_base"]
    assert base["value"].tolist() == people[base["feature"]].quantile(0.5, interpolation="lower").tolist()


def test_three_people_get_a_whole_report_without_bins_or_curves(tmp_path):
    model, data = problem("regression", 90)
    data = data.assign(who=np.arange(90) % 3, day=range(90))
    report = audit(model, data, "y", id="who", time="day", train=data, effort="quick")
    report.save(tmp_path / "audit.html")
    assert not report.failures
    assert all(report.tables[name].empty for name in ("observed", "reliability", "curves", "target_distribution"))
    assert [check.status for check in report.record.checks if check.code == "weak-segment"] == ["skipped"]


def test_a_weak_segment_that_is_mostly_one_person_is_withheld_with_a_note():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"who": range(2000), "town": np.repeat(["small", "large"], [200, 1800]), "score": 0.0})
    table["y"] = rng.normal(size=2000) + 6 * (table["town"] == "small")
    options = {"predictions": "score", "id": "who", "only": ["segments"]}
    assert set(audit(None, table, "y", **options).tables["segments"]["segment"]) == {"town = small"}
    table.loc[:100, "who"] = 0
    report = audit(None, table, "y", **options)
    tables = report.tables
    assert next(each for each in report.record.checks if each.code == "weak-segment").status != "passed"
    assert "town = small" not in set(tables["segments"]["segment"])
    assert "could point to one person" in rows_of(tables["notes"], analysis="segments")["note"].item()
