"""Python's search for cycles of garbage, and the memory that allocators keep once it is freed.

Importing, drawing and typesetting make a million objects that live on, and searching them every few thousand
allocations takes a seventh of the time.
"""

import contextlib
import ctypes
import gc
import sys
from collections.abc import Iterator

OBJECTS_BETWEEN_SEARCHES = 1_000_000
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8
LARGE_CELLS = 2**20
"""With a smaller table, there is too little to release for the time that it takes."""


@contextlib.contextmanager
def seldom_collecting() -> Iterator[None]:
    first, *rest = gc.get_threshold()
    gc.set_threshold(first and max(first, OBJECTS_BETWEEN_SEARCHES))  # 0 means never.
    try:
        yield
    finally:
        gc.set_threshold(first, *rest)


def release_memory(cells: int, *, oldest_too: bool = False) -> None:
    """Arrow and glibc keep freed memory for themselves, so one step's arrays would come on top of another's."""
    if cells < LARGE_CELLS:
        return
    if cells >= 4 * LARGE_CELLS:
        from reportgen.runtime.processes import WarmPool  # The command imports this module before all others.

        WarmPool.running.clear()  # Those that wait to draw start again once the table is gone.
    gc.collect(2 if oldest_too else 1)
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    _tell_glibc("malloc_trim", 0)


def tune_allocator() -> None:
    """It lasts as long as the process."""
    # Else each thread gets a heap of its own, whose free end is never given back.
    _tell_glibc("mallopt", M_ARENA_MAX, 2)
    # Arrays of some megabytes come and go all the time, and the system clears every page that it hands out anew.
    _tell_glibc("mallopt", M_MMAP_THRESHOLD, 2**25)
    _tell_glibc("mallopt", M_TRIM_THRESHOLD, 2**27)


def _tell_glibc(function: str, *arguments: int) -> None:
    if sys.platform == "linux" and (found := getattr(ctypes.CDLL(None), function, None)):
        found(*arguments)
