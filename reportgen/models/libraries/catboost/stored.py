"""CatBoost's binary form of a model, read in place. Its JSON export spells out every count, and can take gigabytes.

The form is a FlatBuffer for the trees, and then one for each table of counts. The schemas are in CatBoost's source,
under catboost/libs/model/flatbuffers. A field is known by its place in its table, which releases never change.
"""

import struct
from typing import Any, NamedTuple

import numpy as np

_FIELDS = {
    "core": "version trees",
    "trees": "dimension splits sizes starts categories numbers one_hot statistics leaves weights steps leaf_places "
    "texts estimated",
    "categories": "index position",
    "numbers": "has_missing index position borders name missing_as",
    "one_hot": "index hashes",
    "statistics": "formula borders",
    "formula": "base target_border prior prior_weight shift scale",
    "base": "combination kind target_classifier",
    "combination": "categories borders levels",
    "counts": "base slots cells total classes",
}
"""The fields of each table, by the name of the field that holds it."""
_PLACES = {table: {name: at for at, name in enumerate(names.split())} for table, names in _FIELDS.items()}


class Table(NamedTuple):
    content: bytes
    start: int
    kind: str

    def number(self, name: str, form: str = "i", default: float = 0) -> Any:
        at = self._find(name)
        return _read(self.content, form, at) if at else default

    def array(self, name: str, dtype: Any = "<i4") -> Any:
        if not (at := self._find(name)):
            return np.empty(0, dtype)
        start = _follow(self.content, at)
        return np.frombuffer(self.content, dtype, _read(self.content, "I", start), start + 4)

    def table(self, name: str) -> "Table":
        return Table(self.content, _follow(self.content, self._find(name)), name)

    def tables(self, name: str) -> list["Table"]:
        first = _follow(self.content, self._find(name)) + 4
        places = range(first, first + 4 * len(self.array(name)), 4)
        return [Table(self.content, _follow(self.content, at), name) for at in places]

    def _find(self, name: str) -> int:
        """Where a field lies, or 0 if it has its default."""
        index, entry = self.start - _read(self.content, "i", self.start), 4 + 2 * _PLACES[self.kind][name]
        offset = _read(self.content, "H", index + entry) if entry < _read(self.content, "H", index) else 0
        return offset and self.start + offset


def read_stored(content: bytes) -> tuple[Table, list[Table]]:
    """The trees, and the tables of counts. Four bytes name the format, and each FlatBuffer follows its length."""
    trees = Table(content, _follow(content, 8), "core").table("trees")
    end = 8 + _read(content, "I", 4)
    at, counts = end + 4, []
    for _ in range(_read(content, "I", end) if len(trees.array("statistics")) else 0):
        counts.append(Table(content, _follow(content, at + 4), "counts"))
        at += 4 + _read(content, "I", at)
    return trees, counts


def _read(content: bytes, form: str, at: int) -> Any:
    return struct.unpack_from(f"<{form}", content, at)[0]


def _follow(content: bytes, at: int) -> int:
    return at + int(_read(content, "I", at))
