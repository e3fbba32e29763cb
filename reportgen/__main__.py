"""The entry point of the `reportgen` command, and of `python -m reportgen`."""

import gc
import os
import signal
import threading

from reportgen.cli import main

GRACE_SECONDS = 3


def run() -> None:
    # Importing, drawing and typesetting make millions of objects that live on, and searching them for cycles takes a
    # tenth of the time. This process is ours and is short-lived, so it searches seldom, and not at all on its way out.
    gc.set_threshold(300_000)
    try:
        main(prog_name="reportgen")
    except SystemExit as leaving:
        if leaving.code == 2:
            # An interrupt can land anywhere and leave a lock held, and Python would wait forever for a thread that
            # needs it. Nothing is lost by not waiting: the files are closed, and workers end with their parent.
            deadline = threading.Timer(GRACE_SECONDS, os._exit, [2])
            deadline.daemon = True
            deadline.start()
        raise
    finally:
        gc.freeze()
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # All that is left is to see the workers out.


if __name__ == "__main__":
    run()
