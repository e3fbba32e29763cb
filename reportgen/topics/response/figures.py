"""Curves through the typical row, and the alluvial plot: every combination of a few values, by its prediction.

The plot's margins show what its few values leave out: above it the real distributions, below it importance and range.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.path import Path

from reportgen.arrays import Floats, Ints
from reportgen.drawing import marks, typeset
from reportgen.drawing.canvas import WIDTH, Canvas, Tip
from reportgen.drawing.feature_axis import FeatureAxis, Predictions, small_multiples
from reportgen.drawing.theme import FAINT, INK, LABEL_SIZE, MUTED, RULE, SMALL_SIZE, Pen, ink_on, model_pens, pens, ramp
from reportgen.formatting import count, percent
from reportgen.record.tables import select
from reportgen.topics.effects import of_models
from reportgen.topics.importance.leading import SHOWN
from reportgen.topics.importance.tables import Importance
from reportgen.topics.level import judges_totals
from reportgen.topics.response.tables import Flow, FlowBin, FlowPath, FlowRange, FlowValue, ResponsePoint, TypicalValue
from reportgen.topics.response.view import ResponseView
from reportgen.views.units import Amounts
from reportgen.views.view import in_view

HEIGHT = 3.8
GAP = 0.22
"""Between two values of one axis, in inches; each value's label stands in the gap above it."""
BLOCK = 0.34
"""The width of a value's block."""
IN_BLOCK: dict[str, Any] = {"size": 6, "ha": "center", "va": "center_baseline", "zorder": 4}
ABOVE_BLOCK: dict[str, Any] = {"size": LABEL_SIZE, "ha": "center", "va": "bottom", "zorder": 4}
ABOVE_BLOCK["bbox"] = {"facecolor": "white", "alpha": 0.8, "edgecolor": "none", "pad": 1}
SERIES = {"flows": "these flows", "predictions": "real predictions", "target": "observed"}
TRIED = Pen(INK, None, "^")


