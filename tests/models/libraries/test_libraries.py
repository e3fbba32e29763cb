"""For each library and file format, predictions inside reportgen are the library's own."""

import json
import pickle

import catboost
import joblib
import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import skops.io
import xgboost
from onnx import TensorProto, helper
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

from reportgen.errors import InputError
from tests.samples import FEATURES, feature, loans, pipeline, predicted, read, save, values

LEVELS, NUMBERS = ["gender", "class", "embarked", "country"], ["age", "fare", "sibsp"]
KEEPS_LEVELS = hasattr(xgboost.Booster, "get_categories")
QUIET = {"iterations": 15, "verbose": False, "allow_writing_files": False, "thread_count": 1}
SMALL = {"n_estimators": 8, "n_jobs": 1}


@pytest.fixture(scope="module")
def titanic(shared):
    """Real rows with gaps among both numbers and levels."""
    table = pd.read_csv(shared / "data" / "titanic.csv").iloc[::3].reset_index(drop=True)
    assert table["age"].hasnans or table["fare"].hasnans
    assert table["country"].hasnans
    return table.astype(dict.fromkeys([*LEVELS, "survived"], object))


@pytest.fixture(scope="module")
def shuffled(titanic, tmp_path_factory):
    return save(titanic.sample(frac=1, axis=1, random_state=1), tmp_path_factory.mktemp("titanic") / "test.csv")


def as_categories(table):
    """With levels in an order of their own, so that sorted codes would be wrong."""
    dtypes = {name: pd.CategoricalDtype(table[name].dropna().unique()[::-1]) for name in LEVELS}
    return table[["age", *LEVELS, "fare", "sibsp"]].astype(dtypes)


def encoded(final, encoder=None):
    levels = make_pipeline(
        SimpleImputer(strategy="constant", fill_value="none"),
        encoder or OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    return make_pipeline(make_column_transformer((levels, LEVELS), (numbers, NUMBERS)), final)


LOGISTIC, FOREST = encoded(LogisticRegression()), encoded(RandomForestClassifier(5, max_depth=5, random_state=0))
ORDINAL = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
ESTIMATORS = {
    "logistic": LOGISTIC,
    "forest": FOREST,
    "boosting": encoded(GradientBoostingClassifier(n_estimators=5), ORDINAL),
    "histogram boosting": encoded(HistGradientBoostingClassifier(max_iter=5), ORDINAL),
    "neighbours": encoded(make_pipeline(SelectKBest(k=4), KNeighborsClassifier())),
    "network": encoded(MLPClassifier((3,), max_iter=5, random_state=0)),
    "search": GridSearchCV(LOGISTIC, {"logisticregression__C": [0.1, 1]}, cv=2, scoring="roc_auc"),
    "calibrated": CalibratedClassifierCV(FOREST, cv=2),
    "voting": VotingClassifier([("a", LOGISTIC), ("b", FOREST)], voting="soft"),
    "stacking": StackingClassifier([("a", LOGISTIC), ("b", FOREST)], cv=2),
    "selector": make_pipeline(
        make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_include=object)),
            remainder=SimpleImputer(),
        ),
        RandomForestClassifier(3, max_depth=4),
    ),
    "lightgbm in a pipeline": encoded(lightgbm.LGBMClassifier(**SMALL, verbose=-1)),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_scikit_learn_from_skops_without_trust(titanic, shuffled, tmp_path, name):
    rows = titanic[LEVELS + NUMBERS]
    model = clone(ESTIMATORS[name]).fit(rows, titanic["survived"])
    skops.io.dump(model, tmp_path / "model.skops")
    subject = read(tmp_path / "model.skops", shuffled, "survived")
    np.testing.assert_allclose(predicted(subject), model.predict_proba(rows)[:, 1], atol=1e-12)
    assert [each.name for each in subject.features] == LEVELS + NUMBERS
    assert subject.task.classes == ("no", "yes")
    assert set(subject.models[0].fitted_levels) == {0, 1, 2, 3}


