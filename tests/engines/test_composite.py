"""Models made of other models answer as brute force does, from their members' engines."""

import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn import ensemble
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from reportgen.engines.base import Change
from reportgen.engines.batched import BatchedEngine
from reportgen.engines.choice import choose_engine
from tests.engines.models import TEXTS, frame_of, make_rows, predictor_of
from tests.engines.test_libraries import FEW, LIGHT, READ, each_task, hold, hold_predictor

ROWS, TARGET = make_rows()
TABLE, LABELS = frame_of(ROWS, READ), (np.median(TARGET) < TARGET).astype(int)
FOREST = ensemble.RandomForestRegressor(3, max_depth=4, random_state=0)
FOREST_OF_CLASSES = ensemble.RandomForestClassifier(3, max_depth=4, random_state=0)
BOOSTER, BOOSTER_OF_CLASSES = lightgbm.LGBMRegressor(**LIGHT), lightgbm.LGBMClassifier(**LIGHT)
SCALED = make_pipeline(StandardScaler(), LogisticRegression())
REGRESSORS = [("forest", FOREST), ("none", "drop"), ("booster", BOOSTER), ("line", Ridge())]
CLASSIFIERS = [("forest", FOREST_OF_CLASSES), ("booster", BOOSTER_OF_CLASSES), ("line", SCALED)]
SUBSETS = {"n_estimators": 3, "random_state": 0, "max_features": 4, "bootstrap_features": True}


class Wave(RegressorMixin, BaseEstimator):
    """Only the batched engine can serve it."""

    def fit(self, table, target):
        self.mean_ = np.mean(target)
        return self

    def predict(self, table):
        return self.mean_ + np.sin(np.asarray(table).sum(axis=1))


def encoded(model):
    one_hot = OneHotEncoder(handle_unknown="ignore")
    return make_pipeline(make_column_transformer((one_hot, TEXTS), remainder=StandardScaler()), clone(model))


def engine_for(model, workers, classes=()):
    return choose_engine(predictor_of(model, READ, classes=classes), ROWS, workers)


@pytest.mark.parametrize(
    ("model", "classes"),
    each_task(
        [
            CalibratedClassifierCV(BOOSTER_OF_CLASSES, cv=2),
            CalibratedClassifierCV(LinearSVC(), method="isotonic", cv=2, ensemble=False),
            CalibratedClassifierCV(ensemble.StackingClassifier(CLASSIFIERS[1:], LogisticRegression(), cv=2), cv=2),
            ensemble.VotingClassifier([*CLASSIFIERS, ("bayes", GaussianNB())], voting="soft", weights=[1, 2, 3, 1]),
            ensemble.VotingRegressor(REGRESSORS, weights=[1, 5, 2, 3]),
            ensemble.VotingRegressor([("forest", FOREST), ("wave", Wave()), ("line", Ridge()), ("other", Wave())]),
            ensemble.StackingClassifier([("forest", FOREST_OF_CLASSES), ("margins", LinearSVC())], cv=2),
            ensemble.StackingClassifier(CLASSIFIERS, cv=2, passthrough=True),
            ensemble.StackingClassifier(CLASSIFIERS[1:], FOREST_OF_CLASSES, cv=2, passthrough=True),
            ensemble.StackingRegressor(REGRESSORS, cv=2, passthrough=True),
            ensemble.StackingRegressor(REGRESSORS, BOOSTER, cv=2),
            ensemble.BaggingClassifier(BOOSTER_OF_CLASSES, **SUBSETS),
            ensemble.BaggingRegressor(FOREST, **SUBSETS),
            ensemble.AdaBoostRegressor(Ridge(), n_estimators=3, random_state=0),
            OneVsRestClassifier(BOOSTER_OF_CLASSES),
        ]
    ),
)
def test_a_function_of_members(workers, model, classes):
    hold(workers, model, "composite", classes=classes, missing=False)


@pytest.mark.parametrize(
    ("model", "classes", "name"),
    [
        (*case.values, name)
        for name, models in {
            "trees": [
                ensemble.BaggingClassifier(**SUBSETS),
                ensemble.BaggingRegressor(**SUBSETS),
                ensemble.AdaBoostRegressor(**FEW),
                xgboost.XGBRFClassifier(**FEW, n_jobs=1),
            ],
            "additive": [
                ensemble.BaggingClassifier(LogisticRegression(), **SUBSETS),
                ensemble.BaggingRegressor(Ridge(), **SUBSETS),
            ],
        }.items()
        for case in each_task(models)
    ],
)
def test_members_of_one_form_become_one_model(workers, model, classes, name):
    hold(workers, model, name, classes=classes, missing=False)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_votes_of_adaboost(workers, classes):
    model = ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), **FEW)
    model.set_params(**{"algorithm": "SAMME"} if getattr(model, "algorithm", "") == "SAMME.R" else {})
    hold(workers, model, "trees", classes=classes, missing=False)
    hold_predictor(workers, predictor_of(model, READ, call=model.decision_function), "trees", missing=False)


