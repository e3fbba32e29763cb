"""Scales and marks that many figures use. Like marks are joined into one path, which is far quicker to draw."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from numpy.typing import ArrayLike

from reportgen.arrays import Floats
from reportgen.drawing import typeset
from reportgen.drawing.canvas import SCALE_ROOM, Canvas
from reportgen.drawing.theme import LABEL_SIZE, MUTED, RULE, SMALL_SIZE, Pen
from reportgen.drawing.ticks import AS_IS, PLAIN, AnyStretch, Extent, Logarithm, log_ticks, nice_ticks, share_ticks
from reportgen.formatting import decimals_for
from reportgen.stats.ranking import Stretch
from reportgen.views.units import Amounts
from reportgen.views.view import View

Reading = Callable[[float], str]
"""Words a value of an axis for a hover."""
MOST_ABREAST = 4
_recent_log_ticks = functools.lru_cache(typed=True)(log_ticks)
"""The search is slow, and many panels share one scale."""


def stretch_of(view: View, values: ArrayLike) -> AnyStretch:
    """For an axis of predictions."""
    return Logarithm() if view.is_wide(values) else PLAIN


def extent(*values: ArrayLike, pad: float = 0.05) -> Extent:
    """Limits that hold all finite values with a margin, and are never empty."""
    every = np.concatenate([np.asarray(each, dtype=float).ravel() for each in values])
    every = every[np.isfinite(every)]
    low, high = (float(every.min()), float(every.max())) if len(every) else (0.0, 1.0)
    if high - low <= 1e-9 * max(abs(low), abs(high)):
        return low - (abs(low) * 0.05 or 0.5), high + (abs(high) * 0.05 or 0.5)
    return low - pad * (high - low), high + pad * (high - low)


def stretched_extent(values: ArrayLike, stretch: AnyStretch, pad: float = 0.05) -> Extent:
    low, high = stretch.inverse(np.array(extent(stretch.forward(np.asarray(values, dtype=float)), pad=pad)))
    return float(low), float(high)


def share_scale(
    canvas: Canvas,
    ax: Axes,
    along: Literal["x", "y"],
    ends: ArrayLike,
    label: str,
    stretch: Stretch = PLAIN,
    **style: Any,
) -> Reading:
    """An axis in per cent that holds `ends`, with a margin."""
    return scale(
        canvas, ax, along, stretched_extent(ends, stretch, pad=0.02), label, stretch=stretch, percent=True, **style
    )


def scale(
    canvas: Canvas,
    ax: Axes,
    along: Literal["x", "y"],
    limits: Extent,
    label: str = "",
    *,
    ticks: bool = True,
    grid: bool = True,
    ceiling: float = math.inf,
    stretch: AnyStretch = PLAIN,
    unit: Amounts = AS_IS,
    **style: Any,
) -> Reading:
    """Make one axis numeric. A panel that shares its neighbour's scale keeps the grid and drops the `ticks`.

    Room past the `ceiling` is for labels, and has no ticks. Marks stay on the models' scale whatever the `unit`.
    """
    is_x = along == "x"
    room = canvas.size(ax)[0 if is_x else 1]
    if stretch != PLAIN:
        (ax.set_xscale if is_x else ax.set_yscale)("function", functions=(stretch.forward, stretch.inverse))
    if unit.transform or isinstance(stretch, Logarithm):
        places, labels = _recent_log_ticks(tuple(limits), room, unit, stretch, vertical=not is_x)
    elif stretch == PLAIN:
        places, labels = nice_ticks(limits, room, vertical=not is_x, **style)
    else:
        places, labels = share_ticks(limits, room / (0.36 if is_x else 0.17), stretch)
    places, labels = places[places <= ceiling], labels[: np.count_nonzero(places <= ceiling)]
    (ax.set_xlim if is_x else ax.set_ylim)(*limits)
    (ax.set_xticks if is_x else ax.set_yticks)(*((places, labels) if ticks else ([],)))
    if grid:
        rules(ax, along, places, color=RULE, linewidth=0.6, zorder=0)
    if is_x:
        x_label(canvas, ax, label)
    elif label:
        ax.set_ylabel(typeset.fit(label, room + 0.05, LABEL_SIZE, lines=2), va="bottom")
        widest = max((typeset.width(text, SMALL_SIZE) for text in labels), default=0)
        away = min(widest + 0.1, SCALE_ROOM - typeset.height(ax.get_ylabel(), LABEL_SIZE))
        ax.yaxis.set_label_coords(-away / canvas.size(ax)[0], 0.5)
    return reading(limits, stretch, unit, percent=style.get("percent", False))


def reading(limits: Extent, stretch: AnyStretch = PLAIN, unit: Amounts = AS_IS, *, percent: bool = False) -> Reading:
    """In the axis' own unit, and finely enough to tell apart any two points that the eye can."""
    step, factor = np.ptp(stretch.forward(np.array(limits))) / 400, 100 if percent else 1

    def read(value: float) -> str:
        ends = stretch.inverse(stretch.forward(np.full(2, value)) + np.array([0, step]))
        near = step if stretch == PLAIN else np.ptp(ends)
        text = unit(factor * value, decimals_for(factor * float(near), 1))
        return f"{text}%" if percent and math.isfinite(value) else text

    return read


