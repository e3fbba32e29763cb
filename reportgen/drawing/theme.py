"""Colours, line styles and matplotlib settings. The caller's rcParams are neither used nor changed."""

import contextlib
import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, cycle
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.colors import to_hex

from reportgen.runtime.isolation import isolated
from reportgen.views.view import View

INK, MUTED, FAINT, RULE = "#1f2933", "#566170", "#b6bdc7", "#e6e9ed"
TEXT_SIZE, LABEL_SIZE, SMALL_SIZE = 8.0, 7.5, 7.0

# Okabe and Ito's palette, which colour-blind readers can tell apart, with its yellow darkened for white paper.
COLOURS: tuple[str, ...] = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222")
COLOURS += ("#8c7a00", "#6a3d9a", "#8c8c8c", "#8b1a1a")
# For series that are not models: Paul Tol's muted palette, and three more.
OTHER_COLOURS: tuple[str, ...] = ("#332288", "#44aa99", "#cc6677", "#999933", "#aa4499", "#117733")
OTHER_COLOURS += ("#88ccee", "#ddcc77", "#882255", "#777777", "#ee8866", "#663300")
FURTHER_COLOURS = ("#44aa99", "#cc6677", "#5566dd", "#117733", "#aa4499", "#ee8866", "#005a5a", "#882255", "#663300")
"""For a twelfth model and more."""
DASHES: tuple[tuple[float, ...], ...] = (
    (),
    (4, 1.4),
    (1.2, 1.2),
    (5, 1.2, 1.2, 1.2),
    (8, 1.6),
    (2.4, 2.4),
    (4, 1, 1, 1, 1, 1),
    (1, 2.4),
)
DASHES += ((8, 1.2, 2.4, 1.2), (1, 1, 1, 3), (3.5, 1, 3.5, 3), (8, 1, 1, 1, 1, 1))
MARKERS = "osD^vPX<>"

_TICKS = {"labelsize": SMALL_SIZE, "labelcolor": MUTED, "major.pad": 3, "major.size": 0}
SETTINGS: dict[Any, Any] = {
    "font.family": "DejaVu Sans",
    "font.size": TEXT_SIZE,
    "text.color": INK,
    "text.parse_math": False,  # Otherwise a level such as "$5 to $10" turns into a formula.
    "text.hinting": "none",
    "axes.edgecolor": FAINT,
    "axes.facecolor": "none",
    "axes.linewidth": 0.6,
    "axes.labelcolor": MUTED,
    "axes.labelsize": LABEL_SIZE,
    "axes.titlesize": TEXT_SIZE,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titlepad": 4,
    "axes.titley": 1.0,  # A fixed place spares matplotlib a search for one.
    **{f"axes.spines.{side}": False for side in ("top", "right", "left")},
    "lines.linewidth": 1.4,
    "lines.markersize": 3.6,
    "lines.markeredgewidth": 0,
    "patch.linewidth": 0,
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in _TICKS.items()},
    "xtick.bottom": False,
    "ytick.left": False,
}


class Pen(NamedTuple):
    """One series' look. The dashes and the marker tell it from others in grey print."""

    colour: str
    dashes: tuple[float, ...] | None = ()  # None for dots with no line.
    marker: str = ""
    zorder: float | None = None

    @property
    def line(self) -> dict[str, Any]:
        style = (0, self.dashes) if self.dashes else "none" if self.dashes is None else "-"
        return {"color": self.colour, "linestyle": style} | ({"zorder": self.zorder} if self.zorder else {})

    @property
    def dots(self) -> dict[str, Any]:
        return self.line | {"linestyle": "none", "marker": self.marker or "o"}


def pens(labels: list[str], colours: tuple[str, ...] = OTHER_COLOURS) -> dict[str, Pen]:
    return {
        label: Pen(colours[at % len(colours)], DASHES[at % len(DASHES)], MARKERS[at % len(MARKERS)])
        for at, label in enumerate(labels)
    }


def model_pens(view: View, among: Iterable[str] | None = None) -> dict[str, Pen]:
    """The candidate, or else the best, comes first, has the only solid line and lies on top.

    Colour and marker follow a model's place among the inputs, so that they last from release to release. Where the
    clear colours are too few for that, they go to the models that are drawn most.
    """
    order = [model.label for model in view.record.models] if len(view.ranked) <= len(COLOURS) else view.ranked
    looks, wanted = pens(order, COLOURS + FURTHER_COLOURS), set(view.ranked if among is None else among)
    return {
        label: looks[label]._replace(dashes=dashes, zorder=2 + 0.5 / at)
        for at, (label, dashes) in enumerate(zip(view.ranked, chain(DASHES, cycle(DASHES[1:])), strict=False), 1)
        if label in wanted
    }


def ramp(steps: int, name: str = "plasma") -> list[str]:
    """Colours from dark for low to light for high, so that their order survives grey print."""
    return [to_hex(colour) for colour in mpl.colormaps[name](np.linspace(0.06, 0.88, steps))]


def ink_on(colour: str) -> str:
    """The colour for text that stands on `colour`."""
    red, green, blue = mpl.colors.to_rgb(colour)
    return "#000000" if 0.299 * red + 0.587 * green + 0.114 * blue > 0.52 else "#ffffff"


@contextlib.contextmanager
def themed() -> Iterator[None]:
    defaults: dict[Any, Any] = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
    with isolated(), mpl.rc_context():
        # The reader's browser sets the text, so matplotlib's own font need not have every glyph.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        dict.update(mpl.rcParams, defaults)  # They are valid already, and checking them again is slow.
        mpl.rcParams.update(SETTINGS)
        yield
