"""Signals, terminals and threads: the audit ends with the right status, and leaves things as it found them."""

import contextlib
import gc
import logging
import os
import signal
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib as mpl
import pytest
from threadpoolctl import threadpool_info

import reportgen
from reportgen.runtime.interrupts import Terminated, interruptible
from tests.problems import audit, problem

SLOW_MODEL = """
import os, pathlib, time, traceback
from reportgen.runtime import scoring
scoring.SLOW_SECONDS = scoring.SLOW_SECONDS_PER_CELL = 0
HOME = os.getpid()

def predict(rows):
    if os.getpid() != HOME:
        pathlib.Path("abroad").touch()
    if scoring.__file__ in (frame.filename for frame in traceback.extract_stack()) or os.getpid() != HOME:
        time.sleep(0.2)  # Only in the analyses: reading a function takes some seventy calls.
    return rows["x"]
"""
COMMAND = [sys.executable, "-m", "reportgen", "audit", "--data", "test.csv", "--target", "y", "-o", "a.md"]
LIBRARY = "import reportgen; reportgen.audit('m.py:predict', 'test.csv', 'y', trust=True, jobs=2)"


@pytest.fixture
def work(tmp_path):
    (tmp_path / "scratch").mkdir()
    problem("regression", 200)[1].drop(columns="shade").to_csv(tmp_path / "test.csv", index=False)
    return tmp_path


@contextlib.contextmanager
def handling(number, handler):
    before = signal.signal(number, handler)
    try:
        yield
        assert signal.getsignal(number) is handler
    finally:
        signal.signal(number, before)


@pytest.mark.parametrize(
    ("is_command", "send", "number", "status"),
    [
        (True, os.killpg, signal.SIGHUP, 2),
        (True, os.kill, signal.SIGTERM, 2),
        (False, os.kill, signal.SIGTERM, -signal.SIGTERM),
        (False, os.kill, signal.SIGKILL, -signal.SIGKILL),
    ],
)
def test_a_signal_leaves_no_process_and_no_file(work, is_command, send, number, status):
    (work / "m.py").write_text(SLOW_MODEL)
    line = [*COMMAND, "-qm", "m.py:predict", "--trust", "--jobs=2"] if is_command else [sys.executable, "-c", LIBRARY]
    environment = {**os.environ, "TMPDIR": str(work / "scratch")}
    with (
        handling(signal.SIGHUP, signal.SIG_DFL),  # Under nohup, the child would inherit an ignored SIGHUP.
        subprocess.Popen(line, cwd=work, env=environment, stderr=subprocess.PIPE, start_new_session=True) as run,
    ):
        try:
            while not (work / "abroad").exists() and run.poll() is None:
                time.sleep(0.05)
            send(run.pid, number)
            said = run.communicate(timeout=30)[1].decode()  # Every process of the audit holds the pipe open.
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)
    assert run.returncode == status
    assert number == signal.SIGKILL or said.strip() == "Interrupted. Nothing was written." * is_command
    assert {path.name for path in work.rglob("*") if path.is_file()} == {"m.py", "test.csv", "abroad"}


def test_an_interrupted_command_does_not_wait_for_a_thread_that_is_stuck(work):
    stuck = "import threading\nthreading.Thread(target=threading.Event().wait).start()\nraise KeyboardInterrupt\n"
    (work / "m.py").write_text(stuck)
    assert subprocess.run([*COMMAND, "-m", "m.py:predict", "--trust"], cwd=work, timeout=60).returncode == 2


def test_sigterm_half_way_through_writing_leaves_no_draft(tmp_path, monkeypatch):
    report = audit(*problem("regression", 50), "y", only=["data"])
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    with handling(signal.SIGTERM, signal.SIG_DFL), interruptible(), pytest.raises(Terminated):
        report.save(tmp_path / "a.json")
    assert not list(tmp_path.iterdir())


