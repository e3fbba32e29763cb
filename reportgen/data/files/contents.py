"""A file's bytes, measured against the limits while they are unpacked, and the encoding of its text."""

import bz2
import gzip
import io
import lzma
import math
import re
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

import charset_normalizer
import pyarrow as pa

from reportgen.data.limits import refuse_past_limit
from reportgen.data.names import quoted
from reportgen.errors import InputError

ZIP = b"PK\x03\x04"
SAMPLE_ADVICE = "Check that it is the right file, or audit a sample of its rows."

_BLOCK = 2**20
_STRETCH = 64 * _BLOCK
"""How much is unpacked to learn the rate at which a file expands."""
_EXTREME_RATIO = 50
"""Tables pack to between a third and a twentieth. Only a rate far beyond that is trusted to hold for the rest."""
_UNPACKERS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda file: pa.input_stream(file, compression="zstd"),
}
_UNAIDED = ["utf_8", "utf_16", "cp1252"]


class Contents:
    """What a file holds, of which at first only the start is read."""

    def __init__(self, path: Path, file: IO[bytes], stream: IO[bytes], inner_name: str) -> None:
        self.path, self._file, self._stream = path, file, stream
        self.is_packed = stream is not file
        self.suffixes = {suffix.lower() for suffix in PurePosixPath(inner_name).suffixes[-2:]}
        self.start = stream.read(4096)

    def read(self, unit: str = "bytes", *, in_lines: bool = False) -> bytes:
        """All the bytes, which may be as many as the limit on `unit`. With `in_lines`, each line is a row."""
        name = f"Unpacked, {self.path.name}" if self.is_packed else self.path.name
        packed_size, whole, block = self.path.stat().st_size, io.BytesIO(), self.start
        lines = open_line = 0
        earlier_position = earlier_size = earlier_lines = 0
        while block:
            whole.write(block)
            if in_lines:
                line_end = b"\n" if b"\n" in block else b"\r"
                lines += block.count(line_end)
                open_line = len(block) - block.rfind(line_end) - 1 + (0 if line_end in block else open_line)
                refuse_past_limit(open_line, "bytes in a row", name, "Check that it is a table, or drop long cells.")
            position = self._file.tell()
            block = self._stream.read(_BLOCK)
            size, ahead = whole.tell(), 0.0
            # A decompressor reads ahead, so a stretch is measured between two moments at which it has moved on.
            ends_stretch = size - earlier_size >= _STRETCH and self._file.tell() > position
            if ends_stretch and size - earlier_size > _EXTREME_RATIO * (self._file.tell() - earlier_position):
                ahead = (packed_size - self._file.tell()) / (self._file.tell() - earlier_position)
            refuse_past_limit(int(size + ahead * (size - earlier_size)), unit, name, SAMPLE_ADVICE)
            refuse_past_limit(int(lines + ahead * (lines - earlier_lines)) - 1, "rows", name, SAMPLE_ADVICE)
            if ends_stretch:
                earlier_position, earlier_size, earlier_lines = self._file.tell(), size, lines
        return whole.getvalue()


@contextmanager
def open_contents(path: Path) -> Iterator[Contents]:
    """A compression is known by its first bytes, so that a wrong suffix does no harm."""
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        start, inner_name = file.peek(16), path.name
        stream: IO[bytes] = file
        if start.startswith(ZIP):
            archive = stack.enter_context(zipfile.ZipFile(file))
            if member := _packed_table(archive, path.name):
                stream, inner_name = stack.enter_context(archive.open(member)), member.filename
            else:
                file.seek(0)
        for signature, unpack in _UNPACKERS.items():
            if re.match(signature, start):
                stream = stack.enter_context(unpack(file))
        yield Contents(path, file, stream, inner_name)


def _packed_table(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo | None:
    """The one file in an archive. None for a workbook, which is an archive too."""
    if {"[Content_Types].xml", "content.xml"} & set(archive.namelist()):
        return None
    files = (member for member in archive.infolist() if not member.is_dir())
    members = [member for member in files if not PurePosixPath(member.filename).name.startswith(".")]
    if len(members) != 1:
        held = quoted(member.filename for member in members) or "no file"
        raise InputError(f"{name} holds {held}, where one table is expected. Unpack it, and name the table's file.")
    if members[0].flag_bits & 1:
        raise InputError(f"{name} is locked with a password. Unpack it first.")
    refuse_past_limit(members[0].file_size, "bytes", f"Unpacked, {name}", SAMPLE_ADVICE)
    return members[0]


class Encoding(NamedTuple):
    name: str
    guessed: str | None = None
    """For `Table.guessed_encoding`."""


def find_encoding(data: bytes, name: str, named: str | None) -> Encoding:
    """The encoding that the user named, or else UTF-8, UTF-16 or Windows-1252."""
    if named is not None:
        return Encoding(named)
    # Judged by one character, no decoding looks better than another, and the strictest one that works is taken.
    match = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_UNAIDED, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding with --encoding.")
    return Encoding(match.encoding, "Windows-1252" if match.encoding == "cp1252" else None)


def refuse_unknown_encoding(name: str | None) -> None:
    try:
        "a".encode("utf-8" if name is None else name)
    except (LookupError, ValueError):
        raise InputError(
            f"There is no encoding {name!r}. Give --encoding a name that Python knows, such as cp1250 or shift_jis."
        ) from None
