"""Draws figures as SVG on several cores. matplotlib holds the interpreter lock, so the helpers are processes."""

from __future__ import annotations

import contextlib
import functools
import importlib
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, Future
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reportgen.render.figures.canvas import Canvas
    from reportgen.render.figures.svg import Picture

Drawing = Callable[[], "Canvas"]

MOST_HELPERS = 3
FEWEST_FIGURES = 8
"""With fewer, this process is done before a new helper has started."""
IDLE_SECONDS = 300


def warm_up(jobs: int | None) -> list[tuple[Executor, Future[None]]]:
    """Start the helpers, which then import their libraries while this process does other work."""
    from joblib import cpu_count

    cores = cpu_count() if jobs is None or jobs < 1 else jobs
    return [_helper(number) for number in range(min(cores - 1, MOST_HELPERS))]


def draw_all(drawings: Mapping[str, Drawing], jobs: int | None) -> dict[str, Picture]:
    """Each process takes the next figure when it is free. Whatever a helper fails to deliver is drawn here."""
    from reportgen.render.figures.svg import to_picture

    helpers = warm_up(jobs) if len(drawings) >= FEWEST_FIGURES else []
    packed = pickle.dumps(drawings) if helpers else b""
    waiting, pictures = deque(drawings), {}

    def feed(helper: Executor, ready: Future[None]) -> None:
        with contextlib.suppress(Exception):  # An empty queue ends it, and so does a helper's failure.
            ready.result()
            while name := waiting.popleft():
                pictures[name] = helper.submit(_draw, packed, name).result()

    feeders = [threading.Thread(target=feed, args=helper, daemon=True) for helper in helpers]
    for feeder in feeders:
        feeder.start()
    try:
        for name in iter(lambda: _next(waiting), None):
            pictures[name] = to_picture(name, drawings[name])
    finally:
        waiting.clear()
    for feeder, (_, ready) in zip(feeders, helpers, strict=True):
        if ready.done():
            feeder.join()
    return {name: pictures.get(name) or to_picture(name, drawing) for name, drawing in drawings.items()}


def _next(waiting: deque[str]) -> str | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None


@functools.cache
def _helper(number: int) -> tuple[Executor, Future[None]]:
    # loky, unlike multiprocessing, does not run the user's script again in the child.
    from joblib.externals.loky import ProcessPoolExecutor

    executor = ProcessPoolExecutor(
        1, timeout=IDLE_SECONDS, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)
    )
    return executor, executor.submit(_import_libraries)


def _import_libraries() -> None:
    importlib.import_module("reportgen.render.figures")


def _draw(packed: bytes, name: str) -> Picture:
    from reportgen.render.figures.svg import to_picture

    return to_picture(name, _unpack(packed)[name])


@functools.lru_cache(maxsize=1)
def _unpack(packed: bytes) -> Mapping[str, Drawing]:
    return pickle.loads(packed)
