"""MLflow's model folders. The model's own file is opened directly, so MLflow need not be installed."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError, describe
from reportgen.models.fitted import NUMBER, Fitted, InputSpec
from reportgen.models.libraries.base import is_from

_FLAVORS = {
    "sklearn": ("pickled_model", "sklearn_version", "scikit-learn"),
    "xgboost": ("data", "xgb_version", "xgboost"),
    "lightgbm": ("data", "lgb_version", "lightgbm"),
    "catboost": ("data", "catboost_version", "catboost"),
    "onnx": ("data", "", ""),
    "statsmodels": ("data", "statsmodels_version", "statsmodels"),
}
"""For each flavor: the keys of its file and of its library's version, and that library."""

_DTYPES = {"boolean": bool, "integer": np.int32, "long": np.int64, "float": np.float32, "double": np.float64}


@dataclass(frozen=True)
class Saved:
    path: Path
    """The model's file; or the folder, for a model that only MLflow can run."""
    versions: dict[str, str] = field(default_factory=dict)
    names: tuple[str, ...] = ()
    """The columns in its signature."""
    code: Path | None = None
    ids: dict[str, str] = field(default_factory=dict)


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
                return Saved(_inside(folder, flavor[file_key]), versions, names, code, _ids(manifest))
    except (yaml.YAMLError, json.JSONDecodeError, AttributeError, KeyError, TypeError) as error:
        raise InputError(f"MLmodel in {folder.name} cannot be read: {describe(error)} Save the model again.") from None
    return Saved(folder, names=names, ids=_ids(manifest))


def _ids(manifest: dict[str, Any]) -> dict[str, str]:
    """Only a model that was logged has them."""
    return {key: str(manifest[key]) for key in ("run_id", "model_id") if manifest.get(key)}


def is_loaded(model: Any) -> bool:
    return is_from(type(model), "mlflow") and hasattr(model, "metadata")


def ids_of(model: Any) -> dict[str, str]:
    return _ids(model.metadata.to_dict()) if is_loaded(model) else {}


def _inside(folder: Path, name: str) -> Path:
    """The folder's hash covers only what lies in it."""
    path = folder / name
    if not path.exists() or Path(name).is_absolute() or any(part.startswith(".") for part in Path(name).parts):
        raise InputError(f"MLmodel names {name!r}, which is not in the folder {folder.name}. Copy the whole folder.")
    return path


def with_names(fitted: Fitted, names: tuple[str, ...]) -> Fitted:
    """A model that keeps no names of its own, with those of its signature."""
    if fitted.names is not None or not names or len(fitted.specs or names) != len(names):
        return fitted
    if fitted.specs is None:
        return replace(fitted, names=names, specs=(InputSpec(),) * len(names))
    return replace(fitted, names=names, takes_array=True)


def describe_pyfunc(model: Any, describe_raw: Callable[[Any], Fitted]) -> Fitted:
    """A model that MLflow has loaded. As in a folder, a library's own model inside it is asked directly."""
    schema, family = model.metadata.get_input_schema(), type(model).__name__
    is_of_columns = schema is not None and not schema.is_tensor_spec()
    names = tuple(map(str, schema.input_names())) if is_of_columns and schema.has_input_names() else ()
    if model.metadata.flavors.keys() & _FLAVORS.keys():
        return with_names(describe_raw(model.get_raw_model()), names)
    if schema is None:
        return Fitted(None, model.predict, family)
    if not is_of_columns:
        tensor = schema.inputs[0]
        specs = (NUMBER,) * tensor.shape[1] if len(schema.inputs) == 1 and len(tensor.shape) == 2 else None
        return Fitted(None, partial(_ask_tensor, model, tensor.type) if specs else model.predict, family, specs=specs)
    types = [getattr(column.type, "name", "") for column in schema.inputs]
    text = InputSpec("levels", holder="text")
    specs = tuple(
        text if each == "string" else NUMBER if each in ("float", "double") else InputSpec() for each in types
    )
    return Fitted(None, partial(_ask_columns, model, types), family, names=names or None, specs=specs)


def _ask_tensor(model: Any, dtype: np.dtype, rows: Any) -> Any:
    return model.predict(_cast(np.asarray(rows), dtype))


def _ask_columns(model: Any, types: Sequence[str], rows: Any) -> Any:
    """MLflow refuses a number in a wider type than its signature states, whatever its value."""
    frame = pd.DataFrame(rows).infer_objects()
    for place, name in enumerate(types):
        if name in _DTYPES:
            frame.isetitem(place, _cast(frame.iloc[:, place].to_numpy(), np.dtype(_DTYPES[name])))
        elif name == "string":
            frame.isetitem(place, frame.iloc[:, place].astype(object))
    return model.predict(frame)


def _cast(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Values that would change by more than rounding stay as they are, for MLflow to refuse."""
    if values.dtype.kind not in "iufb":
        return values
    with np.errstate(invalid="ignore"):
        cast = values.astype(dtype)
    return cast if dtype.kind == "f" or (cast == values).all() else values
