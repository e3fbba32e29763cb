"""The digests that show whether a record, or the document around it, has changed."""

import hashlib
import re
from typing import Annotated, Literal

import msgspec

Kind = Literal["audit", "diff", "history"]

OPENING = b'{"generator":"reportgen",'
SEAL_PREFIX = b"reportgen-sha256:"
BLANK_SEAL = SEAL_PREFIX + b"0" * 64


class Envelope(msgspec.Struct):
    """Every format version keeps these fields, so that any release can name and verify any file."""

    generator: Literal["reportgen"]
    format: Annotated[int, msgspec.Meta(ge=1)]
    kind: Kind
    sha256: str
    record: msgspec.Raw

    @property
    def is_intact(self) -> bool:
        return hashlib.sha256(self.record).hexdigest() == self.sha256


def seal(document: bytes) -> bytes:
    """Fill the document's last blank seal with the SHA-256 of the document as it stands."""
    before, _, after = document.rpartition(BLANK_SEAL)
    return before + SEAL_PREFIX + hashlib.sha256(document).hexdigest().encode() + after


def is_sealed(document: bytes) -> bool:
    """Whether the document is, byte for byte, as it was when sealed."""
    before, _, after = document.rpartition(SEAL_PREFIX)
    return bool(re.match(rb"[0-9a-f]{64}", after)) and seal(before + BLANK_SEAL + after[64:]) == document
