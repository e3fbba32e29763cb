"""SHA-256 of files and folders. Verifying a report needs nothing else, so nothing heavy is imported here."""

import hashlib
import os
from pathlib import Path


def file_digest(path: str | os.PathLike[str]) -> str:
    """The SHA-256 of a file, as `sha256sum` prints it.

    For a folder it is the SHA-256 of one line "DIGEST  relative/path" for each file, in the order of those paths.
    Hidden files and `__pycache__` do not count, since merely opening or using a folder leaves them behind.
    """
    path = Path(path)
    if not path.is_dir():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    inside = (file.relative_to(path) for file in path.rglob("*") if file.is_file())
    names = sorted(
        file.as_posix() for file in inside if not any(part.startswith((".", "__pycache__")) for part in file.parts)
    )
    return hashlib.sha256(os.fsencode("".join(f"{file_digest(path / name)}  {name}\n" for name in names))).hexdigest()
