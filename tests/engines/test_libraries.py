"""Every kind of model that a fast engine claims is served by it, and answers as brute force does."""

from dataclasses import replace

import catboost
import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn import ensemble, linear_model, preprocessing, tree
from sklearn.base import clone, is_classifier
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVR

from reportgen.engines.base import Change
from reportgen.engines.choice import choose_engine
from tests.engines.models import (
    NUMBERS,
    TEXTS,
    assert_answers_like_the_model,
    brute_vary,
    frame_of,
    make_rows,
    predictor_of,
)

READ = ["kind", "size", "town", "age", "rooms"]
FEW = {"n_estimators": 8, "random_state": 0}
LIGHT = {**FEW, "verbose": -1, "min_child_samples": 5, "min_data_per_group": 5, "cat_smooth": 1, "n_jobs": 1}
CAT = {**FEW, "verbose": 0, "allow_writing_files": False, "thread_count": 1, "depth": 4}
HISTOGRAM = {"max_iter": 8, "min_samples_leaf": 5}
XG = {**FEW, "n_jobs": 1, "enable_categorical": True}


def hold(workers, model, name, *, classes=0, text="codes", missing=True, positive=False, **fitting):
    rows, target = make_rows(missing=missing)
    if classes:
        target = np.searchsorted(np.quantile(target, np.arange(1, classes) / classes), target)
    model.fit(frame_of(rows, READ, text), np.exp(target / 4) if positive else target, **fitting)
    shown = {0: (), 2: (1,), 3: (2, 0, 1)}[classes]
    hold_predictor(workers, predictor_of(model, READ, text, shown), name, missing)


def hold_predictor(workers, predictor, name, missing=True):
    pool = make_rows(seed=1, missing=missing)[0]
    engine = choose_engine(predictor, np.asfortranarray(pool), workers)
    assert engine.name == name, engine.note
    assert_answers_like_the_model(engine, predictor, pool, tolerance=3e-6 if engine.coarse else 1e-11)


def each_task(models):
    cases = [(model, count) for model in models for count in ((2, 3) if is_classifier(model) else (0,))]
    return [pytest.param(clone(model), count, id=f"{type(model).__name__}-{count}") for model, count in cases]


@pytest.mark.parametrize(
    ("model", "classes"),
    each_task(
        [
            tree.DecisionTreeRegressor(random_state=0),
            tree.DecisionTreeClassifier(random_state=0),
            tree.ExtraTreeRegressor(random_state=0),
            ensemble.RandomForestRegressor(**FEW, max_features=2),
            ensemble.RandomForestClassifier(**FEW, class_weight="balanced"),
            ensemble.ExtraTreesRegressor(**FEW),
            ensemble.ExtraTreesClassifier(**FEW),
            ensemble.GradientBoostingRegressor(**FEW, loss="huber"),
            ensemble.GradientBoostingRegressor(**FEW, init="zero"),
            ensemble.GradientBoostingRegressor(n_estimators=99, n_iter_no_change=1, tol=0.3, random_state=0),
            ensemble.GradientBoostingClassifier(**FEW),
        ]
    ),
)
def test_scikit_learn_trees_on_complete_rows(workers, model, classes):
    hold(workers, model, "trees", classes=classes, missing=False)


