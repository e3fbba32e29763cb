"""The alluvial plot: every combination of a few features' values, flowing from the prediction that it gets."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.path import Path

from reportgen.arrays import Ints
from reportgen.formatting import count, number, percent
from reportgen.render.figures import lettering, marks
from reportgen.render.figures.canvas import WIDTH, Canvas, Tip
from reportgen.render.figures.feature_axis import FeatureAxis
from reportgen.render.figures.theme import (
    FAINT,
    INK,
    LABEL_SIZE,
    MUTED,
    RULE,
    SMALL_SIZE,
    ink_on,
    model_pens,
    pens,
    ramp,
)
from reportgen.render.scene import Scene, select

HEIGHT = 3.8
GAP = 0.22
"""Between two values of one axis, in inches; each value's label stands in the gap above it."""
BLOCK = 0.34
"""The width of a value's block."""


@dataclass(frozen=True)
class Axis:
    """One axis of the plot."""

    title: str
    labels: list[str]
    position: Ints
    """The value that each flow takes."""


def alluvial(scene: Scene, model: str) -> Canvas:
    canvas = Canvas()
    flows, values, bins = scene.select("flows", model=model), scene.tables["flow_values"], scene.tables["flow_bins"]
    features, colour_of = list(values["feature"].unique()), flows["bin"].to_numpy()
    is_multiclass = scene.record.task.kind == "multiclass"
    colours = [pens(scene.classes)[name].colour for name in bins["name"]] if is_multiclass else ramp(len(bins))
    columns = [Axis("likeliest class" if is_multiclass else scene.words.scale(), _band_names(bins), colour_of)]
    for feature in features:
        cells = select(values, feature=feature)[["value", "level"]].itertuples(index=False)
        labels = [scene.words.value(feature, value, level) for value, level in cells]
        position = scene.select("flow_paths", feature=feature)["position"].to_numpy()
        columns.append(Axis(scene.words.with_unit(feature), labels, position))

    pitch = WIDTH / len(columns)
    centres = (np.arange(len(columns)) + 0.5) * pitch
    titles = [lettering.fit(column.title, (pitch - 0.08) / lettering.BOLD, lines=3) for column in columns]
    canvas.top += max(map(lettering.height, titles))
    for x, title in zip(centres, titles, strict=True):
        canvas.text(x, canvas.top, title, weight="bold", ha="center", va="bottom")
    _distributions(scene, canvas, features, centres[1:], pitch)

    ax = canvas.axes(0, canvas.top, WIDTH, HEIGHT)
    ax.set(xlim=(0, WIDTH), ylim=(0, HEIGHT))
    ax.set_axis_off()
    _flows(canvas, ax, columns, centres, colours)
    canvas.top += HEIGHT + 0.12
    _margins(scene, canvas, model, features, colours)
    return canvas


def _band_names(bins: pd.DataFrame) -> list[str]:
    def name(given: object, start: float, end: float) -> str:
        if isinstance(given, str):
            return given
        if np.isnan(start):
            return f"under {number(end, 8)}"
        return f"{number(start, 8)} and over" if np.isnan(end) else f"{number(start, 8)} to {number(end, 8)}"

    return [name(*row) for row in bins[["name", "start", "end"]].itertuples(index=False)]