@pytest.mark.parametrize("dump", [joblib.dump, lambda model, path: path.write_bytes(pickle.dumps(model))])
def test_pickles_with_trust(titanic, shuffled, tmp_path, dump):
    model = HistGradientBoostingClassifier(max_iter=5, categorical_features="from_dtype")
    dump(model.fit(rows := as_categories(titanic), titanic["survived"]), tmp_path / "model.bin")
    subject = read(tmp_path / "model.bin", shuffled, "survived", trust=True)
    np.testing.assert_allclose(predicted(subject), model.predict_proba(rows)[:, 1], atol=1e-12)


def test_a_pipeline_is_explained_in_the_columns_that_it_reads():
    table = loans().assign(secret=[f"s{row}" for row in range(120)])
    model = pipeline().fit(table, table["y"])
    subject = read(model, table.drop(columns="secret"))
    np.testing.assert_allclose(predicted(subject), model.predict(table))
    assert subject.models[0].info.features == tuple(FEATURES)
    assert (subject.models[0].info.family, subject.models[0].info.steps) == ("LinearRegression", ("ColumnTransformer",))
    assert read(model, table).roles["secret"] == "unused"


@pytest.mark.parametrize("ordered", [False, True])
def test_lightgbm(titanic, shuffled, tmp_path, ordered):
    rows = as_categories(titanic)
    rows["class"] = rows["class"].cat.as_ordered() if ordered else rows["class"]
    model = lightgbm.LGBMClassifier(**SMALL, verbose=-1).fit(rows, titanic["survived"])
    model.booster_.save_model(tmp_path / "model.txt")
    subject = read({"wrapper": model, "booster": model.booster_, "file": tmp_path / "model.txt"}, shuffled, "survived")
    for each in subject.models:
        np.testing.assert_allclose(predicted(subject, each.label), model.predict_proba(rows)[:, 1], atol=1e-12)


def test_xgboost(titanic, shuffled, tmp_path):
    rows = as_categories(titanic)
    model = xgboost.XGBClassifier(**SMALL, enable_categorical=True).fit(rows, titanic["survived"] == "yes")
    models = {"wrapper": model, "booster": model.get_booster()}
    for suffix in "json", "ubj":
        models[suffix] = tmp_path / f"model.{suffix}"
        model.get_booster().save_model(models[suffix])
    if not KEEPS_LEVELS:
        with pytest.raises(InputError, match="keeps no record of its categories"):
            read(models, shuffled, "survived")
    subject = read(models, shuffled if KEEPS_LEVELS else rows.assign(survived=titanic["survived"]), "survived")
    for label in models:
        np.testing.assert_allclose(predicted(subject, label), model.predict_proba(rows)[:, 1], atol=1e-6)


@pytest.mark.parametrize("filler", ["nan", "missing"])
def test_catboost(titanic, shuffled, tmp_path, filler):
    rows = titanic[NUMBERS + LEVELS].fillna(dict.fromkeys(LEVELS, filler))
    model = catboost.CatBoostClassifier(**QUIET, cat_features=LEVELS).fit(rows, titanic["survived"])
    model.save_model(str(tmp_path / "model.cbm"))
    (tmp_path / "capitals.csv").write_text(
        shuffled.read_text(encoding="utf-8").replace("male", "MALE"), encoding="utf-8"
    )
    for data in shuffled, tmp_path / "capitals.csv":
        subject = read({"wrapper": model, "file": tmp_path / "model.cbm"}, data, "survived")
        for label in "wrapper", "file":
            np.testing.assert_allclose(predicted(subject, label), model.predict_proba(rows)[:, 1], atol=1e-12)


def onnx_file(path, nodes, inputs, outputs):
    graph = helper.make_graph(nodes, "model", [helper.make_tensor_value_info(*each) for each in inputs], outputs)
    sets = [helper.make_opsetid("", 13), helper.make_opsetid("ai.onnx.ml", 1)]
    path.write_bytes(helper.make_model(graph, opset_imports=sets, ir_version=8).SerializeToString())
    return path


