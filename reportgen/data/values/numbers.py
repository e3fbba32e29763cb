"""Numbers as people write them: with decimal commas, thousands marks and currency signs."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.arrays import Flags, Floats

MISSING_TEXTS = frozenset({"", "NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "None"})
"""How programs write a missing value."""


_INFINITY = "(?i:inf|infinity)"
_FOLDED_MISSING = frozenset(missing.lower() for missing in MISSING_TEXTS)
_CURRENCY = "[$€£¥₹]"
_SPACE = r"[ \x{a0}\x{202f}\x{2009}]"
_OTHER_MARK = {".": ",", ",": "."}


def _grammar(mark: str) -> str:
    group = f"[{_OTHER_MARK[mark]}]"
    whole = rf"\d+|[1-9]\d{{0,2}}({group}\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}}"  # The last as in India
    return rf"^[+-]?((({whole})([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?|{_INFINITY})$"


class NumberReading(NamedTuple):
    """What some texts are as numbers."""

    values: Floats
    unreadable: Flags
    """Neither a number nor a missing value."""
    ambiguous: Flags
    """Such as 1.234, where nothing tells which the decimal mark is."""
    plain: bool
    """No decimal comma, thousands mark or currency sign had to be read."""


def read_numbers(texts: pa.Array, decimal: str | None) -> NumberReading:
    """The column's own cells settle its decimal mark where they can, and otherwise `decimal` does."""
    trimmed = pc.utf8_trim_whitespace(texts)
    bare = _bare(trimmed)
    fits = {mark: _matches(bare, _grammar(mark)) for mark in _OTHER_MARK}
    votes = {mark: (fits[mark] & ~fits[other]).sum() for mark, other in _OTHER_MARK.items()}
    settled = max(votes, key=votes.__getitem__) if any(votes.values()) else decimal
    mark = settled or "."
    digits = pc.replace_substring(pc.replace_substring(bare, _OTHER_MARK[mark], ""), mark, ".")
    values = pc.cast(pc.if_else(fits[mark], pc.utf8_ltrim(digits, "+"), None), pa.float64())
    return NumberReading(
        values.to_numpy(zero_copy_only=False),
        unreadable=~fits[mark] & ~_are_missing(trimmed),
        ambiguous=fits[mark] & _matches(bare, "[.,]") & (settled is None),
        plain=not (fits[mark] & pc.not_equal(digits, trimmed).to_numpy(zero_copy_only=False)).any(),
    )


def decimal_mark(columns: Iterable[pa.Array], default: str | None) -> str | None:
    """The mark on which a file's columns of numbers agree. None if they differ, and `default` if none tells."""
    marks = set()
    for texts in columns:
        trimmed = pc.utf8_trim_whitespace(texts)
        bare = _bare(_filled(trimmed))
        fitting = [mark for mark in _OTHER_MARK if _matches(bare, _grammar(mark)).all()]
        if len(fitting) == 1:
            marks.update(fitting)
    return default if not marks else marks.pop() if len(marks) == 1 else None


def is_missing_text(text: str) -> bool:
    return text.strip().lower() in _FOLDED_MISSING


def is_coded(texts: pa.Array) -> bool:
    """Whether some are digits that a number would not keep: a leading zero, or more than a float holds."""
    return bool(_matches(texts, r"^\s*(0\d+(\.\d+)?|[+-]?\d{16,})\s*$").any())


def are_integers(texts: pa.Array) -> bool:
    return not _matches(texts, rf"[.,](\d{{0,2}}|\d{{4,}})\s*$|[eE]|{_INFINITY}").any()


def has_currency(texts: pa.Array) -> bool:
    return bool(_matches(texts, _CURRENCY).any())


def _bare(texts: pa.Array) -> pa.Array:
    """Without one currency's sign and spaces between thousands, and with a plain minus in front."""
    if not _matches(texts, r"[^\w.,+-]|\d-$").any():
        return texts
    signs = pc.unique(pc.extract_regex(texts, f"(?P<sign>{_CURRENCY})").drop_null().field(0))
    rewrites = [(rf"{_SPACE}?[{signs[0]}]{_SPACE}?", "")] if len(signs) else []
    rewrites += [
        ("−", "-"),
        (r"^(\d[^-]*)-$", r"-\1"),
        (r"^\((\d[^()]*)\)$", r"-\1"),
        (rf"(?:{_SPACE}|['’])(\d{{3}})\b", r"\1"),
    ]
    for pattern, replacement in rewrites:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def _filled(texts: pa.Array) -> pa.Array:
    return texts.filter(pa.array(~_are_missing(texts)))


def _are_missing(texts: pa.Array) -> Flags:
    return pc.is_in(pc.utf8_lower(texts), pa.array(_FOLDED_MISSING)).to_numpy(zero_copy_only=False)


def _matches(texts: pa.Array, pattern: str) -> Flags:
    return np.asarray(pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False), dtype=bool)
