"""The manual's commands and snippets run, and its reference lists are complete."""

import contextlib
import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

import reportgen
from examples import king_county
from reportgen.cli import audit as audit_command
from reportgen.record.codec import encode
from reportgen.settings import Settings
from tests.command import reportgen_in
from tests.problems import TASKS, audit, blurred, problem

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def run_commands(folder, text):
    """Installing and testing are left to the tests of packaging and to CI."""
    for line in re.findall(r"^(?:\s*- run: |uv run --no-dev )?reportgen (.*)", text.replace("\\\n", ""), re.MULTILINE):
        reportgen_in(folder, *shlex.split(line, comments=True))


def replay(folder, session):
    """Each command ends as its comment says, and prints the lines under it."""
    for command, shown in re.findall(r"^\$ reportgen (.*)\n((?:[^$].*\n)+)", session, re.MULTILINE):
        said = reportgen_in(folder, *shlex.split(command, comments=True), status=int("# exits with 1" in command))
        assert [line for line in shown.splitlines() if line not in said] == [], said


@pytest.fixture(scope="module")
def houses():
    """The manual's running example, on fewer rows."""
    train, test, features = king_county.load()
    models = king_county.fit(train[:600], features)
    assert np.isfinite(models["forest"].predict(test[features][:1])).all()
    return {"train": train[:600], "test": test[:300], **models}


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_commands_and_snippets_run(page, houses, tmp_path):
    """The policy and the signing in release.md are run by judging/test_policy.py and cli/test_release.py."""
    for name, value in houses.items():
        value.to_csv(tmp_path / f"{name}.csv", index=False) if name in ("train", "test") else joblib.dump(
            value, tmp_path / f"{name}.joblib"
        )
    for month, rows in ("january", houses["test"][:150]), ("february", houses["test"][150:]):
        rows.to_csv(tmp_path / f"{month}.csv", index=False)
    names = dict(houses)
    for language, text in blocks(page):
        if language == "sh" and "ssh-keygen" not in text:
            run_commands(tmp_path, text)
        elif language == "console":
            replay(tmp_path, text)
        elif text.startswith("# reportgen/"):
            continue  # A file for the package, which test_architecture.py adds to it.
        elif language == "python":
            with contextlib.chdir(tmp_path):
                exec(text, names)
            assert "reportgen.audit(" not in text or names["report"].exit_status == 0
        elif language in ("toml", "jinja"):
            path = tmp_path / text.split()[1]  # The first line is a comment that names the file.
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        else:
            assert language in ("sh", "text", "yaml")


def test_the_example_of_releases_and_then_the_ci_job_run(tmp_path, capsys):
    shutil.copy(ROOT / "examples" / "release.toml", tmp_path)
    with contextlib.chdir(tmp_path):
        runpy.run_path(str(ROOT / "examples" / "release.py"))
    assert "Version 1.1 is blocked." in capsys.readouterr().out
    assert reportgen.load(tmp_path / "v1.2.html").exit_status == 0
    decisions = reportgen.history(sorted(tmp_path.glob("v*.html"))).tables["releases"]["decision"]
    assert decisions.tolist() == ["pass", "blocked", "pass"]
    assert "2 passed and 1 was blocked" in (tmp_path / "history.html").read_text(encoding="utf-8")
    assert (tmp_path / "production.skops").read_bytes() == (tmp_path / "v1.2.skops").read_bytes()

    run_commands(tmp_path, dict(blocks(ROOT / "docs" / "release.md"))["yaml"])
    assert "improves" in (tmp_path / "changes.md").read_text()


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_option_and_setting_is_listed():
    page = (ROOT / "docs" / "command.md").read_text()
    shown = [option for option in audit_command.params if not getattr(option, "hidden", False)]
    options = [name for option in shown for name in option.opts if name.startswith("--")]
    assert [name for name in [*options, *Settings.__struct_fields__] if not re.search(f"`{name}[` ]", page)] == []


def test_the_list_of_tables_is_that_of_the_row_types():
    assert (ROOT / "docs" / "tables.md").read_text() == runpy.run_path(str(ROOT / "docs" / "tables.py"))["page"]()


@pytest.mark.parametrize("task", TASKS)
def test_every_table_is_listed_with_its_columns(task):
    listed = dict(re.findall(r"(?m)^\| `(\w+)`[*†]* \| (.*?) \|", (ROOT / "docs" / "tables.md").read_text()))
    (model, test), (_, train) = problem(task, 200), problem(task, 200, seed=1)
    test["when"] = pd.date_range("2024-01-01", periods=200)
    report = audit(
        {"true": model, "blind": blurred(model)}, test, "y", train=train, groups=["idle"], time="when", effort="quick"
    )
    by_class = ", label" if task == "multiclass" else ""
    found = {name: ", ".join(table.columns) for name, table in report.tables.items()}
    assert found == {name: listed[name].replace(", [label]", by_class) for name in found}


def test_every_field_of_the_record_is_listed():
    page = (ROOT / "docs" / "record.md").read_text()
    stored = json.loads(encode(reportgen.load(ROOT / "tests" / "archive" / "format_1" / "audit.json").record, "audit"))
    record = stored["record"]
    parts = [stored, record, record["provenance"], record["provenance"]["sources"][0], record["task"]]
    parts += [record[name][0] for name in ("features", "models", "analyses", "findings", "checks", "gates")]
    assert [field for part in parts for field in part if f"`{field}`" not in page] == []
