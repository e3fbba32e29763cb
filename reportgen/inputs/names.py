"""Finding the column that a model or a setting means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from reportgen.errors import InputError
from reportgen.formatting import listing


def fold(text: str) -> str:
    """Text without what people do not see as a difference: letter case, stray spaces and composed accents."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def slug(name: str) -> str:
    """A name as it is left by libraries that store "loan amount" or "m2.price" with an underscore."""
    return re.sub(r"[\s._-]", "_", fold(name))


def quoted(names: Iterable[object]) -> str:
    return listing(repr(str(name)) for name in names)


class Names:
    """The columns of one table. The closest kind of match wins, and a tie is refused."""

    def __init__(self, columns: Iterable[str], table: str) -> None:
        self._table = table
        self._spelt: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for column in columns:
            word = re.sub(r"\W", "_", fold(column))
            for key in ("exact", column), ("folded", fold(column)), ("slug", slug(column)), ("word", word):
                self._spelt[key].append(column)

    def find(self, name: str) -> str | None:
        for key in ("exact", name), ("folded", fold(name)), ("slug", slug(name)), ("word", fold(name)):
            match self._spelt.get(key):
                case [column]:
                    return column
                case [*columns]:
                    raise InputError(
                        f"{name!r} could mean the columns {quoted(columns)} of {self._table}. Rename or remove one."
                    )
        return None