def _flows(canvas: Canvas, ax: Axes, columns: list[Axis], centres: np.ndarray, colours: list[str]) -> None:
    """Within a value the flows are stacked by colour, so its block shows which predictions pass through it."""
    colour_of, total = columns[0].position, len(columns[0].position)
    most = max(len(np.unique(column.position)) for column in columns)
    gap = min(GAP, 0.55 * HEIGHT / most)
    thickness = (HEIGHT - most * gap) / total
    half = min(BLOCK, 0.3 * (centres[1] - centres[0])) / 2

    def bottoms(column: Axis, neighbour: Axis) -> np.ndarray:
        """The lower edge of each flow at one side of a column. Low values are at the bottom."""
        present, rank = np.unique(column.position, return_inverse=True)
        slots = np.empty(total)
        slots[np.lexsort((neighbour.position, colour_of, rank))] = np.arange(total)
        spare = (most - len(present)) * gap / 2
        return slots * thickness + rank * gap + spare

    ribbons: list[list[Path]] = [[] for _ in colours]
    for at, (left, right) in enumerate(pairwise(columns)):
        # Flows of one colour between the same two values lie side by side, and are drawn as one band.
        bundles = np.stack([colour_of, left.position, right.position], axis=1)
        keys, first, sizes = np.unique(bundles, axis=0, return_index=True, return_counts=True)
        ends = zip(keys, bottoms(left, right)[first], bottoms(right, left)[first], sizes, strict=True)
        for (colour, _, _), start, end, size in ends:
            ribbons[colour].append(_ribbon(centres[at] + half, centres[at + 1] - half, start, end, size * thickness))
    for colour, paths in zip(colours, ribbons, strict=True):
        marks.shapes(ax, paths, colour, alpha=0.5)

    blocks: list[list[tuple[float, float, float]]] = [[] for _ in colours]
    in_colour = np.bincount(colour_of, minlength=len(colours))
    for column, x in zip(columns, centres, strict=True):
        low = bottoms(column, column)
        for value in np.unique(column.position):
            through = column.position == value
            for colour in np.unique(colour_of[through]):
                part = low[through & (colour_of == colour)]
                span = (part.min(), part.max() + thickness)
                blocks[colour].append((x, *span))
                share = len(part) / (total if column is columns[0] else in_colour[colour])
                if span[1] - span[0] > 0.1 and half > 0.12:
                    ax.text(
                        x,
                        sum(span) / 2,
                        percent(share),
                        size=6,
                        ha="center",
                        va="center_baseline",
                        color=ink_on(colours[colour]),
                        zorder=4,
                    )
                said = f"{column.labels[value]}: {count(len(part), 'flow')}, {percent(share)} of "
                said += "all" if column is columns[0] else f"those predicted {columns[0].labels[colour]}"
                canvas.tips.append(Tip(ax.transData, ((x - half, span[0]), (x + half, span[1])), said))
            label = lettering.fit(column.labels[value], centres[1] - centres[0] - 0.1, LABEL_SIZE)
            backing = {"facecolor": "white", "alpha": 0.8, "edgecolor": "none", "pad": 1}
            ax.text(
                x,
                low[through].max() + thickness + 0.035,
                label,
                size=LABEL_SIZE,
                ha="center",
                va="bottom",
                bbox=backing,
                zorder=4,
            )
    for colour, found in zip(colours, blocks, strict=True):
        x, low, high = np.array(found).reshape(-1, 3).T
        marks.boxes(ax, x - half, x + half, low, high, colour, zorder=3)


def _ribbon(left: float, right: float, start: float, end: float, thickness: float) -> Path:
    middle = (left + right) / 2
    lower = [(left, start), (middle, start), (middle, end), (right, end)]
    upper = [(x, y + thickness) for x, y in reversed(lower)]
    codes = [Path.MOVETO, *[Path.CURVE4] * 3, Path.LINETO, *[Path.CURVE4] * 3, Path.CLOSEPOLY]
    return Path([*lower, *upper, lower[0]], codes)