@pytest.mark.parametrize("text", ["codes", "category"])
@pytest.mark.parametrize(
    ("model", "classes"),
    each_task(
        [
            ensemble.HistGradientBoostingRegressor(**HISTOGRAM, categorical_features="from_dtype"),
            ensemble.HistGradientBoostingClassifier(**HISTOGRAM, categorical_features=TEXTS),
            lightgbm.LGBMRegressor(**LIGHT),
            lightgbm.LGBMRegressor(**LIGHT, zero_as_missing=True),
            lightgbm.LGBMRegressor(**LIGHT, use_missing=False),
            lightgbm.LGBMRegressor(**LIGHT, boosting_type="dart", drop_rate=0.5, reg_sqrt=True),
            lightgbm.LGBMClassifier(**LIGHT, sigmoid=0.7),
            lightgbm.LGBMClassifier(**LIGHT, boosting_type="rf", subsample=0.6, subsample_freq=1),
            xgboost.XGBRegressor(**XG),
            xgboost.XGBRegressor(**XG, booster="dart", rate_drop=0.5, max_cat_to_onehot=9),
            xgboost.XGBRegressor(**XG, tree_method="approx", gamma=5, num_parallel_tree=2, subsample=0.7),
            xgboost.XGBClassifier(**XG),
        ]
    ),
)
def test_boosters_with_missing_values_and_levels(workers, model, classes, text):
    hold(workers, model, "trees", classes=classes, text=text)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (ensemble.RandomForestRegressor(**FEW), {}),
        (ensemble.GradientBoostingClassifier(**FEW, loss="exponential"), {"classes": 2, "missing": False}),
        (ensemble.HistGradientBoostingRegressor(**HISTOGRAM, loss="poisson"), {"positive": True}),
        (lightgbm.LGBMRegressor(**LIGHT, objective="tweedie"), {"positive": True}),
        (lightgbm.LGBMClassifier(**LIGHT, objective="multiclassova"), {"classes": 3}),
        (lightgbm.LGBMRegressor(**LIGHT), {"categorical_feature": ["town"]}),
        (xgboost.XGBRegressor(**XG, objective="count:poisson"), {"positive": True}),
        (xgboost.XGBRegressor(**XG, missing=0), {"missing": False}),
        (xgboost.XGBRegressor(**FEW, tree_method="exact", gamma=20), {}),
        (xgboost.XGBClassifier(**FEW, multi_strategy="multi_output_tree"), {"classes": 3}),
        (catboost.CatBoostRegressor(**CAT), {}),
        (catboost.CatBoostRegressor(**CAT, nan_mode="Max", grow_policy="Depthwise"), {}),
        (catboost.CatBoostRegressor(**CAT, loss_function="Poisson"), {"positive": True}),
        (catboost.CatBoostClassifier(**CAT), {"classes": 2}),
        (catboost.CatBoostClassifier(**CAT), {"classes": 3}),
        (catboost.CatBoostClassifier(**CAT, grow_policy="Lossguide"), {"classes": 3}),
    ],
    ids=lambda case: "-".join(case) if isinstance(case, dict) else type(case).__name__,
)
def test_links_and_special_rules(workers, model, options):
    hold(workers, model, "trees", **options)


@pytest.mark.parametrize("kind", [ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor])
def test_forests_that_split_on_levels(workers, kind):
    if "categorical_features" not in kind().get_params():
        pytest.skip("This scikit-learn has no categorical splits in forests.")
    hold(workers, kind(**FEW, categorical_features=TEXTS), "trees", text="category")


@pytest.mark.parametrize(
    "model",
    [
        ensemble.RandomForestRegressor(**FEW, max_depth=4),
        ensemble.HistGradientBoostingRegressor(**HISTOGRAM),
        lightgbm.LGBMRegressor(**LIGHT),
        lightgbm.LGBMRegressor(**LIGHT, zero_as_missing=True),
        xgboost.XGBRegressor(**XG),
        xgboost.XGBRegressor(**XG, missing=0),
        catboost.CatBoostRegressor(**CAT),
    ],
    ids=lambda model: type(model).__name__,
)
def test_values_on_and_beside_every_threshold_go_the_librarys_way(workers, model):
    rows, target = make_rows()
    predictor = predictor_of(model.fit(frame_of(rows, NUMBERS), target), NUMBERS)
    chain = predictor.take_apart(rows)
    read = chain.read_trees(chain)
    thresholds = [read.symmetric.thresholds] if read.symmetric else [it.thresholds[it.left >= 0] for it in read.trees]
    marks = np.unique(np.concatenate([[0, 1e-35, -1e-35], *thresholds]))
    marks = marks[np.abs(marks) < 1e30]
    beside = [
        np.nextafter(marks.astype(kind), kind(way)) for kind in (np.float32, np.float64) for way in (-np.inf, np.inf)
    ]
    values = np.concatenate([marks, *beside, [np.nan]])[:, None]
    changes = [Change((column,), values) for column in predictor.columns]
    engine = choose_engine(predictor, rows, workers)
    assert engine.name == "trees", engine.note
    for found, truth in zip(engine.vary(rows[:40], changes), brute_vary(predictor, rows[:40], changes), strict=True):
        np.testing.assert_allclose(found, truth, rtol=0, atol=1e-5)


def test_boosters_that_stopped_early(workers):
    rows, target = make_rows(seed=2)
    held = {"eval_set": [(frame_of(rows, READ), target * 0.3)]}
    extreme = xgboost.XGBRegressor(n_estimators=50, early_stopping_rounds=5, n_jobs=1)
    hold(workers, extreme, "trees", **held, verbose=False)
    assert extreme.best_iteration + 1 < extreme.get_booster().num_boosted_rounds()
    light = lightgbm.LGBMRegressor(**{**LIGHT, "n_estimators": 50}, early_stopping_round=5)
    hold(workers, light, "trees", **held)
    assert light.best_iteration_ < 45


