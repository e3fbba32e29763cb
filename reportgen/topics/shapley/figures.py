"""Shapley values by bin of each feature: a beeswarm's message, without a dot for any one row."""

import numpy as np
from matplotlib.axes import Axes

from reportgen.drawing import marks, typeset
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.theme import MUTED, ramp
from reportgen.record.tables import Rows
from reportgen.topics.shapley.tables import ShapleyBin
from reportgen.topics.shapley.view import Line, ShapleyView

NAME_ROOM = 2.45
SHADES = dict(zip(["lowest", "low", "middle", "high", "highest"], ramp(5), strict=True))


def summary(view: ShapleyView, models: list[str]) -> Canvas:
    panels = view.panels(models)
    canvas, lines = Canvas(abreast=len(panels)), view.lines
    bins = Rows(row for row in view.tables.rows(ShapleyBin) if row.feature in view.features)
    if any(line.level is None for line in lines):
        canvas.legend(SHADES, lead="The feature’s value:")
    names, spans = [_name(view, line) for line in lines], [line.span for line in lines]
    row = canvas.rows(names, [panel.title for panel in panels], pitch=0.155, room=NAME_ROOM, spans=spans, gap=0.3)
    for ax, (model, label) in zip(row, panels, strict=True):
        alike = next(each for each in view.by_scale(models) if model in each)
        ends = [
            (each.p10, each.mean, each.p90) for each in bins if each.model in alike and each.label in view.shown_classes
        ]
        name = "contribution" + (
            f" to the {'probability' if model in view.valued else 'score'}" if view.scales[1:] else ""
        )
        read = marks.scale(canvas, ax, "x", marks.extent(0, ends), view.words.of_changes(name), unit=view.words.change)
        marks.dividers(ax, [sum(line.span for line in lines if line.feature == name) for name in view.features])
        marks.rules(ax, "x", [0])
        canvas.tip_rows(ax, _draw_bins(view, ax, bins.where(model=model, label=label), read), spans)
    return canvas


def _name(view: ShapleyView, line: Line) -> str:
    name = view.words.name(line.feature)
    return typeset.fit(name, NAME_ROOM) if line.level is None else typeset.equation(name, line.level, NAME_ROOM)


def _draw_bins(view: ShapleyView, ax: Axes, rows: Rows[ShapleyBin], read: marks.Reading) -> list[str]:
    """Returns what hovering over each line says."""
    shades, top, said = list(SHADES.values()), -0.5, []
    by_colour: dict[str, list[tuple[float, ...]]] = {}
    for line in view.lines:
        bins = [row for row in rows if (row.feature, row.level) == line]
        ranks = np.linspace(0, 1, len(bins)) if len(bins) > 1 else [0.5]
        places = top + line.span * (0.5 + marks.offsets(len(bins), min(0.18 * len(bins), 0.85)))
        for each, rank, y in zip(bins, ranks, places, strict=True):
            colour = shades[round(rank * (len(shades) - 1))] if line.level is None else MUTED
            by_colour.setdefault(colour, []).append((y, each.p10, each.mean, each.p90))
        means = (f"{view.words.span(row.feature, row.start, row.end, row.level)}: {read(row.mean)}" for row in bins)
        said.append("\n".join([view.words.name(line.feature), *means]))
        top += line.span
    for colour, found in by_colour.items():
        y, low, mean, high = np.array(found).T
        marks.strokes(ax, np.c_[low, high], np.c_[y, y], color=colour, linewidth=1.4)
        marks.line(ax, mean, y, color=colour, linestyle="none", marker="o")
    return said
