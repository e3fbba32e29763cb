import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import reportgen
from reportgen.engines.reporting import ReportingEngine
from reportgen.topics.importance import compute
from tests.problems import additive, audit, blurred, by_feature, problem, rows_of
from tests.topics.drawn import bars, row_labels


def importance(model, data, **options):
    return audit(model, data, "y", only=["importance"], **options).tables


def test_the_rise_in_squared_error_has_its_closed_form():
    data = problem("regression", 4000)[1]
    data["y"] = additive(data)
    rise = by_feature(importance(additive, data, loss="mse")["importance"], "difference")
    assert rise["x"] == pytest.approx(2 * 3**2 * data["x"].var(), rel=0.05)
    assert rise["count"] == pytest.approx(2 * 0.5**2 * data["count"].var(), rel=0.05)


@pytest.mark.parametrize(
    ("loss", "runs"), [("mse", 60), (lambda y, p: np.mean((y - p) ** 2), 30)], ids=["name", "function"]
)
def test_the_interval_allows_for_the_sampling_of_rows(loss, runs):
    covered = 0
    for seed in range(runs):
        x, noise = np.random.default_rng(seed).normal(size=(2, 300))
        data = pd.DataFrame({"x": x, "y": 3 * x + noise})
        found = importance(lambda rows: 3 * rows["x"], data, loss=loss, seed=seed)["importance"].iloc[0]
        covered += found["low"] <= 18 <= found["high"]
    assert covered >= 0.86 * runs


@pytest.mark.parametrize("rounds_at_once", [0, 3])
def test_the_rounds_give_the_same_however_they_are_grouped(monkeypatch, rounds_at_once):
    data = problem("regression", 3000)[1]

    def with_gaps(rows):
        """Undefined on some shuffled rows, which each round must leave out for itself."""
        is_real = rows["x"].map(dict(zip(data["x"], data["count"], strict=True))) == rows["count"]
        return np.where(is_real | (rows["x"] < 1), additive(rows), np.nan)

    together = importance(with_gaps, data)
    monkeypatch.setattr(compute, "CELLS_AT_ONCE", rounds_at_once * 1000 * (data.shape[1] - 1))
    apart = importance(with_gaps, data)
    assert len(together["notes"])
    for name in "importance", "importance_losses", "notes":
        pd.testing.assert_frame_equal(apart[name], together[name], check_exact=True)


