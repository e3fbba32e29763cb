"""Model files. Whatever runs code when it is opened needs the user's trust."""

import importlib
import os
import re
import runpy
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import joblib

from reportgen.errors import InputError, describe, suggest
from reportgen.inputs.digests import file_digest
from reportgen.inputs.models import mlflow
from reportgen.inputs.models.fitted import Fitted
from reportgen.inputs.models.labels import split_source
from reportgen.inputs.models.libraries import describe_model
from reportgen.inputs.models.onnx import Graph
from reportgen.inputs.models.skops import load_skops
from reportgen.inputs.object_digests import model_digest
from reportgen.inputs.paths import existing, first_bytes
from reportgen.record import Source

_PACKAGES = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn"}


def open_model(label: str, model: Any, *, trust: bool) -> tuple[Fitted, Source]:
    if not isinstance(model, str | os.PathLike):
        fitted = describe_model(model, label)
        digest = model_digest(model if fitted.essence is None else fitted.essence)
        return fitted, Source(role="model", label=label, sha256=digest)
    source, name = split_source(os.fspath(model))
    path = existing(source)
    saved = mlflow.read_folder(path) if path.is_dir() else mlflow.Saved(path)
    versions = dict(saved.versions)
    with _explained(saved.path, versions):
        loaded = _load(saved, name, trust)
    fitted = describe_model(loaded, label)
    if fitted.names is None and saved.names and len(fitted.needs or saved.names) == len(saved.names):
        fitted = mlflow.with_signature(fitted, saved.names)
    fitted = replace(fitted, saved_under=_differing(versions))
    shown = path.resolve().name if path.is_dir() else path.name
    return fitted, Source(role="model", label=label, name=shown, sha256=file_digest(path))


def _load(saved: mlflow.Saved, name: str | None, trust: bool) -> Any:
    path = saved.path
    start = b"" if path.is_dir() else first_bytes(path)
    if path.suffix != ".py":
        if start.startswith(b"PK\x03\x04"):
            return load_skops(path, trust=trust)
        if (native := _load_native(path, start)) is not None:
            return native
        if start.isascii() and not path.is_dir() and path.suffix not in (".pkl", ".pickle"):
            raise InputError(
                f"{path.name} is not a model file that reportgen knows. Give a skops, joblib, pickle, LightGBM, "
                "XGBoost, CatBoost or ONNX file, an MLflow folder, or file.py:name."
            )
    if not trust:
        raise InputError(
            f"{path.name} can run any code when it is opened. Pass --trust (in Python, trust=True) if you trust "
            "where it came from, or save the model with skops or in its library's own format."
        )
    if path.is_dir():
        return importlib.import_module("mlflow.pyfunc").load_model(str(path))
    if path.suffix == ".py":
        return _load_python(path, name)
    with _importable(saved.code):
        return joblib.load(path)


def _load_native(path: Path, start: bytes) -> Any:
    """A model in one of the formats that hold no code, or None."""
    if re.match(rb"tree\r?\n", start):
        text = path.read_text(encoding="utf-8")
        if "\nend of trees" not in text:  # LightGBM ends the process on a file that is cut short.
            raise ValueError("the file is cut short")
        return importlib.import_module("lightgbm").Booster(model_str=text)
    if re.match(rb'\{\s*"learner"|\{L\0|binf', start):
        return importlib.import_module("xgboost").Booster(model_file=bytearray(path.read_bytes()))
    if start.startswith(b"CBM1") or re.match(rb'\{\s*"(ctr_data|features_info)"', start):
        model = importlib.import_module("catboost").CatBoost()
        return model.load_model(str(path), format="cbm" if start.startswith(b"CBM1") else "json")
    if path.suffix.lower() == ".onnx":
        graph = Graph(path.read_bytes())
        graph.session.get_inputs()  # A damaged file fails here, where the message can name it.
        return graph
    return None


def _load_python(path: Path, name: str | None) -> Any:
    if not name:
        raise InputError(f"Say which model or function of {path.name} is meant, as in {path.name}:predict.")
    with _importable(path.resolve().parent):
        defined = runpy.run_path(str(path.resolve()), run_name="reportgen_model_file")
    if name not in defined:
        public = [each for each in defined if not each.startswith("_")]
        raise InputError(f"{path.name} defines no {name!r}. {suggest(name, public)}")
    return defined[name]


@contextmanager
def _importable(folder: Path | None) -> Iterator[None]:
    """Lets a model's code import the modules that lie beside it."""
    entries = [] if folder is None else [str(folder)]
    sys.path[:0] = entries
    try:
        yield
    finally:
        for entry in entries:
            sys.path.remove(entry)


@contextmanager
def _explained(path: Path, versions: dict[str, str]) -> Iterator[None]:
    """Turns a failure to load into advice, and adds the version of scikit-learn that saved the file to `versions`."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            yield
            failure = None
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            failure = error
    for warning in caught:
        if version := getattr(warning.message, "original_sklearn_version", None):
            versions["scikit-learn"] = version
    if failure is not None:
        raise InputError(f"{path.name} cannot be opened{_advice(failure, path, versions)}") from failure


def _advice(error: BaseException, path: Path, versions: dict[str, str]) -> str:
    if path.is_file() and (
        stated := re.search(rb"_sklearn_version\W{1,8}?.?(\d+\.\d+(\.\d+)?)", _pickled(path), re.DOTALL)
    ):
        versions.setdefault("scikit-learn", stated[1].decode())
    if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
        package = _PACKAGES.get(error.name, error.name)
        return (
            f", since it needs {package}, which is not installed. If that is a library, run: pip install {package}  "
            "If it is your own code, load the model in a Python file beside that code, and pass file.py:name."
        )
    if differing := _differing(versions):
        return f": {describe(error)} {version_advice(differing)}"
    if "__main__" in str(error):
        return (
            f": {describe(error)} It uses code from the script that saved it. "
            "Move that code into a module, save the model again, and pass a file.py:name that loads it."
        )
    return f": {describe(error)} Check that it is a whole model file, and save it again if not."


def _pickled(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(2**26)


def version_advice(saved_under: dict[str, tuple[str, str]]) -> str:
    both = "; ".join(f"{library} {saved}, and {here} is installed" for library, (saved, here) in saved_under.items())
    pins = " ".join(f"{library}=={saved}" for library, (saved, _) in saved_under.items())
    return f"It was saved under {both}. Save it again under the installed version, or run: pip install {pins}"


def _differing(versions: dict[str, str]) -> dict[str, tuple[str, str]]:
    def installed(library: str) -> str | None:
        module = sys.modules.get(library)  # XGBoost is published under several names.
        return metadata.version(library) if library == "scikit-learn" else getattr(module, "__version__", None)

    both = {library: (saved, installed(library)) for library, saved in versions.items()}
    return {library: (saved, here) for library, (saved, here) in both.items() if here and saved != here}
