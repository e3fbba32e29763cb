"""Networks, kernel machines and nearest neighbours, held to their own predictions."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

from reportgen.engines.base import Change
from reportgen.engines.choice import choose_engine
from reportgen.engines.dense import layers
from reportgen.models.predictor import LibraryPredictor
from reportgen.runtime.workers import open_workers
from tests.engines.models import (
    NUMBERS,
    TEXTS,
    assert_answers_like_the_model,
    brute_vary,
    frame_of,
    make_rows,
    predictor_of,
    some_changes,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore:.*`probability`")
READ = NUMBERS + TEXTS
TRAIN, TARGET = make_rows(300, seed=1)
POOL = make_rows(120)[0]
NET = {"hidden_layer_sizes": (12, 5), "max_iter": 5, "random_state": 0}
RATIO = FunctionTransformer(lambda rows: rows.assign(age=rows["age"] / (1 + rows["rooms"])))
SOME_OF_EACH = [SVR(), MLPRegressor(**NET), KNeighborsRegressor(weights="distance")]


def behind_steps(model, classes=0, margins=False, sparse=0.0, numbers=StandardScaler()):  # noqa: B008
    steps = make_column_transformer((numbers, NUMBERS), (OneHotEncoder(handle_unknown="ignore"), TEXTS))
    target = TARGET.argsort().argsort() * classes // len(TARGET) if classes else TARGET
    fitted = clone(make_pipeline(steps.set_params(sparse_threshold=sparse), model))
    fitted.fit(frame_of(TRAIN, READ, "text"), target)
    outputs = () if margins or not classes else (1,) if classes == 2 else tuple(range(classes))
    return predictor_of(fitted, READ, "text", outputs, fitted.decision_function if margins else None)


def bare(model, rows, target):
    model.fit(rows, target)
    classes, width = tuple(range(len(model.classes_))) if is_classifier(model) else (), rows.shape[1]
    call = model.predict_proba if classes else lambda rows: model.predict(rows)[:, None]
    return LibraryPredictor("model", model, tuple(range(width)), (0,) * width, np.asarray, call, classes)


def served(predictor, rows, workers, name="dense"):
    engine = choose_engine(predictor, rows, workers)
    assert engine.name == name, engine.note
    return engine


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (SVR(), {"sparse": 1.0}),
        (NuSVR(kernel="poly", coef0=1), {}),
        (SVR(kernel="sigmoid", gamma=0.05), {}),
        (SVC(probability=True), {"classes": 2}),
        (NuSVC(probability=True), {"classes": 4}),
        (SVC(), {"classes": 2, "margins": True}),
        (SVC(), {"classes": 3, "margins": True}),
        (KernelRidge(kernel="rbf"), {}),
        (GaussianProcessRegressor(2 * RBF(np.arange(1, 12)) + WhiteKernel(), optimizer=None, normalize_y=True), {}),
        (TransformedTargetRegressor(MLPRegressor(**NET), func=np.arcsinh, inverse_func=np.sinh), {}),
        (MLPRegressor(hidden_layer_sizes=300, activation="tanh", max_iter=2), {}),
        (MLPClassifier(**NET, activation="logistic"), {"classes": 2}),
        (MLPClassifier(**NET), {"classes": 3}),
        (KNeighborsRegressor(), {"sparse": 1.0}),
        (KNeighborsRegressor(weights="distance", p=1), {}),
        (KNeighborsClassifier(9), {"classes": 2}),
        (KNeighborsClassifier(weights="distance", algorithm="brute"), {"classes": 3}),
        *((model, {"numbers": RATIO}) for model in SOME_OF_EACH),
        (SVR(), {"numbers": PCA(2)}),
        (KNeighborsClassifier(), {"numbers": PCA(2), "classes": 3}),
    ],
    ids=lambda each: type(each).__name__ if hasattr(each, "fit") else "-".join(each),
)
def test_it_answers_like_the_model(workers, model, options):
    predictor = behind_steps(model, **options)
    engine = served(predictor, POOL, workers)
    assert_answers_like_the_model(engine, predictor, POOL)
    assert not engine.note


@pytest.mark.parametrize(
    ("model", "classes"),
    [(SVR(kernel="linear"), 0), (KernelRidge(), 0), (SVC(kernel="linear", probability=True), 3)],
)
def test_a_linear_kernel_is_additive(workers, model, classes):
    predictor = behind_steps(model, classes)
    assert_answers_like_the_model(served(predictor, POOL, workers, "additive"), predictor, POOL)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (KernelRidge(kernel="laplacian"), "kernel is not"),
        (GaussianProcessRegressor(Matern(), optimizer=None), "not an RBF"),
        (SVR(gamma=1e6), "too narrow"),
        (KNeighborsRegressor(metric="cosine"), "metric"),
        (make_pipeline(PCA(4), MLPRegressor(**NET)), "mix so many"),
    ],
)
def test_others_of_their_kind_give_way_with_the_reason(workers, model, reason):
    assert reason in served(behind_steps(model), POOL, workers, "batched").note


@pytest.mark.parametrize("model", [*SOME_OF_EACH, make_pipeline(PCA(4), SVR())])
def test_a_row_that_is_left_alone_keeps_its_bits_and_a_missing_value_is_refused(workers, model):
    engine = served(behind_steps(model), POOL, workers)
    rooms = np.arange(4.0)[:, None]
    changes = [Change((), np.empty((1, 0))), Change((3,), rooms), Change((1,), rooms), Change((0,), POOL[:, None, :1])]
    unchanged, unread, by_rooms, same = engine.vary(POOL, changes)
    assert (unread == unchanged).all()
    assert (same == unchanged).all()
    assert (by_rooms[np.arange(len(POOL)), POOL[:, 1].astype(int)] == unchanged[:, 0]).all()
    with pytest.raises(Exception, match="NaN"):
        list(engine.vary(POOL, [Change((0,), np.full((1, 1), np.nan))]))


@pytest.mark.parametrize("model", SOME_OF_EACH)
def test_any_number_of_threads_gives_the_same_bits(model):
    predictor, rows = behind_steps(model), make_rows(300)[0]
    changes, players = some_changes(rows, rows, np.random.default_rng(0)), [(column,) for column in range(6)]

    def answers(jobs):
        with open_workers(jobs) as workers:
            engine = served(predictor, rows, workers)
            found = *engine.vary(rows, changes), engine.shapley(rows[:3], rows, np.ones(300), players, 0).values
            return [each.tobytes() for each in found]

    assert answers(1) == answers(3)


def test_a_row_whose_own_factor_underflows_is_brought_back_by_a_change(workers, monkeypatch):
    monkeypatch.setattr(layers, "UNITS", 50)
    predictor = bare(SVR(gamma=2), TRAIN[:, [0, 4]], TARGET)
    rows, changes = np.array([[0.3, 1e7], [1e3, 2], [0, 1]]), [Change((1,), np.array([[0.5], [1], [2], [40], [1e9]]))]
    (found,) = served(predictor, POOL[:, [0, 4]], workers).vary(rows, changes)
    np.testing.assert_allclose(found, brute_vary(predictor, rows, changes)[0], atol=1e-12)
    assert np.ptp(found[0]) > 0.1


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree"])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize(("stored", "values"), [(7, 3), (600, 3), (3000, 12), (3000, 10**6)])
def test_neighbours_break_ties_as_the_model_does(workers, algorithm, weights, stored, values):
    rng = np.random.default_rng(0)
    train, rows = (rng.integers(values, size=(count, 4)).astype(float) for count in (stored, 40))
    model = KNeighborsClassifier(7, weights=weights, algorithm=algorithm)
    predictor = bare(model, train, np.arange(stored) % 3)
    changes = some_changes(rows, np.concatenate([rows, 50 * rows[:2]]), rng)
    answers = served(predictor, rows, workers).vary(rows, changes)
    for found, expected in zip(answers, brute_vary(predictor, rows, changes), strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("scale", [1e-22, 1, 1e14])
@pytest.mark.parametrize("power", [1, 2])
def test_neighbours_among_outliers_and_beyond_the_range_of_float32(workers, scale, power):
    rng = np.random.default_rng(0)
    train, rows = (rng.standard_t(1.5, (count, 7)) * scale * 10.0 ** np.arange(-3, 4) for count in (700, 100))
    predictor = bare(KNeighborsRegressor(weights="distance", p=power), train, rng.normal(size=700))
    (found,) = served(predictor, rows, workers).vary(rows, [Change((), np.empty((1, 0)))])
    np.testing.assert_allclose(found[:, 0], predictor(rows), atol=1e-10)


@pytest.mark.parametrize("algorithm", ["brute", "kd_tree"])
@pytest.mark.parametrize(("fitted_on", "given"), [("f4", "f8"), ("f8", "f4"), ("f8", "i8")])
def test_neighbours_break_ties_in_the_dtype_that_they_are_given(workers, algorithm, fitted_on, given):
    rng = np.random.default_rng(0)
    train, rows = (rng.integers(12, size=(count, 3)) / (1 if given == "i8" else 10) for count in (300, 60))
    model = KNeighborsRegressor(algorithm=algorithm, p=1)
    predictor = bare(model, train.astype(fitted_on), rng.normal(size=300))
    predictor = replace(predictor, to_input=lambda rows: rows.astype(given))
    (found,) = served(predictor, rows, workers).vary(rows, [Change((), np.empty((1, 0)))])
    np.testing.assert_allclose(found[:, 0], model.predict(rows.astype(given))[:, None], atol=1e-12)
