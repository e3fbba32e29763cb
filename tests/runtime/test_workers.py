import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

import catboost
import lightgbm
import numpy as np
import pytest
import sklearn
import xgboost
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import BaggingRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

from reportgen.engines import batched
from reportgen.engines.choice import choose_engine
from reportgen.errors import InputError
from reportgen.runtime import pickling, scoring
from reportgen.runtime.processes import WarmPool
from reportgen.runtime.workers import open_workers
from tests.engines.models import NUMBERS, frame_of, function_of, make_rows, predictor_of

ROWS, TARGET = make_rows(1000)
TABLE = frame_of(ROWS, NUMBERS)


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(batched, "BATCH_ROWS", 250)


@pytest.fixture
def every_model_is_slow(monkeypatch):
    monkeypatch.setattr(scoring, "SLOW_SECONDS", 0)
    monkeypatch.setattr(scoring, "SLOW_SECONDS_PER_CELL", 0)


def pool_sizes():
    return {pool["num_threads"] for pool in threadpool_info()}


def test_thread_pools_are_pinned_inside_and_restored_after():
    with threadpool_limits(2):
        before, threads = pool_sizes(), threading.active_count()
        with pytest.raises(KeyboardInterrupt), open_workers(2) as workers:
            assert [pool_sizes(), *workers.map(lambda _: pool_sizes(), range(2))] == [{1}] * 3
            raise KeyboardInterrupt
        assert (pool_sizes(), threading.active_count()) == (before, threads)


def test_no_jobs_is_refused():
    with pytest.raises(InputError, match="--jobs"), open_workers(0):
        pass


