"""Output files: checked before the work starts, and written whole or not at all."""

import contextlib
import os
import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from reportgen.errors import InputError
from reportgen.runtime.interrupts import interruptible

SUFFIXES = (".html", ".pdf", ".md", ".json")
AUDIT_SUFFIXES = (*SUFFIXES, ".xml")


def check_outputs(paths: Iterable[Path], inputs: Iterable[Path] = (), suffixes: Sequence[str] = SUFFIXES) -> None:
    """Refuse a path that cannot be written, or that would overwrite one of `inputs`."""
    kept = [path for path in inputs if path.exists()]
    for path in paths:
        if path.suffix.lower() not in suffixes:
            raise InputError(
                f"Cannot tell which format to write to {path}. End its name in one of {', '.join(suffixes)}."
            )
        with _writing(path):
            if path.exists() and not path.is_file():
                raise InputError(f"Cannot write {path}: it is not a plain file. Choose another name.")
            if path.exists() and any(path.samefile(source) for source in kept):
                raise InputError(f"Cannot write {path}: it is one of the inputs. Choose another name.")
            # Folders are made only when there is something to write, so the trial is in the last that exists.
            place = next(each for each in (path.resolve(), *path.resolve().parents) if each.parent.exists())
            if not place.parent.is_dir():
                raise InputError(f"Cannot write {path}: {place.parent.name} is no folder. Choose another place.")
            with _drafts_of([place]) as drafts:
                drafts[place].touch(exist_ok=False)


def paths_among(*inputs: object) -> Iterator[Path]:
    """Of inputs that may each be an object, a path, or a list or mapping of these."""
    for given in inputs:
        many = given.values() if isinstance(given, Mapping) else given if isinstance(given, list | tuple) else [given]
        yield from (Path(each) for each in many if isinstance(each, str | os.PathLike))


def write_outputs(contents: Mapping[Path, bytes]) -> None:
    """No file is replaced until all have been written in full beside their places."""
    with _drafts_of(contents) as drafts:
        for path, content in contents.items():
            with _writing(path):
                drafts[path].parent.mkdir(parents=True, exist_ok=True)
            with _writing(path), drafts[path].open("xb") as file:
                if path.exists():
                    drafts[path].chmod(path.stat().st_mode & 0o777)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for path, draft in drafts.items():
            with _writing(path):
                draft.replace(path.resolve())


@contextlib.contextmanager
def _drafts_of(paths: Iterable[Path]) -> Iterator[dict[Path, Path]]:
    """A name beside each path. However the block ends, no file is left under it."""
    drafts = {path: path.resolve().with_name(f".reportgen-{secrets.token_hex(6)}.part") for path in paths}
    with interruptible():
        try:
            yield drafts
        finally:
            for draft in drafts.values():
                draft.unlink(missing_ok=True)


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from None