@pytest.mark.parametrize(
    ("step", "groups", "rows"), [(StandardScaler(), 0, 10_000), (PCA(), 0, 1000), (StandardScaler(), 15, 1000)]
)
def test_rounds_are_asked_together_only_while_the_models_inputs_stay_small(monkeypatch, step, groups, rows):
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 21))).add_prefix("x").rename(columns={"x0": "y"})
    features = data.drop(columns="y")
    model = make_pipeline(step, DecisionTreeRegressor(max_depth=4, random_state=0)).fit(features, data["y"])
    asked, vary = [], ReportingEngine.vary
    monkeypatch.setattr(ReportingEngine, "vary", lambda *given: asked.append(len(given[1])) or vary(*given))
    importance(model, data, feature_groups={f"g{at}": list(features.columns.delete(at)) for at in range(groups)})
    assert asked == [rows] * (10_000 // rows)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_loss_function_gives_what_its_name_gives(is_weighted):
    model, data = problem("regression")
    data["w"] = 1 + is_weighted * data["count"]
    by_name, by_function = (importance(model, data, loss=loss, weight="w") for loss in ("mae", mean_absolute_error))
    assert by_feature(by_function["importance"], "loss") == pytest.approx(by_feature(by_name["importance"], "loss"))
    assert by_function["importance_losses"]["metric"].item() == "mean_absolute_error"


@pytest.mark.parametrize(
    ("loss", "message"),
    [("rsme", "Did you mean 'rmse'"), ("auc", "no loss 'auc'"), (lambda y: 0, r"f\(observed, predicted\)")],
)
def test_a_bad_loss_is_refused(loss, message):
    with pytest.raises(reportgen.InputError, match=message):
        importance(*problem("regression"), loss=loss)


def test_twin_columns_are_shuffled_together_and_so_are_the_users_groups():
    data = problem("regression", 1000)[1].assign(twin=lambda rows: rows["x"], y=lambda rows: 2 * rows["x"] + rows["z"])
    tables = importance(
        lambda rows: rows["x"] + rows["twin"] + rows["z"], data, loss="mse", feature_groups={"mine": ["z", "idle"]}
    )
    together = tables["group_importance"].set_index("group")["difference"]
    alone = by_feature(tables["importance"], "difference")
    assert together["twin + x"] == pytest.approx(4 * alone["x"])
    assert together["mine"] == pytest.approx(alone["z"])


def test_a_linear_models_coefficients_stand_beside_the_ranks():
    data = problem("regression")[1].drop(columns="shade")
    fitted = LinearRegression().fit(data[["x", "z", "count"]], data["y"])
    found = rows_of(importance(fitted, data)["importance"], feature="x").iloc[0]
    assert found["own_measure"] == "coefficient"
    assert found["own"] == pytest.approx(fitted.coef_[0] * data["x"].std(), rel=0.01)


def test_near_equal_features_come_out_the_same_twice_with_their_spread():
    data = problem("regression", 3000)[1].assign(y=lambda rows: rows["x"] + rows["idle"])
    first, second = (importance(lambda rows: rows["x"] + rows["idle"], data)["importance"] for _ in range(2))
    pd.testing.assert_frame_equal(first, second)
    assert first["least"][0] < first["difference"][0] < first["most"][0]


@pytest.mark.parametrize(("name", "key"), [("importance", "feature"), ("group_importance", "group")])
def test_the_bars_drawn_are_those_of_the_table(name, key):
    model, data = problem("regression")
    groups = {"minor": ["idle", "count"], "major": ["x", "z"]}
    report = audit({"blind": blurred(model), "true": model}, data, "y", feature_groups=groups, only=["importance"])
    axes = report.figure(name).axes
    labels = row_labels(axes[0])
    assert labels == (report.tables["leading"]["feature"].tolist() if key == "feature" else ["major", "minor"])
    for label, ax in zip(["true", "blind"], axes, strict=True):
        rows = rows_of(report.tables[name], model=label).set_index(key).loc[labels]
        intact = rows_of(report.tables["importance_losses"], model=label)["intact"].item()
        assert ax.get_title("left") == label
        assert bars(ax.patches[0]) == pytest.approx(np.c_[[intact] * len(rows), rows["loss"]])
        rounds = ax.lines[1].get_xdata().reshape(-1, 3)[:, :2]
        assert rounds == pytest.approx(intact + rows[["least", "most"]].to_numpy())


@pytest.mark.parametrize("objective", [None, "poisson"], ids=["class", "count"])
def test_the_leading_features_of_a_rare_outcome_do_not_change_with_the_seed(objective):
    def rate(rows):
        return 0.008 * np.exp(0.5 * rows["a"] + 0.35 * rows["b"] + 0.2 * rows["c"])

    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(100_000, 3)), columns=list("abc"))
    data["y"] = rng.poisson(rate(data)).clip(max=None if objective else 1)
    for seed in range(4):
        found = importance(rate, data, objective=objective, seed=seed, effort="quick")["importance"]
        assert found.query("low > 0")["feature"].tolist() == ["a", "b", "c"]


def test_an_opaque_model_of_a_wide_table_is_screened_and_a_rare_flag_is_not_missed(monkeypatch):
    monkeypatch.setattr("reportgen.topics.screening.MOST_UNSCREENED", 50)
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(400, 70))).add_prefix("x").assign(rare=(np.arange(400) < 3) * 1.0)
    slopes = np.r_[np.full(35, 0.05), np.linspace(1, 2, 35), 30]

    def model(rows):
        return rows.to_numpy() @ slopes

    data["y"] = model(data) + rng.normal(size=400)
    options = {"only": ["importance", "profiles", "robustness"], "effort": "quick", "loss": "mse"}
    tables = audit(model, data, "y", **options).tables
    monkeypatch.undo()
    whole, found = (
        each["importance"].set_index("feature") for each in (audit(model, data, "y", **options).tables, tables)
    )
    tried = found["difference"].dropna()
    assert len(tried) == tables["profiles"]["feature"].nunique() == 40
    assert set(tried.index) > {"rare", *data.columns[35:70]}
    assert tried.to_dict() == pytest.approx(whole.loc[tried.index, "difference"].to_dict())
    said = " ".join(tables["notes"]["note"])
    assert "The 31 features that move the predictions of model least have no importance" in said
    assert "There is no profile of the 31 least important features" in said
