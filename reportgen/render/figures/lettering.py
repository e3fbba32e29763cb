"""Measures and wraps labels, so that a layout can make room for them without drawing twice."""

import functools
import re
import unicodedata

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from reportgen.formatting import printable
from reportgen.render.figures.theme import TEXT_SIZE

BOLD = 1.14
"""How much wider bold text runs."""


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
    """`text` in that many lines of `room` inches. Too long a text loses its middle, since names differ at the ends."""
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
        cut = ([at for at in at_spaces if text[at] == "("] or at_spaces or breaks or [longest])[-1]
        rows.append(text[:cut].rstrip())
        text = text[cut:]
    if width(text, size) > room:
        tail = _longest_start(text[::-1], room * 0.4, size)
        head = _longest_start(text, room - width("…" + text[-tail:], size), size)
        text = f"{text[:head].rstrip()}…{text[-tail:].lstrip()}"
    return "\n".join([*rows, text])


def equation(name: str, value: str, room: float) -> str:
    """Such as "age = 40", on one line in which a long name and a long value share the room."""
    value = fit(value, max(room / 2.3, room - 0.2 - width(name)))
    return f"{fit(name, room - 0.2 - width(value))} = {value}"


def _longest_start(text: str, room: float, size: float) -> int:
    used = 0.0
    for at, character in enumerate(text):
        used += _advance(character) * size / 72
        if used > room:
            return max(at, 1)
    return len(text)
