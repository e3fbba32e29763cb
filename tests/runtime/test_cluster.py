"""A real Dask cluster on loopback."""

import os
import socket
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster

import reportgen
from reportgen.engines import batched
from reportgen.engines.choice import choose_engine
from reportgen.errors import InputError
from reportgen.runtime import cluster
from reportgen.runtime.workers import open_workers
from tests.engines.models import NUMBERS, frame_of, function_of, make_rows

ROWS, TARGET = make_rows()


def local_cluster(workers):
    options = {"dashboard_address": None, "worker_dashboard_address": None, "silence_logs": 60}
    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        **options,
    )


@pytest.fixture(scope="module")
def address():
    with local_cluster(2) as running:
        yield running.scheduler_address


def test_the_tables_are_equal_on_a_cluster_that_loses_a_worker(address, tmp_path, monkeypatch):
    monkeypatch.setattr(batched, "BATCH_ROWS", 2000)
    home, log, lost = os.getpid(), tmp_path / "calls", tmp_path / "lost"

    def model(table):
        if os.getpid() != home:
            with log.open("a") as file:
                file.write(".")
            if log.stat().st_size > 5 and not lost.exists():
                lost.touch()
                os._exit(1)
        return np.sin(table["size"] * table["rooms"]) + np.sqrt(np.abs(table["age"]))

    data = frame_of(ROWS, NUMBERS).assign(y=TARGET)
    options = {"only": ["importance", "profiles", "shapley"], "effort": "quick"}
    here = reportgen.audit(model, data, "y", jobs=1, **options).tables
    assert not log.exists()
    there = reportgen.audit(model, data, "y", scheduler=address, **options).tables
    assert lost.exists() and log.stat().st_size > 10
    assert {"importance", "profiles"} <= here.keys() == there.keys()
    for name, table in here.items():
        pd.testing.assert_frame_equal(there[name], table, check_exact=True)


def test_the_models_own_errors_come_back(address):
    with open_workers(1, address) as workers:
        engine = choose_engine(function_of(lambda rows: np.asarray_chkfinite(rows)[:, 0], 6), ROWS, workers)
        with pytest.raises(ValueError, match="infs or NaNs"):
            engine.predict(ROWS * np.nan)


def test_a_model_that_cannot_travel_or_changes_on_the_way_is_refused(address):
    lock, home = threading.Lock(), os.getpid()
    with open_workers(1, address) as workers:
        with pytest.raises(InputError, match="cannot run on the cluster"):
            choose_engine(function_of(lambda rows: rows[:, 0] + lock.locked(), 6), ROWS, workers)
        with pytest.raises(InputError, match="predicts differently on the cluster"):
            choose_engine(function_of(lambda rows: rows[:, 0] * (os.getpid() == home), 6), ROWS, workers)


def test_a_cluster_without_workers_is_not_waited_for_forever(monkeypatch):
    monkeypatch.setattr(cluster, "NO_WORKERS_SECONDS", 0)
    with (
        local_cluster(0) as empty,
        open_workers(1, empty.scheduler_address) as workers,
        pytest.raises(InputError, match="no workers"),
    ):
        choose_engine(function_of(lambda rows: rows[:, 0], 6), ROWS, workers)


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        port = reserved.getsockname()[1]
        for address in f"tcp://127.0.0.1:{port}", f"nonsense://127.0.0.1:{port}":
            with pytest.raises(InputError, match="No Dask scheduler answers"), open_workers(1, address):
                pass


def test_missing_dask_is_named_with_its_install_command(address, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match="pip install distributed"), open_workers(1, address):
        pass
