"""Worker processes that leave Ctrl-C to their parent. It reaches the whole group, and each would print a traceback."""

import signal
from multiprocessing import resource_tracker
from typing import Any

# loky, unlike multiprocessing, does not run the user's script again in the child.
from joblib.externals.loky import ProcessPoolExecutor


def start_processes(count: int, **options: Any) -> ProcessPoolExecutor:
    pool = ProcessPoolExecutor(count, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN), **options)
    if hasattr(signal, "pthread_sigmask"):
        # A child runs its initializer only after its imports, but it inherits a blocked signal from the start.
        resource_tracker.ensure_running()  # Starting that would lift the block.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            pool.submit(int)  # The first task starts the processes.
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
    return pool
