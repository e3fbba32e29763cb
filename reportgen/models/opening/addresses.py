"""MLflow's `runs:/` and `models:/` addresses. MLflow itself finds the store, and copies the model's folder from it."""

import atexit
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from reportgen.errors import InputError, describe
from reportgen.runtime.isolation import isolated

PROGRESS_BAR = "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR"


class Fetched(NamedTuple):
    folder: Path
    ids: dict[str, str]
    """What the address tells beyond the folder: a registered model's `version`, or the `run_id`."""


def is_address(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and os.fspath(source).startswith(("runs:/", "models:/"))


def default_label(address: str) -> str:
    """The alias, or else the registered name; for a run, the name under which the model was logged."""
    parts = [part for part in address.partition(":")[2].split("/") if part] or ["model"]
    return parts[-1] if address.startswith("runs:") else parts[0].rpartition("@")[2]


def fetch(address: str) -> Fetched:
    """The copy lasts as long as the process, since a model may read its files late. Nothing in it is run."""
    try:
        import mlflow
    except ImportError:
        raise InputError(f"{address} is an MLflow address, and MLflow is missing. Run: pip install mlflow") from None
    has_store = mlflow.is_tracking_uri_set() or any(Path(name).exists() for name in ("mlflow.db", "mlruns"))
    if not has_store and mlflow.get_registry_uri().startswith(("file:", "sqlite:")):  # MLflow would make an empty one.
        raise InputError(f"No MLflow store is known in which to look for {address}. Set MLFLOW_TRACKING_URI.")
    temporary = tempfile.mkdtemp(prefix="reportgen-")
    atexit.register(shutil.rmtree, temporary, ignore_errors=True)
    copy = str(Path(temporary, re.sub(r"\W", "_", default_label(address))[:60]))  # Messages name the folder.
    try:
        with isolated(), _without_progress_bars():
            pinned, ids = _pinned(address, mlflow.MlflowClient)
            folder = Path(mlflow.artifacts.download_artifacts(pinned, dst_path=copy))
    except Exception as error:  # Each kind of store has errors of its own.
        raise InputError(
            f"MLflow cannot fetch {address}. {describe(error)} Check MLFLOW_TRACKING_URI, and write the address as "
            "models:/NAME/VERSION, models:/NAME@ALIAS, models:/MODEL_ID or runs:/RUN_ID/NAME."
        ) from error
    return Fetched(folder, ids)


def _pinned(address: str, client: Any) -> tuple[str, dict[str, str]]:
    """An alias or a stage may move at any moment, so the version that is recorded is the one that is asked for."""
    from mlflow.store.artifact.utils.models import get_model_name_and_version

    scheme, _, rest = address.rstrip("/").partition(":/")
    if scheme == "runs":
        return address, {} if rest.startswith("/") else {"run_id": rest.partition("/")[0]}
    if rest.startswith("/") or rest.count("/") > ("@" not in rest):  # It names a profile, or a part of the model.
        return address, {}
    name, *version = get_model_name_and_version(client(), f"models:/{rest}")
    return (f"models:/{name}/{version[0]}", {"version": str(version[0])}) if version else (address, {})


@contextmanager
def _without_progress_bars() -> Iterator[None]:
    is_ours = PROGRESS_BAR not in os.environ
    os.environ.setdefault(PROGRESS_BAR, "false")
    try:
        yield
    finally:
        if is_ours:
            del os.environ[PROGRESS_BAR]