def x_label(canvas: Canvas, ax: Axes, label: str, drop: float = 0.19) -> None:
    width, height = canvas.size(ax)
    ax.set_xlabel(typeset.fit(label, width + 0.15, LABEL_SIZE))
    ax.xaxis.set_label_coords(0.5, -drop / height)


def rules(ax: Axes, along: Literal["x", "y"], places: ArrayLike, **style: Any) -> None:
    """Lines across the whole panel at those places on one axis."""
    at = np.repeat(np.asarray(places, dtype=float), 3)
    across = np.resize([0, 1, np.nan], len(at))
    x, y, transform = (at, across, ax.get_xaxis_transform()) if along == "x" else (across, at, ax.get_yaxis_transform())
    ax.add_artist(Line2D(x, y, transform=transform, **{"color": MUTED, "linewidth": 0.7, "zorder": 1.5, **style}))


def line(ax: Axes, x: ArrayLike, y: ArrayLike, **style: Any) -> None:
    ax.add_artist(Line2D(np.asarray(x, dtype=float), np.asarray(y, dtype=float), **style))


def strokes(ax: Axes, x: Iterable[ArrayLike], y: Iterable[ArrayLike], **style: Any) -> None:
    """Many lines of one style."""
    xs, ys = ([np.append(np.asarray(each, dtype=float), np.nan) for each in lines] for lines in (x, y))
    if xs:
        line(ax, np.concatenate(xs), np.concatenate(ys), **{"solid_capstyle": "butt", **style})


def shapes(ax: Axes, paths: Sequence[Path], colour: str, **style: Any) -> None:
    if paths:
        ax.add_artist(PathPatch(Path.make_compound_path(*paths), facecolor=colour, **{"edgecolor": "none", **style}))


def boxes(ax: Axes, x0: ArrayLike, x1: ArrayLike, y0: ArrayLike, y1: ArrayLike, colour: str, **style: Any) -> None:
    left, right, low, high = np.broadcast_arrays(*(np.array(each, float, ndmin=1) for each in (x0, x1, y0, y1)))
    corners = np.stack([[left, right, right, left], [low, low, high, high]]).transpose(2, 1, 0)
    corners = corners[np.isfinite(corners).all(axis=(1, 2))]
    shapes(ax, [Path.make_compound_path_from_polys(corners)] if len(corners) else [], colour, **style)


def band(ax: Axes, x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str, alpha: float = 0.15) -> None:
    points = np.stack([np.asarray(each, dtype=float) for each in (x, low, high)], axis=1)
    points = points[np.isfinite(points).all(axis=1)]
    outline = np.concatenate([points[:, [0, 1]], points[::-1, [0, 2]]])
    shapes(ax, [Path(outline)] if len(outline) else [], colour, alpha=alpha)


def whiskers(ax: Axes, rows: ArrayLike, value: ArrayLike, low: ArrayLike, high: ArrayLike, pen: Pen) -> None:
    """Estimates with their intervals, each along its row."""
    strokes(ax, np.c_[low, high], np.c_[rows, rows], color=pen.colour, linewidth=1.0)
    line(ax, value, rows, **pen.dots)


def dividers(ax: Axes, spans: ArrayLike) -> None:
    """Faint lines between rows of those heights."""
    rules(ax, "y", np.cumsum(spans)[:-1] - 0.5, color=RULE, linewidth=0.6, zorder=0)


def offsets(series: int, room: float = 0.7) -> Floats:
    """Where each of several series stands within a row or column one unit wide."""
    return (np.arange(series) - (series - 1) / 2) * room / series


def evenly(panels: int) -> int:
    """How many panels stand abreast, so that the fewest rows are as full as one another."""
    return math.ceil(panels / math.ceil(panels / MOST_ABREAST))
