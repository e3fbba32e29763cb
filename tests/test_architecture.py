"""The rules of docs/architecture.md, and its two recipes followed in a copy of the package."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import reportgen
from reportgen.tasks import TASKS
from tests.document.reading import prose
from tests.problems import problem

ROOT = Path(__file__).parents[1]
SOURCES = [path for path in sorted((ROOT / "reportgen").rglob("*.py")) if "tasks" not in path.relative_to(ROOT).parts]
TEMPLATES = sorted((ROOT / "templates").rglob("*.j2"))


def conditions(tree):
    """Each expression whose truth is asked."""
    for node in ast.walk(tree):
        if isinstance(node, ast.If | ast.IfExp | ast.While):
            yield node.test
        elif isinstance(node, ast.BoolOp):
            yield from node.values
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            yield node.operand
        elif isinstance(node, ast.comprehension):
            yield from node.ifs
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "bool":
            yield from node.args


def test_only_the_tasks_know_their_kinds():
    kinds = "|".join({each.__name__ for task in TASKS for each in task.__mro__[:-3]})
    knowing = re.compile(rf"""task(\.info)?\.kind\b|["'](binary|multiclass)["']|tasks\.\w+ import .*\b({kinds})\b""")
    found = [
        f"{path.relative_to(ROOT)}: {line.strip()}"
        for path in [*SOURCES, *TEMPLATES]
        for line in path.read_text().splitlines()
        # The boosters' objectives and the migration of stored records name kinds for reasons of their own.
        if knowing.search(line) and not {"libraries", "migration.py"} & set(path.parts)
    ]
    found += [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for path in SOURCES
        for node in conditions(ast.parse(path.read_text()))
        if re.search(r"task(\.info)?\.classes$", ast.unparse(node))
    ]
    found += [
        path.name for path in TEMPLATES if re.search(r"\b(if|and|or|not) task\.classes(?![\[\w]| \|)", path.read_text())
    ]
    assert found == []


@pytest.mark.parametrize("path", TEMPLATES, ids=lambda path: str(path.relative_to(ROOT / "templates")))
def test_a_template_fits_a_screen_and_does_not_search(path):
    text = path.read_text()
    assert [line for line in text.splitlines() if len(line) > 120 and "Content-Security-Policy" not in line] == []
    assert re.findall(r"namespace\(|selectattr|rejectattr|groupby", text) == []


def test_tests_import_no_benchmark():
    tests = (ROOT / "tests").rglob("*.py")
    assert [path.name for path in tests if re.search(r"(?m)^(from|import) benchmarks", path.read_text())] == []


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """Runs the command of a package that has gained the page's two files, and a line for each."""
    copy = tmp_path_factory.mktemp("extended")
    for folder in "reportgen", "templates":
        shutil.copytree(ROOT / folder, copy / folder)
    page = (ROOT / "docs" / "architecture.md").read_text()
    for name, source in re.findall(r"(?s)```python\n# (reportgen/\S+)\n(.*?)```", page):
        (copy / name).write_text(source)
        registry = (copy / name).with_name("__init__.py")
        registry.write_text(re.sub(r"(?m)^_NAMES = \(", f'\\g<0>"{Path(name).stem}", ', registry.read_text()))
    test, train = (problem("regression", 400, seed)[1].drop(columns="shade") for seed in (1, 2))
    test.to_csv(copy / "test.csv", index=False)
    train.to_csv(copy / "train.csv", index=False)
    (copy / "m.py").write_text("low = lambda rows: 3 * rows['x'] + rows['z']\nflat = lambda rows: 0 * rows['x'] + 4")
    line = (
        "-m reportgen audit -m m.py:low -m m.py:flat --trust --data test.csv --train train.csv --target y --task median"
    )
    line += " --group count --effort quick --jobs 1 -o a.html -o a.md -o a.json"
    done = subprocess.run(
        [sys.executable, *line.split()],
        cwd=copy,
        env={**os.environ, "PYTHONPATH": str(copy)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return copy, test


def test_a_topic_is_one_file_and_one_line(extended):
    copy, test = extended
    share = np.mean(test["y"] > 3 * test["x"] + test["z"])
    assert f"low predicts too little in {share:.0%} of the rows" in prose(copy / "a.html")
    assert "Residuals above 0 are counted" in prose(copy / "a.html")
    assert reportgen.load(copy / "a.json").tables["signs"]["share"][0] == pytest.approx(share)


def test_a_task_is_one_file_and_one_line_and_is_never_taken_for_least_squares(extended):
    copy, test = extended
    report = reportgen.load(copy / "a.json")
    scores = report.tables["metrics"].query("split == 'test'").set_index("model")
    assert scores["metric"].tolist() == ["pinball"] * 2
    assert scores.loc["flat", "value"] == pytest.approx(np.mean(np.abs(test["y"] - 4)) / 2)
    assert set(report.tables["importance_losses"]["metric"]) == {"pinball"}
    assert [finding.models for finding in report.findings if finding.code == "no-skill"]
    assert not {"calibration", "segments"} & set(report.tables)
    assert not re.search("RMSE|R²|squared error|variance of", prose(copy / "a.html") + (copy / "a.md").read_text())
