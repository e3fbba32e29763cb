"""The boosters' own file formats, which hold no code."""

import importlib
import re
from pathlib import Path
from typing import Any

from reportgen.data.limits import first_bytes

_FIRST_BYTES = {
    "lightgbm": rb"tree\r?\n",
    "xgboost": rb'\{\s*"learner"|\{L\0|binf',
    "catboost": rb'CBM1|\{\s*"(ctr_data|features_info)"',
}
LIBRARIES = tuple(_FIRST_BYTES)


def booster_format(path: Path) -> str | None:
    """The library in whose format the file is."""
    start = first_bytes(path)
    return next((library for library, pattern in _FIRST_BYTES.items() if re.match(pattern, start)), None)


def load_booster(path: Path) -> Any:
    name = booster_format(path)
    library = importlib.import_module(str(name))
    if name == "xgboost":
        return library.Booster(model_file=bytearray(path.read_bytes()))
    if name == "catboost":
        return library.CatBoost().load_model(str(path), format="cbm" if first_bytes(path)[:4] == b"CBM1" else "json")
    text = path.read_text(encoding="utf-8")
    # LightGBM would take the trees that are left for the whole model, and miss the levels that come last.
    if "\nend of trees" not in text or ("\nparameters:" in text and "\nend of parameters" not in text):
        raise ValueError("the file is cut short")
    return library.Booster(model_str=text)
