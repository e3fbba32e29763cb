"""Observed against predicted, in bins of the prediction."""

from reportgen.drawing import marks
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.theme import MUTED, model_pens
from reportgen.formatting import number
from reportgen.topics.calibration.view import CalibrationView


def reliability(view: CalibrationView) -> Canvas:
    """A regression's curve would hug the diagonal, so its bias is drawn in its place."""
    table, is_regression = view.tables["reliability"], not view.record.task.classes
    datum = table["predicted"] * is_regression
    across = marks.extent(table["predicted"], [] if is_regression else table[["low", "high"]], pad=0.06)
    up = marks.extent(0, table["low"] - datum, table["high"] - datum) if is_regression else across
    panels = [(model, label) for model in view.ranked for label in view.shown_classes]
    abreast = len(view.shown_classes) if view.shown_classes[0] else marks.evenly(len(panels))
    canvas, looks = Canvas(abreast=abreast), model_pens(view)
    for first in range(0, min(len(panels), 3 * abreast), abreast):
        shown = panels[first : first + abreast]
        titles = [f"{model}: {label}" if label else model for model, label in shown]
        row = canvas.panels(titles, 1.2 if is_regression or len(panels) > 3 else 1.7, gap=0.3, columns=abreast)
        for ax, (model, label) in zip(row, shown, strict=True):
            bins = view.tables.select("reliability", model=model, label=label)
            y, low, high = (bins[name] - bins["predicted"] * is_regression for name in ("observed", "low", "high"))
            name = "observed − predicted" if is_regression else "observed share"
            marks.scale(canvas, ax, "y", up, name * (ax is row[0]), ticks=ax is row[0], percent=not is_regression)
            marks.scale(canvas, ax, "x", across, "predicted", grid=False, percent=not is_regression)
            marks.line(ax, across, [0, 0] if is_regression else across, color=MUTED, linewidth=0.7)
            marks.band(ax, bins["predicted"], low, high, looks[model].colour, 0.2)
            marks.line(ax, bins["predicted"], y, marker=looks[model].marker, markersize=3, **looks[model].line)
            said = (
                f"predicted {number(each.predicted)}\nobserved {number(each.observed)}" for each in bins.itertuples()
            )
            canvas.tip_columns(ax, list(bins["predicted"]), said)
    return canvas
