"""Model files. Whatever runs code when it is opened needs the user's trust."""

import importlib
import mmap
import os
import re
import runpy
import sys
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, contextmanager
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

import joblib

from reportgen.data.digests import file_digest
from reportgen.data.limits import existing, first_bytes
from reportgen.data.object_digests import model_digest
from reportgen.errors import InputError, describe, suggest
from reportgen.models.fitted import Fitted
from reportgen.models.libraries import BOOSTERS, describe_model, mlflow
from reportgen.models.libraries.base import DamagedFile
from reportgen.models.libraries.onnx import read_graph
from reportgen.models.opening.addresses import fetch, is_address
from reportgen.models.opening.damage import PICKLE_LOADER, try_apart
from reportgen.models.opening.names import split_source
from reportgen.models.opening.own_code import importable
from reportgen.models.opening.skops import load_skops
from reportgen.record.schema import Source
from reportgen.runtime.isolation import isolated

_PACKAGES = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn"}
_PACKAGES |= {name: name.replace("_", "-") for name in ("category_encoders", "feature_engine", "patsy", "polars")}
_PACKAGES |= {name: name for name in (*BOOSTERS, "mlflow", "onnx", "onnxruntime", "optbinning", "statsmodels")}
"""By module, the packages that we know. Anyone may have published one under the name of the user's own module."""


def open_model(model_name: str, model: Any, *, trust: bool) -> tuple[Fitted, Source]:
    if not isinstance(model, str | os.PathLike):
        fitted = describe_model(model, model_name)
        digest = model_digest(fitted.hash_state() if fitted.hash_state else model)
        return fitted, Source(role="model", label=model_name, sha256=digest, mlflow=mlflow.ids_of(model))
    source, name = split_source(os.fspath(model))
    path, ids = fetch(source) if is_address(source) else (existing(source), {})
    shown = source if is_address(source) else path.resolve().name if path.is_dir() else path.name
    shown += f":{name}" if name else ""
    saved = mlflow.read_folder(path) if path.is_dir() else mlflow.Saved(path)
    versions = dict(saved.versions)
    with ThreadPoolExecutor(1) as beside, isolated(), chdir(os.curdir), _explained(saved.path, versions):
        # Hashing another source may import onnx, which is not safe beside the imports of loading.
        hashing = beside.submit(file_digest, path.absolute()) if path.suffix in (".joblib", ".pkl") else None
        fitted = describe_model(_load(saved, name, trust), model_name)
    digest = hashing.result() if hashing else file_digest(path)
    fitted = replace(mlflow.with_names(fitted, saved.names), saved_under=_differing(versions))
    return fitted, Source(role="model", label=model_name, name=shown, sha256=digest, mlflow=ids | saved.ids)


def _load(saved: mlflow.Saved, name: str | None, trust: bool) -> Any:
    path = saved.path
    start = b"" if path.is_dir() else first_bytes(path)
    folders = [*filter(None, [saved.code]), Path.cwd(), path.parent] if trust else []
    if path.suffix != ".py":
        if start.startswith(b"PK\x03\x04"):
            with importable(folders):
                return load_skops(path, trust=trust)
        for library_name, library in BOOSTERS.items():
            if re.match(library.FILE_START, start):
                try_apart(path, library_name)
                return library.load(path)
        if path.suffix.lower() == ".onnx":
            return read_graph(path)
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
    with importable(folders):
        if pickled := _booster_in_pickle(path):
            try_apart(path, pickled, PICKLE_LOADER)
        return joblib.load(path)


def _booster_in_pickle(path: Path) -> str | None:
    """A compressed pickle shows none, and its checksum tells of damage."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        # One pass that leaps from dot to dot is three times as quick as a search for each name.
        found = re.search((r"\.(?:" + "|".join(rf"(?<=({name})\.)" for name in BOOSTERS) + ")").encode(), content)
        return found[found.lastindex or 0].decode() if found else None


def _load_python(path: Path, name: str | None) -> Any:
    if not name:
        raise InputError(f"Say which model or function of {path.name} is meant, as in {path.name}:predict.")
    with importable([path.resolve().parent, Path.cwd()]):
        defined = runpy.run_path(str(path.resolve()), run_name="reportgen_model_file")
    if name not in defined:
        public = [each for each in defined if not each.startswith("_")]
        raise InputError(f"{path.name} defines no {name!r}. {suggest(name, public)}")
    return defined[name]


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
    start = first_bytes(path, 2**26) if path.is_file() else b""
    if stated := re.search(rb"_sklearn_version\W{1,8}?.?(\d+\.\d+(\.\d+)?)", start, re.DOTALL):
        versions.setdefault("scikit-learn", stated[1].decode())
    if isinstance(error, SystemExit):
        return f": its code calls sys.exit({error.code!r}) as it loads. Move that call under if __name__ == '__main__'."
    if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
        if package := _PACKAGES.get(error.name):
            return f", since it needs {package}, which is not installed. Run: pip install {package}"
        return (
            f", since it needs the module {error.name!r}, which cannot be found. If that is your own code, run "
            "reportgen in the folder that holds it. If it is a library, install the one that the model was fitted with."
        )
    reason = str(error) if isinstance(error, DamagedFile) else describe(error)
    if differing := _differing(versions):
        return f": {reason} {version_advice(differing)}"
    if "__main__" in str(error):
        return (
            f": {reason} It uses code from the script that saved it. "
            "Move that code into a module, save the model again, and pass a file.py:name that loads it."
        )
    return f": {reason} Check that it is a whole model file, and save it again if not."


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
