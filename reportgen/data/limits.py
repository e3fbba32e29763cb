"""The largest inputs that are taken, and what holds for every file that is opened, be it a table or a model."""

import os
from pathlib import Path

from reportgen.errors import InputError, suggest

SIZE_LIMITS = {
    "rows": 100_000_000,
    "columns": 10_000,
    "categories": 1_000_000,
    "classes": 100,
    "models": 20,
    "cases": 20,
    "bytes": 20 * 10**9,
    "bytes in a row": 4 * 10**6,
    "bytes of JSON": 5 * 10**9,
    "bytes of workbook": 2 * 10**9,
    "cells": 50_000_000,
}
"""Each is set above real use, and past it the audit is refused at once."""


def refuse_past_limit(amount: int, unit: str, owner: str, way_out: str) -> None:
    if amount > SIZE_LIMITS[unit]:
        raise InputError(f"{owner} has more than {SIZE_LIMITS[unit]:,} {unit}, which is the limit. {way_out}")


def existing(source: str | os.PathLike[str]) -> Path:
    """The path of a folder, or of a file that can be read and is of a size to be taken."""
    path = Path(source).expanduser()
    try:
        if not path.exists():
            beside = sorted(file.name for file in path.parent.glob(f"*{path.suffix}")) if path.suffix else []
            raise InputError(
                f"There is no file {source}. {suggest(path.name, beside) if beside else 'Check the path.'}"
            )
        if path.is_dir():
            return path
        if not path.is_file():
            raise InputError(f"{source} is a pipe or a device, which cannot be hashed and read again. Save it first.")
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
    except OSError as error:
        raise InputError(f"{source} cannot be opened: {error.strerror}. Check the path and its rights.") from None
    if not size:
        raise InputError(f"{path.name} is empty. Save it again.")
    refuse_past_limit(size, "bytes", path.name, "Check that it is the right file, or audit a sample.")
    return path


def first_bytes(path: Path, most: int = 4096) -> bytes:
    with path.open("rb") as file:
        return file.read(most)
