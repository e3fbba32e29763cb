"""Observed against predicted, in bins of the prediction."""

from functools import partial

from reportgen.drawing import marks
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.theme import MUTED, model_pens
from reportgen.record.tables import select
from reportgen.stats.ranking import Stretch
from reportgen.topics.calibration.tables import LevelBin, ReliabilityBin
from reportgen.topics.calibration.view import CalibrationView
from reportgen.views.view import Panel


def reliability(view: CalibrationView, models: list[str]) -> Canvas:
    """Unless it is one of probabilities, the curve would hug the diagonal, so the level is drawn in its place."""
    table, name, ideal = view.tables[ReliabilityBin], "observed share", None
    is_share, columns, unit = view.task.predicts_probabilities, ["observed", "low", "high"], marks.AS_IS
    if level := view.level:
        table, is_share = view.tables[LevelBin].rename(columns={"value": "observed"}), level.metric.is_share
        name, ideal = level.short_title, level.metric.ideal
    elif not is_share:
        table = table.assign(**{column: table[column] - table["predicted"] for column in columns})
        name, ideal, unit = view.words.residual(), 0, view.words.change
    is_flat = ideal is not None
    stretch, drawn = Stretch(view.task.prevalence), ["predicted"] + ([] if is_flat else columns)
    across = marks.stretched_extent(table[drawn], stretch, pad=0.06)
    up = across if ideal is None else marks.extent(ideal, table[columns])
    panels = [Panel(model, label) for model in models for label in view.classes_of(model)]
    abreast = max(map(len, map(view.classes_of, models))) if view.task.outputs else marks.evenly(len(panels))
    canvas, looks = Canvas(abreast=abreast), model_pens(view)
    for first in range(0, len(panels), abreast):
        shown = panels[first : first + abreast]
        titles = [panel.title for panel in shown]
        row = canvas.panels(titles, 1.2 if is_flat or len(panels) > 3 else 1.7, gap=0.3, columns=abreast)
        for ax, (model, label) in zip(row, shown, strict=True):
            bins = select(table, model=model, label=label)
            y, low, high = (bins[column] for column in columns)
            on, is_first = partial(marks.scale, canvas, ax, stretch=stretch), ax is row[0]
            read_y = on("y", up, name * is_first, ticks=is_first, percent=is_share, unit=unit)
            read_x = on("x", across, "predicted", grid=False, percent=not is_flat, unit=view.words.amount)
            marks.line(ax, across, across if ideal is None else [ideal] * 2, color=MUTED, linewidth=0.7)
            marks.band(ax, bins["predicted"], low, high, looks[model].colour, 0.2)
            marks.line(ax, bins["predicted"], y, marker=looks[model].marker, markersize=3, **looks[model].line)
            said = (f"predicted {read_x(each.predicted)}\n{name} {read_y(each.observed)}" for each in bins.itertuples())
            canvas.tip_columns(ax, list(bins["predicted"]), said)
    return canvas
