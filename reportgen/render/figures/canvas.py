"""A figure that is laid out from the top down, in inches. matplotlib's own layout engines double the drawing time."""

import string
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.transforms import Affine2D, Transform

from reportgen.render.figures import lettering
from reportgen.render.figures.theme import INK, MUTED, SMALL_SIZE, TEXT_SIZE, Pen

WIDTH = 6.9
RIGHT = 0.16
"""Room for half of the last tick label."""
LABEL_ROOM = 2.0
AXIS_ROOM = 0.42
"""Below a panel, for its ticks and its axis label."""


class Tip(NamedTuple):
    """What hovering over a rectangle says."""

    transform: Transform
    corners: tuple[tuple[float, float], tuple[float, float]]
    text: str


class Canvas:
    def __init__(self) -> None:
        self.figure = Figure(dpi=72)
        self.top = 0.04
        """How far down the figure is filled."""
        self.tips: list[Tip] = []
        self._boxes: dict[Axes, tuple[float, float, float, float]] = {}
        self._downwards = Affine2D()
        self.inches = self._downwards + self.figure.dpi_scale_trans
        """Inches from the top left corner."""

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        ax = self.figure.add_axes((0, 0, 1, 1))
        ax.patch.set_visible(False)
        self._boxes[ax] = (left, top, width, height)
        # Labels with a fixed place spare matplotlib measuring every tick to find one.
        ax.xaxis.set_label_coords(0.5, -0.2 / height)
        ax.yaxis.set_label_coords(-0.4 / width, 0.5)
        return ax

    def shift(self, ax: Axes, right: float) -> None:
        left, top, width, height = self._boxes[ax]
        self._boxes[ax] = (left + right, top, width, height)

    def size(self, ax: Axes) -> tuple[float, float]:
        return self._boxes[ax][2:]

    def panels(
        self,
        titles: Sequence[str],
        height: float,
        *,
        left: float = 0.62,
        right: float = RIGHT,
        gap: float = 0.2,
        below: float = AXIS_ROOM,
        columns: int | None = None,
    ) -> list[Axes]:
        """The next row: one panel for each title, each as wide as one of `columns`."""
        columns = columns or len(titles)
        width = (WIDTH - left - right - gap * (columns - 1)) / columns
        fitted = [lettering.fit(title, width / lettering.BOLD, lines=2) for title in titles]
        self.top += max(map(lettering.height, fitted)) + 0.08 if any(titles) else 0.05
        row = [self.axes(left + at * (width + gap), self.top, width, height) for at in range(len(titles))]
        for ax, title in zip(row, fitted, strict=True):
            ax.set_title(title)
        self.top += height + below
        return row

    def rows(
        self,
        labels: Sequence[str],
        titles: Sequence[str] = ("",),
        *,
        pitch: float = 0.19,
        room: float = LABEL_ROOM,
        **layout: Any,
    ) -> list[Axes]:
        """Panels that share labelled rows. Row 0 is at the top, and each is one unit high."""
        fitted = [lettering.fit(label, room, lines=3) for label in labels]
        pitch = max(pitch, *(lettering.height(label) + 0.03 for label in fitted))
        left = max(map(lettering.width, fitted)) + 0.12
        row = self.panels(titles, pitch * len(labels), left=layout.pop("left", max(left, 0.5)), **layout)
        for ax in row:
            ax.set_ylim(len(labels) - 0.5, -0.5)
            ax.set_yticks([])
        row[0].set_yticks(range(len(labels)), fitted, size=TEXT_SIZE, color=INK)
        return row

    def text(self, x: float, y: float, text: str, **style: Any) -> None:
        self.figure.text(x, y, text, transform=self.inches, **{"va": "center", **style})

    def legend(self, entries: Mapping[str, Pen | str], *, lead: str = "", lines: bool = True) -> None:
        """A key across the figure. A pen shows as its line and marker, and a colour as a patch."""
        x, y = 0.04, self.top + 0.09
        if lead:
            lead = lettering.fit(lead, 2.6, SMALL_SIZE + 0.5)
            self.text(x, y, lead, color=MUTED, size=SMALL_SIZE + 0.5)
            x += lettering.width(lead, SMALL_SIZE + 0.5) + 0.08
        for label, look in entries.items():
            label = lettering.fit(label, 3.0, SMALL_SIZE + 0.5)
            mark = 0.32 if lines and isinstance(look, Pen) else 0.11
            room = mark + 0.06 + lettering.width(label, SMALL_SIZE + 0.5)
            if x + room > WIDTH:
                x, y = 0.04, y + 0.17
            if isinstance(look, str):
                self.figure.add_artist(Rectangle((x, y - 0.055), mark, 0.11, facecolor=look, transform=self.inches))
            else:
                style = {**look.line, "marker": look.marker} if lines else look.dots
                self.figure.add_artist(
                    Line2D([x, x + mark / 2, x + mark], [y] * 3, markevery=[1], transform=self.inches, **style)
                )
            self.text(x + mark + 0.06, y, label, size=SMALL_SIZE + 0.5)
            x += room + 0.14
        self.top = y + 0.15

    def tip_rows(self, ax: Axes, texts: Iterable[str]) -> None:
        for at, text in enumerate(texts):
            self.tips.append(Tip(ax.get_yaxis_transform(), ((0, at - 0.5), (1, at + 0.5)), text))

    def tip_columns(self, ax: Axes, places: Sequence[float], texts: Iterable[str]) -> None:
        """Each text covers the strip of the panel that is nearest to its place. The places rise."""
        low, high = ax.get_xlim()
        edges = [low, *((a + b) / 2 for a, b in pairwise(places)), high]
        for place, start, end, text in zip(places, edges, edges[1:], texts, strict=False):
            if low <= place <= high:
                self.tips.append(Tip(ax.get_xaxis_transform(), ((max(start, low), 0), (min(end, high), 1)), text))

    def finish(self) -> Figure:
        total = self.top + 0.02
        self.figure.set_size_inches(WIDTH, total)
        self._downwards.clear().scale(1, -1).translate(0, total)
        for ax, (left, top, width, height) in self._boxes.items():
            ax.set_position((left / WIDTH, 1 - (top + height) / total, width / WIDTH, height / total))
        return self.figure


def rehearsal() -> Canvas:
    """A figure for a new process to draw first, so that its fonts are loaded and its letters measured."""
    canvas = Canvas()
    canvas.rows([string.printable], ["title"])
    return canvas
