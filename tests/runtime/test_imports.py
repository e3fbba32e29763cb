"""What the package imports: all of it is declared, and drawing loads nothing that only computing needs."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[2]
BROUGHT_BY_THE_USER = {"catboost", "lightgbm", "polars", "statsmodels", "xgboost"}
"""Imported only for a model or a table of that library."""


def imported():
    for path in (ROOT / "reportgen").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


def test_every_imported_library_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    declared = {re.match(r"[\w-]+", requirement)[0] for group in groups for requirement in group}
    names = {name.partition(".")[0] for name in imported()} - sys.stdlib_module_names - BROUGHT_BY_THE_USER
    homes = {
        name: {each.lower().replace("_", "-") for each in found} for name, found in packages_distributions().items()
    }
    assert {name for name in names if not declared & homes.get(name, set())} == {"reportgen"}


def test_a_document_needs_none_of_the_libraries_that_compute_or_draw_until_it_is_drawn():
    program = "import sys, reportgen.archive.view; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], check=True, capture_output=True, text=True).stdout.split()
    heavy = {"matplotlib", "numba", "sklearn", "scipy.linalg", "scipy.sparse", "scipy.special", "scipy.stats"}
    assert not heavy.intersection(loaded)
