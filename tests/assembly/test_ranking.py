"""Scores that only rank: margins and points, alone and beside probabilities."""

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import ks_2samp
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.metrics import accuracy_score, log_loss, recall_score, roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

import reportgen
from reportgen import InputError
from tests.document.reading import prose
from tests.problems import audit, rows_of
from tests.topics.drawn import draws

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(500, 3)), columns=["a", "b", "c"])


def log_odds(rows):
    return 1.5 * rows["a"] - rows["b"] - 1


def points(rows):
    return 600 - 40 * log_odds(rows)


def risk(rows):
    return expit(log_odds(rows))


Y = (RNG.random(500) < risk(X)).astype(int)
TABLE = X.assign(y=Y, w=RNG.uniform(0.5, 2, 500), sex=RNG.choice(["f", "m"], 500), day=np.arange(500))
POINTS = {"lower_is_positive": ["card"], "features": ["a", "b", "c"]}


def metrics(report, model=None):
    table = report.tables["metrics"].dropna(subset="value")
    return rows_of(table, model=model or table["model"].iloc[0], split="test").set_index("metric")["value"]


def of_column(values, target=Y, **options):
    return audit(None, X, target, predictions={"card": np.asarray(values)}, only=["performance"], **options)


@pytest.mark.parametrize(
    ("model", "engine"),
    [
        (LinearSVC(), "additive"),
        (SVC(), "dense"),
        (SVC(kernel="linear"), "additive"),
        (RidgeClassifier(), "additive"),
        (make_pipeline(StandardScaler(), SGDClassifier(random_state=0)), "additive"),
        (GridSearchCV(make_pipeline(StandardScaler(), LinearSVC()), {"linearsvc__C": [0.1, 1]}, cv=2), "additive"),
        (FixedThresholdClassifier(LinearSVC(), threshold=-0.3), "additive"),
    ],
)
@pytest.mark.parametrize("positive", ["bad", "good"])
def test_margins_are_ranked_and_the_decisions_are_the_models_own(model, engine, positive):
    target = np.where(Y, "bad", "good")
    model.fit(X, target)
    report = audit(model, TABLE.assign(y=target), "y", positive=positive, weight="w", only=["performance"])
    found, weights = metrics(report), {"sample_weight": TABLE["w"]}
    assert found["auc"] == pytest.approx(roc_auc_score(target, model.decision_function(X), **weights))
    assert found["accuracy"] == pytest.approx(accuracy_score(target, model.predict(X), **weights))
    assert found["recall"] == pytest.approx(recall_score(target, model.predict(X), pos_label=positive, **weights))
    assert not {"log_loss", "brier"} & set(found.index)
    (info,) = report.record.models
    assert (info.engine, info.has_own_rule, info.sign) == (engine, False, 1 if positive == "good" else -1)


def test_the_margins_of_a_classifier_that_has_probabilities_too():
    model = GradientBoostingClassifier(n_estimators=5).fit(X, Y)
    (info,) = audit(model.decision_function, X, Y, only=["performance"]).record.models
    assert (info.only_ranks, info.engine, info.cutoff) == (True, "trees", 0)


def test_margins_for_many_classes_and_rows_of_one_class_are_refused():
    three = Y + (X["c"] > 1)
    with pytest.raises(InputError, match="two classes only"):
        audit(LinearSVC().fit(X, three), X, three)
    with pytest.raises(InputError, match="hold one class"):
        audit(LinearSVC().fit(X, Y), X[Y == 1], Y[Y == 1])


def test_directions_are_those_of_the_positive_class():
    report = audit(
        {"card": points, "risk": risk}, X, Y, **POINTS, monotone={"a": 1, "b": 1}, effort="quick", skip=["cases"]
    )
    assert {(row.model, row.feature) for row in report.tables["monotone"].itertuples() if row.share} == {
        ("card", "b"),
        ("risk", "b"),
    }
    assert next(each.status for each in report.record.checks if each.code == "models-disagree") == "passed"


@pytest.mark.parametrize("model", [LinearSVC(), LogisticRegression()])
def test_margins_are_cross_validated_as_margins(model):
    folds = KFold(3)
    report = audit(
        model.fit(X, Y).decision_function, X, Y, cv=folds, only=["performance", "importance"], effort="quick"
    )
    held_out = cross_val_predict(model, X, Y, cv=folds, method="decision_function")
    assert metrics(report)["auc"] == pytest.approx(roc_auc_score(Y, held_out))
    assert metrics(report)["accuracy"] == pytest.approx(accuracy_score(Y, held_out > 0))


