"""Worker processes that leave Ctrl-C to their parent, and never outlive it."""

import contextlib
import functools
import multiprocessing
import os
import signal
import threading
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from typing import Any

# loky, unlike multiprocessing, does not run the user's script again in the child.
from joblib.externals.loky import ProcessPoolExecutor

from reportgen.runtime.streams import tolerant_streams

_FOR_LIFE = contextlib.ExitStack()
"""What a worker enters and never leaves."""


def start_processes(count: int, **options: Any) -> ProcessPoolExecutor:
    start = functools.partial(ProcessPoolExecutor, count, initializer=_settle_in, initargs=_lifeline()[:1], **options)
    if not hasattr(signal, "pthread_sigmask"):
        return start()
    # Ctrl-C and a closed terminal signal the whole group, and each child would print a traceback. A child runs its
    # initializer only after its imports, but it inherits a blocked signal from the start.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGHUP})
    try:
        pool = start()
        resource_tracker.ensure_running()  # Starting that would lift a block on SIGINT.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        pool.submit(int)  # The first task starts the processes.
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
    return pool


@functools.cache
def _lifeline() -> tuple[Connection, Connection]:
    """A pipe that nobody writes to. The system closes its writing end when this process ends, even by SIGKILL."""
    return multiprocessing.Pipe(duplex=False)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_lifeline.cache_clear)  # A forked child must not hold its parent's open.


def _settle_in(lifeline: Connection) -> None:
    def end_with_parent() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    _FOR_LIFE.enter_context(tolerant_streams())
