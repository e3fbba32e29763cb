"""Where a figure's panels go on a phone. CSS wraps them like words, so the file holds each figure once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from matplotlib.artist import Artist

NARROW = 4.7
"""The most inches that a phone can show with its smallest labels still legible."""
NARROWEST = 3.0
TOO_WIDE = 5.0
"""A figure that is wider than this once wrapped would be illegible on a phone, and scrolls there instead."""
GAP = 0.14
OVERHANG = 0.16
"""Room on the right for half of the last tick label."""


@dataclass
class Piece:
    """Artists that move as one, and the box that they fill, in inches from the figure's top left corner."""

    artists: list[Artist]
    left: float
    right: float
    top: float
    bottom: float
    lenders: list[Artist] = field(default_factory=list)
    """The labelled vertical axes that it shares with the first piece of its band, and needs if it starts a line."""


class Band(NamedTuple):
    """Pieces that stand side by side on a wide screen."""

    pieces: list[Piece]
    indent: float
    """The room for labels at the start of each line."""
    is_key: bool = False
    """A key wraps to the width that the panels need."""


class Move(NamedTuple):
    artist: Artist
    right: float
    down: float
    is_copy: bool = False


class Reflow(NamedTuple):
    width: float
    height: float
    moves: list[Move]


def reflow(bands: Sequence[Band]) -> Reflow | None:
    """None for a figure that has no panels to wrap, or none that are narrow enough."""
    if not bands:
        return None
    lines = [line for band in bands for line in _lines(band, 0 if band.is_key else NARROW)]
    width = max(NARROWEST, *(_reach(*line[-1]) for line in lines))
    if width > TOO_WIDE:
        return None
    moves, top = [], 0.04
    for band in bands:
        for line in _lines(band, width):
            for piece, left in line:
                moves += [Move(artist, left - piece.left, top - piece.top) for artist in piece.artists]
            first = line[0][0]
            moves += [Move(axis, band.indent - band.pieces[0].left, top - first.top, True) for axis in first.lenders]
            top += max(piece.bottom - piece.top for piece, _ in line)
    return Reflow(width, top + 0.02, moves)


def _lines(band: Band, width: float) -> Iterator[list[tuple[Piece, float]]]:
    """Each line's pieces, with their new left edges."""
    line: list[tuple[Piece, float]] = []
    for piece in band.pieces:
        left = band.indent
        if line:
            last, last_left = line[-1]
            left = last_left + last.right - last.left + max(piece.left - last.right, GAP)
            if _reach(piece, left) > width + 0.01:
                yield line
                line, left = [], band.indent
        line.append((piece, left))
    yield line


def _reach(piece: Piece, left: float) -> float:
    return left + piece.right - piece.left + OVERHANG