@pytest.mark.parametrize(
    "model",
    [
        MLPRegressor(hidden_layer_sizes=(30,), max_iter=3),
        KNeighborsRegressor(algorithm="brute", n_jobs=-1),
        BaggingRegressor(n_estimators=6, n_jobs=1),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_bits_do_not_depend_on_jobs(model):
    predictor = predictor_of(model.fit(TABLE, TARGET), NUMBERS)

    def predictions(jobs):
        with open_workers(jobs) as workers:
            return choose_engine(predictor, ROWS, workers).predict(ROWS)

    np.testing.assert_allclose(predictions(1)[:, 0], model.predict(TABLE), atol=1e-12)
    assert predictions(1).tobytes() == predictions(3).tobytes()


def test_tables_that_were_predicted_ahead_keep_their_answers_and_errors():
    model, calls = BaggingRegressor(KNeighborsRegressor(), 2).fit(TABLE, TARGET), []
    predictor = predictor_of(model, NUMBERS)
    predictor = replace(predictor, call=lambda table, own=predictor.call: calls.append(len(table)) or own(table))
    backwards, refused = ROWS[::-1], np.full_like(ROWS, np.inf)
    with open_workers(2) as workers:
        engine = choose_engine(predictor, ROWS, workers, [ROWS, backwards, refused])
        calls.clear()
        np.testing.assert_allclose(engine.predict(backwards)[::-1, 0], model.predict(TABLE), atol=1e-12)
        np.testing.assert_allclose(engine.predict(ROWS)[:, 0], model.predict(TABLE), atol=1e-12)
        with pytest.raises(ValueError, match="infinity"):
            engine.predict(refused)
    assert not calls


def test_threads_follow_the_callers_scikit_learn_settings(workers):
    with sklearn.config_context(transform_output="pandas"):
        by_name = make_column_transformer(("passthrough", ["age"]))
        model = make_pipeline(StandardScaler(), by_name, KNeighborsRegressor()).fit(TABLE, TARGET)
        found = choose_engine(predictor_of(model, NUMBERS), ROWS, workers).predict(ROWS)
        np.testing.assert_array_equal(found[:, 0], model.predict(TABLE))


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_a_booster_works_as_a_copy_with_one_thread():
    for booster in lightgbm.LGBMRegressor(n_estimators=3, verbose=-1), xgboost.XGBRegressor(n_estimators=3):
        model = make_pipeline(StandardScaler(), booster.set_params(n_jobs=2)).fit(TABLE, TARGET)
        copy = pickling.for_threads(predictor_of(model, NUMBERS))
        assert (copy.estimator[-1].n_jobs, booster.n_jobs) == (1, 2)
        np.testing.assert_array_equal(copy(ROWS)[:, 0], model.predict(TABLE))
    cat = catboost.CatBoostRegressor(iterations=3, verbose=0, allow_writing_files=False, thread_count=1).fit(
        TABLE, TARGET
    )
    copy = pickle.loads(pickling.pickled(predictor_of(cat, NUMBERS)))
    assert copy.estimator.predict.keywords == {"thread_count": 1}
    np.testing.assert_array_equal(copy(ROWS)[:, 0], cat.predict(TABLE))


@pytest.mark.parametrize("place", ["alone", "pipeline", "frozen pipeline"])
def test_a_users_function_is_called_from_the_callers_thread_only(workers, place):
    callers = set()

    def function(rows):
        callers.add(threading.get_ident())
        return np.asarray(rows)[:, :1]

    model = make_pipeline(FunctionTransformer(function), KNeighborsRegressor()).fit(TABLE, TARGET)
    if place == "frozen pipeline":
        model = pytest.importorskip("sklearn.frozen").FrozenEstimator(model)
    predictor = function_of(function, 6) if place == "alone" else predictor_of(model, NUMBERS)
    choose_engine(predictor, ROWS, workers, [ROWS]).predict(ROWS)
    assert callers == {threading.get_ident()}


def test_the_libraries_own_functions_may_run_on_threads():
    logged = make_column_transformer((FunctionTransformer(np.log1p), make_column_selector("age")))
    model = make_pipeline(logged, SelectKBest(f_regression, k=1), KNeighborsRegressor()).fit(TABLE, TARGET)
    assert pickling.for_threads(predictor_of(model, NUMBERS)) is not None


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.usefixtures("every_model_is_slow")
def test_a_slow_function_moves_to_processes_and_its_errors_come_back(tmp_path):
    def function(rows):
        (tmp_path / str(os.getpid())).touch()
        return np.asarray_chkfinite(rows)[:, 0] ** 3

    def computed_elsewhere():
        (tmp_path / str(os.getpid())).unlink(missing_ok=True)
        np.testing.assert_array_equal(engine.predict(ROWS)[:, 0], ROWS[:, 0] ** 3)
        return not (tmp_path / str(os.getpid())).exists()

    with open_workers(2) as workers:
        engine = choose_engine(function_of(function, 6), ROWS, workers)
        wait_for(computed_elsewhere)
        with pytest.raises(ValueError, match="infs or NaNs"):
            engine.predict(ROWS * np.nan)


@pytest.mark.usefixtures("every_model_is_slow")
def test_a_function_that_cannot_travel_or_changes_on_the_way_stays_here(tmp_path, caplog):
    caplog.set_level(logging.INFO, "reportgen")
    lock, home = threading.Lock(), os.getpid()

    def unpicklable(rows):
        with lock:
            return rows[:, 0]

    def homesick(rows):
        (tmp_path / str(os.getpid() == home)).touch()
        return rows[:, 0] * (os.getpid() == home)

    with open_workers(2) as workers:
        engines = [choose_engine(function_of(each, 6), ROWS, workers) for each in (unpicklable, homesick)]
        engines[1].predict(ROWS)
        wait_for((tmp_path / "False").exists)
        for engine in engines * 5:
            time.sleep(0.02)
            np.testing.assert_array_equal(engine.predict(ROWS)[:, 0], ROWS[:, 0])
    assert "pickle" in caplog.text and "predicts differently" in caplog.text


def test_a_pool_shares_the_work_with_its_caller(monkeypatch):
    def process_id(item):
        time.sleep(0.02)
        return os.getpid()

    monkeypatch.setattr(WarmPool, "running", {})
    WarmPool.start(2, int)
    pool, items = WarmPool.running[2], list("abcdefgh")
    worker = pool.executor.submit(os.getpid).result()
    found = pool.map(process_id, process_id, items)
    assert (list(found), found["a"], found["h"]) == (items, worker, os.getpid())


@pytest.mark.skipif(os.name != "posix", reason="Sends Ctrl-C to one thread.")
def test_ctrl_c_ends_a_wait_that_it_does_not_wake(request):
    released, was_released = threading.Event(), []

    def work(item):
        if not item:
            time.sleep(0.05)
            signal.pthread_kill(threading.get_ident(), signal.SIGINT)
            was_released.append(released.wait(20))

    request.addfinalizer(
        partial(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler))
    )
    with open_workers(2) as workers:
        with pytest.raises(KeyboardInterrupt):
            workers.map(work, [0, 1])
        released.set()
    assert was_released == [True]


ENDLESS = """
import os, signal, sys, time, numpy as np
from reportgen.engines.choice import choose_engine
from reportgen.runtime import scoring
from reportgen.runtime.workers import open_workers
from reportgen.engines.base import Predictor

def call(rows, home=os.getpid()):
    if os.getpid() != home and rows[0, 0]:
        print(os.getpid(), flush=True)
        time.sleep(600)
    time.sleep(0.02)
    return np.zeros((len(rows), 1))

signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with it ignored.
scoring.SLOW_SECONDS = 0
try:
    with open_workers(2) as workers:
        engine = choose_engine(Predictor("m", call, (0,), (0,), np.asarray, call), np.zeros((9, 1)), workers)
        engine.predict(np.zeros((9, 1)))
        while True:
            engine.predict(np.ones((9, 1)))
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.mark.skipif(os.name != "posix", reason="Sends Ctrl-C to a process group.")
def test_ctrl_c_ends_the_processes_and_leaves_nothing(tmp_path):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", ENDLESS], env=environment, start_new_session=True, **pipes) as run:
        try:
            worker = int(run.stdout.readline())
            os.killpg(run.pid, signal.SIGINT)
            complaints = run.communicate(timeout=60)[1]
            with pytest.raises(ProcessLookupError):
                os.kill(worker, 0)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)
    assert (run.returncode, complaints, list(tmp_path.iterdir())) == (130, "", [])