def _distributions(scene: Scene, canvas: Canvas, features: list[str], centres: np.ndarray, pitch: float) -> None:
    """Above each axis, the feature's real distribution with the chosen values marked."""
    if not scene.has("distributions"):
        return
    for feature, x in zip(features, centres, strict=True):
        bins, chosen = scene.select("distributions", feature=feature), scene.select("flow_values", feature=feature)
        edges = pd.DataFrame({"value": [*bins["start"], *bins["end"]], "level": [*bins["level"]] * 2})
        axis = FeatureAxis(scene, feature, edges, 9, chosen[chosen["level"].notna()])
        ax = canvas.axes(x - 0.4 * pitch, canvas.top + 0.06, 0.8 * pitch, 0.34)
        ax.set(xlim=axis.limits, ylim=(0, 1), xticks=[], yticks=[])
        axis.density(ax, 1.0)
        marks.line(
            ax,
            np.clip(axis.places(chosen), *axis.limits),
            np.full(len(chosen), -0.13),
            color=INK,
            linestyle="none",
            marker="^",
            clip_on=False,
        )
    canvas.text(
        centres[0] - pitch,
        canvas.top + 0.26,
        "real rows, and\nthe values tried ▸",
        size=SMALL_SIZE,
        color=MUTED,
        ha="center",
    )
    canvas.top += 0.52


def _margins(scene: Scene, canvas: Canvas, model: str, features: list[str], colours: list[str]) -> None:
    """What the plot leaves out: the other features' importance, and the range of real predictions."""
    shares = scene.select("importance", model=model).set_index("feature")["share"]
    parts = [(scene.words.name(name), shares.get(name, 0)) for name in features]
    parts.append(("all others", shares.drop(features, errors="ignore").sum()))
    widths = np.array([share for _, share in parts])
    top, height = canvas.top + 0.2, max(0.135 * len(parts), 0.5)
    places = np.arange(len(parts))
    ax = canvas.axes(1.3, top, 1.55, height)
    ax.set(xlim=(0, 1.3 * widths.max() or 1), ylim=(len(parts) - 0.5, -0.5), xticks=[])
    ax.spines["bottom"].set_visible(False)
    ax.set_yticks(places, [lettering.fit(name, 1.2, SMALL_SIZE) for name, _ in parts], color=INK)
    marks.boxes(ax, 0, widths[:-1], places[:-1] - 0.33, places[:-1] + 0.33, model_pens(scene)[model].colour)
    marks.boxes(ax, 0, widths[-1], places[-1] - 0.33, places[-1] + 0.33, FAINT)
    for at, share in enumerate(widths):
        ax.text(share + 0.03 * widths.max(), at, percent(share), size=SMALL_SIZE, va="center_baseline", color=MUTED)
    ax.set_title("Share of importance")

    label = scene.labels[0]
    ranges = scene.select("flow_ranges", model=model, label=label)
    ranges = ranges[ranges["series"] != "target"] if scene.record.task.classes else ranges
    names = {"flows": "these flows", "predictions": "real predictions", "target": "observed"}
    ax, places = canvas.axes(4.15, top, WIDTH - 4.35, height), np.arange(len(ranges))
    ax.set_ylim(len(ranges) - 0.5, -0.5)
    ax.set_yticks(places, [names[series] for series in ranges["series"]], color=INK)
    limits = marks.extent(ranges[["minimum", "maximum"]])
    marks.scale(canvas, ax, "x", limits, scene.words.scale(label), grid=False)
    if label is None:
        bins = scene.tables["flow_bins"]
        for colour, start, end in zip(
            colours, bins["start"].fillna(limits[0]), bins["end"].fillna(limits[1]), strict=True
        ):
            marks.boxes(ax, start, end, -0.5, len(ranges), colour, alpha=0.28, zorder=0)
    else:
        marks.rules(ax, "x", ax.get_xticks(), color=RULE, zorder=0)
    marks.strokes(
        ax, ranges[["minimum", "maximum"]].to_numpy(), np.stack([places, places], axis=1), color=INK, linewidth=0.8
    )
    marks.boxes(ax, ranges["lower"], ranges["upper"], places - 0.18, places + 0.18, INK)
    marks.strokes(
        ax,
        np.stack([ranges["median"]] * 2, axis=1),
        np.stack([places - 0.18, places + 0.18], axis=1),
        color="white",
        linewidth=1.1,
        zorder=3,
    )
    ax.set_title("Range of the flows")
    canvas.top = top + height + 0.38
