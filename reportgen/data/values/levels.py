"""Levels: how they are shown, and which known level a cell means."""

import datetime
import math
import numbers
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.names import fold

LARGEST_EXACT = 2**53
"""A float holds every whole number up to this."""
TRUTH_WORDS = {"true": True, "false": False}
FLAG_WORDS = TRUTH_WORDS | {"yes": True, "no": False}


def is_number(value: Any) -> bool:
    return isinstance(value, numbers.Number) and not isinstance(value, bool | complex | np.timedelta64)


def is_flag(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def is_missing(value: Any) -> bool:
    return pd.isna(value) is True


def are_numbers(levels: Sequence[Any]) -> bool:
    return bool(levels) and all(map(is_number, levels))


def has_text(levels: Iterable[Any]) -> bool:
    return any(isinstance(level, str) for level in levels)


def level_text(value: Any) -> str:
    """The same text for 3 and 3.0, and for a day and its midnight."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def sorted_levels(values: Sequence[Any]) -> list[Any]:
    """Numbers by size, then everything else by its text."""
    return sorted(values, key=lambda value: (0, value, "") if is_number(value) else (1, 0, level_text(value)))


class LevelIndex:
    """Known levels. A value means the one that it equals, else the only one that it is another spelling of."""

    def __init__(self, known: Sequence[Any]) -> None:
        self._places: dict[tuple[Any, ...], int | None] = {}
        for place, level in enumerate(known):
            for key in _keys(level):
                self._places[key] = None if key in self._places else place
        # Where two known levels differ in case alone, case means something, and a third spelling is a third level.
        texts = {level.strip() for level in known if isinstance(level, str)}
        self.minds_case = len(set(map(fold, texts))) < len(texts)
        if self.minds_case:
            self._places = {key: place for key, place in self._places.items() if key[0] != "folded"}

    def find(self, value: Any) -> int | None:
        if not self._places:
            return None
        return next((self._places[key] for key in _keys(value) if key in self._places), None)


def pair_levels(levels: Sequence[Any], known: Sequence[Any]) -> list[int] | None:
    """The place of each level among the known ones, if the two lists hold the same levels."""
    places = [place for place in map(LevelIndex(known).find, levels) if place is not None]
    return places if len(set(places)) == len(levels) == len(known) else None


def _keys(value: Any) -> Iterator[tuple[Any, ...]]:
    """What two spellings of a level may share, from the closest likeness to the loosest."""
    text = level_text(value)
    yield "exact", isinstance(value, str), text
    yield "trimmed", text.strip()
    folded = fold(text)
    yield "folded", folded
    with suppress(ValueError):
        number = float(FLAG_WORDS.get(folded, folded))
        if abs(number) < LARGEST_EXACT and "_" not in folded:
            yield "number", number
            # Libraries list a float32 with the digits of a float64, as 0.10000000149011612 for 0.1.
            single = np.float32(number)
            short = float(str(single))
            if not number.is_integer() and math.isclose(single, number, rel_tol=1e-14) and short != number:
                yield "number", short
