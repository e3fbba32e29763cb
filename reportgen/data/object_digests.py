"""Content hashes of tables and models in memory, the same in every process.

A pickle would not do: its bytes depend on which objects happen to be shared, on the order of sets and on the
padding inside arrays.
"""

import hashlib
import pickle
import sys
import types
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.values.levels import LARGEST_EXACT

_DEEPEST = 80
_SCALARS = type(None), int, float, complex, str, np.dtype
_INCIDENTAL = frozenset({"cv_results_", "refit_time_", "n_jobs", "_cache"})
"""Attributes that record how a model was run, and say nothing of what it predicts."""


def table_digest(columns: Mapping[str, pd.Series]) -> str:
    """Of the names and values, whichever dtypes hold them."""
    digest = hashlib.sha256()
    for name, cells in columns.items():
        digest.update(f"{name!r} {len(cells)}\n".encode())
        if cells.dtype.kind in "iuf":
            values = cells.to_numpy(float, na_value=np.nan)
            if not (np.abs(values) > LARGEST_EXACT).any():
                digest.update(np.where(np.isnan(values), np.nan, values + 0.0).astype("<f8").data)
                continue
        try:
            codes, distinct = pd.factorize(cells)
        except (TypeError, NotImplementedError):  # Lists or arrays as cells
            codes, distinct = pd.factorize(cells.map(str))
        digest.update(codes.astype("<i8").data)
        digest.update(ascii([_plain_text(value) for value in distinct.tolist()]).encode())
    return digest.hexdigest()


def _plain_text(value: Any) -> str:
    return type(value).__name__ if type(value).__repr__ is object.__repr__ else str(value)


def model_digest(model: Any) -> str:
    """Of a model's fitted state, or of a function's code and all that it refers to."""
    return _Walk().digest(model).hex()


class _Walk:
    """Visits each object once, however often it is referred to."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[Any, bytes]] = {}  # Holding the object keeps its id from being reused.
        self._depth = 0

    def digest(self, value: Any) -> bytes:
        if isinstance(value, _SCALARS):
            return hashlib.sha256((type(value).__qualname__ + ascii(value)).encode()).digest()
        digest = hashlib.sha256(type(value).__qualname__.encode())
        if id(value) not in self._seen and self._depth < _DEEPEST:
            self._seen[id(value)] = value, digest.digest()  # What a reference back to it counts as
            self._depth += 1
            for piece in self._pieces(value):
                digest.update(piece)
            self._depth -= 1
            self._seen[id(value)] = value, digest.digest()
        return self._seen[id(value)][1] if id(value) in self._seen else digest.digest()

    def _pieces(self, value: Any) -> Iterator[Any]:
        match value:
            case bytes() | bytearray():
                yield value
            case np.ndarray() if value.dtype.names:
                fields = (value[name] for name in value.dtype.names)
                yield from (self.digest(each) if each.dtype.kind in "OV" else _field_digest(each) for each in fields)
            case np.ndarray() if not value.dtype.hasobject:
                yield from _array_pieces(value)
            case list() | tuple():
                yield from map(self.digest, value)
            case set() | frozenset():
                yield from sorted(map(self.digest, value))
            case dict():
                yield from sorted(self.digest(item) for item in list(value.items()) if item[0] not in _INCIDENTAL)
            case _:
                yield self.digest(_state(value))


def _array_pieces(array: np.ndarray) -> tuple[bytes, memoryview]:
    return f"{array.dtype.str}{array.shape}".encode(), np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def _field_digest(field: np.ndarray) -> bytes:
    """What a walk would give. A booster has thousands of fields, to which nothing else can refer."""
    return hashlib.sha256(b"".join([type(field).__qualname__.encode(), *_array_pieces(field)])).digest()


def _state(value: Any) -> Any:
    """What stands for an object, in simpler terms."""
    match value:
        case np.ndarray():
            return value.tolist()
        case pd.DataFrame() | pd.Series():
            return table_digest({str(name): cells for name, cells in pd.DataFrame(value).reset_index().items()})
        case types.ModuleType():
            return value.__name__
        case types.CodeType():
            return value.co_code, value.co_consts, value.co_names
        case types.MethodType():
            return value.__func__, value.__self__
        case types.FunctionType():
            enclosed = [cell.cell_contents for cell in value.__closure__ or () if cell != types.CellType()]
            if _is_installed(value):
                return value.__module__, value.__qualname__, enclosed
            used = {name: value.__globals__[name] for name in sorted(_names(value.__code__) & set(value.__globals__))}
            return value.__code__, value.__defaults__, value.__kwdefaults__, enclosed, used
        case type():
            methods = {} if _is_installed(value) else vars(value)
            return value.__qualname__, {name: item for name, item in methods.items() if callable(item)}
    # Locks, files and native handles have no state to give, and count by their type alone.
    with suppress(TypeError, ValueError, AttributeError, RuntimeError, pickle.PickleError):
        reduced = value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return reduced
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]
    return getattr(value, "__dict__", None)


def _is_installed(value: Any) -> bool:
    """Whether a function or class belongs to a library, whose version then stands for its code."""
    package = str(value.__module__).partition(".")[0]
    return package in sys.stdlib_module_names or "-packages" in str(getattr(sys.modules.get(package), "__file__", ""))


def _names(code: types.CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(inner) for inner in code.co_consts if isinstance(inner, types.CodeType)))
