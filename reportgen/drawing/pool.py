"""Draws figures as SVG on several cores. matplotlib holds the interpreter lock, so the helpers are processes."""

from __future__ import annotations

import contextlib
import functools
import gc
import os
import pickle
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from typing import TYPE_CHECKING, NamedTuple

from joblib import cpu_count

from reportgen.runtime.processes import start_processes
from reportgen.views.view import Drawing

if TYPE_CHECKING:
    pass

Catalogue = Callable[[], dict[str, Drawing]]
"""Lists a document's figures. It can be pickled, and imports matplotlib only when called."""

MOST_HELPERS = 4
FEWEST_FIGURES = 8
"""With fewer, this process is done before a new helper has started."""
IDLE_SECONDS = 300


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


class _Helper(NamedTuple):
    process: Executor
    ready: Future[None]


_HELPERS: list[_Helper] = []
"""They outlive a document, since starting one takes as long as drawing ten figures."""
_HIRING = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_HELPERS.clear)  # A forked child would wait for its parent's helpers forever.


def warm_up(jobs: int | None) -> None:
    """Start a helper for each core, which then loads its libraries while this process does other work."""
    cores = _cores(jobs)
    # The last one waits its turn, or it would take the core on which this process is loading its own.
    for first in _hire(cores - 1)[:1]:
        first.ready.add_done_callback(lambda _: _hire(cores))


class FigurePool:
    """Where every core has a helper ready, this process draws nothing and never imports matplotlib."""

    def __init__(self, catalogue: Catalogue, jobs: int | None) -> None:
        self._catalogue, self._cores = catalogue, _cores(jobs)

    @functools.cached_property
    def drawings(self) -> dict[str, Drawing]:
        return self._catalogue()

    def draw(self, names: Sequence[str]) -> dict[str, Picture | Exception]:
        """Each figure, or why it cannot be drawn.

        Each process takes the next figure when it is free. Whatever a helper fails to deliver is drawn here.
        """
        is_staffed = self._is_staffed()
        helpers = _hire(self._cores - (not is_staffed)) if is_staffed or len(names) >= FEWEST_FIGURES else []
        packed, waiting = self._packed if helpers else b"", deque(names)
        pictures: dict[str, Picture | Exception] = {}

        def feed(helper: _Helper) -> None:
            with contextlib.suppress(Exception):
                helper.ready.result()
                for name in _drained(waiting):
                    pictures[name] = helper.process.submit(_draw_packed, packed, name).result()

        feeders = [threading.Thread(target=feed, args=[helper], daemon=True) for helper in helpers]
        try:
            for feeder in feeders:
                feeder.start()
            for name in () if is_staffed else _drained(waiting):
                pictures[name] = self._draw_here(name)
            for feeder, helper in zip(feeders, helpers, strict=True):
                if helper.ready.done():
                    feeder.join()
        finally:
            waiting.clear()
        return {name: pictures.get(name) or self._draw_here(name) for name in names}

    def _draw_here(self, name: str) -> Picture | Exception:
        try:
            return _draw(self.drawings, name)
        except Exception as error:
            return error

    def _is_staffed(self) -> bool:
        return 1 < self._cores <= len(_HELPERS) and _HELPERS[0].ready.done()

    @functools.cached_property
    def _packed(self) -> bytes:
        return pickle.dumps(self._catalogue)


def _cores(jobs: int | None) -> int:
    return min(cpu_count() if jobs is None or jobs < 1 else jobs, MOST_HELPERS)


def _hire(count: int) -> list[_Helper]:
    with _HIRING, contextlib.suppress(Exception):  # Not every process may start others.
        while len(_HELPERS) < count:
            process = start_processes(1, timeout=IDLE_SECONDS)
            _HELPERS.append(_Helper(process, process.submit(_get_ready)))
    return _HELPERS[:count]


def _drained(waiting: deque[str]) -> Iterator[str]:
    with contextlib.suppress(IndexError):
        while True:
            yield waiting.popleft()


def _draw(drawings: dict[str, Drawing], name: str) -> Picture:
    from reportgen.drawing.svg import to_picture

    return to_picture(name, drawings[name])


# The rest runs in the helpers.


def _get_ready() -> None:
    gc.set_threshold(300_000)  # As in the command's own process.
    from reportgen.drawing.canvas import warm_up_figure

    _draw({"warm_up_figure": warm_up_figure}, "warm_up_figure")
    gc.freeze()


@functools.lru_cache(maxsize=1)
def _unpack(packed: bytes) -> dict[str, Drawing]:
    return pickle.loads(packed)()


def _draw_packed(packed: bytes, name: str) -> Picture:
    return _draw(_unpack(packed), name)