def test_points_decide_only_under_a_cutoff_on_their_own_scale():
    whole = points(X).round()
    found = metrics(of_column(whole, lower_is_positive=["card"]))
    assert found["auc"] == pytest.approx(roc_auc_score(Y, -whole))
    assert found["ks"] == pytest.approx(ks_2samp(whole[Y == 1], whole[Y == 0]).statistic)
    assert "accuracy" not in found
    cutoff = float(np.sort(whole)[150])
    found = metrics(of_column(whole, lower_is_positive=["card"], cutoff=cutoff))
    assert found["recall"] == pytest.approx(recall_score(Y, whole <= cutoff))


@pytest.mark.parametrize("values", [log_odds(X), 1000 * risk(X), (log_odds(X) + 5).round().clip(0, 9)])
def test_scores_that_can_be_no_probabilities_need_no_setting(values):
    assert metrics(of_column(values))["auc"] == pytest.approx(roc_auc_score(Y, values))


@pytest.mark.parametrize(
    ("values", "target"),
    [
        (100 * risk(X), Y),
        ((100 * risk(X)).round(), Y),
        (np.r_[1.2, risk(X)[1:]], Y),
        (np.r_[-999, risk(X)[1:]], Y),
        (LinearRegression().fit(X, Y).predict(X), Y),
        (200 + 100 * risk(X), 200 + 100 * Y),
        (2 * (risk(X) > 0.5) - 1, Y),
    ],
)
def test_faulty_probabilities_are_refused_unless_they_are_said_to_rank(values, target):
    with pytest.raises(InputError, match=r"probabilities are needed.*higher_is_positive"):
        of_column(values, target)
    found = metrics(of_column(values, target, higher_is_positive=["card"]))
    assert found["auc"] == pytest.approx(roc_auc_score(Y, values))


@pytest.mark.parametrize(
    ("models", "options", "said"),
    [
        ({"card": points}, {}, r"runs backwards.*lower_is_positive = \['card'\]"),
        ({"card": log_odds}, POINTS, "runs backwards.*Drop it from lower_is_positive"),
        ({"card": LinearSVC().fit(X, Y)}, POINTS, "runs backwards"),
        ({"cart": points}, POINTS, "names 'card', which is no model here. Did you mean 'cart'"),
        ({"card": points}, POINTS | {"higher_is_positive": ["card"]}, "under both"),
        ({"card": LogisticRegression().fit(X, Y)}, POINTS, "lower_is_positive is for one score"),
        ({"card": lambda rows: 1.0 * (risk(rows) < 0.5)}, POINTS, "labels"),
        ({"card": risk}, {"cutoff": 600}, "from 0 to 1"),
        ({"card": points, "risk": risk}, POINTS | {"cutoff": 0.5}, "One cut-off cannot serve both"),
        ({"card": points}, POINTS | {"require": {"max": {"log_loss": 9}}}, "needs probabilities"),
        ({"card": points}, POINTS | {"require": {"min": {"recall": 0.1}}}, "needs decisions"),
        (
            {"card": points, "risk": risk},
            POINTS | {"require": {"no_worse_than": [{"model": "card", "metric": "brier", "margin": 0.1}]}},
            "'card' only rank",
        ),
    ],
)
def test_refusals(models, options, said):
    with pytest.raises(InputError, match=said):
        audit(models, X, Y, only=["performance"], **options)


@pytest.fixture(scope="module")
def mixed():
    models = {"card": points, "risk": lambda rows: expit(log_odds(rows) + rows["c"] / 3)}
    options = {"groups": ["sex"], "time": "day", "cutoff": {"card": 620}, "cases": ["worst:1"], "effort": "quick"}
    return audit(models, TABLE, "y", **POINTS, **options)


def test_probabilities_keep_all_their_analyses_beside_points(mixed):
    assert metrics(mixed, "risk")["log_loss"] == pytest.approx(log_loss(Y, expit(log_odds(X) + X["c"] / 3)))
    for name in "calibration", "reliability", "residual_boxes":
        assert set(mixed.tables[name]["model"]) == {"risk"}
    compared = rows_of(mixed.tables["comparison"], model="card").dropna(subset="difference").set_index("metric")
    assert compared["difference"]["gini"] == pytest.approx(2 * compared["difference"]["auc"])
    assert "log_loss" not in compared.index
    assert mixed.tables["disagreement"].empty
    assert mixed.tables["shapley_agreement"]["gap"].isna().all()


