import os
import re
import signal
import subprocess
import sys
import time
import tomllib

import pytest

import reportgen
from reportgen.settings import Settings
from tests.command import reportgen_in

AUDIT = [
    "audit",
    "-m",
    "linear.joblib",
    "-m",
    "forest.joblib",
    "--trust",
    "--data",
    "test.csv",
    "--target",
    "y",
    "--jobs",
    "1",
]
BRIEF = [*AUDIT, "--only", "performance,comparison", "--effort", "quick"]


def test_help_imports_no_numeric_library():
    for command in ([], ["audit"]):
        run = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "reportgen", *command, "--help"], capture_output=True, text=True
        )
        assert run.stdout.startswith("Usage: reportgen")
        assert not re.search(r"\b(numpy|pandas|scipy|sklearn|matplotlib|numba)\b", run.stderr)


def test_it_writes_audit_html_and_closes_with_the_verdict(folder):
    printed = reportgen_in(folder, *BRIEF)
    assert f"writing\n{reportgen.load(folder / 'audit.html').verdict}" in printed
    assert printed.endswith("Wrote audit.html\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "new/audit.html", "--data", "absent.csv"], "There is no file absent.csv"),
        (["-o", "audit.docx", "--data", "absent.csv"], "End its name in one of .html"),
        (["-o", "test.json", "--data", "test.json"], "it is one of the inputs"),
        (["--target", "yy"], "Did you mean 'y'"),
        (["--skip", "shapely"], "Did you mean 'shapley'"),
        (["--templates", "nowhere"], "There is no folder nowhere"),
        (["--effort", "huge"], "is not one of"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_the_folder_as_it_was(folder, arguments, message):
    (folder / "audit.html").write_text("the last release")
    (folder / "test.json").write_text("{}")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert message in reportgen_in(folder, *BRIEF, *arguments, status=2)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Pass --data FILE"),
        (["--data", "test.csv"], "Pass --target COLUMN"),
        (["--data", "test.csv", "--target", "y"], "Pass --model FILE"),
    ],
)
def test_what_is_missing_is_named(folder, arguments, message):
    assert message in reportgen_in(folder, "audit", *arguments, status=2)


def test_a_full_disk_replaces_no_file(folder, monkeypatch):
    (folder / "audit.md").write_text("the last release")
    before, flushes = set(folder.iterdir()), iter([None])

    def flush_once(descriptor):
        if next(flushes, True):
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", flush_once)
    assert "No space left" in reportgen_in(folder, *BRIEF, "-o", "audit.md", "-o", "audit.json", status=2)
    assert set(folder.iterdir()) == before
    assert (folder / "audit.md").read_text() == "the last release"


def test_fail_on_exits_with_1_after_writing(folder):
    on_training_rows = [*AUDIT, "--train", "test.csv", "--only", "drift", "-o", "audit.json"]
    assert "critical" in reportgen_in(folder, *on_training_rows)
    (folder / "audit.json").unlink()
    reportgen_in(folder, *on_training_rows, "--fail-on", "critical", status=1)
    assert (folder / "audit.json").exists()


class TestSettingsFile:
    HEAD = 'data = "../test.csv"\ntarget = "y"\noutput = "out.json"\neffort = "quick"\nonly = ["performance"]\n'

    def write(self, folder, text):
        (folder / "config").mkdir(exist_ok=True)
        (folder / "config" / "audit.toml").write_text(f'{self.HEAD}{text}\n[models]\nnew = "../forest.joblib"\n')
        return ["audit", "config/audit.toml", "--trust"]

    def test_paths_are_relative_to_the_file_and_options_override_it(self, folder):
        reportgen_in(folder, *self.write(folder, 'seed = 4\n[about]\ntitle = "Ours"'), "--seed", 9)
        record = reportgen.load(folder / "config" / "out.json").record
        assert (record.settings.seed, record.settings.about.title, record.models[0].label) == (9, "Ours", "new")

    @pytest.mark.parametrize(
        ("text", "message"),
        [
            ("trust = true", "cannot grant"),
            ('weigth = "w"', "Did you mean 'weight'"),
            ("[limits]\ncorelation = 0.5", "Did you mean 'correlation'"),
            ('jobs = "many"', "jobs"),
            ("seed = ", "not a TOML file"),
            ("seed = " + "[" * 5000, "not a TOML file"),
        ],
    )
    def test_a_bad_key_is_named(self, folder, text, message):
        assert message in reportgen_in(folder, *self.write(folder, text), status=2)

    def test_it_cannot_send_work_to_a_scheduler_without_trust(self, folder):
        arguments = self.write(folder, 'scheduler = "tcp://127.0.0.1:1"')[:-1]
        assert "names a scheduler" in reportgen_in(folder, *arguments, status=2)

    @pytest.mark.parametrize(("bound", "more", "status"), [(99, [], 0), (0.1, [], 1), (99, ["--only", "data"], 2)])
    def test_a_gate_sets_the_exit_status_and_the_report_is_written(self, folder, bound, more, status):
        assert "Gate " in reportgen_in(
            folder, *self.write(folder, f"[require]\nmax = {{ rmse = {bound} }}"), *more, status=status
        )
        assert (folder / "config" / "out.json").exists()

    def test_init_writes_every_setting_and_overwrites_nothing(self, tmp_path):
        reportgen_in(tmp_path, "init")
        uncommented = tomllib.loads(re.sub(r"(?m)^# (\[|\w+ = )", r"\1", (tmp_path / "audit.toml").read_text()))
        assert set(Settings.__struct_fields__) <= set(uncommented)
        (tmp_path / "audit.toml").write_text(
            re.sub(r"(?m)^# (\[|(?!logo|templates|cv)\w+ = )", r"\1", (tmp_path / "audit.toml").read_text())
        )
        assert re.search("test.csv|model.skops", reportgen_in(tmp_path, "audit", status=2))
        assert "already exists" in reportgen_in(tmp_path, "init", status=2)


@pytest.mark.skipif(os.name != "posix", reason="Needs a pseudo-terminal and signals.")
class TestOnATerminal:
    def test_a_progress_bar_shows(self, folder):
        ours, theirs = os.openpty()
        command = [sys.executable, "-m", "reportgen", *BRIEF, "-o", "a.json"]
        process = subprocess.Popen(
            command, cwd=folder, stderr=theirs, stdout=subprocess.DEVNULL, env={**os.environ, "TERM": "xterm"}
        )
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(4096):
                shown += chunk
            raise OSError  # Linux ends a terminal with an error, and other systems with no data.
        assert process.wait() == 0
        assert "━" in shown.decode()

    def test_ctrl_c_ends_a_run_cleanly(self, folder):
        (folder / "slow.py").write_text(
            "import pathlib, time\ndef model(rows):\n"
            "    pathlib.Path('started').touch()\n    time.sleep(0.5)\n    return rows['x']\n"
        )
        command = [
            sys.executable,
            "-m",
            "reportgen",
            "audit",
            "-m",
            "slow.py:model",
            "--trust",
            "--data",
            "test.csv",
            "--target",
            "y",
        ]
        process = subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True, start_new_session=True)
        while not (folder / "started").exists() and process.poll() is None:
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGINT)
        assert process.communicate()[1].endswith("\nInterrupted. Nothing was written.\n")
        assert process.returncode == 2
        assert not list(folder.glob("*audit*"))
