import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, root_mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from tests.problems import audit, blurred, problem, rows_of
from tests.topics.drawn import row_labels, whiskers

RATES = {
    "Selected": "selection_rate",
    "True positive rate": "true_positive_rate",
    "False positive rate": "false_positive_rate",
    "Observed − predicted": "bias",
}


def by_level(table, **wanted):
    return rows_of(table, **wanted).set_index("level")["value"].to_dict()


@pytest.mark.parametrize("is_weighted", [False, True])
def test_german_credit_rates_equal_fairlearns(shared, is_weighted):
    train, test = train_test_split(pd.read_csv(shared / "data" / "german_credit.csv"), random_state=0)
    levels, numbers = ["sex", "housing", "saving_accounts", "checking_account"], ["credit_amount", "duration", "age"]
    encoder = make_column_transformer((OneHotEncoder(), levels), (StandardScaler(), numbers))
    model = make_pipeline(encoder, LogisticRegression()).fit(train[levels + numbers], train["risk"])
    weights = test["job"] + 0.5 if is_weighted else np.ones(len(test))
    tables = audit(model, test.assign(w=weights), "risk", groups=["sex"], weight="w", only=["groups"]).tables

    peers = {name: getattr(fair, name) for name in ("selection_rate", "true_positive_rate", "false_positive_rate")}
    peers["accuracy"] = accuracy_score
    frame = fair.MetricFrame(
        metrics=peers,
        y_true=test["risk"],
        y_pred=model.predict(test[levels + numbers]),
        sensitive_features=test["sex"],
        sample_params={name: {"sample_weight": weights} for name in peers},
    )
    rates, gaps = (tables[name].query("label != '0'") for name in ("groups", "group_gaps"))
    for name in peers:
        assert by_level(rates, metric=name) == pytest.approx(frame.by_group[name].to_dict(), abs=1e-12)
        (gap,) = rows_of(gaps, metric=name).itertuples()
        assert (gap.difference, gap.ratio) == pytest.approx((frame.difference()[name], frame.ratio()[name]))


def test_regression_has_metrics_for_a_column_that_no_model_reads():
    model, data = problem("regression")
    report = audit(model, data.assign(age=np.arange(300) // 5 + 20), "y", groups=["age"], only=["groups"])
    bands = {"20 to 34": data[:75], "35 to 49": data[75:150], "50 to 64": data[150:225], "65 to 79": data[225:]}
    expected = {name: root_mean_squared_error(rows["y"], model(rows)) for name, rows in bands.items()}
    assert by_level(report.tables["groups"], metric="rmse") == pytest.approx(expected)


@pytest.mark.parametrize(("favourable", "labels"), [(None, {"no", "yes"}), ("no", {"no"})])
def test_selection_is_of_the_favourable_outcome_or_else_of_both(favourable, labels):
    model, data = problem("binary")
    table = audit(
        model, data.assign(g=data["shade"]), "y", groups=["g"], favourable=favourable, only=["groups"]
    ).tables["groups"]
    assert set(rows_of(table, metric="selection_rate")["label"]) == labels
    refused = (model(data) < 0.5).groupby(data["shade"]).mean().to_dict()
    assert by_level(table, metric="selection_rate", label="no") == pytest.approx(refused)


def test_a_tiny_group_is_not_named_and_a_small_one_hides_no_clear_gap():
    data = pd.DataFrame(
        {"g": np.repeat(["big", "other", "small", "secret"], [500, 500, 5, 1]), "y": np.arange(1006) % 2}
    )
    data["score"] = np.repeat([0.9, 0.1, 0.9, 0.1, 0.9, 0.1], [200, 300, 100, 400, 3, 3])
    report = audit(None, data, "y", predictions="score", groups=["g"], favourable=1, only=["groups"])
    widest, clear = (
        rows_of(report.tables[name], metric="selection_rate") for name in ("group_gaps", "group_disparities")
    )
    assert widest[["level", "other"]].to_numpy().tolist() == [["other", "small"]]
    assert clear[["level", "other", "ratio"]].to_numpy().tolist() == [["other", "big", pytest.approx(0.5)]]
    assert "secret" not in "".join(table.to_string() for table in report.tables.values())


@pytest.mark.parametrize(
    ("task", "favourable", "panels"),
    [
        ("regression", None, {"RMSE": "rmse", "MAE": "mae", "Mean residual": "bias"}),
        ("binary", None, RATES),
        ("multiclass", "b", RATES),
    ],
)
def test_the_scores_drawn_are_those_of_the_table(task, favourable, panels):
    model, data = problem(task, 600)
    models = {"blind": blurred(model), "true": model}
    report = audit(models, data, "y", groups=["shade", "count"], favourable=favourable, only=["groups"])
    of_class = {} if task == "regression" else {"label": favourable or "yes"}
    for figure, column in (("groups", "shade"), ("groups:count", "count")):
        axes, sizes = report.figure(figure).axes, data[column].value_counts().sort_index()
        assert row_labels(axes[0]) == [f"{level} ({rows} rows)" for level, rows in sizes.items()]
        assert [ax.get_title("left").replace("\n", " ") for ax in axes] == list(panels)
        for ax, metric in zip(axes, panels.values(), strict=True):
            for name, drawn in zip(["true", "blind"], whiskers(ax), strict=True):
                rows = rows_of(report.tables["groups"], model=name, group=column, metric=metric, **of_class)
                assert drawn == pytest.approx(np.c_[range(len(sizes)), rows[["value", "low", "high"]]])


def test_a_finding_keeps_the_gap_that_it_rests_on():
    model, data = problem("regression", 2000)
    data["y"] += np.where(data["shade"] == "red", 1, -1)
    report = audit(model, data, "y", groups=["shade"], only=["groups"])
    (finding,) = (each for each in report.findings if each.code == "group-disparity")
    (bias,) = (each for each in finding.measures if each.quantity == "bias_difference")
    assert bias.level.endswith("against red") and bias.low < 2 < bias.high
    assert finding.value == pytest.approx(bias.value / root_mean_squared_error(data["y"], model(data)))
