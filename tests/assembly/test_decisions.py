"""Decisions are those of the model's own `predict`, and a class that it never met counts against it."""

import catboost
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, confusion_matrix, f1_score, recall_score
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.neighbors import KNeighborsClassifier

from reportgen.errors import InputError
from tests.problems import audit, problem, rows_of
from tests.samples import read

COLUMNS = ["x", "z", "count"]
TRAIN, TEST = (problem("binary", 400, seed)[1] for seed in (1, 2))
MANY_TRAIN, MANY_TEST = (problem("multiclass", 400, seed)[1] for seed in (1, 2))


def score(report, metric, split="test"):
    return rows_of(report.tables["metrics"], metric=metric, split=split)["value"].item()


class Eager(LogisticRegression):
    def predict(self, rows):
        return self.classes_[(self.predict_proba(rows)[:, 1] > 0.2).astype(int)]


class Lenient(LogisticRegression):
    """Its cut-off depends on the row, as that of a model adjusted for fairness does."""

    def predict(self, rows):
        return self.classes_[(self.predict_proba(rows)[:, 1] > np.where(rows["count"] > 2, 0.7, 0.3)).astype(int)]


class Reweighted(LogisticRegression):
    def predict(self, rows):
        return self.classes_[(self.predict_proba(rows) * [1, 3, 1]).argmax(axis=1)]


MODELS = {
    "a threshold inside predict": Eager(),
    "ties": KNeighborsClassifier(4),
    "an inner threshold that is not used": CalibratedClassifierCV(
        FixedThresholdClassifier(LogisticRegression(), threshold=0.2), cv=2
    ),
    "a threshold on the decision function": FixedThresholdClassifier(
        LogisticRegression(), threshold=1.0, response_method="decision_function"
    ),
    "no one cut-off": Lenient(),
    "catboost": catboost.CatBoostClassifier(10, verbose=0, allow_writing_files=False, thread_count=1),
}


@pytest.mark.parametrize("positive", ["yes", "no"])
@pytest.mark.parametrize("name", MODELS)
def test_metrics_and_groups_rest_on_the_models_own_decisions(name, positive):
    model = MODELS[name].fit(TRAIN[COLUMNS], TRAIN["y"])
    report = audit(model, TEST, "y", train=TRAIN, positive=positive, groups=["shade"], only=["performance", "groups"])
    for split, table in ("test", TEST), ("train", TRAIN):
        own = model.predict(table[COLUMNS])
        assert score(report, "accuracy", split) == pytest.approx(accuracy_score(table["y"], own))
    own = model.predict(TEST[COLUMNS])
    assert score(report, "recall") == pytest.approx(recall_score(TEST["y"], own, pos_label=positive))
    selected = rows_of(report.tables["groups"], metric="selection_rate", level="red", label="yes")["value"].item()
    assert selected == pytest.approx(np.mean(own[TEST["shade"] == "red"] == "yes"))


def test_a_cutoff_inside_predict_is_found_and_one_that_is_given_wins():
    model = Eager().fit(TRAIN[COLUMNS], TRAIN["y"])
    info = read(model, TEST).models[0].info
    assert info.cutoff == pytest.approx(0.2) and "about 0.2" in info.notes[0]
    given = audit(model, TEST, "y", cutoff=0.6, only=["performance"])
    flagged = model.predict_proba(TEST[COLUMNS])[:, 1] >= 0.6
    assert score(given, "recall") == pytest.approx(recall_score(TEST["y"] == "yes", flagged))


def test_one_tie_in_a_long_table_is_found():
    class Sharp:
        classes_ = (0, 1)

        def predict_proba(self, rows):
            return np.column_stack([1 - rows["p"], rows["p"]])

        def predict(self, rows):
            return (rows["p"] > 0.5).astype(int)

    table = pd.DataFrame({"p": np.resize([0.1, 0.9], 30_001), "y": np.resize([0, 1], 30_001)})
    table.loc[12_346, "p"] = 0.5
    assert score(audit(Sharp(), table, "y", only=["performance"]), "accuracy") == 1


@pytest.mark.parametrize("model", [Reweighted(), KNeighborsClassifier(2)], ids=["weights", "ties"])
def test_many_classes(model):
    order = pd.CategoricalDtype(["c", "a", "b"], ordered=True)
    model.fit(MANY_TRAIN[COLUMNS], MANY_TRAIN["y"])
    report, own = (
        audit(model, MANY_TEST.astype({"y": order}), "y", only=["performance"]),
        model.predict(MANY_TEST[COLUMNS]),
    )
    assert score(report, "f1") == pytest.approx(f1_score(MANY_TEST["y"], own, average="macro"))
    expected = confusion_matrix(MANY_TEST["y"], own, labels=list("cab")).ravel()
    assert report.tables["confusion"]["rows"].tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("model", "engine"),
    [
        (LogisticRegression(), "additive"),
        (RandomForestClassifier(5, max_depth=3), "trees"),
        (xgboost.XGBClassifier(n_estimators=3), "trees"),
    ],
)
@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_class_that_is_new_in_the_test_has_no_probability(model, engine, task):
    train, test = (problem(task, 300, seed)[1] for seed in (1, 2))
    train["y"], test["y"] = (pd.factorize(table["y"], sort=True)[0] for table in (train, test))
    test.loc[:11, "y"] = 7
    model.fit(train[COLUMNS], train["y"])
    report = audit(model, test, "y", only=["performance", "profiles"], effort="quick")
    assert score(report, "accuracy") == pytest.approx(np.mean(model.predict(test[COLUMNS]) == test["y"]))
    assert rows_of(report.tables["class_metrics"], label="7", metric="recall")["value"].item() == 0
    assert report.record.models[0].engine == engine
    assert "not fitted on 7" in " ".join(report.record.models[0].notes)


def test_one_stray_label_beside_two_classes_is_a_slip():
    model = LogisticRegression().fit(TRAIN[COLUMNS], TRAIN["y"])
    with pytest.raises(InputError, match=r"position 3 .*'yse' is not a class"):
        read(model, TEST.assign(y=TEST["y"].mask(TEST.index == 3, "yse")))


def test_a_numbered_class_that_the_test_rows_lack():
    codes, test_codes = (table["y"].map({"a": 0, "b": 1, "c": 2}) for table in (MANY_TRAIN, MANY_TEST))
    model, test = xgboost.XGBClassifier(n_estimators=3).fit(MANY_TRAIN[COLUMNS], codes), MANY_TEST.assign(y=test_codes)
    test = test[test["y"] != 1]
    report = audit(model, test, "y", only=["performance"])
    assert score(report, "accuracy") == pytest.approx(np.mean(model.predict(test[COLUMNS]) == test["y"]))
