"""Installed away from the checkout, the package has its templates and type information, and the demo runs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_the_demo_runs_from_an_installation(source, tmp_path, lacking):
    uv = shutil.which("uv") or lacking("This test needs uv on the PATH.")
    if source == "wheel":
        run(uv, "build", "--out-dir", tmp_path / "dist", ROOT)  # The wheel is built from the source archive.
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    else:
        if not (ROOT / ".git").exists():
            lacking("This test needs a git checkout.")
        requirement = f"git+{ROOT.as_uri()}"
    site = tmp_path / "site"
    run(uv, "pip", "install", "--python", sys.executable, "--no-deps", "--target", site, requirement)
    outside = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(site)}}
    assert run(
        sys.executable, "-c", "from reportgen.document import TEMPLATES; print(TEMPLATES)", **outside
    ).startswith(str(site))
    assert (site / "reportgen" / "py.typed").exists()
    assert "Wrote demo.html" in run(sys.executable, site / "bin" / "reportgen", "demo", **outside)
    assert (tmp_path / "demo.html").read_text().count("<figure ") >= 20
