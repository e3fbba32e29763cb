"""Installed away from the checkout, the package has all that it needs and no more, and the demo runs."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import reportgen

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def uv(program):
    return program("uv")


def test_the_demo_runs_from_a_wheel_in_an_empty_environment(uv, tmp_path):
    run(uv, "build", "--out-dir", tmp_path, ROOT)  # The wheel is built from the source archive.
    environment = tmp_path / "environment"
    run(uv, "venv", "--python", sys.executable, environment)
    run(uv, "pip", "install", "--python", environment, tmp_path / f"reportgen-{reportgen.__version__}-py3-none-any.whl")
    outside = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": ""}}
    said = run(environment / "bin" / "reportgen", "demo", "-o", "demo.html", "-o", "demo.pdf", **outside)
    assert "Wrote demo.html and demo.pdf" in said
    assert (tmp_path / "demo.html").read_text().count("<figure ") >= 20
    assert reportgen.load(tmp_path / "demo.pdf").verdict == reportgen.load(tmp_path / "demo.html").verdict


def test_a_git_url_installs_every_file_of_the_package_and_its_templates(uv, tmp_path, lacking):
    if not (ROOT / ".git").exists():
        lacking("This test needs a git checkout.")
    run(uv, "pip", "install", "--python", sys.executable, "--no-deps", "--target", tmp_path, f"git+{ROOT.as_uri()}")
    committed = run("git", "ls-tree", "-r", "--name-only", "HEAD", "reportgen", "templates", cwd=ROOT).split()
    assert "reportgen/py.typed" in committed
    assert [name for name in committed if not (tmp_path / "reportgen" / name.removeprefix("reportgen/")).exists()] == []
    outside = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(tmp_path)}}
    assert run(sys.executable, tmp_path / "bin" / "reportgen", "--version", **outside).startswith("reportgen, version")


def test_the_readmes_demo_installs_no_library_of_the_tests(uv):
    (options,) = re.findall(r"(?m)^uv run (.*)reportgen demo", (ROOT / "README.md").read_text())
    installed = set(re.findall(r"(?m)^([\w-]+)==", run(uv, "export", "--no-hashes", *options.split(), cwd=ROOT)))
    groups = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"].values()
    for_tests = {re.match(r"[\w-]+", each)[0] for group in groups for each in group if isinstance(each, str)}
    assert "matplotlib" in installed and "catboost" in for_tests and not installed & for_tests
