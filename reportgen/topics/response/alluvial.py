"""The alluvial plot: every combination of a few features' values, flowing from the prediction that it gets."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.path import Path

from reportgen.arrays import Floats, Ints
from reportgen.drawing import marks, typeset
from reportgen.drawing.canvas import WIDTH, Canvas, Tip
from reportgen.drawing.theme import (
    LABEL_SIZE,
    ink_on,
    pens,
    ramp,
)
from reportgen.formatting import count, number, percent
from reportgen.record.tables import select
from reportgen.topics.response import alluvial_margins as margins
from reportgen.views.view import View

HEIGHT = 3.8
GAP = 0.22
"""Between two values of one axis, in inches; each value's label stands in the gap above it."""
BLOCK = 0.34
"""The width of a value's block."""
IN_BLOCK: dict[str, Any] = {"size": 6, "ha": "center", "va": "center_baseline", "zorder": 4}
ABOVE_BLOCK: dict[str, Any] = {"size": LABEL_SIZE, "ha": "center", "va": "bottom", "zorder": 4}
ABOVE_BLOCK["bbox"] = {"facecolor": "white", "alpha": 0.8, "edgecolor": "none", "pad": 1}


@dataclass(frozen=True)
class FlowColumn:
    """One axis of the plot."""

    title: str
    labels: list[str]
    position: Ints
    """The value that each flow takes."""


class Stack:
    """Where the flows lie, in inches. Within a value they are stacked by colour, which the first column gives."""

    def __init__(self, columns: list[FlowColumn], centres: Floats) -> None:
        self.columns, self.centres, self.colour_of = columns, centres, columns[0].position
        self._most = max(len(np.unique(column.position)) for column in columns)
        self._gap = min(GAP, 0.55 * HEIGHT / self._most)
        self.thickness = (HEIGHT - self._most * self._gap) / len(self.colour_of)
        self.pitch = WIDTH / len(columns)
        self.half = min(BLOCK, 0.3 * self.pitch) / 2

    def bottoms(self, column: FlowColumn, neighbour: FlowColumn) -> Floats:
        """The lower edge of each flow at one side of a column. Low values are at the bottom."""
        present, rank = np.unique(column.position, return_inverse=True)
        slots = np.argsort(np.lexsort((neighbour.position, self.colour_of, rank)))
        return slots * self.thickness + (rank + (self._most - len(present)) / 2) * self._gap


def alluvial(view: View, model: str) -> Canvas:
    canvas = Canvas()
    flows, values, bins = view.tables.select("flows", model=model), view.tables["flow_values"], view.tables["flow_bins"]
    features, colour_of = list(values["feature"].unique()), flows["bin"].to_numpy()
    is_multiclass = view.record.task.outputs
    colours = [pens(view.classes)[name].colour for name in bins["name"]] if is_multiclass else ramp(len(bins))
    columns = [FlowColumn("likeliest class" if is_multiclass else view.words.scale(), _band_names(bins), colour_of)]
    for feature in features:
        cells = select(values, feature=feature)[["value", "level"]].itertuples(index=False)
        labels = [view.words.value(feature, value, level) for value, level in cells]
        position = view.tables.select("flow_paths", feature=feature)["position"].to_numpy()
        columns.append(FlowColumn(view.words.with_unit(feature), labels, position))

    pitch = WIDTH / len(columns)
    centres = (np.arange(len(columns)) + 0.5) * pitch
    titles = [typeset.fit(column.title, (pitch - 0.08) / typeset.BOLD, lines=3) for column in columns]
    canvas.top += max(map(typeset.height, titles))
    for x, title in zip(centres, titles, strict=True):
        canvas.text(x, canvas.top, title, weight="bold", ha="center", va="bottom")
    margins.distributions(view, canvas, features, centres[1:], pitch)

    ax = canvas.axes(0, canvas.top, WIDTH, HEIGHT)
    ax.set(xlim=(0, WIDTH), ylim=(0, HEIGHT))
    ax.set_axis_off()
    stack = Stack(columns, centres)
    _ribbons(ax, stack, colours)
    _blocks(canvas, ax, stack, colours)
    canvas.top += HEIGHT + 0.12
    margins.coverage(view, canvas, model, features, colours)
    return canvas


def _band_names(bins: pd.DataFrame) -> list[str]:
    def name(given: object, start: float, end: float) -> str:
        if isinstance(given, str):
            return given
        if np.isnan(start):
            return f"under {number(end, 8)}"
        return f"{number(start, 8)} and over" if np.isnan(end) else f"{number(start, 8)} to {number(end, 8)}"

    return [name(*row) for row in bins[["name", "start", "end"]].itertuples(index=False)]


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
