"""The user's own modules, which a trusted model file imports as it loads."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

import cloudpickle

_IMPORTED: dict[str, tuple[Path, ModuleType]] = {}
"""The modules that only `importable` let Python find, by name, with their folders."""


@contextmanager
def importable(folders: Sequence[Path]) -> Iterator[None]:
    """Lets a model import from these folders, the first of them first, and leaves `sys.path` as it was."""
    wanted = list(dict.fromkeys(folder.resolve() for folder in folders))
    for name, (folder, module) in list(_IMPORTED.items()):
        if folder not in wanted or _is_shadowed(name, wanted[: wanted.index(folder)]):
            _forget(name, module)
    known = {Path(entry).resolve() for entry in sys.path}
    added, before = [folder for folder in wanted if folder not in known], set(sys.modules)
    sys.path[:0] = map(str, added)
    try:
        yield
    finally:
        sys.path[:] = [entry for entry in sys.path if entry not in map(str, added)]
        for name, module in sys.modules.copy().items():
            if name not in before and "." not in name and (home := _folder_of(module)) in added:
                # A worker process could not import it, so its code travels with the model.
                cloudpickle.register_pickle_by_value(module)
                _IMPORTED[name] = home, module


def _folder_of(module: ModuleType) -> Path | None:
    spec = getattr(module, "__spec__", None)
    places = [*(spec.submodule_search_locations or [spec.origin])] if spec else []
    return Path(places[0]).parent if places and places[0] else None


def _is_shadowed(name: str, folders: Sequence[Path]) -> bool:
    return any((folder / f"{name}.py").is_file() or (folder / name / "__init__.py").is_file() for folder in folders)


def _forget(name: str, module: ModuleType) -> None:
    """Another model's module of the same name must not stand in for this model's."""
    del _IMPORTED[name]
    if sys.modules.get(name) is module:
        cloudpickle.unregister_pickle_by_value(module)
        for each in [each for each in sys.modules if each.partition(".")[0] == name]:
            del sys.modules[each]