@pytest.mark.parametrize("as_map", [True, False])
def test_onnx(titanic, shuffled, tmp_path, as_map):
    """The graph has the form that skl2onnx gives a pipeline."""
    rows = titanic[["country", "fare"]].fillna({"country": ""})
    model = pipeline(LogisticRegression(), ["country"], ["fare"]).fit(rows, titanic["survived"])
    encoder, imputer = model[0].named_transformers_.values()
    slopes, base, ml = model[-1].coef_[0], model[-1].intercept_[0], {"domain": "ai.onnx.ml"}
    labels = {"classlabels_strings": ["no", "yes"], **ml}
    linear = {"coefficients": [*-slopes, *slopes], "intercepts": [-base, base], "post_transform": "LOGISTIC"}
    filling = {"imputed_value_floats": imputer.statistics_.tolist(), "replaced_value_float": np.nan}
    nodes = [
        helper.make_node("OneHotEncoder", ["country"], ["hot"], cats_strings=encoder.categories_[0].tolist(), **ml),
        helper.make_node("Flatten", ["hot"], ["flat"]),
        helper.make_node("Imputer", ["fare"], ["filled"], **filling, **ml),
        helper.make_node("Concat", ["flat", "filled"], ["joined"], axis=1),
        helper.make_node("LinearClassifier", ["joined"], ["label", "probabilities"], **linear, **labels),
        helper.make_node("ZipMap", ["probabilities"], ["by_label"], **labels),
    ]
    inputs = [("country", TensorProto.STRING, [None, 1]), ("fare", TensorProto.FLOAT, [None, 1])]
    outputs = [
        helper.make_empty_tensor_value_info(name) for name in ("label", "by_label" if as_map else "probabilities")
    ]
    path = onnx_file(tmp_path / "model.onnx", nodes, inputs, outputs)
    subject = read({"file": path, "session": onnxruntime.InferenceSession(str(path))}, shuffled, "survived")
    for label in "file", "session":
        np.testing.assert_allclose(predicted(subject, label), model.predict_proba(rows)[:, 1], atol=1e-5)


def test_onnx_with_one_matrix(tmp_path):
    table = loans()[["rate", "loan amount", "y"]]
    node = helper.make_node(
        "LinearRegressor", ["x"], ["y"], coefficients=[1.0, 5e-5], intercepts=[1.0], domain="ai.onnx.ml"
    )
    inputs, outputs = [("x", TensorProto.FLOAT, [None, 2])], [helper.make_empty_tensor_value_info("y")]
    subject = read(onnx_file(tmp_path / "model.onnx", [node], inputs, outputs), table)
    np.testing.assert_allclose(predicted(subject), 1 + table["rate"] + 5e-5 * table["loan amount"], rtol=1e-5)
    assert "by position: rate and loan amount" in subject.models[0].info.notes[0]


def test_statsmodels(titanic, tmp_path):
    import statsmodels.api as sm
    import statsmodels.formula.api as smf

    table = titanic.dropna(subset=NUMBERS).assign(lived=lambda rows: (rows["survived"] == "yes") * 1)
    path = save(table.iloc[:, ::-1], tmp_path / "test.csv")
    terms = "np.log1p(fare) + age * gender + Q('class') + C(np.minimum(sibsp, 1))"
    logit = smf.logit(f"lived ~ {terms}", table).fit(disp=0)
    of_text = smf.glm(f"survived ~ {terms}", table, family=sm.families.Binomial()).fit()
    of_matrix = sm.Probit(table["lived"], sm.add_constant(table[NUMBERS])).fit(disp=0)
    subject = read({"logit": logit, "of text": of_text, "of matrix": of_matrix}, path, "survived")
    np.testing.assert_allclose(predicted(subject, "logit"), logit.predict())
    np.testing.assert_allclose(predicted(subject, "of text"), logit.predict(), atol=1e-6)
    np.testing.assert_allclose(predicted(subject, "of matrix"), of_matrix.predict())
    assert set(subject.models[0].info.features) == {"fare", "age", "gender", "class", "sibsp"}

    counts = smf.poisson("sibsp ~ gender", table, exposure=table["age"] + 1).fit(disp=0)
    with pytest.raises(InputError, match="offset or exposure"):
        read(counts, table, "sibsp")


