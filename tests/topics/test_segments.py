import numpy as np
import pandas as pd
import pytest

from tests.document.reading import prose
from tests.problems import TASKS, audit, blurred, problem, rows_of
from tests.topics.drawn import row_labels, whiskers


def segments(model, data, **options):
    return audit(model, data, "y", only=["segments"], **options).tables["segments"]


def test_a_segments_name_is_its_exact_definition_and_its_numbers_are_those_of_its_rows():
    model, data = problem("regression", 3000)
    data["y"] += 2 * ((data["z"] > 0.8) & (data["shade"] == "red"))
    data["w"] = np.random.default_rng(0).uniform(1, 2, len(data))
    found = segments(model, data, weight="w").iloc[0]

    assert {found["feature"], found["other"]} == {"z", "shade"}
    inside = data.query(found["segment"].replace("≤", "<=").replace("= red", "== 'red'"))
    residuals = inside["y"] - model(inside)
    assert found["rows"] == len(inside)
    assert found["loss"] == pytest.approx(np.average(residuals**2, weights=inside["w"]) ** 0.5)
    assert found["bias"] == pytest.approx(np.average(residuals, weights=inside["w"]))
    assert found["low"] < found["loss"] < found["high"] and 1.5 < found["bias"] < 2.2


def test_one_condition_is_not_narrowed_by_a_needless_second():
    model, data = problem("regression", 2000)
    data["y"] += 3 * (data["count"] == 2)
    assert segments(model, data)["segment"].tolist() == ["count = 2"]


def test_gaps_make_a_segment_and_scores_alone_serve():
    model, data = problem("regression", 1000)
    data["score"] = model(data)
    data.loc[:79, ["idle", "y"]] += [np.nan, 3]
    found = segments(None, data, predictions="score")
    assert found[["segment", "rows"]].to_numpy().tolist() == [["idle is missing", 80]]


def test_the_class_that_is_misjudged_is_named():
    model, data = problem("multiclass", 2000)
    data.loc[(data["shade"] == "red") & (data.index % 2 == 0), "y"] = "b"
    found = segments(model, data, features=list(data)[:5]).set_index("segment").loc["shade = red"]
    assert found["label"] == "b" and found["bias"] == pytest.approx(0.35, abs=0.06)


@pytest.mark.parametrize("task", TASKS)
def test_the_true_model_has_no_weak_segment(task):
    for seed in range(0, 20, 2):
        assert set(segments(*problem(task, 1000, seed))["reason"]) <= {"hard"}


def test_rare_events_and_wild_errors_make_no_segment():
    rng = np.random.default_rng(0)
    for _ in range(8):
        data = pd.DataFrame(rng.normal(size=(1500, 8))).add_prefix("x")
        assert segments(lambda rows: rows["x0"], data.assign(y=data["x0"] + rng.lognormal(0, 1.5, 1500))).empty
        assert segments(lambda rows: np.full(len(rows), 0.01), data.assign(y=rng.random(1500) < 0.01)).empty


def test_rows_of_one_id_are_not_taken_for_independent_evidence():
    model, people = problem("regression", 150)
    data = people.loc[people.index.repeat(20)].reset_index(names="id")
    assert segments(model, data, id="id").empty
    assert not segments(model, data.drop(columns="id")).empty


def test_periods_part_the_rows_in_time():
    model, data = problem("regression", 600)
    data["day"] = pd.date_range("2024-01-01", periods=600)
    data.loc[550:, "y"] += 5
    periods = audit(model, data, "y", time="day", only=["segments"]).tables["periods"]
    assert periods["rows"].tolist() == [50] * 12
    assert periods["period"].iloc[0] == "2024-01-01 to 2024-02-19"
    assert periods["bias"].iloc[-1] == pytest.approx((data["y"] - model(data))[550:].mean())


@pytest.fixture(scope="module")
def flawed():
    model, data = problem("regression", 1000)
    data["y"] += 3 * (data["count"] == 2)
    data["day"] = pd.date_range("2024-01-01", periods=1000)
    return audit({"blind": blurred(model), "true": model}, data, "y", time="day", only=["segments"])


def test_the_segments_drawn_are_those_of_the_table(flawed):
    axes = flawed.figure("segments").axes
    for name, left, right in zip(["true", "blind"], axes[::2], axes[1::2], strict=True):
        rows = rows_of(flawed.tables["segments"], model=name).reset_index(drop=True).reset_index()
        labels = (f"{row.segment} ({row.rows} rows)" for row in rows.itertuples())
        assert left.get_title("left") == f"{name}: RMSE" and " ".join(row_labels(left)) == " ".join(labels)
        assert whiskers(left) == [pytest.approx(rows[["index", "loss", "low", "high"]].to_numpy())]
        assert whiskers(right) == [pytest.approx(rows[["index", "bias", "bias_low", "bias_high"]].to_numpy())]
        assert left.lines[1].get_xdata()[0] == rows["overall"][0]


def test_the_periods_drawn_are_those_of_the_table(flawed):
    (ax,) = flawed.figure("periods").axes
    for name, drawn in zip(["true", "blind"], whiskers(ax), strict=True):
        rows = rows_of(flawed.tables["periods"], model=name)
        assert row_labels(ax) == rows["period"].tolist()
        assert drawn == pytest.approx(np.c_[range(12), rows[["loss", "low", "high"]]])


def test_a_finding_keeps_the_bias_of_its_segment(flawed):
    measures = (each for finding in flawed.findings for each in finding.measures)
    (bias,) = (each for each in measures if (each.quantity, each.model, each.level) == ("bias", "true", "count = 2"))
    assert bias.features == ("count",) and bias.low < 3 < bias.high


def test_a_segment_that_is_only_hard_is_not_called_weak(tmp_path):
    def model(rows):
        return np.where(rows["shade"] == "red", 0.5, 0.02)

    data = problem("binary", 1500)[1]
    data["y"] = np.random.default_rng(5).random(1500) < model(data)
    report = audit(model, data, "y", only=["segments"])
    report.save(tmp_path / "audit.html")
    assert [finding.severity for finding in report.findings if finding.code == "weak-segment"] == ["note"]
    text = prose(tmp_path / "audit.html")
    assert "No segment is weak beyond doubt" in text and "these cases are hard rather than misjudged" in text