def test_a_bagged_tree_that_never_saw_a_class(workers):
    model = ensemble.BaggingClassifier(n_estimators=3, random_state=0).fit(TABLE, np.arange(len(ROWS)) % 3)
    model.estimators_[1].fit(TABLE.to_numpy()[:, model.estimators_features_[1]], 2 * LABELS)
    hold_predictor(workers, predictor_of(model, READ, classes=(0, 1, 2)), "trees", missing=False)


@pytest.mark.parametrize(("method", "classes"), [("temperature", 3), ("sigmoid", 2)])
def test_a_frozen_model_calibrated_later(workers, method, classes):
    frozen = pytest.importorskip("sklearn.frozen")
    if method == "temperature" and not hasattr(pytest.importorskip("sklearn.calibration"), "_TemperatureScaling"):
        pytest.skip("scikit-learn is too old for temperature scaling")
    fitted = clone(BOOSTER_OF_CLASSES).fit(TABLE, np.arange(len(ROWS)) % (classes - 1) + LABELS)
    model = CalibratedClassifierCV(frozen.FrozenEstimator(fitted), method=method)
    hold(workers, model, "composite", classes=classes, missing=False)


@pytest.mark.parametrize(
    "model",
    [
        encoded(ensemble.StackingRegressor(REGRESSORS, PoissonRegressor(), cv=2, passthrough=True)),
        encoded(ensemble.VotingRegressor([("forest", FOREST), ("line", make_pipeline(StandardScaler(), Ridge()))])),
        encoded(ensemble.BaggingRegressor(BOOSTER, **SUBSETS)),
        ensemble.VotingRegressor([("forest", encoded(FOREST)), ("line", encoded(Ridge()))]),
        TransformedTargetRegressor(encoded(ensemble.VotingRegressor(REGRESSORS)), func=np.log, inverse_func=np.exp),
    ],
)
def test_steps_before_and_within(workers, model):
    hold(workers, model, "composite", text="text", missing=False, positive=True)


@pytest.mark.parametrize("member", [DecisionTreeRegressor(max_depth=3), make_pipeline(StandardScaler(), Ridge())])
def test_steps_before_the_members_run_as_often_for_many_as_for_one(workers, member):
    calls = []

    class Counted(TransformerMixin, BaseEstimator):
        def fit(self, table, target):
            return self

        def transform(self, table):
            calls.append(len(table))
            return table

    def count(members):
        voters = [(str(place), clone(member)) for place in range(members)]
        model = make_pipeline(Counted(), ensemble.VotingRegressor(voters)).fit(TABLE, TARGET)
        calls.clear()
        engine = engine_for(model, workers)
        list(engine.vary(ROWS[:50] + 0.01, [Change((0,), np.array([[7.5], [8.5]]))]))
        assert engine.name == "composite"
        return sum(calls)

    assert 0 < count(4) < 1.1 * count(1)


def test_shapley_values_are_exact_by_linearity_and_else_walk_as_the_batched_engine_does(workers, monkeypatch):
    monkeypatch.setattr("reportgen.engines.shapley._is_cheap", lambda *_: False)
    monkeypatch.setattr("reportgen.engines.composite.ANSWERS_AT_ONCE", 500)
    question = ROWS[:5], ROWS[5:25], np.arange(1.0, 21), [(column,) for column in range(6)], 3
    stack = engine_for(ensemble.StackingRegressor(REGRESSORS, cv=2).fit(TABLE, TARGET), workers)
    assert stack.has_link is False
    assert stack.shapley(*question).errors is None

    model = ensemble.VotingClassifier(CLASSIFIERS, voting="soft").fit(TABLE, LABELS)
    predictor = predictor_of(model, READ, classes=(0,))
    vote, batched = choose_engine(predictor, ROWS, workers), BatchedEngine(predictor, workers.scorer_for(predictor))
    assert (vote.name, vote.has_link) == ("composite", None)
    np.testing.assert_allclose(vote.shapley(*question), batched.shapley(*question), atol=1e-12)
    changes = [Change((0, 1), ROWS[:200, :2].reshape(50, 4, 2)), Change((4,), ROWS[:30, 4:5])]
    for found, expected in zip(vote.vary(ROWS[:50], changes), batched.vary(ROWS[:50], changes), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-12)


