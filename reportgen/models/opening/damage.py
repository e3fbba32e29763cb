"""Trying a booster's file in a process of its own, since the libraries end the process on many kinds of damage."""

import gc
import importlib
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from reportgen.errors import describe
from reportgen.models.libraries import BOOSTERS
from reportgen.models.libraries.base import DamagedFile

PICKLE_LOADER = "reportgen.models.opening.damage:load_boosters"
_SECONDS, _SECONDS_PER_BYTE = 120, 1e-6
"""Far longer than a sound file takes."""
_DAMAGED = 65
_SKIPPED = ("sklearn.", "imblearn.", "pandas.", "scipy.", "lightgbm.sklearn.", "xgboost.sklearn.")


def try_apart(path: Path, library: str, loader: str | None = None) -> None:
    """Raises DamagedFile unless the boosters in a file load and predict.

    `loader` is the "module:function" that opens a file which is not in the library's own format.
    """
    command = [sys.executable, "-P", "-m", __name__, str(path), library, *filter(None, [loader])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OMP_NUM_THREADS": "1"}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet, env=environment) as trial:
        try:
            importlib.import_module(library)  # Meanwhile, since it is needed next.
            said, _ = trial.communicate(timeout=_SECONDS + _SECONDS_PER_BYTE * path.stat().st_size)
        except subprocess.TimeoutExpired:
            raise DamagedFile(f"{library} does not finish reading it.") from None
        finally:
            trial.kill()
    if trial.returncode == _DAMAGED:
        raise DamagedFile(said.decode(errors="replace").splitlines()[-1])
    if trial.returncode:
        raise DamagedFile(f"{library} crashes on it.")


def _import_bare(library: str) -> None:
    hidden = [name for name in BOOSTERS[library].OPTIONAL_IMPORTS.split() if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    with suppress(ImportError):  # Loading the file tells of that.
        importlib.import_module(library)
    for name in hidden:
        del sys.modules[name]


class _Placeholder:
    """Keeps whatever the pickle gives it, since a booster may be among that."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


def load_boosters(path: Path) -> Any:
    """Without the slow imports of the estimators around them. It changes how joblib loads, for the while."""
    from unittest.mock import patch

    import joblib
    from joblib.numpy_pickle import NumpyUnpickler

    find_class = NumpyUnpickler.find_class

    def find_or_skip(unpickler: Any, module: str, name: str) -> Any:
        return _Placeholder if f"{module}.".startswith(_SKIPPED) else find_class(unpickler, module, name)

    # Some objects, the user's own among them, cannot be built from placeholders.
    with suppress(Exception), patch.object(NumpyUnpickler, "find_class", find_or_skip):
        return joblib.load(path)
    return joblib.load(path)


def _trial(path: Path, library: str, loader: str | None = None) -> None:
    if loader in (None, PICKLE_LOADER):
        _import_bare(library)
    if loader is None:
        BOOSTERS[library].check(BOOSTERS[library].load(path))
        return
    module, _, function = loader.partition(":")
    try:
        _held = getattr(importlib.import_module(module), function)(path)
    except (Exception, SystemExit):
        return  # An ordinary error. The caller's process can advise on it, or may have what was lacking here.
    for name in BOOSTERS.keys() & sys.modules.keys():
        kind = getattr(sys.modules[name], BOOSTERS[name].BOOSTER_CLASS)
        for booster in [each for each in gc.get_objects() if issubclass(type(each), kind)]:
            BOOSTERS[name].check(booster)


if __name__ == "__main__":
    try:
        _trial(Path(sys.argv[1]), *sys.argv[2:])
    except Exception as error:
        sys.stdout.buffer.write(f"\n{error if isinstance(error, DamagedFile) else describe(error)}".encode())
        sys.exit(_DAMAGED)
