"""Python's search for cycles of garbage.

Importing, drawing and typesetting make a million objects that live on, and searching them every few thousand
allocations takes a seventh of the time.
"""

import contextlib
import gc
from collections.abc import Iterator

OBJECTS_BETWEEN_SEARCHES = 1_000_000


@contextlib.contextmanager
def seldom_collecting() -> Iterator[None]:
    first, *rest = gc.get_threshold()
    gc.set_threshold(first and max(first, OBJECTS_BETWEEN_SEARCHES))  # 0 means never.
    try:
        yield
    finally:
        gc.set_threshold(first, *rest)
