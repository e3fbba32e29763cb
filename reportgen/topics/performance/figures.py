"""How well each model ranks the classes, or how close it comes to a number."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from reportgen.drawing import marks
from reportgen.drawing.canvas import SCALE_ROOM, Canvas
from reportgen.drawing.theme import FAINT, INK, MUTED, Pen, model_pens
from reportgen.record.tables import Rows, select
from reportgen.stats.ranking import Stretch
from reportgen.topics.calibration.tables import ReliabilityBin
from reportgen.topics.level import judges_totals
from reportgen.topics.performance.tables import DensityCell, ErrorSpread, RankingPoint
from reportgen.topics.performance.view import PerformanceView
from reportgen.views.view import View

CURVES = {
    "ROC": ("false_positive_rate", "recall", "others flagged", "recall"),
    "Precision": ("recall", "precision", "recall", "precision"),
    "Gain": ("selected", "recall", "rows flagged", "recall"),
}
VERY_RARE = 0.02
"""Such a class is sought among so few of the rows that a plain axis would hide them."""
SHADES = {0.5: 0.85, 0.8: 0.48, np.inf: 0.2}
"""The opacity of the cells that hold up to each share of the rows."""


def ranking_curves(view: PerformanceView, models: list[str]) -> Canvas:
    canvas = Canvas()
    canvas.legend(model_pens(view, models))
    for label in view.curve_classes.shown or view.shown_classes:
        titles = [f"{title}: {label}" if label else title for title in CURVES]
        row = canvas.panels(titles, 1.15 if label else 1.45, gap=SCALE_ROOM, own_scales=[1, 2])
        for ax, kind in zip(row, CURVES, strict=True):
            ranking_curve(view, canvas, ax, kind, label, models)
    return canvas


def ranking_curve(
    view: PerformanceView, canvas: Canvas, ax: Axes, kind: str, label: str | None, models: list[str]
) -> None:
    table, (x, y, x_name, y_name) = view.tables.select(RankingPoint, label=label), CURVES[kind]
    prevalence = table["precision"].iloc[-1]
    crowded = Stretch(prevalence if prevalence < VERY_RARE else None)
    stretch, upwards = (crowded, marks.PLAIN) if y == "recall" else (marks.PLAIN, crowded)
    # Where a class is rare, precision may never come near one of its ends.
    is_zoomed = y == "precision" and min(prevalence, 1 - prevalence) < view.settings.limits.imbalance
    read_x = marks.share_scale(canvas, ax, "x", (0, 1), x_name, stretch)
    read_y = marks.share_scale(
        canvas, ax, "y", [*table[y], round(prevalence)] if is_zoomed else (0, 1), y_name, upwards
    )
    guess = stretch.inverse(np.linspace(0, stretch.forward(np.ones(1))[0], 30))
    marks.line(ax, guess, [prevalence] * len(guess) if y == "precision" else guess, color=FAINT, linewidth=0.9)
    steps = guess[3:-1:3] if stretch.prevalence else np.arange(1, 10) / 10
    said = [f"{x_name} {read_x(step)}" for step in steps]
    for model, pen in model_pens(view, models).items():
        curve = select(table, model=model)
        xs, ys = (np.append([] if y == "precision" else [0], curve[name]) for name in (x, y))
        marks.line(ax, xs, ys, **pen.line)
        said = [f"{text}\n{model}: {read_y(at)}" for text, at in zip(said, np.interp(steps, xs, ys), strict=True)]
    canvas.tip_columns(ax, list(steps), said)


def predictions(view: PerformanceView, models: list[str]) -> Canvas:
    dense = view.with_density(models)
    titles = dense + ["Size of the errors"] * bool(view.spread or not dense)
    canvas = Canvas(abreast=len(titles))
    if titles != dense and view.valued[1:]:
        canvas.legend(model_pens(view, models))
    gaps = [SCALE_ROOM if at == len(dense) else 0.25 for at in range(1, len(titles))]
    row = canvas.panels(titles, 1.6, gap=gaps, own_scales=[len(dense)])
    if dense:
        against(view, canvas, row[: len(dense)], dense)
    if titles != dense:
        _spread(view, canvas, row[-1], models)
    return canvas


def against(view: View, canvas: Canvas, row: list[Axes], models: list[str], *, with_cells: bool = True) -> None:
    """Observed against predicted on shared axes: the density, and the bins of calibration where there are any."""
    cells = Rows(each for each in view.tables.rows(DensityCell) if each.model in models and with_cells)
    bins = Rows(each for each in view.tables.rows(ReliabilityBin) if each.model in models)
    xs = [*cells.values("predicted_start"), *cells.values("predicted_end"), *bins.values("predicted")]
    ys = [*cells.values("observed_start"), *cells.values("observed_end"), *bins.values("observed"), *xs]
    stretch, is_share = _stretch(view, ys, bool(cells)), view.task.predicts_probabilities
    reach = [*bins.values("low"), *bins.values("high")] if not cells else []
    ys += [end for end in reach if end > 0 or not isinstance(stretch, marks.Logarithm)]
    across, up = (marks.stretched_extent(each, stretch, pad=0.03) for each in (xs, ys))
    outcome = "share" if is_share else view.words.scale()
    for ax, model in zip(row, models, strict=True):
        on = partial(marks.scale, canvas, ax, stretch=stretch, unit=view.words.amount, percent=is_share, grid=not cells)
        read_x = on("x", across, "predicted")
        read_y = on("y", up, f"observed {outcome}" * (ax is row[0]), ticks=ax is row[0])
        colour, own = model_pens(view)[model].colour, bins.where(model=model)
        _shade(ax, cells.where(model=model), colour)
        marks.line(ax, across, across, color=MUTED, linewidth=0.7)
        x, ink = own.values("predicted"), INK if cells else colour
        marks.strokes(ax, np.c_[x, x], np.c_[own.values("low"), own.values("high")], color=ink, linewidth=0.9)
        marks.line(ax, x, own.values("observed"), markersize=4.2, mec="white", mew=0.5, **Pen(ink).dots)
        said = (f"predicted {read_x(each.predicted)}\nobserved {read_y(each.observed)}" for each in own)
        canvas.tip_columns(ax, x, said)


def _stretch(view: View, values: list[float], has_cells: bool) -> marks.AnyStretch:
    if view.task.predicts_probabilities:
        return Stretch(view.task.prevalence)
    if has_cells and judges_totals(view.task) and min(values) == 0:
        return marks.Logarithm(offset=float(np.quantile([each for each in values if each > 0], 0.05)))
    return marks.stretch_of(view, values)


def _shade(ax: Axes, cells: Rows[DensityCell], colour: str) -> None:
    """Highest-density regions: the fullest cells take the darkest shade until they hold its share of the rows."""
    cells = cells.largest("share")
    shares = np.array(cells.values("share"))
    fuller = np.append(0, np.cumsum(shares))[np.searchsorted(-shares, -shares)]  # Equal cells look alike.
    shade = np.searchsorted(list(SHADES), fuller, "right")
    edges = np.array([cells.values(f"{side}_{end}") for side in ("predicted", "observed") for end in ("start", "end")])
    for at, alpha in enumerate(SHADES.values()):
        left, right, bottom, top = edges[:, shade == at]
        marks.boxes(ax, left, right, bottom, top, colour, alpha=alpha)


def _spread(view: PerformanceView, canvas: Canvas, ax: Axes, models: list[str]) -> None:
    bins, words = Rows(row for row in view.tables.rows(ErrorSpread) if row.model in models), view.words
    first, stretch = bins.where(model=models[0]), marks.stretch_of(view, bins.values("predicted"))
    across = marks.stretched_extent(bins.values("predicted"), stretch)
    read_x = marks.scale(canvas, ax, "x", across, "predicted", grid=False, stretch=stretch, unit=words.amount)
    reach = np.minimum(first.values("high"), 1.5 * max(bins.values("value")))  # One outlier can make a band huge.
    up = 0, marks.extent(0, bins.values("value"), reach)[1]
    read_y = marks.scale(canvas, ax, "y", up, words.of_changes("mean distance"), unit=words.change)
    looks = model_pens(view, models)
    marks.band(ax, first.values("predicted"), first.values("low"), first.values("high"), looks[models[0]].colour)
    for model, pen in looks.items():
        own = bins.where(model=model)
        marks.line(ax, own.values("predicted"), own.values("value"), marker=pen.marker, markersize=3, **pen.line)
    said = (f"predicted {read_x(each.predicted)}\n{each.model}: {read_y(each.value)}" for each in first)
    canvas.tip_columns(ax, first.values("predicted"), said)