def test_steep_steps_behind_a_member_in_float32_do_not_cost_it_its_engine(workers):
    model = CalibratedClassifierCV(xgboost.XGBClassifier(n_estimators=30, n_jobs=1), method="isotonic", cv=2)
    rows, target = make_rows(seed=1)
    engine = engine_for(model.fit(frame_of(rows, READ), np.median(target) < target), workers, (1,))
    assert [member.name for member in engine.members] == ["trees", "trees"]
    (unchanged,) = engine.vary(ROWS, [Change((), np.empty((1, 0)))])
    np.testing.assert_allclose(unchanged[:, 0], engine.predict(ROWS), atol=1e-3)


def test_votes_that_can_fall_on_the_thresholds_of_a_final_tree_are_the_members_own(workers):
    members = [("votes", ensemble.RandomForestClassifier(10, random_state=0)), ("line", SCALED)]
    model = ensemble.StackingClassifier(members, ensemble.HistGradientBoostingClassifier(max_iter=5), cv=2)
    engine = engine_for(model.fit(TABLE, LABELS), workers, (1,))
    assert [member.name for member in engine.members] == ["additive", "batched"]


def test_the_member_that_makes_the_whole_disagree_is_found(workers):
    model = ensemble.VotingRegressor([("forest", FOREST), ("line", Ridge())]).fit(TABLE, TARGET)
    line = model.estimators_[1]
    line.predict = lambda table: np.maximum(Ridge.predict(line, table), 2)
    engine = engine_for(model, workers)
    assert [member.name for member in engine.members] == ["trees", "batched"]
    assert "Its member Ridge is predicted in batches. The additive engine gave way because it disagreed" in engine.note


def test_a_member_that_gives_way_is_named_and_the_others_stay_fast(workers):
    linear_leaves = lightgbm.LGBMRegressor(**LIGHT, linear_tree=True)
    engine = engine_for(ensemble.VotingRegressor([("a", FOREST), ("b", linear_leaves)]).fit(TABLE, TARGET), workers)
    assert [member.name for member in engine.members] == ["trees", "batched"]
    assert "LGBMRegressor" in engine.note
    assert "linear models" in engine.note

    engine = engine_for(ensemble.VotingRegressor([("a", Wave())]).fit(TABLE, TARGET), workers)
    assert engine.name == "batched"
    assert "none of its members" in engine.note


@pytest.mark.parametrize("parent", [ensemble.RandomForestRegressor, lightgbm.LGBMRegressor, xgboost.XGBRegressor])
def test_a_subclass_that_only_fits_differently_is_read_as_its_parent(workers, parent):
    class Trimmed(parent):
        def fit(self, table, target):
            return super().fit(table, np.minimum(target, 5))

    hold(workers, Trimmed(**FEW, n_jobs=1), "trees", missing=False)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("BalancedRandomForestClassifier", "trees"),
        ("BalancedBaggingClassifier", "trees"),
        ("RUSBoostClassifier", "trees"),
        ("EasyEnsembleClassifier", "composite"),
    ],
)
def test_the_ensembles_of_imbalanced_learn(workers, kind, name):
    model = getattr(pytest.importorskip("imblearn.ensemble"), kind)(n_estimators=2, random_state=0)
    hold(workers, model, name, classes=2, missing=False)


VOTES = ensemble.RandomForestClassifier(10, random_state=0)


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize(
    "model",
    [
        VOTES,
        ensemble.BaggingClassifier(random_state=0),
        ensemble.VotingClassifier([("a", VOTES), ("b", clone(VOTES).set_params(random_state=1))], voting="soft"),
        CalibratedClassifierCV(VOTES, method="isotonic", cv=2),
    ],
)
def test_shares_of_votes_have_the_models_own_bits(workers, model, positive):
    """They lie on cutoffs and on each other, where the last bit settles a decision or a rank."""
    engine = engine_for(clone(model).fit(TABLE, LABELS), workers, (positive,))
    rows = np.random.default_rng(0).permuted(ROWS, axis=0)
    assert engine.name != "batched"
    (found,) = engine.vary(rows, [Change((), np.empty((1, 0)))])
    np.testing.assert_array_equal(found[:, 0], engine.predict(rows))


def test_a_member_whose_rounding_would_part_ties_gives_way(workers):
    few = xgboost.XGBClassifier(n_estimators=12, max_depth=2, n_jobs=1)
    model = CalibratedClassifierCV(few, method="isotonic", cv=2).fit(TABLE, LABELS)
    assert "its rounding parts rows" in engine_for(model, workers, (1,)).note
