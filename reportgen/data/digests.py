"""SHA-256 of files and folders. Verifying a report needs nothing else, so nothing heavy is imported here."""

import hashlib
import os
from pathlib import Path

from reportgen.errors import InputError


def file_digest(path: str | os.PathLike[str]) -> str:
    """The SHA-256 of a file, as `sha256sum` prints it.

    For a folder, or an ONNX graph with weights in other files, it is the SHA-256 of one line "DIGEST  relative/path"
    for each file, in the order of those paths. In a folder, hidden files and `__pycache__` do not count, since merely
    opening or using it leaves them behind.
    """
    path = Path(path)
    if path.is_dir():
        folder, inside = path, (file.relative_to(path) for file in path.rglob("*") if file.is_file())
        files = [file for file in inside if not any(part.startswith((".", "__pycache__")) for part in file.parts)]
    else:
        folder, files = path.parent, [Path(path.name)]
    weights = [file.parent / location for file in files for location in _external_data(folder / file)]
    if not weights and not path.is_dir():
        return _sha256(path)
    names = sorted({file.as_posix() for file in files + weights})
    return hashlib.sha256(os.fsencode("".join(f"{_sha256(folder / name)}  {name}\n" for name in names))).hexdigest()


def _sha256(path: Path) -> str:
    """In large blocks, since beside a busy thread each one waits its turn at the interpreter lock."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**23):
            digest.update(block)
    return digest.hexdigest()


def _external_data(path: Path) -> set[str]:
    """The files, in its folder or below, in which an ONNX graph keeps weights."""
    if path.suffix.lower() != ".onnx":
        return set()
    try:
        import onnx
        from google.protobuf.message import DecodeError
    except ImportError:
        raise InputError(f"{path.name} may keep weights in other files. To find them, run: pip install onnx") from None
    try:
        tensors = onnx.external_data_helper._get_all_tensors(onnx.load_from_string(path.read_bytes()))
    except DecodeError:  # It is no graph, so it stands alone.
        return set()
    named = {entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"}
    inside = (name for name in named if not Path(name).is_absolute() and ".." not in Path(name).parts)
    return {name for name in inside if (path.parent / name).is_file()}