def test_mlflow_folder(titanic, shuffled, tmp_path):
    rows = titanic[NUMBERS].to_numpy()
    model = HistGradientBoostingClassifier(max_iter=5).fit(rows, titanic["survived"])
    (folder := tmp_path / "release").mkdir()
    skops.io.dump(model, folder / "model.skops")
    manifest = {
        "flavors": {"sklearn": {"pickled_model": "model.skops", "sklearn_version": "1.4.2", "code": None}},
        "signature": {"inputs": json.dumps([{"type": "double", "name": name} for name in NUMBERS])},
    }
    (folder / "MLmodel").write_text(json.dumps(manifest))
    subject = read(folder, shuffled, "survived")
    np.testing.assert_allclose(predicted(subject, "release"), model.predict_proba(rows)[:, 1], atol=1e-12)
    assert subject.models[0].info.saved_under["scikit-learn"][0] == "1.4.2"

    (folder / "MLmodel").write_text(json.dumps({"flavors": {"python_function": {}}}))
    with pytest.raises(InputError, match="--trust"):
        read(folder, shuffled, "survived")
    (folder / "MLmodel").write_text(json.dumps({"flavors": {"sklearn": {"pickled_model": "../release/model.skops"}}}))
    with pytest.raises(InputError, match="not in the folder"):
        read(folder, shuffled, "survived")


def test_lightgbm_columns_are_matched_by_name_and_shown_as_written():
    table = loans()
    model = lightgbm.LGBMRegressor(**SMALL, verbose=-1).fit(table[["loan amount", "rate"]], table["y"])
    subject = read(model, table.iloc[:, ::-1])
    np.testing.assert_allclose(predicted(subject), model.predict(table[["loan amount", "rate"]]))
    assert subject.models[0].info.features == ("loan amount", "rate")
    with pytest.raises(InputError, match="'loan_amount' could mean the columns 'loan amount' and 'loan-amount'"):
        read(model, table.assign(**{"loan-amount": 1}))


@pytest.mark.parametrize(
    "model",
    [lightgbm.LGBMRegressor(**SMALL, verbose=-1, min_data_per_group=5, min_child_samples=5)]
    + [xgboost.XGBRegressor(**SMALL, enable_categorical=True)] * KEEPS_LEVELS,
)
def test_a_file_with_one_of_three_levels_keeps_the_training_codes(tmp_path, model):
    table = loans(300).astype({"region": "category"})
    model.fit(table[FEATURES], table["y"])
    south = table[table["region"] == "South"]
    subject = read(model, save(south, tmp_path / "south.csv"))
    np.testing.assert_allclose(predicted(subject), model.predict(south[FEATURES]), rtol=1e-6)
    assert subject.models[0].engine.predict(subject.test.rows[3:4])[0, 0] == pytest.approx(predicted(subject)[3])


def test_boosters_at_the_end_of_a_pipeline_get_their_categories(tmp_path):
    table = loans(300).astype({"region": "category"})
    prepare = make_column_transformer((StandardScaler(), ["rate"]), ("passthrough", ["region"]))
    models = {
        "lightgbm": make_pipeline(prepare.set_output(transform="pandas"), lightgbm.LGBMRegressor(**SMALL, verbose=-1)),
        "catboost": make_pipeline(catboost.CatBoostRegressor(**QUIET, cat_features=["region", "owner"])),
    }
    for model in models.values():
        model.fit(table[FEATURES], table["y"])
    subject = read(models, save(table, tmp_path / "test.csv"))
    for label, model in models.items():
        np.testing.assert_allclose(predicted(subject, label), model.predict(table[FEATURES]))


def test_catboost_codes_are_never_upcast(tmp_path):
    table = loans().assign(branch=np.resize([3, 10, 250], 120))
    model = catboost.CatBoostRegressor(**QUIET, cat_features=["branch"]).fit(table[["rate", "branch"]], table["y"])
    subject = read(model, save(table.astype({"branch": float}), tmp_path / "test.csv"))
    np.testing.assert_allclose(predicted(subject), model.predict(table[["rate", "branch"]]))
    assert feature(subject, "branch").levels == ("3", "10", "250")