def curves(view: ResponseView, drawn: list[str]) -> Canvas:
    canvas, label = Canvas(), view.shown_classes[0]
    table, base = of_models(view.tables.select(ResponsePoint, label=label), drawn), view.tables[TypicalValue]
    canvas.legend(model_pens(view, drawn))
    curves = table.groupby(["feature", "model"], sort=False)["prediction"]
    moves = (curves.max() > curves.min()).groupby("feature", sort=False).any()
    features = list(moves.index[moves] if moves.any() else moves.index[:1])[: SHOWN // len(view.scales[:2])]
    for models in view.by_scale(drawn):
        own, scale = of_models(table, models), view.words.scale(label, models[0])
        limits = Predictions.holding(view, in_view(own)["prediction"])
        for ax, axis in small_multiples(view, canvas, own, features, limits, scale, base):
            rows = select(own, feature=axis.feature)
            marks.rules(ax, "x", axis.places(select(base, feature=axis.feature)), linestyle=(0, (1, 2)))
            axis.models(ax, rows)
            axis.tips(canvas, ax, rows, "model")
    return canvas


class FlowColumn(NamedTuple):
    """One axis of the plot."""

    title: str
    labels: list[str]
    position: Ints
    """The value that each flow takes."""


class Stack:
    """Where the flows lie, in inches. Within a value they are stacked by colour, which the first column gives."""

    def __init__(self, columns: list[FlowColumn]) -> None:
        self.columns, self.colour_of, self.pitch = columns, columns[0].position, WIDTH / len(columns)
        self._most = max(len(np.unique(column.position)) for column in columns)
        self._gap = min(GAP, 0.55 * HEIGHT / self._most)
        self.thickness = (HEIGHT - self._most * self._gap) / len(self.colour_of)
        self.centres = (np.arange(len(columns)) + 0.5) * self.pitch
        self.half = min(BLOCK, 0.3 * self.pitch) / 2

    def bottoms(self, column: FlowColumn, neighbour: FlowColumn) -> Floats:
        """The lower edge of each flow at one side of a column. Low values are at the bottom."""
        present, rank = np.unique(column.position, return_inverse=True)
        slots = np.argsort(np.lexsort((neighbour.position, self.colour_of, rank)))
        return slots * self.thickness + (rank + (self._most - len(present)) / 2) * self._gap


def alluvial(view: ResponseView, model: str) -> Canvas:
    canvas, bins, by_class = Canvas(), view.bins(model), bool(view.task.outputs)
    colours = [pens(view.classes)[name].colour for name in bins.values("name")] if by_class else ramp(len(bins))
    colour_of = view.tables.select(Flow, model=model)["bin"].to_numpy()
    title = "likeliest class" if by_class else view.words.scale(None, model)
    columns = [FlowColumn(title, [_bin_name(view, row) for row in bins], colour_of)]
    for feature in view.axes:
        values = view.tables.rows(FlowValue, feature=feature)
        labels = [view.words.value(feature, row.value, row.level) for row in values]
        position = view.tables.select(FlowPath, feature=feature)["position"].to_numpy()
        columns.append(FlowColumn(view.words.with_unit(feature), labels, position))

    stack = Stack(columns)
    titles = [typeset.fit(column.title, (stack.pitch - 0.08) / typeset.BOLD, lines=3) for column in columns]
    canvas.top += max(map(typeset.height, titles))
    for x, title in zip(stack.centres, titles, strict=True):
        canvas.text(x, canvas.top, title, weight="bold", ha="center", va="bottom")
    _distributions(view, canvas, stack.centres[1:], stack.pitch)

    ax = canvas.axes(0, canvas.top, WIDTH, HEIGHT)
    ax.set(xlim=(0, WIDTH), ylim=(0, HEIGHT))
    ax.set_axis_off()
    _ribbons(ax, stack, colours)
    _blocks(canvas, ax, stack, colours)
    canvas.top += HEIGHT + 0.12
    top, height = canvas.top + 0.2, max(0.135 * len(columns), 0.5)
    _importance(view, canvas.axes(1.3, top, 1.55, height), model)
    _ranges(view, canvas, canvas.axes(4.15, top, WIDTH - 4.35, height), model, colours)
    canvas.top = top + height + 0.38
    return canvas


def _bin_name(view: ResponseView, row: FlowBin) -> str:
    if row.name is not None:
        return row.name
    start, end = (Amounts(view.words.amount.transform)(edge, digits=8) for edge in (row.start, row.end))
    return f"under {end}" if np.isnan(row.start) else f"{start} and over" if np.isnan(row.end) else f"{start} to {end}"


def _ribbons(ax: Axes, stack: Stack, colours: list[str]) -> None:
    ribbons: list[list[Path]] = [[] for _ in colours]
    for (left, right), (x, next_x) in zip(pairwise(stack.columns), pairwise(stack.centres), strict=True):
        # Flows of one colour between the same two values lie side by side, and are drawn as one band.
        bundles = np.stack([stack.colour_of, left.position, right.position], axis=1)
        keys, first, sizes = np.unique(bundles, axis=0, return_index=True, return_counts=True)
        ends = zip(keys, stack.bottoms(left, right)[first], stack.bottoms(right, left)[first], sizes, strict=True)
        for (colour, _, _), start, end, size in ends:
            ribbons[colour].append(_ribbon(x + stack.half, next_x - stack.half, start, end, size * stack.thickness))
    for colour, paths in zip(colours, ribbons, strict=True):
        marks.shapes(ax, paths, colour, alpha=0.5)


def _blocks(canvas: Canvas, ax: Axes, stack: Stack, colours: list[str]) -> None:
    """Each value under its name, with the share of each colour's flows that passes through it."""
    blocks: list[list[tuple[float, float, float]]] = [[] for _ in colours]
    bands, colour_of, half = stack.columns[0], stack.colour_of, stack.half
    for column, x in zip(stack.columns, stack.centres, strict=True):
        low, names = stack.bottoms(column, column), typeset.fit_apart(column.labels, stack.pitch - 0.1, LABEL_SIZE)
        for value in np.unique(column.position):
            through = column.position == value
            for colour in np.unique(colour_of[through]):
                part = low[through & (colour_of == colour)]
                bottom, top = part.min(), part.max() + stack.thickness
                blocks[colour].append((x, bottom, top))
                share = percent(len(part) / (len(low) if column is bands else np.count_nonzero(colour_of == colour)))
                if top - bottom > 0.075 and half > 0.12:
                    ax.text(x, (bottom + top) / 2, share, color=ink_on(colours[colour]), **IN_BLOCK)
                whole = "all" if column is bands else f"those predicted {bands.labels[colour]}"
                said = f"{column.labels[value]}: {count(len(part), 'flow')}, {share} of {whole}"
                canvas.tips.append(Tip(ax.transData, ((x - half, bottom), (x + half, top)), said))
            ax.text(x, low[through].max() + stack.thickness + 0.035, names[value], **ABOVE_BLOCK)
    for colour, found in zip(colours, blocks, strict=True):
        x, low, high = np.array(found).reshape(-1, 3).T
        marks.boxes(ax, x - half, x + half, low, high, colour, zorder=3)


def _ribbon(left: float, right: float, start: float, end: float, thickness: float) -> Path:
    middle = (left + right) / 2
    lower = [(left, start), (middle, start), (middle, end), (right, end)]
    upper = [(x, y + thickness) for x, y in reversed(lower)]
    codes = [Path.MOVETO, *[Path.CURVE4] * 3, Path.LINETO, *[Path.CURVE4] * 3, Path.CLOSEPOLY]
    return Path([*lower, *upper, lower[0]], codes)


def _distributions(view: ResponseView, canvas: Canvas, centres: Floats, pitch: float) -> None:
    """Above each axis, the feature's histogram with the chosen values marked."""
    for feature, x in zip(view.axes, centres, strict=True):
        bins, chosen = view.histogram(feature), view.tables.select(FlowValue, feature=feature)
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


def _importance(view: ResponseView, ax: Axes, model: str) -> None:
    features, shares = view.axes, view.tables.select(Importance, model=model).set_index("feature")["share"]
    widths = np.array([*(shares.get(name, 0) for name in features), shares.drop(features, errors="ignore").sum()])
    names, places = [*view.words.names(features), "all others"], np.arange(len(widths))
    ax.set(xlim=(0, 1.3 * widths.max() or 1), ylim=(len(widths) - 0.5, -0.5), xticks=[], title="Share of importance")
    ax.spines["bottom"].set_visible(False)
    ax.set_yticks(places, [typeset.fit(name, 1.2, SMALL_SIZE) for name in names], color=INK)
    marks.boxes(ax, 0, widths[:-1], places[:-1] - 0.33, places[:-1] + 0.33, model_pens(view)[model].colour)
    marks.boxes(ax, 0, widths[-1], places[-1] - 0.33, places[-1] + 0.33, FAINT)
    for at, share in enumerate(widths):
        ax.text(share + 0.03 * widths.max(), at, percent(share), size=SMALL_SIZE, va="center_baseline", color=MUTED)


def _ranges(view: ResponseView, canvas: Canvas, ax: Axes, model: str, colours: list[str]) -> None:
    """Box plots of the flows and of the real rows, on the colours' bands."""
    label = view.shown_classes[0]
    ranges = view.tables.select(FlowRange, model=model, label=label)
    ranges = ranges[ranges["series"] != "target"] if view.task.has_classes or judges_totals(view.task) else ranges
    places, limits = np.arange(len(ranges)), marks.extent(ranges[["minimum", "maximum"]])
    ax.set(ylim=(len(ranges) - 0.5, -0.5), title="Range of the flows")
    ax.set_yticks(places, [SERIES[series] for series in ranges["series"]], color=INK)
    marks.scale(canvas, ax, "x", limits, view.words.scale(label, model), grid=False, unit=view.words.amount)
    if label is None:
        for colour, band in zip(colours, view.bins(model), strict=True):
            start, end = np.where(np.isnan([band.start, band.end]), limits, [band.start, band.end])
            marks.boxes(ax, start, end, -0.5, len(ranges), colour, alpha=0.28, zorder=0)
    else:
        marks.rules(ax, "x", ax.get_xticks(), color=RULE, zorder=0)
    marks.strokes(ax, ranges[["minimum", "maximum"]].to_numpy(), np.c_[places, places], color=INK, linewidth=0.8)
    marks.boxes(ax, ranges["lower"], ranges["upper"], places - 0.18, places + 0.18, INK)
    medians = ranges[["median", "median"]].to_numpy()
    marks.strokes(ax, medians, np.c_[places - 0.18, places + 0.18], color="white", linewidth=1.1, zorder=3)
