"""Trying a booster's file in a process of its own, since the libraries end the process on many kinds of damage."""

import gc
import importlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.errors import describe
from reportgen.models.native import load_booster

PICKLE_LOADER = "reportgen.models.opening.bare_pickles:load_boosters"
_SECONDS, _SECONDS_PER_BYTE = 120, 1e-6
"""Far longer than a sound file takes."""
_DAMAGED = 65
_OPTIONAL_IMPORTS = {
    "lightgbm": ("sklearn", "pandas", "dask", "pyarrow", "matplotlib", "polars"),
    "xgboost": ("sklearn", "pandas", "pyarrow"),
}
"""What a library does without when it cannot import it. That takes longer than all the rest of the trial."""


class DamagedFile(Exception):
    """The message says what went wrong in the trial."""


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
    hidden = [name for name in _OPTIONAL_IMPORTS.get(library, ()) if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    with suppress(ImportError):  # Loading the file tells of that.
        importlib.import_module(library)
    for name in hidden:
        del sys.modules[name]


def _trial(path: Path, library: str, loader: str | None = None) -> None:
    if loader in (None, PICKLE_LOADER):
        _import_bare(library)
    if loader is None:
        held = load_booster(path)
    else:
        module, _, function = loader.partition(":")
        try:
            held = getattr(importlib.import_module(module), function)(path)
        except (Exception, SystemExit):
            return  # An ordinary error. The caller's process can advise on it, or may have what was lacking here.
    kinds = {("lightgbm.basic", "Booster"), ("xgboost.core", "Booster"), ("catboost.core", "CatBoost")}
    classes = tuple(getattr(sys.modules[module], name) for module, name in kinds if module in sys.modules)
    for booster in [each for each in gc.get_objects() if issubclass(type(each), classes)] if loader else [held]:
        _exercise(booster)


def _exercise(booster: Any) -> None:
    """An index that points outside its tree need not crash: it can as well give wrong predictions."""
    if hasattr(booster, "model_to_string"):
        width, trees = booster.num_feature(), _lightgbm_trees(booster.model_to_string())
    elif hasattr(booster, "save_raw"):
        width, trees = booster.num_features(), _xgboost_trees(booster.save_raw("json"))
    elif booster.is_fitted():
        width, trees = len(booster.feature_names_), iter(())
        booster.get_leaf_values(), booster.get_borders()
    else:
        return
    for features, children, expected in trees:
        if not ((features >= 0) & (features < width)).all() or sorted(children) != expected:
            raise DamagedFile("A tree in it points outside itself.")
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(256, width)) * 10.0 ** rng.integers(-1, 6, (256, width))
    with suppress(Exception):  # It may refuse made-up rows, so long as the process lives.
        if hasattr(booster, "inplace_predict"):
            booster.inplace_predict(rows, validate_features=False)
        else:
            booster.predict(rows if hasattr(booster, "model_to_string") else rows.astype(int))


_Tree = tuple[np.ndarray, list[int], list[int]]
"""The columns on which it splits, the children of its splits, and what those must be when sorted."""


def _lightgbm_trees(text: str) -> Iterator[_Tree]:
    """Each leaf and each split but the root is a child once. Leaves count down from -1."""
    for block in text.partition("\nend of trees")[0].split("\nTree=")[1:]:
        fields = dict(line.partition("=")[::2] for line in block.splitlines())
        if (leaves := int(fields["num_leaves"])) > 1:
            children = list(map(int, f"{fields['left_child']} {fields['right_child']}".split()))
            features = np.array(fields["split_feature"].split(), dtype=int)
            yield features, children, [*range(-leaves, 0), *range(1, leaves - 1)]


def _xgboost_trees(content: bytes) -> Iterator[_Tree]:
    """No node is a child twice, nor is the root one. Pruning leaves nodes that are nobody's child."""
    outer = json.loads(content)["learner"]["gradient_booster"]
    for tree in outer.get("gbtree", outer)["model"].get("trees", ()):
        left, right, features = (np.array(tree[key]) for key in ("left_children", "right_children", "split_indices"))
        children = [*left[left != -1].tolist(), *right[left != -1].tolist()]
        yield features[left != -1], children, sorted({child for child in children if 0 < child < len(left)})


if __name__ == "__main__":
    try:
        _trial(Path(sys.argv[1]), *sys.argv[2:])
    except Exception as error:
        sys.stdout.buffer.write(f"\n{error if isinstance(error, DamagedFile) else describe(error)}".encode())
        sys.exit(_DAMAGED)