def test_an_audit_under_nohup_outlives_its_terminal():
    own = reportgen.Analysis("mine", lambda *_: signal.raise_signal(signal.SIGHUP) or {})
    with handling(signal.SIGHUP, signal.SIG_IGN):
        assert not audit(*problem("regression", 50), "y", only=["mine"], analyses=[own]).failures


def test_a_programs_own_exit_on_sigterm_is_not_taken_for_a_failed_analysis():
    own = reportgen.Analysis("mine", lambda *_: signal.raise_signal(signal.SIGTERM))
    with handling(signal.SIGTERM, lambda *_: sys.exit(7)), pytest.raises(SystemExit, match="7"):
        audit(*problem("regression", 50), "y", only=["mine"], analyses=[own])


class TestTerminals:
    LINE = (*COMMAND, "-m", "m.py:predict", "--trust", "--only", "performance", "--jobs", "1")

    @pytest.fixture(autouse=True)
    def talkative_model(self, work):
        (work / "m.py").write_text("def predict(rows):\n    print('\\u5e74', flush=True)\n    return -9 * rows['x']\n")

    def test_a_pipe_that_nobody_reads_changes_no_status(self, work):
        reading, writing = os.pipe()
        os.close(reading)
        assert subprocess.run(self.LINE, cwd=work, stdout=writing, stderr=writing).returncode == 0
        narrow = {**os.environ, "PYTHONIOENCODING": "ascii"}
        assert subprocess.run([*COMMAND, "--no-such-option"], stderr=writing, env=narrow).returncode == 2
        os.close(writing)
        assert (work / "a.md").exists()

    def test_streams_that_were_never_open_change_no_status(self, work):
        line = ["sh", "-c", '"$@" >&- 2>&-', "sh", *self.LINE, "--fail-on", "critical"]
        assert subprocess.run(line, cwd=work).returncode == 1
        assert (work / "a.md").read_text().startswith("## Model audit")

    def test_a_model_that_closes_the_streams_changes_no_status(self, work):
        closing = (
            "import sys\ndef predict(rows):\n    sys.stdout.close()\n    sys.stderr.close()\n    return rows['x']\n"
        )
        (work / "m.py").write_text(closing)
        done = subprocess.run(self.LINE, cwd=work, capture_output=True)
        assert done.returncode == 0 and b"Wrote a.md" in done.stdout

    def test_a_minus_sign_survives_a_narrow_encoding(self, work):
        done = subprocess.run(
            self.LINE, cwd=work, env={**os.environ, "PYTHONIOENCODING": "cp1252"}, capture_output=True
        )
        assert done.returncode == 0
        assert "R^2 -" in done.stdout.decode("ascii").replace("is ", "")


def test_the_command_runs_a_models_exit_handlers_and_keeps_what_they_print(work):
    (work / "m.py").write_text("import atexit\natexit.register(print, 'farewell')\npredict = lambda rows: rows['x']")
    options = ["-m", "m.py:predict", "--trust", "--only", "data", "--quiet"]
    done = subprocess.run([*COMMAND, *options], cwd=work, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "farewell\n")


def test_a_model_that_changes_the_folder_does_not_move_the_report(work, monkeypatch):
    def wandering(rows):
        os.chdir(work / "scratch")
        return rows["x"]

    monkeypatch.chdir(work)
    audit(wandering, problem("regression", 50)[1], "y", only=["data"]).save("a.json")
    assert (work / "a.json").exists()


def test_audits_in_threads_give_the_same_bytes_and_leave_the_process_as_it_was(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")

    def page(seed):
        report = audit(*problem("regression", 80, seed), "y", only=["calibration", "importance"], effort="quick")
        return report.document.as_bytes(".html")

    def state():
        loggers = [dict(vars(logging.getLogger(name)), _cache=None) for name in ("", "weasyprint")]
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)]
        settings = dict(dict.items(mpl.rcParams)), gc.get_threshold()
        return settings, [*warnings.filters], threadpool_info(), [*sys.path], dict(os.environ), loggers, handlers

    alone = [page(seed) for seed in range(3)]
    before = state()
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(page, range(3))) == alone
    assert state() == before
