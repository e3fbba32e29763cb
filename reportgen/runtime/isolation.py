"""Turns at the state that a whole process shares.

Warning filters, matplotlib's settings, the limits on BLAS, `sys.path` and loggers belong to the process. The libraries
and we each change them for a while and put them back, and two threads that did so at once would undo each other.
"""

import contextlib
import os
import threading
import warnings
from collections.abc import Iterator

_turn = threading.RLock()


@contextlib.contextmanager
def isolated() -> Iterator[None]:
    """One thread at a time runs such a block, and it leaves the warning filters as it found them."""
    with _turn, warnings.catch_warnings():
        yield


def _forget_other_threads() -> None:
    global _turn
    _turn = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)  # The thread whose turn it was is not in the child.
