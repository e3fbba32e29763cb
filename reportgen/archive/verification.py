"""Detects mix-ups and edits by the digests that a report stores. Anyone can recompute those, so it is no signature."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from reportgen.archive.reading import find_envelope, open_record, read_report, refuse_newer_format
from reportgen.data.digests import file_digest
from reportgen.errors import InputError
from reportgen.models.opening.addresses import fetch, is_address
from reportgen.record.schema import Source
from reportgen.record.seal import OPENING, SEAL_PREFIX, Envelope, is_sealed
from reportgen.report import Place


class Verification(NamedTuple):
    passed: bool
    statement: str


def verify(report: Place, *files: Place) -> list[Verification]:
    """Whether the report is as reportgen wrote it, and then whether each file is one that it audited."""
    path, content = Path(report), read_report(Path(report))
    edited = Verification(False, f"{path} was edited or damaged after reportgen wrote it.")
    try:
        envelope = find_envelope(content, path)
    except InputError:
        if SEAL_PREFIX in content or OPENING in content:
            return [edited]
        raise
    if not envelope.is_intact:
        return [edited]
    is_whole = _is_plain_record(content, envelope, path) if content.lstrip().startswith(b"{") else is_sealed(content)
    whole = Verification(True, f"{path} is as reportgen wrote it.")
    restorable = Verification(False, f"{edited.statement} Its record is intact, so `reportgen render` restores it.")
    sources = open_record(envelope, path).provenance.sources if files else ()
    return [whole if is_whole else restorable, *(_match(Path(file), sources) for file in files)]


def _is_plain_record(content: bytes, envelope: Envelope, path: Path) -> bool:
    """A JSON file has no seal, and its digest covers the record alone. All else in it follows from the record."""
    refuse_newer_format(envelope, path)
    version = f'"format":{envelope.format},' if envelope.format > 1 else ""
    opening = ("{" + version + ('"provenance":' if envelope.kind == "audit" else '"old":')).encode()
    return bytes(envelope.record).startswith(opening) and content == msgspec.json.encode(envelope) + b"\n"


def _match(file: Path, sources: tuple[Source, ...]) -> Verification:
    try:
        digest = file_digest(fetch(file.as_posix()).folder if is_address(file.as_posix()) else file)
    except OSError as error:
        raise InputError(
            f"Cannot read {file}: {error.strerror}. Name the model and data files that were audited."
        ) from None
    known = [(_role(source), source.name, source.sha256) for source in sources]
    known += [
        (f"a part of {_role(source)}", Path(name).name, sha256) for source in sources for name, sha256 in source.parts
    ]
    if roles := dict.fromkeys(role for role, _, sha256 in known if sha256 == digest):
        return Verification(True, f"{file} is {' and '.join(roles)} of this audit.")
    if roles := dict.fromkeys(role for role, name, _ in known if name in (file.name, file.as_posix())):
        return Verification(False, f"{file} has the name of {' and '.join(roles)}, but other contents.")
    in_memory = (
        " Objects that were audited in memory match no file." if any(not source.name for source in sources) else ""
    )
    return Verification(False, f"{file} is none of the files that were audited.{in_memory}")


def _role(source: Source) -> str:
    return {"model": f"the model {source.label}", "data": "the test data", "train": "the training data"}[source.role]
