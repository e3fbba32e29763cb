"""Draws figures as SVG on several cores. matplotlib holds the interpreter lock, so the others are processes."""

import atexit
import gc
import os
import pickle
import zlib
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache, partial
from importlib import import_module
from typing import Any, NamedTuple

import cloudpickle

from reportgen.runtime.collector import OBJECTS_BETWEEN_SEARCHES
from reportgen.runtime.processes import WarmPool, count_cores

Catalogue = Callable[[], dict[str, Callable[[], Any]]]
"""Lists a document's drawings by name. It can be pickled."""

MOST_CORES = 4
FEWEST_FIGURES = 8
"""With fewer, this process is done before a new worker has started."""


class Picture(NamedTuple):
    width: float
    height: float
    share: float
    """How much of the column's width it takes."""
    body: str
    """What stands inside the <svg> element."""
    overlay: str
    """What only a screen needs: invisible rectangles that name the values under the pointer, and axes for a phone."""
    narrow_shape: float | None
    """Its width over its height once its panels have wrapped on a phone, if they can."""
    missing_glyphs: str
    """Characters that had to be drawn as shapes, and that no installed font has."""


def start_workers(jobs: int | None, module: str) -> None:
    """They import matplotlib and `module` while this process does other work."""
    WarmPool.start(min(count_cores(jobs), MOST_CORES), partial(_warm_up, module))


class FigurePool:
    def __init__(self, catalogue: Catalogue, jobs: int | None) -> None:
        self._catalogue, self._cores = catalogue, min(count_cores(jobs), MOST_CORES)

    @cached_property
    def drawings(self) -> dict[str, Callable[[], Any]]:
        return self._catalogue()

    def draw(self, names: Sequence[str]) -> dict[str, Picture | Exception]:
        """Each figure, or why it cannot be drawn."""
        if len(names) >= FEWEST_FIGURES:
            WarmPool.start(self._cores, _warm_up)
        if names and (workers := WarmPool.running.get(self._cores)):
            return workers.map(partial(_draw_packed, self._packed), self._draw_here, names)
        return {name: self._draw_here(name) for name in names}

    def _draw_here(self, name: str) -> Picture | Exception:
        try:
            return _draw(name, self.drawings[name])
        except Exception as error:
            return error

    @cached_property
    def _packed(self) -> bytes:
        """It goes with each task, and a worker would wait a fifth of its time for it to pass the pipe whole."""
        return zlib.compress(cloudpickle.dumps(self._catalogue), 1)


def _draw(name: str, drawing: Callable[[], Any]) -> Picture:
    from reportgen.drawing.svg import to_picture

    return to_picture(name, drawing)


# The rest runs in the workers.


def _warm_up(module: str = __name__) -> None:
    gc.set_threshold(OBJECTS_BETWEEN_SEARCHES)
    atexit.register(os._exit, 0)  # Its parent waits for it, and it holds nothing that needs taking apart.
    from reportgen.drawing.canvas import warm_up_figure

    _draw("warm-up", warm_up_figure)
    import_module(module)
    gc.freeze()


@lru_cache(maxsize=1)
def _unpack(packed: bytes) -> Any:
    return pickle.loads(zlib.decompress(packed))()


def _draw_packed(packed: bytes, name: str) -> Picture:
    return _draw(name, _unpack(packed)[name])
