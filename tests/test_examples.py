import contextlib
import os
import runpy
from pathlib import Path
from unittest import mock

import matplotlib.image
import pytest

import reportgen

EXAMPLES = Path(__file__).parents[1] / "examples"
EXPECTED = {
    "claims_tariff": ("claims_tariff.html", "actual_to_expected"),
    "clinical_cv": ("clinical_cv.html", "cross-validated"),
    "king_county": ("king_county.html", "forest is the more accurate model"),
    "attrition": ("attrition.html", "impossible"),
    "multiclass_booster": ("multiclass_booster.html", "booster has log loss"),
    "boston_alluvial": ("boston_alluvial.html", "Drew boston_alluvial.png"),
    "quantile_forecast": ("quantile_forecast.html", "booster covers"),
    "scorecard": ("scorecard.html", "Decision: pass"),
    "mlflow_registry": ("audit.html", "The champion is version 2."),
}


@pytest.mark.parametrize("script", sorted({*EXAMPLES.glob("*.py")} - {EXAMPLES / "release.py"}), ids=lambda it: it.stem)
def test_the_example_runs(script, tmp_path, capsys):
    """test_docs.py runs release.py, since the manual's CI job starts from its files."""
    written, said = EXPECTED[script.stem]
    with contextlib.chdir(tmp_path), mock.patch.dict(os.environ):
        defined = runpy.run_path(str(script), run_name="__main__")
    assert said in capsys.readouterr().out
    assert reportgen.load(tmp_path / written).exit_status == 0
    if script.stem == "mlflow_registry":
        client = defined["client"]
        run = client.get_model_version("progression", 2).run_id
        assert client.get_run(run).data.metrics["audit_r2"] == defined["scores"].set_index("metric")["value"]["r2"]
        assert [each.path for each in client.list_artifacts(run, "audit")] == ["audit/audit.html"]
    if script.stem == "boston_alluvial":
        page = (tmp_path / written).read_text(encoding="utf-8")
        assert all(name in page for name in ("cheap", "dearest", "rooms", "low-status residents"))
        assert matplotlib.image.imread(tmp_path / "boston_alluvial.png")[..., :3].std() > 0.05
