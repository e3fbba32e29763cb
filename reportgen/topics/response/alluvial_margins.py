"""What the alluvial plot's few values leave out: above it the real distributions, and below it importance and range."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from reportgen.arrays import Floats
from reportgen.drawing import marks, typeset
from reportgen.drawing.canvas import WIDTH, Canvas
from reportgen.drawing.feature_axis import FeatureAxis
from reportgen.drawing.theme import FAINT, INK, MUTED, RULE, SMALL_SIZE, Pen, model_pens
from reportgen.formatting import percent
from reportgen.views.view import View

SERIES = {"flows": "these flows", "predictions": "real predictions", "target": "observed"}
TRIED = Pen(INK, None, "^")


def distributions(view: View, canvas: Canvas, features: list[str], centres: Floats, pitch: float) -> None:
    """Above each axis, the feature's histogram with the chosen values marked."""
    if not view.tables.has("distributions"):
        return
    for feature, x in zip(features, centres, strict=True):
        bins, chosen = (
            view.tables.select("distributions", feature=feature),
            view.tables.select("flow_values", feature=feature),
        )
        edges = pd.DataFrame({"value": [*bins["start"], *bins["end"]], "level": [*bins["level"]] * 2})
        axis = FeatureAxis(view, feature, edges, 9, chosen[chosen["level"].notna()])
        ax = canvas.axes(x - 0.4 * pitch, canvas.top + 0.06, 0.8 * pitch, 0.34)
        ax.set(xlim=axis.limits, ylim=(0, 1), xticks=[], yticks=[])
        axis.density(ax, 1.0)
        tried = np.clip(axis.places(chosen), *axis.limits)
        marks.line(ax, tried, np.full(len(tried), -0.13), clip_on=False, **TRIED.dots)
    label = "real rows, and\nthe values tried ▸"
    canvas.text(centres[0] - pitch, canvas.top + 0.26, label, size=SMALL_SIZE, color=MUTED, ha="center")
    canvas.top += 0.52


def coverage(view: View, canvas: Canvas, model: str, features: list[str], colours: list[str]) -> None:
    top, height = canvas.top + 0.2, max(0.135 * (len(features) + 1), 0.5)
    _importance(view, canvas.axes(1.3, top, 1.55, height), model, features)
    _ranges(view, canvas, canvas.axes(4.15, top, WIDTH - 4.35, height), model, colours)
    canvas.top = top + height + 0.38


def _importance(view: View, ax: Axes, model: str, features: list[str]) -> None:
    shares = view.tables.select("importance", model=model).set_index("feature")["share"]
    widths = np.array([*(shares.get(name, 0) for name in features), shares.drop(features, errors="ignore").sum()])
    names, places = [*view.words.names(features), "all others"], np.arange(len(widths))
    ax.set(xlim=(0, 1.3 * widths.max() or 1), ylim=(len(widths) - 0.5, -0.5), xticks=[], title="Share of importance")
    ax.spines["bottom"].set_visible(False)
    ax.set_yticks(places, [typeset.fit(name, 1.2, SMALL_SIZE) for name in names], color=INK)
    marks.boxes(ax, 0, widths[:-1], places[:-1] - 0.33, places[:-1] + 0.33, model_pens(view)[model].colour)
    marks.boxes(ax, 0, widths[-1], places[-1] - 0.33, places[-1] + 0.33, FAINT)
    for at, share in enumerate(widths):
        ax.text(share + 0.03 * widths.max(), at, percent(share), size=SMALL_SIZE, va="center_baseline", color=MUTED)


def _ranges(view: View, canvas: Canvas, ax: Axes, model: str, colours: list[str]) -> None:
    """Box plots of the flows and of the real rows, on the colours' bands."""
    label = view.shown_classes[0]
    ranges = view.tables.select("flow_ranges", model=model, label=label)
    ranges = ranges[ranges["series"] != "target"] if view.record.task.classes else ranges
    places, limits = np.arange(len(ranges)), marks.extent(ranges[["minimum", "maximum"]])
    ax.set(ylim=(len(ranges) - 0.5, -0.5), title="Range of the flows")
    ax.set_yticks(places, [SERIES[series] for series in ranges["series"]], color=INK)
    marks.scale(canvas, ax, "x", limits, view.words.scale(label), grid=False)
    if label is None:
        bins = view.tables["flow_bins"].fillna({"start": limits[0], "end": limits[1]})
        for colour, band in zip(colours, bins.itertuples(), strict=True):
            marks.boxes(ax, band.start, band.end, -0.5, len(ranges), colour, alpha=0.28, zorder=0)
    else:
        marks.rules(ax, "x", ax.get_xticks(), color=RULE, zorder=0)
    marks.strokes(ax, ranges[["minimum", "maximum"]].to_numpy(), np.c_[places, places], color=INK, linewidth=0.8)
    marks.boxes(ax, ranges["lower"], ranges["upper"], places - 0.18, places + 0.18, INK)
    medians = ranges[["median", "median"]].to_numpy()
    marks.strokes(ax, medians, np.c_[places - 0.18, places + 0.18], color="white", linewidth=1.1, zorder=3)