@pytest.mark.parametrize("positive_class", [0, 1])
def test_bare_boosters_and_either_positive_class(workers, positive_class):
    rows, target = make_rows(missing=True)
    table, outcome = frame_of(rows, READ, "category"), target > 2
    for booster, predict in [
        (light := lightgbm.LGBMClassifier(**LIGHT).fit(table, outcome).booster_, light.predict),
        (extreme := xgboost.XGBClassifier(**XG).fit(table, outcome).get_booster(), extreme.inplace_predict),
    ]:
        chance = predict if positive_class else lambda table, predict=predict: 1 - predict(table)
        predictor = predictor_of(booster, READ, "category", call=chance)
        hold_predictor(workers, replace(predictor, classes=(positive_class,)), "trees")


def test_levels_are_matched_by_label_and_an_unseen_one_is_missing(workers):
    rows, target = make_rows(missing=True)
    model = lightgbm.LGBMRegressor(**LIGHT).fit(frame_of(rows, READ, "category"), target)

    def respelt(rows):
        table = frame_of(rows, READ, "category")
        return table.assign(town=table.town.cat.rename_categories({"q": "b"}).cat.reorder_categories(list("abcfmx")))

    hold_predictor(workers, replace(predictor_of(model, READ), to_input=respelt), "trees")


def front(name):
    """Steps that treat each column alone."""
    one_hot = preprocessing.OneHotEncoder(handle_unknown="ignore")
    filled = make_pipeline(SimpleImputer(add_indicator=True), preprocessing.StandardScaler())
    if name in {"sparse", "dense"}:
        return make_column_transformer((one_hot, TEXTS), (filled, NUMBERS), sparse_threshold=name == "sparse")
    if name == "frames":
        ordinal = preprocessing.OrdinalEncoder(
            handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2
        )
        steps = make_column_transformer((ordinal, TEXTS), (filled, ["size"]), (filled, []), remainder="passthrough")
        return make_pipeline(steps, "passthrough", preprocessing.RobustScaler()).set_output(transform="pandas")
    rare = preprocessing.OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=4)
    curves = make_pipeline(SimpleImputer(), preprocessing.SplineTransformer(n_knots=3))
    logged = make_union(
        preprocessing.FunctionTransformer(np.log1p), preprocessing.KBinsDiscretizer(3, strategy="uniform")
    )
    steps = make_column_transformer(
        (rare, ["town"]),
        (preprocessing.TargetEncoder(), ["kind"]),
        (make_union(curves, MissingIndicator()), ["size"]),
        (logged, ["age"]),
        ("drop", ["rooms"]),
    )
    return make_pipeline(steps, SelectKBest(f_regression, k=11))


@pytest.mark.parametrize("steps", ["sparse", "dense", "frames", "varied"])
@pytest.mark.parametrize(
    ("model", "classes", "name"),
    [
        (ensemble.RandomForestRegressor(**FEW), 0, "trees"),
        (lightgbm.LGBMClassifier(**LIGHT), 3, "trees"),
        (xgboost.XGBRegressor(**XG), 0, "trees"),
        (linear_model.Ridge(), 0, "additive"),
        (linear_model.LogisticRegression(max_iter=300), 2, "additive"),
    ],
    ids=lambda case: type(case).__name__ if hasattr(case, "fit") else "",
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_pipelines(workers, steps, model, classes, name):
    hold(workers, make_pipeline(front(steps), clone(model)), name, classes=classes, text="text")


@pytest.mark.parametrize(
    ("model", "classes"),
    each_task(
        [
            linear_model.LinearRegression(),
            linear_model.Lasso(alpha=0.3),
            linear_model.BayesianRidge(),
            linear_model.PoissonRegressor(),
            linear_model.TweedieRegressor(power=0),
            LinearSVR(random_state=0, max_iter=20_000),
            linear_model.LogisticRegression(max_iter=300),
            linear_model.SGDClassifier(loss="log_loss", alpha=0.1, random_state=0),
            LinearDiscriminantAnalysis(),
        ]
    ),
)
def test_linear_models(workers, model, classes):
    hold(workers, model, "additive", classes=classes, missing=False, positive=not classes)


@pytest.mark.parametrize(
    ("model", "name"), [(linear_model.Ridge(), "additive"), (tree.DecisionTreeRegressor(max_depth=5), "trees")]
)
def test_searches_and_target_transforms(workers, model, name):
    logged = TransformedTargetRegressor(make_pipeline(front("dense"), model), func=np.log, inverse_func=np.exp)
    hold(workers, GridSearchCV(logged, {"check_inverse": [False]}, cv=2), name, text="text", positive=True)
