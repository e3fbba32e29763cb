"""Bytes as text."""

import math
from typing import NamedTuple

import charset_normalizer

from reportgen.errors import InputError

_UNAIDED = ["utf_8", "utf_16", "cp1252"]


class Encoding(NamedTuple):
    name: str
    guessed: str | None = None
    """For `Table.guessed_encoding`."""


def find_encoding(data: bytes, file_name: str, named: str | None) -> Encoding:
    """The encoding that the user named, or else UTF-8, UTF-16 or Windows-1252."""
    if named is not None:
        return Encoding(named)
    # Judged by one character, no decoding looks better than another, and the strictest one that works is taken.
    match = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_UNAIDED, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(
            f"{file_name} is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding with --encoding."
        )
    return Encoding(match.encoding, "Windows-1252" if match.encoding == "cp1252" else None)


def decode(data: bytes, encoding: Encoding) -> str:
    return data.decode(encoding.name).removeprefix("\ufeff")


def refuse_unknown_encoding(name: str | None) -> None:
    try:
        "a".encode("utf-8" if name is None else name)
    except (LookupError, ValueError):
        raise InputError(
            f"There is no encoding {name!r}. Give --encoding a name that Python knows, such as cp1250 or shift_jis."
        ) from None
