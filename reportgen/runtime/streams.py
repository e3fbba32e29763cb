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
    """Stands in for a text stream, or for the binary one below it."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    @property
    def buffer(self) -> "TolerantStream":
        return TolerantStream(self._stream.buffer)

    def write(self, content: str | bytes) -> int:
        with self._muted_on_failure():
            self._stream.write(self._respelt(content) if isinstance(content, str) else content)
        return len(content)

    def flush(self) -> None:
        with self._muted_on_failure():
            self._stream.flush()

    def close(self) -> None:
        """The terminal is not a model's to close. Python would end with status 1, which says that a gate failed."""
        self.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _respelt(self, text: str) -> str:
        encoding = codecs.lookup(getattr(self._stream, "encoding", None) or "utf-8").name
        plain = text if encoding.startswith("utf") else text.translate(_IN_ASCII)
        return plain.encode(encoding, "backslashreplace").decode(encoding)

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
