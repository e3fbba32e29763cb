"""A figure that is laid out from the top down, in inches. matplotlib's own layout engines double the drawing time."""

import string
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Transform

from reportgen.drawing import typeset
from reportgen.drawing.axes import LazyAxes
from reportgen.drawing.reflow import NARROW, OVERHANG, Band, Piece
from reportgen.drawing.theme import INK, LABEL_SIZE, MUTED, TEXT_SIZE, Pen

WIDTH = 6.9
SCALE_ROOM = 0.62
"""Left of a panel, for its ticks and its axis label."""
LABEL_ROOM = 2.0
AXIS_ROOM = 0.42
"""Below a panel, for its ticks and its axis label."""


class Tip(NamedTuple):
    """What hovering over a rectangle says."""

    transform: Transform
    corners: tuple[tuple[float, float], tuple[float, float]]
    text: str


class Canvas:
    def __init__(self, *, abreast: int = 2) -> None:
        """A figure with only one panel `abreast` is no wider than a phone can show."""
        self.figure = Figure(dpi=72)
        self.width = WIDTH if abreast > 1 else NARROW
        self.top = 0.04
        """How far down the figure is filled."""
        self.tips: list[Tip] = []
        self.bands: list[Band] = []
        self._boxes: dict[Any, tuple[float, float, float, float]] = {}
        self._downwards = Affine2D()
        self._inches = self._downwards + self.figure.dpi_scale_trans
        """Inches from the top left corner."""

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        self.figure.add_axes(ax := LazyAxes(self.figure, (0, 0, 1, 1)))
        ax.patch.set_visible(False)
        self._boxes[ax] = (left, top, width, height)
        # Labels with a fixed place spare matplotlib measuring every tick to find one.
        ax.xaxis.set_label_coords(0.5, -0.2 / height)
        ax.yaxis.set_label_coords(-0.4 / width, 0.5)
        return ax

    def size(self, ax: Axes) -> tuple[float, float]:
        return self._boxes[ax][2:]

    def panels(
        self,
        titles: Sequence[str],
        height: float,
        *,
        left: float = SCALE_ROOM,
        gap: float | Sequence[float] = 0.2,
        below: float = AXIS_ROOM,
        columns: int | None = None,
        own_scales: Sequence[int] = (),
    ) -> list[Axes]:
        """The next row: one panel for each title, each as wide as one of `columns`.

        The panels share the first one's vertical axis, except those at the positions `own_scales`.
        A row without titles continues the one above, and stays under it on a phone.
        """
        gaps = np.broadcast_to(gap, (columns or len(titles)) - 1)
        width = (self.width - left - OVERHANG - gaps.sum()) / (len(gaps) + 1)
        fitted = typeset.fit_apart(titles, width / typeset.BOLD, lines=3)
        start = self.top
        self.top += max(map(typeset.height, fitted)) + 0.08 if any(titles) else 0.05
        lefts = [left + at * width + gaps[:at].sum() for at in range(len(titles))]
        row = [self.axes(x, self.top, width, height) for x in lefts]
        self.top += height + below
        if any(titles) or len(titles) == 1:
            self.bands.append(Band([Piece([], x, x + width, start, start) for x in lefts], left))
        for at, (ax, title, piece) in enumerate(zip(row, fitted, self.bands[-1].pieces, strict=True)):
            ax.set_title(title)
            piece.artists.append(ax)
            piece.lenders += [row[0].yaxis] if at and at not in own_scales else []
            piece.bottom = self.top
        return row

    def rows(
        self,
        labels: Sequence[str],
        titles: Sequence[str] = ("",),
        *,
        pitch: float = 0.19,
        room: float = LABEL_ROOM,
        spans: Sequence[float] | None = None,
        **layout: Any,
    ) -> list[Axes]:
        """Panels that share labelled rows. Row 0 is at the top, and each is one unit high or its number of `spans`."""
        fitted = typeset.fit_apart(labels, room, lines=3)
        pitch = max(pitch, *(1.15 * typeset.height(label) for label in fitted))
        edges = np.cumsum([-0.5, *(spans or [1] * len(labels))])
        left = layout.pop("left", max(max(map(typeset.width, fitted)) + 0.12, 0.5))
        row = self.panels(titles, pitch * (edges[-1] + 0.5), left=left, **layout)
        for ax in row:
            ax.set_ylim(edges[-1], -0.5)
            ax.set_yticks([])
        # matplotlib aligns the lines of one label by its own font's widths, which are not those of the reader's font.
        step = typeset.height("") / pitch
        lines = [
            (middle + (at - label.count("\n") / 2) * step, line)
            for middle, label in zip((edges[1:] + edges[:-1]) / 2, fitted, strict=True)
            for at, line in enumerate(label.split("\n"))
        ]
        row[0].set_yticks(*zip(*lines, strict=True), size=TEXT_SIZE, color=INK)
        return row

    def text(self, x: float, y: float, text: str, **style: Any) -> Text:
        return self.figure.text(x, y, text, transform=self._inches, **{"va": "center", **style})

    def legend(self, *keys: Mapping[str, Pen | str], lead: str = "", lines: bool = True) -> None:
        """A key across the figure. A pen shows as its line and marker, and a colour as a patch."""
        x, y, pieces = 0.04, self.top + 0.09, []
        entries = [(lead, None)] * bool(lead) + [entry for key in keys for entry in key.items()]
        labels = typeset.fit_apart([label for label, _ in entries], 3.0, LABEL_SIZE)
        for label, (_, look) in zip(labels, entries, strict=True):
            mark = 0 if look is None else 0.38 if lines and isinstance(look, Pen) and look.dashes is not None else 0.17
            room = mark + typeset.width(label, LABEL_SIZE)
            if x + room > self.width:
                x, y = 0.04, y + 0.17
            artists: list[Artist] = [self.text(x + mark, y, label, size=LABEL_SIZE, color=INK if look else MUTED)]
            if look is not None:
                artists.append(self.figure.add_artist(self._swatch(look, x, x + mark - 0.06, y, lines)))
            pieces.append(Piece(artists, x, x + room, y - 0.09, y + 0.1))
            x += room + 0.14
        self.bands.append(Band(pieces, 0.04, is_key=True))
        self.top = y + 0.15

    def _swatch(self, look: Pen | str, left: float, right: float, y: float, lines: bool) -> Artist:
        if isinstance(look, str):
            return Rectangle((left, y - 0.055), right - left, 0.11, facecolor=look, transform=self._inches)
        style = {**look.line, "marker": look.marker} if lines else look.dots
        return Line2D([left, (left + right) / 2, right], [y] * 3, markevery=[1], transform=self._inches, **style)

    def tip_rows(self, ax: Axes, texts: Iterable[str], spans: Sequence[float] | None = None) -> None:
        texts = list(texts)
        for text, (top, bottom) in zip(texts, pairwise(np.cumsum([-0.5, *(spans or [1] * len(texts))])), strict=True):
            self.tips.append(Tip(ax.get_yaxis_transform(), ((0, top), (1, bottom)), text))

    def tip_columns(self, ax: Axes, places: Sequence[float], texts: Iterable[str]) -> None:
        """Each text covers the strip of the panel that is nearest to its place. The places rise."""
        low, high = ax.get_xlim()
        edges = [low, *((a + b) / 2 for a, b in pairwise(places)), high]
        for place, start, end, text in zip(places, edges, edges[1:], texts, strict=False):
            if low <= place <= high:
                self.tips.append(Tip(ax.get_xaxis_transform(), ((max(start, low), 0), (min(end, high), 1)), text))

    def finish(self) -> Figure:
        """The figure for a user to restyle, with its ticks made while the theme still holds."""
        for ax in self._boxes:
            ax.make_ticks()
        return self.laid_out()

    def laid_out(self) -> Figure:
        total = self.top + 0.02
        self.figure.set_size_inches(self.width, total)
        self._downwards.clear().scale(1, -1).translate(0, total)
        for ax, (left, top, width, height) in self._boxes.items():
            ax.set_position((left / self.width, 1 - (top + height) / total, width / self.width, height / total))
        return self.figure


def warm_up_figure() -> Canvas:
    """A figure for a new process to draw first, so that its fonts are loaded and its letters measured."""
    canvas = Canvas()
    canvas.rows([string.printable], ["title"])
    return canvas
