"""The entry point of the `reportgen` command, and of `python -m reportgen`. This process is ours, and short-lived."""

import atexit
import gc
import os
import signal
import sys
import threading

from reportgen.runtime.collector import OBJECTS_BETWEEN_SEARCHES, tune_allocator

GRACE_SECONDS = 3


def run() -> None:
    status: list[int] = []
    atexit.register(_leave, status)  # Before any library's handler, so that it runs after them all.
    gc.set_threshold(OBJECTS_BETWEEN_SEARCHES)
    tune_allocator()
    # An audit keeps BLAS to one thread. Each copy of it would start others as it loads, which spin for a while.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from reportgen.cli import main

    try:
        main(prog_name="reportgen")
    except SystemExit as leaving:
        if isinstance(leaving.code, int):
            status.append(leaving.code)
        if leaving.code == 2:
            # An interrupt can land anywhere and leave a lock held, and Python would wait forever for a thread that
            # needs it. Nothing is lost by not waiting: the files are closed, and workers end with their parent.
            deadline = threading.Timer(GRACE_SECONDS, os._exit, [2])
            deadline.daemon = True
            deadline.start()
        raise
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # All that is left is to see the workers out.


def _leave(status: list[int]) -> None:
    """Once threads are joined and exit handlers have run, Python would only take each module apart."""
    if status:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(status[0])


if __name__ == "__main__":
    run()
