"""The Lorenz curves, and beside them the double lift."""

import numpy as np
from matplotlib.axes import Axes

from reportgen.drawing import marks
from reportgen.drawing.canvas import SCALE_ROOM, Canvas
from reportgen.drawing.theme import FAINT, INK, Pen, model_pens
from reportgen.formatting import fixed, percent
from reportgen.topics.lorenz.tables import DoubleLiftBin, LorenzPoint
from reportgen.topics.lorenz.view import LorenzView

OBSERVED = Pen(INK, None, "o")


def lorenz(view: LorenzView, models: list[str]) -> Canvas:
    titles = ["Lorenz curve", "Double lift"] if view.bins else ["Lorenz curve"]
    canvas = Canvas(abreast=len(titles))
    canvas.legend(model_pens(view, models), {"observed": OBSERVED} if view.bins else {})
    curves, *beside = canvas.panels(titles, 1.7, gap=SCALE_ROOM + 0.1, own_scales=[1])
    _curves(view, canvas, curves, models)
    for ax in beside:
        _double_lift(view, canvas, ax)
    return canvas


def _curves(view: LorenzView, canvas: Canvas, ax: Axes, models: list[str]) -> None:
    marks.scale(canvas, ax, "x", (-0.02, 1.02), f"{view.base}, from the lowest prediction", percent=True)
    marks.scale(canvas, ax, "y", (-0.02, 1.02), "of the observed total", percent=True)
    marks.line(ax, [0, 1], [0, 1], color=FAINT, linewidth=0.9)
    steps = np.arange(1, 10) / 10
    said = [f"lowest {percent(step)}" for step in steps]
    for model, pen in model_pens(view, models).items():
        curve = view.tables.select(LorenzPoint, model=model)
        x, y = [0, *curve["weight"]], [0, *curve["outcome"]]
        marks.line(ax, x, y, **pen.line)
        said = [f"{text}\n{model}: {percent(at)}" for text, at in zip(said, np.interp(steps, x, y), strict=True)]
    canvas.tip_columns(ax, list(steps), said)


def _double_lift(view: LorenzView, canvas: Canvas, ax: Axes) -> None:
    bins, looks, model, rival = view.tables[DoubleLiftBin], model_pens(view), view.bins[0].model, view.bins[0].rival
    x, ratios = np.arange(len(bins)), bins["predicted"] / bins["rival_predicted"]
    up = marks.extent(0, bins[["predicted", "rival_predicted", "observed", "high"]])
    read = marks.scale(canvas, ax, "y", up, view.words.scale())
    marks.scale(canvas, ax, "x", (-0.5, len(bins) - 0.5), f"{model} ÷ {rival}", ticks=False, grid=False)
    step = 1 + (len(bins) > 5) + (len(bins) > 9)
    ax.set_xticks(x[::step], [fixed(ratio, 2) for ratio in ratios[::step]])
    for name, column in (model, "predicted"), (rival, "rival_predicted"):
        marks.line(ax, x, bins[column], marker=looks[name].marker, markersize=3, **looks[name].line)
    marks.strokes(ax, np.c_[x, x], bins[["low", "high"]].to_numpy(), color=INK, linewidth=0.7)
    marks.line(ax, x, bins["observed"], markersize=3, **OBSERVED.dots)
    said = (
        f"observed {read(row.observed)}\n{model} {read(row.predicted)}\n{rival} {read(row.rival_predicted)}"
        for row in view.bins
    )
    canvas.tip_columns(ax, list(x), said)
