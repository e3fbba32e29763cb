"""Finds the record in an HTML, PDF or JSON file."""

import io
import logging
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import BinaryIO

import msgspec

from reportgen.archive.migration import migrated
from reportgen.document.pdf import ATTACHMENT, LARGEST_ATTACHMENT
from reportgen.errors import InputError
from reportgen.record.codec import decode
from reportgen.record.schema import FORMAT, Record
from reportgen.record.seal import OPENING, SEAL_PREFIX, Envelope
from reportgen.report import Place, Report

LARGEST_FOREIGN_FILE = 200_000_000
"""A larger file is read only if one of its ends shows that we wrote it."""
END_BYTES = 4096
PYPDF_LIMITS = (
    "maximum_declared_stream_length",
    "zlib_maximum_output_length",
    "stream_decoding_work_maximum_length",
    "embedded_files_maximum_output_length",
)
DATA_BLOCK = re.compile(rb'<script type="application/json" id="reportgen-record">([^<]*)</script>')


def load(path: Place, *, templates: Place | None = None, jobs: int | None = None) -> Report:
    """Reopen a report from the .html, .pdf or .json file that reportgen wrote. No model or data is needed."""
    return Report(read_record(Path(path)), templates=templates, jobs=jobs)


def read_record(path: Path, tables: Collection[str] | None = None) -> Record:
    """With all of its tables, or only those that are named."""
    envelope = find_envelope(read_report(path), path)
    if not envelope.is_intact:
        raise InputError(
            f"The record in {path} is damaged or was edited: it does not match its digest. Use an untouched copy."
        )
    return open_record(envelope, path, tables)


def read_report(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file. Name an .html, .pdf or .json report.")
        with path.open("rb") as file:
            if path.stat().st_size > LARGEST_FOREIGN_FILE and not _looks_like_ours(file):
                raise InputError(
                    f"{path} is over {LARGEST_FOREIGN_FILE // 10**6} MB, and neither starts nor ends like a report. "
                    "Check that it is the right file."
                )
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Name an .html, .pdf or .json report.") from None


def _looks_like_ours(file: BinaryIO) -> bool:
    start = file.read(END_BYTES)
    file.seek(-END_BYTES, os.SEEK_END)
    return start.startswith(OPENING) or SEAL_PREFIX in file.read()


def find_envelope(content: bytes, path: Path) -> Envelope:
    if content.startswith(b"%PDF"):
        content = _attachment(content)
    elif block := DATA_BLOCK.search(content):
        content = block[1]
    try:
        return msgspec.json.decode(content, type=Envelope)
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise InputError(
            f"{path} holds no readable record: it is damaged, or reportgen did not write it. "
            "Name an untouched .html, .pdf or .json report; a .md summary has no record."
        ) from None


def refuse_newer_format(envelope: Envelope, path: Path) -> None:
    if envelope.format > FORMAT:
        raise InputError(
            f"{path} is in format {envelope.format}, and this reportgen reads up to {FORMAT}. Upgrade reportgen."
        )


def open_record(envelope: Envelope, path: Path, tables: Collection[str] | None = None) -> Record:
    refuse_newer_format(envelope, path)
    if envelope.kind != "audit":
        what = "comparison of two reports" if envelope.kind == "diff" else "history of releases"
        raise InputError(f"{path} is a {what}. Name one of the reports themselves.")
    try:
        stored = envelope.record if tables is None else _with_only(tables, envelope.record)
        if envelope.format == FORMAT:
            return decode(stored, Record)
        return decode(msgspec.json.encode(migrated(msgspec.json.decode(stored), envelope.format)), Record)
    except Exception as error:  # A migration meets a record of another shape with errors of every kind.
        raise InputError(f"The record in {path} is damaged: {error}. Use an untouched copy.") from None


def _with_only(tables: Collection[str], stored: msgspec.Raw) -> bytes:
    """The other tables are passed over without being decoded, which is most of the cost of opening a record."""
    fields = msgspec.json.decode(stored, type=dict[str, msgspec.Raw])
    held = msgspec.json.decode(fields["tables"], type=dict[str, msgspec.Raw])
    return msgspec.json.encode(fields | {"tables": {name: held[name] for name in tables if name in held}})


def _attachment(content: bytes) -> bytes:
    import pypdf

    logger = logging.getLogger("pypdf")
    logger.addHandler(quiet := logging.NullHandler())
    # pypdf's own limits are lower than what we write. They stay for a PDF that does not bear our seal.
    limits = dict.fromkeys(PYPDF_LIMITS, LARGEST_ATTACHMENT) if SEAL_PREFIX in content else {}
    try:
        with pypdf.apply_configuration(None, **limits):
            return pypdf.PdfReader(io.BytesIO(content)).attachments[ATTACHMENT][0]
    except Exception:  # pypdf meets a damaged file with errors of every kind, and all mean that there is no record.
        return b""
    finally:
        logger.removeHandler(quiet)
