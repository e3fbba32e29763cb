import contextlib
import runpy
from pathlib import Path

import matplotlib.image
import pytest

import reportgen

EXAMPLES = Path(__file__).parents[1] / "examples"
EXPECTED = {
    "claims_tariff": ("claims_tariff.html", "actual_to_expected"),
    "king_county": ("king_county.html", "forest is the more accurate model"),
    "attrition": ("attrition.html", "impossible"),
    "multiclass_booster": ("multiclass_booster.html", "booster has log loss"),
    "boston_alluvial": ("boston_alluvial.html", "Drew boston_alluvial.png"),
    "quantile_forecast": ("quantile_forecast.html", "booster covers"),
    "release": ("v2.html", "Version 2 may be released."),
}


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_the_example_runs(script, tmp_path, capsys):
    written, said = EXPECTED[script.stem]
    with contextlib.chdir(tmp_path):
        runpy.run_path(str(script), run_name="__main__")
    assert said in capsys.readouterr().out
    assert reportgen.load(tmp_path / written).exit_status == 0
    if script.stem == "boston_alluvial":
        page = (tmp_path / written).read_text(encoding="utf-8")
        assert all(name in page for name in ("cheap", "dearest", "rooms", "low-status residents"))
        assert matplotlib.image.imread(tmp_path / "boston_alluvial.png")[..., :3].std() > 0.05
