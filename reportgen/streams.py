"""Standard output and error that cannot fail. A terminal that is gone, or lacks a character, must not end an audit."""

import codecs
import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any, TextIO

# Our own signs, for a stream that is not Unicode. A minus sign that became "?" would change what a number says.
_IN_ASCII = str.maketrans(
    {"−": "-", "–": "-", "‘": "'", "’": "'", "“": '"', "”": '"', "…": "...", "\u00a0": " "}
    | {"≤": "<=", "≥": ">=", "≠": "!=", "±": "+/-", "×": "x", "²": "^2"}
)


class TolerantStream:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        encoding = codecs.lookup(self._stream.encoding or "utf-8").name
        spelt = text if encoding.startswith("utf") else text.translate(_IN_ASCII)
        with self._muted_on_failure():
            self._stream.write(spelt.encode(encoding, "backslashreplace").decode(encoding))
        return len(text)

    def flush(self) -> None:
        with self._muted_on_failure():
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    @contextlib.contextmanager
    def _muted_on_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError:
            # Python flushes once more on its way out, and would make a failure there the exit status.
            with contextlib.suppress(OSError), _null_device() as null:
                os.dup2(null.fileno(), self._stream.fileno())


def _null_device() -> TextIO:
    return open(os.devnull, "w", encoding="utf-8")  # noqa: PTH123


@contextlib.contextmanager
def tolerant_streams() -> Iterator[None]:
    """Covers what a model prints too. A stream that was closed before Python started is None."""
    with contextlib.ExitStack() as stack:
        for stream, redirect in ((sys.stdout, contextlib.redirect_stdout), (sys.stderr, contextlib.redirect_stderr)):
            tolerant: Any = TolerantStream(stream or stack.enter_context(_null_device()))
            stack.enter_context(redirect(tolerant))
            stack.callback(tolerant.flush)
        yield
