"""Shapley values by bin of each feature: a beeswarm's message, without a dot for any one row."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from reportgen.drawing import marks, typeset
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.theme import MUTED, ramp
from reportgen.formatting import number
from reportgen.record.tables import select
from reportgen.topics.shapley.view import ShapleyView

NAME_ROOM = 2.45
SHADES = dict(zip(["lowest", "low", "middle", "high", "highest"], ramp(5), strict=True))


class Line(NamedTuple):
    """A row of the figure: one level of a feature, or with no level all its bins of numbers."""

    feature: str
    level: str | None

    @property
    def span(self) -> int:
        return 2 if self.level is None else 1


def summary(view: ShapleyView, panels: list[tuple[str, Any]]) -> Canvas:
    canvas, table = Canvas(abreast=len(panels)), view.tables["shapley_bins"]
    table = table[table["feature"].isin(view.shapley_features)]
    if "label" in table:
        table = table[table["label"].isin(view.shown_classes)]
    cells = table[["feature", "level"]].drop_duplicates().itertuples(index=False)
    lines = [Line(feature, level if isinstance(level, str) else None) for feature, level in cells]
    if table["level"].isna().any():
        canvas.legend(SHADES, lead="The feature’s value:")
    names, spans = [_name(view, line) for line in lines], [line.span for line in lines]
    titles = [f"{model}: {label}" if label else model for model, label in panels]
    for ax, (model, label) in zip(
        canvas.rows(names, titles, pitch=0.155, room=NAME_ROOM, spans=spans, gap=0.3), panels, strict=True
    ):
        marks.scale(canvas, ax, "x", marks.extent(0, table[["p10", "mean", "p90"]]), "contribution")
        marks.dividers(ax, pd.Series(spans).groupby([line.feature for line in lines], sort=False).sum())
        marks.rules(ax, "x", [0])
        canvas.tip_rows(ax, _draw_bins(view, ax, select(table, model=model, label=label), lines), spans)
    return canvas


def _name(view: ShapleyView, line: Line) -> str:
    name = view.words.name(line.feature)
    return typeset.fit(name, NAME_ROOM) if line.level is None else typeset.equation(name, line.level, NAME_ROOM)


def _draw_bins(view: ShapleyView, ax: Axes, table: pd.DataFrame, lines: list[Line]) -> list[str]:
    """Returns what hovering over each line says."""
    by_line: dict[Line, list[Any]] = {line: [] for line in lines}
    for each in table.itertuples():
        by_line[Line(each.feature, each.level if isinstance(each.level, str) else None)].append(each)
    shades, top, said = list(SHADES.values()), -0.5, []
    by_colour: dict[str, list[tuple[float, ...]]] = {}
    for line, bins in by_line.items():
        ranks = np.linspace(0, 1, len(bins)) if len(bins) > 1 else [0.5]
        places = top + line.span * (0.5 + marks.offsets(len(bins), min(0.18 * len(bins), 0.85)))
        for each, rank, y in zip(bins, ranks, places, strict=True):
            colour = shades[round(rank * (len(shades) - 1))] if line.level is None else MUTED
            by_colour.setdefault(colour, []).append((y, each.p10, each.mean, each.p90))
        means = (
            f"{view.words.span(line.feature, each.start, each.end, line.level)}: {number(each.mean, 2)}"
            for each in bins
        )
        said.append("\n".join([view.words.name(line.feature), *means]))
        top += line.span
    for colour, found in by_colour.items():
        y, low, mean, high = np.array(found).T
        marks.strokes(ax, np.c_[low, high], np.c_[y, y], color=colour, linewidth=1.4)
        marks.line(ax, mean, y, color=colour, linestyle="none", marker="o")
    return said
