"""MLflow's model folders. The model's own file is opened directly, so MLflow need not be installed."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path

from reportgen.errors import InputError, describe
from reportgen.inputs.models.fitted import Fitted, Need

_FLAVORS = {
    "sklearn": ("pickled_model", "sklearn_version", "scikit-learn"),
    "xgboost": ("data", "xgb_version", "xgboost"),
    "lightgbm": ("data", "lgb_version", "lightgbm"),
    "catboost": ("data", "catboost_version", "catboost"),
    "onnx": ("data", "", ""),
    "statsmodels": ("data", "statsmodels_version", "statsmodels"),
}
"""For each flavor: the keys of its file and of its library's version, and that library."""


@dataclass(frozen=True)
class Saved:
    path: Path
    """The model's file; or the folder, for a model that only MLflow can run."""
    versions: dict[str, str] = field(default_factory=dict)
    names: tuple[str, ...] = ()
    """The columns in its signature."""
    code: Path | None = None


def read_folder(folder: Path) -> Saved:
    import yaml

    if not (folder / "MLmodel").is_file():
        raise InputError(
            f"The folder {folder.name} has no file MLmodel, so it is no MLflow model. Give the model's file."
        )
    try:
        manifest = yaml.safe_load((folder / "MLmodel").read_bytes())
        inputs = json.loads((manifest.get("signature") or {}).get("inputs") or "[]")
        names = tuple(str(each["name"]) for each in inputs if "name" in each and each.get("type") != "tensor")
        for name, (file_key, version_key, library) in _FLAVORS.items():
            if flavor := manifest["flavors"].get(name):
                versions = {library: str(flavor[version_key])} if version_key in flavor else {}
                code = _inside(folder, flavor["code"]) if flavor.get("code") else None
                return Saved(_inside(folder, flavor[file_key]), versions, names, code)
    except (yaml.YAMLError, json.JSONDecodeError, AttributeError, KeyError, TypeError) as error:
        raise InputError(f"MLmodel in {folder.name} cannot be read: {describe(error)} Save the model again.") from None
    return Saved(folder, names=names)


def _inside(folder: Path, name: str) -> Path:
    """The folder's hash covers only what lies in it."""
    path = folder / name
    if not path.exists() or Path(name).is_absolute() or any(part.startswith(".") for part in Path(name).parts):
        raise InputError(f"MLmodel names {name!r}, which is not in the folder {folder.name}. Copy the whole folder.")
    return path


def with_signature(fitted: Fitted, names: tuple[str, ...]) -> Fitted:
    """A model that keeps no names of its own, with those of its signature."""
    if fitted.needs is None:
        return replace(fitted, names=names, needs=(Need(),) * len(names))
    return replace(fitted, names=names, takes_array=True)
