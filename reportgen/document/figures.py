"""The first page's figure: how close the first model comes, and what drives it."""

import numpy as np
from matplotlib.axes import Axes

from reportgen.document.portrait import Bar, PortraitView
from reportgen.drawing import marks, typeset
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.theme import INK, MUTED, RULE, SMALL_SIZE, model_pens
from reportgen.formatting import percent
from reportgen.topics.performance.figures import against, ranking_curve
from reportgen.topics.performance.view import PerformanceView

NAME_ROOM = 1.45
MOST_PITCH = 0.35


def portrait(view: PortraitView) -> Canvas:
    titles = ["How close it comes"] * bool(view.closeness) + ["What drives it"] * bool(view.drivers)
    canvas = Canvas(abreast=len(titles))
    bars = max(len(view.drivers), len(view.recalls))
    height = min(view.height, bars * MOST_PITCH) if view.closeness in (None, "classes") else view.height
    row = canvas.panels(titles, height, gap=0.3, own_scales=[1])
    if view.closeness == "classes":
        _bars(view, canvas, row[0], view.recalls, "share of each class that it finds", whole=1)
    elif view.closeness == "ranking":
        ranking_curve(view.of(PerformanceView), canvas, row[0], "ROC", None, [view.model])
    elif view.closeness:
        against(view, canvas, row[:1], [view.model], with_cells=view.closeness == "density")
    if view.drivers:
        _bars(view, canvas, row[-1], view.drivers, "share of importance")
    return canvas


def _bars(view: PortraitView, canvas: Canvas, ax: Axes, bars: list[Bar], label: str, whole: float = 0) -> None:
    """The names stand within the panel, so that they move with it on a phone."""
    (width, height), rows = canvas.size(ax), np.arange(len(bars))
    names, shares = typeset.fit_apart([bar.name for bar in bars], NAME_ROOM), np.array([bar.share for bar in bars])
    left = max(map(typeset.width, names)) + 0.08
    room = width - left - 0.36
    lengths = room * shares / (whole or shares.max())
    ax.set(xlim=(-left, width - left), ylim=(max(len(bars), height / MOST_PITCH) - 0.5, -0.5), xticks=[], yticks=[])
    ax.spines["bottom"].set_visible(False)
    marks.x_label(canvas, ax, label, drop=0.19 - max(height - len(bars) * MOST_PITCH, 0))
    is_clear, colour = np.array([bar.is_clear for bar in bars]), model_pens(view)[view.model].colour
    if whole:
        marks.boxes(ax, 0, room, rows - 0.33, rows + 0.33, RULE)
    for chosen, alpha in ((is_clear, 1), (~is_clear, 0.3)):
        marks.boxes(ax, 0, lengths[chosen], rows[chosen] - 0.33, rows[chosen] + 0.33, colour, alpha=alpha)
    for at, (name, share, end) in enumerate(zip(names, shares, lengths.clip(whole * room), strict=True)):
        ax.text(-0.06, at, name, ha="right", va="center_baseline", color=INK)
        ax.text(end + 0.05, at, percent(share), size=SMALL_SIZE, va="center_baseline", color=MUTED)
    canvas.tip_rows(ax, (f"{bar.name}: {percent(bar.share)}" for bar in bars))