def test_points_are_explained_as_points_on_an_axis_of_their_own(mixed):
    curve = rows_of(mixed.tables["profiles"], model="card", feature="a", kind="partial")
    assert np.polyfit(curve["value"], curve["prediction"], 1)[0] == pytest.approx(-60)
    (panel,) = (
        each for each in mixed.figure("profile:a").axes if each.get_ylabel() == "score" and each.get_position().x0 < 0.3
    )
    assert draws(panel, curve["value"], curve["prediction"])
    for name in "profile:a", "profiles", "response", "what_if", "oscillations":
        limits = [panel.get_ylim() for panel in mixed.figure(name).axes if panel.lines and panel.axison]
        assert all(low > 100 or high < 2 for low, high in limits)
    assert rows_of(mixed.tables["importance"], model="card")["feature"].tolist() == ["a", "b", "c"]
    assert rows_of(mixed.tables["noise"], model="card")["lost"].between(-0.05, 0.1).all()


@pytest.mark.parametrize("as_column", [False, True])
def test_a_report_of_points_alone_speaks_of_no_probability_and_can_pass(as_column, tmp_path):
    given = {"predictions": {"card": points(X)}} if as_column else {"models": {"card": points}}
    report = audit(**given, data=X, target=Y, **POINTS, effort="quick", fail_on="warning")
    assert report.decision == "pass"
    report.save(tmp_path / "report.html")
    assert not report.failures
    text = prose(tmp_path / "report.html").partition("Checks")[0]
    assert "probability" not in text
    assert {"calibration", "segments"} <= {each.name for each in report.record.analyses if each.status == "skipped"}
    assert reportgen.load(tmp_path / "report.html").record.models == report.record.models


def test_what_points_cannot_have_is_not_applicable_and_their_gains_end_at_all(tmp_path):
    models, only = {"card": points, "risk": risk}, ["performance", "comparison", "gains"]
    report = audit(models, TABLE, "y", weight="w", candidate="card", cutoff={"card": 610}, only=only, **POINTS)
    report.save(tmp_path / "a.html", tmp_path / "a.md")
    assert "| not applicable |" in (tmp_path / "a.md").read_text()
    text = prose(tmp_path / "a.html")
    assert "Log loss not applicable" in text and text.count("undefined") == 1  # A constant's precision.
    assert list(report.tables["gains"].groupby("model")["captured"].max()) == [1, 1]


def test_groups_are_not_judged_without_a_cutoff(tmp_path):
    report = audit({"card": points}, TABLE, "y", **POINTS, groups=["sex"], only=["groups"])
    women = TABLE[TABLE["sex"] == "f"]
    found = rows_of(report.tables["groups"], level="f").set_index("metric")["value"]
    assert found["auc"] == pytest.approx(roc_auc_score(women["y"], -points(women)))
    assert "selection_rate" not in found
    assert next(each.status for each in report.record.checks if each.code == "group-disparity") == "skipped"
    report.save(tmp_path / "report.html")
    assert not report.failures


def test_a_scorecard_by_its_probabilities_and_by_its_points(tmp_path):
    optbinning = pytest.importorskip("optbinning")
    rows = X.assign(c=np.where(X["c"] + Y > 0.5, "own", "rent"), b=X["b"].where(X.index % 9 > 0))
    scaling = {"pdo": 20, "odds": 50, "scorecard_points": 600}
    process = optbinning.BinningProcess(list(rows), categorical_variables=["c"], max_n_prebins=6)
    card = optbinning.Scorecard(process, LogisticRegression(), "pdo_odds", scaling, rounding=True).fit(rows, Y)
    joblib.dump(card, path := tmp_path / "card.joblib")
    models = {"risk": path, "file": path, "method": card.score}
    report = audit(models, rows, Y, lower_is_positive=["file"], trust=True, only=["performance"])
    assert [(each.engine, each.only_ranks) for each in report.record.models] == [
        ("additive", ranks) for ranks in (False, True, True)
    ]
    assert metrics(report, "risk")["log_loss"] == pytest.approx(log_loss(Y, card.predict_proba(rows)))
    for label in "file", "method":
        assert metrics(report, label)["auc"] == pytest.approx(roc_auc_score(Y, -card.score(rows)))
        assert metrics(report, label)["accuracy"] == pytest.approx(accuracy_score(Y, card.predict(rows)))
