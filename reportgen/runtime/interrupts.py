"""Requests to stop, as exceptions that unwind the stack, so that workers are ended and drafts removed."""

import contextlib
import os
import signal
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

STOP_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


class Terminated(KeyboardInterrupt):
    """SIGTERM or SIGHUP. Whatever lets Ctrl-C through lets this through."""


@dataclass(frozen=True)
class _Handler:
    previous: Any
    pid: int = field(default_factory=os.getpid)

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if os.getpid() != self.pid:  # A process that the model forked has nothing of ours to tidy.
            signal.signal(number, self.previous)
            signal.raise_signal(number)
        elif self.previous == signal.SIG_DFL:
            raise Terminated(number)
        else:
            try:
                self.previous(number, frame)
            except SystemExit as leaving:  # Bare, it would be taken for a model or an analysis that calls sys.exit.
                raise Terminated(number) from leaving


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """In the block a stop signal raises Terminated. If that escapes, the process ends as it would have without us."""
    replaced = {}
    # Python handles signals in the main thread alone.
    for number in STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ():
        previous = signal.getsignal(number)
        if previous not in (None, signal.SIG_IGN) and not isinstance(previous, _Handler):
            replaced[number] = signal.signal(number, _Handler(previous))
    try:
        try:
            yield
        finally:
            for number, previous in replaced.items():
                signal.signal(number, previous)
    except Terminated as stop:
        if stop.args[0] in replaced:
            if stop.__cause__:
                raise stop.__cause__ from None
            signal.raise_signal(stop.args[0])
        raise
