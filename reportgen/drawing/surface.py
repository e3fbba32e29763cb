"""The prediction over two features: contours for numbers, and a heat map where a feature has levels."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from reportgen.drawing import marks, typeset
from reportgen.drawing.canvas import Canvas, Tip
from reportgen.drawing.feature_axis import SLANT, SLANTED_ROOM, slanted_room
from reportgen.drawing.reflow import NARROW, Band, Piece
from reportgen.drawing.theme import LABEL_SIZE, SMALL_SIZE, ramp
from reportgen.drawing.ticks import log_ticks, nice_ticks
from reportgen.record.tables import Row, select
from reportgen.views.units import Amounts
from reportgen.views.view import Panel, View

MASK = "#f1f2f4"
KEY_WIDTH = 3.0


def surface(view: View, cell: type[Row], feature: str, other: str, models: list[str]) -> Canvas:
    """Both axes step through their grids evenly, so that the area follows the rows and not the outliers.

    Each scale of predictions takes a row of panels.
    """
    pair = view.tables.select(cell, feature=feature, other=other)
    scales = [view.panels(alike) for alike in view.by_scale(models)]
    canvas = Canvas(abreast=max(map(len, scales)))
    for panels in scales:
        _on_one_scale(view, canvas, pair, panels, feature, other)
    return canvas


def _on_one_scale(
    view: View, canvas: Canvas, pair: pd.DataFrame, panels: list[Panel], feature: str, other: str
) -> None:
    tables = [select(pair, model=model, label=label) for model, label in panels]
    sides = [(name, _axis_texts(view, name, tables[0], prefix)) for name, prefix in ((feature, ""), (other, "other_"))]
    shape = tuple(len(texts) for _, texts in sides)
    # Levels read better down the side than along the bottom.
    is_turned = view.kinds[feature] == "categorical" and (view.kinds[other] != "categorical" or shape[0] > shape[1])
    (across, x_texts), (down, y_texts) = sides[::-1] if is_turned else sides

    seen = np.concatenate([table["prediction"][~table["empty"] | table["empty"].all()] for table in tables])
    levels, labels = _levels(seen, view.words.amount)
    colours = ramp(len(levels) - 1, "viridis")
    _colour_key(canvas, labels, colours, view.words.scale(None, panels[0].model))

    y_step = 1 if view.kinds[down] == "categorical" else -(-len(y_texts) // 6)
    y_labels = typeset.fit_apart(y_texts[y_step // 2 :: y_step], 1.3, SMALL_SIZE)
    left = max(typeset.width(text, SMALL_SIZE) for text in y_labels) + 0.3
    width = (canvas.width - left - 0.2) / len(panels) - 0.2
    x_step, x_labels, is_slanted = _bottom_labels(x_texts, width, view.kinds[across] == "categorical")
    drop = slanted_room(x_labels) if is_slanted else 0.2
    titles, height = [panel.title for panel in panels], max(1.45, 0.13 * len(y_labels))
    row = canvas.panels(titles, height, left=max(left, 0.58 * drop - 0.05), gap=0.3, below=drop + 0.2)
    slant = SLANT if is_slanted else {}
    is_smooth = "categorical" not in (view.kinds[across], view.kinds[down]) and min(shape) > 3
    for ax, table in zip(row, tables, strict=True):
        values, empty = (table[column].to_numpy().reshape(shape) for column in ("prediction", "empty"))
        values, empty = (values, empty) if is_turned else (values.T, empty.T)
        _fill(ax, values, empty, levels, colours, is_smooth)
        ax.set_xticks(range(x_step // 2, len(x_texts), x_step), x_labels, **slant)
        ax.set_yticks([])
        marks.x_label(canvas, ax, view.words.with_unit(across), drop)
        _tips(canvas, ax, values, x_texts, y_texts, marks.reading(marks.extent(seen), unit=view.words.amount))
    row[0].set_yticks(range(y_step // 2, len(y_texts), y_step), y_labels)
    row[0].set_ylabel(typeset.fit(view.words.with_unit(down), height + 0.3, LABEL_SIZE), va="baseline")
    row[0].yaxis.set_label_coords(-(left - 0.16) / canvas.size(row[0])[0], 0.5)


def _axis_texts(view: View, feature: str, table: pd.DataFrame, prefix: str) -> list[str]:
    cells = table[[f"{prefix}value", f"{prefix}level"]].drop_duplicates()
    return [view.words.value(feature, value, level) for value, level in cells.itertuples(index=False)]


def _bottom_labels(texts: list[str], width: float, are_levels: bool) -> tuple[int, list[str], bool]:
    widest = max(typeset.width(text, SMALL_SIZE) for text in texts) + 0.08
    step = int(np.ceil(widest * len(texts) / width))
    if not are_levels or step == 1:
        return step, texts[step // 2 :: step], False
    step = int(np.ceil(0.13 * len(texts) / width))
    return step, typeset.fit_apart(texts[step // 2 :: step], SLANTED_ROOM, SMALL_SIZE), True


def _levels(values: np.ndarray, unit: Amounts) -> tuple[np.ndarray, list[str]]:
    """Round boundaries between colours. The first and last colours take whatever lies beyond."""
    low, high = marks.extent(np.quantile(values, [0.02, 0.98]), pad=0)
    ends = low + (high - low) * 1e-6, high - (high - low) * 1e-6
    inner, labels = log_ticks(ends, 9, unit) if unit.transform else nice_ticks(ends, 9, vertical=True, most=11)
    return np.array([-np.inf, *inner, np.inf]), labels


def _colour_key(canvas: Canvas, labels: list[str], colours: list[str], scale: str) -> None:
    pitch = max([0.3, *(typeset.width(text, SMALL_SIZE) + 0.06 for text in labels)])
    width = min(pitch * len(colours), KEY_WIDTH)
    ax = canvas.axes(0.04, canvas.top + 0.02, width, 0.09)
    for at, colour in enumerate(colours):
        marks.boxes(ax, at, at + 1, 0, 1, colour)
    ax.set(xlim=(0, len(colours)), ylim=(0, 1), yticks=[])
    step = math.ceil(pitch * len(colours) / KEY_WIDTH)
    ax.set_xticks(range(1, len(colours), step), labels[::step])
    name = typeset.fit(scale, NARROW - width - 0.4, LABEL_SIZE, lines=2)
    text = canvas.text(width + 0.14, canvas.top, name, size=LABEL_SIZE, va="top")
    right = width + 0.14 + typeset.width(name, LABEL_SIZE)
    canvas.bands.append(Band([Piece([ax, text], 0.04, right, canvas.top, canvas.top + 0.34)], 0.04))
    canvas.top += 0.34


def _fill(
    ax: Axes, values: np.ndarray, empty: np.ndarray, levels: np.ndarray, colours: list[str], is_smooth: bool
) -> None:
    rows, columns = values.shape
    y, x = np.mgrid[:rows, :columns]
    if is_smooth:
        margin = np.ptp(values) + np.abs(levels[1:-1] - values.mean()).max(initial=0) + 1
        ax.contourf(values, levels=np.clip(levels, values.min() - margin, values.max() + margin), colors=colours)
    else:
        shade = np.searchsorted(levels[1:-1], values)
        for at, colour in enumerate(colours):
            i, j = x[shade == at], y[shade == at]
            marks.boxes(ax, i - 0.5, i + 0.5, j - 0.5, j + 0.5, colour, edgecolor=colour, linewidth=0.3)
    edge = 0 if is_smooth else 0.5
    across, down = (-edge, columns - 1 + edge), (-edge, rows - 1 + edge)
    ax.set(xlim=across, ylim=down)
    left, right = np.clip([x[empty] - 0.5, x[empty] + 0.5], *across)
    low, high = np.clip([y[empty] - 0.5, y[empty] + 0.5], *down)
    marks.boxes(ax, left, right, low, high, MASK, edgecolor=MASK, linewidth=0.5, clip_on=False, zorder=2)


def _tips(
    canvas: Canvas, ax: Axes, values: np.ndarray, x_texts: list[str], y_texts: list[str], read: marks.Reading
) -> None:
    """On a coarser grid, since 400 tips a panel would outweigh the picture."""
    y_step, x_step = (-(-size // 6) for size in values.shape)
    for y in range(y_step // 2, len(y_texts), y_step):
        for x in range(x_step // 2, len(x_texts), x_step):
            corners = ((x - x_step / 2, y - y_step / 2), (x + x_step / 2, y + y_step / 2))
            canvas.tips.append(Tip(ax.transData, corners, f"{x_texts[x]}, {y_texts[y]}: {read(values[y, x])}"))