def test_xgboost_stopped_early_uses_one_stated_range_of_trees(tmp_path):
    table, later, numbers = loans(), loans(seed=1), ["loan amount", "rate"]
    model = xgboost.XGBRegressor(n_estimators=60, early_stopping_rounds=5, learning_rate=0.6, n_jobs=1)
    model.fit(table[numbers], table["y"], eval_set=[(later[numbers], later["y"])], verbose=False)
    assert model.get_booster().num_boosted_rounds() > model.best_iteration + 1
    model.get_booster().save_model(tmp_path / "model.ubj")
    subject = read({"wrapper": model, "file": tmp_path / "model.ubj"}, table)
    for each in subject.models:
        np.testing.assert_allclose(predicted(subject, each.label), model.predict(table[numbers]), rtol=1e-6)
        assert f"first {model.best_iteration + 1} rounds" in each.info.notes[0]


@pytest.mark.parametrize("objective", ["multi:softmax", "multi:softprob"])
def test_boosters_of_many_classes_without_labels(objective):
    table = loans(300)
    table["y"] = pd.qcut(table["y"], 3, labels=["low", "mid", "high"]).astype(object)
    rows, codes = table[["loan amount", "rate"]], np.unique(table["y"], return_inverse=True)[1]
    model = xgboost.XGBClassifier(**SMALL, objective=objective).fit(rows, codes)
    subject = read(model.get_booster(), table)
    np.testing.assert_allclose(predicted(subject), model.predict_proba(rows), atol=1e-6)
    assert "in the order high, low and mid" in subject.models[0].info.notes[0]


def test_contributions_sum_to_the_outer_prediction_of_a_transformed_target():
    table, numbers = loans(), ["loan amount", "rate"]
    booster = lightgbm.LGBMRegressor(**SMALL, verbose=-1)
    model = TransformedTargetRegressor(booster, func=np.log, inverse_func=np.exp).fit(table[numbers], table["y"])
    subject = read(model, table)
    rows, own = np.ascontiguousarray(subject.test.rows), model.predict(table[numbers])
    parts = subject.models[0].engine.shapley(rows[:5], rows[5:15], np.ones(10), [(0,), (1,)], 0).values
    np.testing.assert_allclose(parts.sum(axis=(1, 2)), own[:5] - own[5:15].mean(), atol=1e-9)


def test_a_models_own_threshold_is_its_cutoff():
    table = loans().assign(y=lambda rows: np.where(rows["y"] > 8, "yes", "no"))
    base = pipeline(LogisticRegression())
    fixed = FixedThresholdClassifier(base, threshold=0.3).fit(table[FEATURES], table["y"])
    tuned = TunedThresholdClassifierCV(base, cv=2, thresholds=10).fit(table[FEATURES], table["y"])
    for positive in "yes", "no":
        subject = read({"fixed": fixed, "tuned": tuned}, table, positive=positive)
        for each, model in zip(subject.models, (fixed, tuned), strict=True):
            chosen = predicted(subject, each.label) >= each.info.cutoff
            np.testing.assert_array_equal(chosen, model.predict(table[FEATURES]) == positive)
    assert read(fixed, table, cutoff=0.9).models[0].info.cutoff == 0.9


def test_own_importance_is_gathered_by_the_users_columns():
    table = loans()
    linear = pipeline().fit(table[FEATURES], table["y"])
    forest = pipeline(RandomForestClassifier(3, random_state=0)).fit(table[FEATURES], table["y"] > 8)
    subject = read(linear, table)
    own, slopes = subject.models[0].own_importance, linear[-1].coef_
    assert own.values[subject.column("owner")] == pytest.approx(slopes[5] * values(subject, "owner").std())
    assert own.values[subject.column("region")] == pytest.approx(slopes[values(subject, "region").astype(int)].std())
    own = read(forest, table.assign(y=table["y"] > 8)).models[0].own_importance
    assert (own.measure, own.values[2]) == ("impurity", pytest.approx(forest[-1].feature_importances_[:3].sum()))


def test_coefficients_point_towards_the_positive_class():
    table = loans().assign(y=lambda rows: np.where(rows["y"] > 8, "yes", "no"))
    model = LogisticRegression().fit(table[["rate"]], table["y"])
    assert read(model, table).models[0].own_importance.values[0] > 0
    assert read(model, table, positive="no").models[0].own_importance.values[0] < 0
