"""Detects mix-ups and edits by the digests that a report stores. Anyone can recompute those, so it is no signature."""

from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from reportgen.archive.reading import find_envelope, open_record, read_report, refuse_newer_format
from reportgen.data.digests import file_digest
from reportgen.document.release import Release
from reportgen.errors import InputError
from reportgen.formatting import listing
from reportgen.models.opening.addresses import fetch, is_address
from reportgen.models.opening.names import split_source
from reportgen.record.schema import Record, Source
from reportgen.record.seal import OPENING, SEAL_PREFIX, Envelope, is_sealed
from reportgen.report import Place

FIRST_FIELDS = {"audit": "provenance", "diff": "old", "history": "latest"}


class Verification(NamedTuple):
    passed: bool
    statement: str


class Verifications(list[Verification]):
    """True only if all passed, so that `if verify(...)` means what it says."""

    def __bool__(self) -> bool:
        return all(each.passed for each in self)


def verify(report: Place, *files: Place, passed: bool = False) -> Verifications:
    """Whether the report is as reportgen wrote it, and then whether each file is one that it audited.

    With `passed`, also whether the candidate's file is among them, no other model's is, and the decision is a pass.
    """
    if passed and not files:
        raise InputError("--passed asks whether a file is the model that passed. Name that file after the report.")
    path, content = Path(report), read_report(Path(report))
    edited = Verification(False, f"{path} was edited or damaged after reportgen wrote it.")
    try:
        envelope = find_envelope(content, path)
    except InputError:
        if SEAL_PREFIX in content or OPENING in content:
            return Verifications([edited])
        raise
    if not envelope.is_intact:
        return Verifications([edited])
    is_whole = _is_plain_record(content, envelope, path) if content.lstrip().startswith(b"{") else is_sealed(content)
    whole = Verification(True, f"{path} is as reportgen wrote it.")
    restorable = Verification(False, f"{edited.statement} Its record is intact, so `reportgen render` restores it.")
    results = Verifications([whole if is_whole else restorable])
    if files:
        record, given = open_record(envelope, path), [_given(Path(file).as_posix()) for file in dict.fromkeys(files)]
        results += (_match(file, record) for file in given)
        results += [_is_candidate(given, record), _has_passed(record)] if passed else []
    return results


def _is_plain_record(content: bytes, envelope: Envelope, path: Path) -> bool:
    """A JSON file has no seal, and its digest covers the record alone. All else in it follows from the record."""
    refuse_newer_format(envelope, path)
    version = f'"format":{envelope.format},' if envelope.format > 1 else ""
    opening = ("{" + version + f'"{FIRST_FIELDS[envelope.kind]}":').encode()
    return bytes(envelope.record).startswith(opening) and content == msgspec.json.encode(envelope) + b"\n"


def _given(file: str) -> Source:
    """A file, an MLflow address or "file.py:name", as an audit would record it."""
    place = split_source(file)[0]
    try:
        return Source(
            role="model", name=file, sha256=file_digest(fetch(place).folder if is_address(place) else Path(place))
        )
    except OSError as error:
        raise InputError(
            f"Cannot read {file}: {error.strerror}. Name the model and data files that were audited."
        ) from None


def _models_of(file: Source, record: Record) -> list[str]:
    return [label for label, source in record.model_sources.items() if source.is_same_as(file)]


def _is_candidate(files: list[Source], record: Record) -> Verification:
    if record.candidate is None:
        return Verification(False, "The audit has several models and no candidate. Run it again with --candidate.")
    if (source := record.model_sources.get(record.candidate)) is None:
        return Verification(False, f"The audit knew {record.candidate} only by its scores, so no file can be it.")
    models = {str(file.name): labels for file in files if (labels := _models_of(file, record))}
    if others := [name for name, labels in models.items() if record.candidate not in labels]:
        return Verification(False, f"The candidate is {record.candidate}, and not {listing(others)}.")
    if not all(record.model_sources[label].is_same_as(source) for labels in models.values() for label in labels):
        return Verification(
            False, f"One file holds the candidate and a reference. Name the model, as in {source.name}."
        )
    return Verification(bool(models), f"The candidate is {'' if models else 'not '}among the files.")


def _has_passed(record: Record) -> Verification:
    if record.decision is None:
        return Verification(False, "The audit made no decision, since it had no gate and no fail_on.")
    release = Release(record)
    return Verification(record.decision.status == "pass", f"{release.headline} {release.reasons[0].text}")


def _match(given: Source, record: Record) -> Verification:
    sources, file = record.provenance.sources, str(given.name)
    known = [(_role(source), source) for source in sources]
    known += [
        (f"a part of {_role(source)}", replace(source, name=Path(name).name, sha256=sha256))
        for source in sources
        for name, sha256 in source.parts
    ]
    if roles := dict.fromkeys(role for role, source in known if source.is_same_as(given)):
        statement = f"{file} is {' and '.join(roles)} of this audit."
        if (labels := _models_of(given, record)) and record.candidate in labels and record.decision:
            statement += f" It is the candidate, and the decision is: {record.decision.status}."
        elif labels and record.references:
            statement += " It is the candidate." if record.candidate in labels else " It is only a reference."
        return Verification(True, statement)
    names = file, Path(file).name
    if roles := dict.fromkeys(role for role, each in known if {each.name, split_source(each.name or "")[0]} & {*names}):
        return Verification(False, f"{file} has the name of {' and '.join(roles)}, but other contents.")
    in_memory = (
        " Objects that were audited in memory match no file." if any(not source.name for source in sources) else ""
    )
    return Verification(False, f"{file} is none of the files that were audited.{in_memory}")


def _role(source: Source) -> str:
    return {"model": f"the model {source.label}", "data": "the test data", "train": "the training data"}[source.role]
