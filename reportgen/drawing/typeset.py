"""Measures and wraps labels, so that a layout can make room for them without drawing twice."""

import functools
import re
import unicodedata
from collections.abc import Sequence
from itertools import takewhile

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from reportgen.drawing.theme import TEXT_SIZE
from reportgen.formatting import printable

BOLD = 1.14
"""How much wider bold text runs."""
_SIGNS = frozenset("=<>≤≥")
"""A line ends beside one only if it must."""
_WORD_START = re.compile(r"(?<=[ _./,-])(?![ _./,-])|(?<=[a-z])(?=[A-Z\d])")


@functools.cache
def _advance(character: str) -> float:
    """In ems. DejaVu Sans is wider than the fonts that a browser may use, so what fits here fits there."""
    if unicodedata.east_asian_width(character) in "WF":
        return 1.0
    font = FontProperties(family="DejaVu Sans", size=100)
    with_it, without = (
        text_to_path.get_text_width_height_descent(text, font, False)[0] for text in (f"|{character}|", "||")
    )
    return (with_it - without) / 100


def width(text: str, size: float = TEXT_SIZE) -> float:
    """Of the longest line, in inches."""
    return max(sum(map(_advance, line)) for line in text.split("\n")) * size / 72


def height(text: str, size: float = TEXT_SIZE) -> float:
    return (text.count("\n") + 1) * 1.2 * size / 72


def fit(text: str, room: float, size: float = TEXT_SIZE, lines: int = 1) -> str:
    """`text` in that many lines of `room` inches. Too long a text loses whole words, or else its end."""
    text = " ".join(printable(text).split())[:400]
    rows: list[str] = []
    while width(text, size) > room and len(rows) < lines - 1:
        longest = _longest_start(text, room, size)
        breaks = [
            found.end()
            for found in re.finditer(r"[ _./,-]|[a-z](?=[A-Z])", text[: longest + 1])
            if longest / 3 < found.end() <= longest + (text[longest] == " ")
        ]
        at_spaces = [at for at in breaks if text[at - 1] == " "]
        at_spaces = [at for at in at_spaces if not _SIGNS & {text[at - 2], text[at]}] or at_spaces
        cut = ([at for at in at_spaces if text[at] == "("] or at_spaces or breaks or [longest])[-1]
        rows.append(text[:cut].rstrip())
        text = text[cut:]
    return "\n".join([*rows, _shortened(text, room, size) if width(text, size) > room else text])


def _shortened(text: str, room: float, size: float) -> str:
    """Names often differ in their last word, so that stays if the first fits beside it."""
    words = _WORD_START.split(text)
    for kept in range(len(words) - 2, 0, -1):
        if width(short := f"{''.join(words[:kept]).rstrip(' _./,-')}…{words[-1]}", size) <= room:
            return short
    longest = _longest_start(text, room - width("…", size), size)
    whole = (found.end() for found in _WORD_START.finditer(text[: longest + 2]) if found.end() > longest / 3)
    cut = max((at for at in whole if len(text[:at].rstrip(" _./,-")) <= longest), default=longest)
    return f"{text[:cut].rstrip(' _./,-')}…"


def fit_apart(texts: Sequence[str], room: float, size: float = TEXT_SIZE, lines: int = 1) -> list[str]:
    """Each text fitted. Those that would come out alike lose the start and the end that they share instead."""
    fitted = [fit(text, room, size, lines) for text in texts]
    for short in set(fitted):
        alike = [at for at, each in enumerate(fitted) if each == short]
        if len(originals := {texts[at] for at in alike}) > 1:
            words = [_WORD_START.split(text) for text in originals]
            words = words if _shared(words) else [list(text) for text in originals]
            start, end = _shared(words), _shared([each[::-1] for each in words])
            for at in alike:
                middle = texts[at][start : max(len(texts[at]) - end, start)]
                fitted[at] = fit("…" * bool(start) + middle + "…" * bool(end), room, size, lines)
    return fitted


def equation(name: str, value: str, room: float) -> str:
    """Such as "age = 40", on one line in which a long name and a long value share the room."""
    value = fit(value, max(room / 2.3, room - 0.2 - width(name)))
    return f"{fit(name, room - 0.2 - width(value))} = {value}"


def _shared(words: list[list[str]]) -> int:
    """The number of characters in the first words that all the texts have in common."""
    return sum(len(each[0]) for each in takewhile(lambda each: len(set(each)) == 1, zip(*words, strict=False)))


def _longest_start(text: str, room: float, size: float) -> int:
    used = 0.0
    for at, character in enumerate(text):
        used += _advance(character) * size / 72
        if used > room:
            return max(at, 1)
    return len(text)
