"""The entry point of the `reportgen` command, and of `python -m reportgen`."""

import gc
import signal

from reportgen.cli import main


def run() -> None:
    # Importing, drawing and typesetting make millions of objects that live on, and searching them for cycles takes a
    # tenth of the time. This process is ours and is short-lived, so it searches seldom, and not at all on its way out.
    gc.set_threshold(300_000)
    try:
        main(prog_name="reportgen")
    finally:
        gc.freeze()
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # All that is left is to see the workers out.


if __name__ == "__main__":
    run()
