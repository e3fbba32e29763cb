"""Observed against predicted, in bins of the prediction."""

from reportgen.drawing import marks
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.theme import MUTED, model_pens
from reportgen.formatting import number
from reportgen.topics.calibration.tables import ReliabilityBin
from reportgen.topics.calibration.view import CalibrationView


def reliability(view: CalibrationView) -> Canvas:
    """Unless it is one of probabilities, the curve would hug the diagonal, so the bias is drawn in its place."""
    table, as_bias = view.tables[ReliabilityBin], not view.task.predicts_probabilities
    datum = table["predicted"] * as_bias
    across = marks.extent(table["predicted"], [] if as_bias else table[["low", "high"]], pad=0.06)
    up = marks.extent(0, table["low"] - datum, table["high"] - datum) if as_bias else across
    panels = [(model, label) for model in view.ranked for label in view.shown_classes]
    abreast = len(view.shown_classes) if view.shown_classes[0] else marks.evenly(len(panels))
    canvas, looks = Canvas(abreast=abreast), model_pens(view)
    for first in range(0, min(len(panels), 3 * abreast), abreast):
        shown = panels[first : first + abreast]
        titles = [f"{model}: {label}" if label else model for model, label in shown]
        row = canvas.panels(titles, 1.2 if as_bias or len(panels) > 3 else 1.7, gap=0.3, columns=abreast)
        for ax, (model, label) in zip(row, shown, strict=True):
            bins = view.tables.select(ReliabilityBin, model=model, label=label)
            y, low, high = (bins[name] - bins["predicted"] * as_bias for name in ("observed", "low", "high"))
            name = "observed − predicted" if as_bias else "observed share"
            marks.scale(canvas, ax, "y", up, name * (ax is row[0]), ticks=ax is row[0], percent=not as_bias)
            marks.scale(canvas, ax, "x", across, "predicted", grid=False, percent=not as_bias)
            marks.line(ax, across, [0, 0] if as_bias else across, color=MUTED, linewidth=0.7)
            marks.band(ax, bins["predicted"], low, high, looks[model].colour, 0.2)
            marks.line(ax, bins["predicted"], y, marker=looks[model].marker, markersize=3, **looks[model].line)
            said = (
                f"predicted {number(each.predicted)}\nobserved {number(each.observed)}" for each in bins.itertuples()
            )
            canvas.tip_columns(ax, list(bins["predicted"]), said)
    return canvas
