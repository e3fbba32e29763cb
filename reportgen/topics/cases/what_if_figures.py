"""What-if curves: a case's prediction as one feature changes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from reportgen.drawing import marks
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.feature_axis import FeatureAxis, above_density, small_multiples
from reportgen.drawing.theme import FAINT, INK, MARKERS, Pen, model_pens, pens
from reportgen.record.tables import select
from reportgen.views.view import DISPLAY_LIMITS, View, in_view

MOST_CURVES = 6


def what_if(view: View, cases: list[Any]) -> Canvas:
    canvas, label = Canvas(), view.shown_classes[0]
    models = view.explained[: DISPLAY_LIMITS.panels]
    table, own = view.tables.select("what_if", label=label), view.tables["case_values"]
    table = table[table["case"].isin(cases) & table["model"].isin(models)]
    features = _most_oscillating(view, label, cases, models, set(table["feature"]))
    table, own = table[table["feature"].isin(features)], own[own["case"].isin(cases)]
    looks, shapes = model_pens(view), dict(zip(cases, MARKERS, strict=False))
    lines = {model: Pen(looks[model].colour, looks[model].dashes) for model in models}
    canvas.legend(lines, {view.words.case(case): Pen(INK, None, shape) for case, shape in shapes.items()})
    scores = view.tables.select("cases", label=label).set_index(["model", "case"])["prediction"]
    limits = above_density(
        marks.extent(in_view(table)["prediction"], [scores[model, case] for model in models for case in cases])
    )
    for ax, axis in small_multiples(view, canvas, table, features, limits, view.words.scale(label), own):
        rows, marked = select(table, feature=axis.feature), select(own, feature=axis.feature)
        shifts = marks.offsets(len(models), 0.2 * len(models)) * axis.is_categorical
        for model, shift in zip(models, shifts, strict=True):
            for case, shape in shapes.items():
                pen = Pen(looks[model].colour, looks[model].dashes, shape)
                point = select(marked, case=case).assign(prediction=scores[model, case])
                _curve_through(ax, axis, select(rows, model=model, case=case), point, pen, shift)
        series = [f"{model}, {view.words.case(case)}" for model, case in zip(rows["model"], rows["case"], strict=True)]
        axis.tips(canvas, ax, rows.assign(series=series), "series")
    return canvas


def _curve_through(
    ax: Axes, axis: FeatureAxis, curve: pd.DataFrame, case: pd.DataFrame, pen: Pen, shift: float
) -> None:
    """The case is a point of its own curve, whether or not its value is on the grid. A gap in a number stands apart."""
    x = np.append(axis.places(curve), axis.places(case)) + shift
    y = np.append(curve["prediction"], case["prediction"])
    is_gap = np.isnan(np.append(curve["value"], case["value"])) & (not axis.is_categorical)
    if is_gap.any():
        marks.line(ax, x[is_gap], y[is_gap], markersize=2.5, **pen.dots)
    order = np.flatnonzero(~is_gap)[np.argsort(x[~is_gap], kind="stable")]
    marks.line(ax, x[order], y[order], linewidth=0.6 if axis.is_categorical else 1.1, **pen.line)
    marks.line(ax, x[-1:], y[-1:], markersize=5.5, markeredgecolor="white", markeredgewidth=0.6, zorder=3, **pen.dots)


def on_quantiles(view: View, cases: list[Any]) -> Canvas:
    canvas, label = Canvas(abreast=len(cases)), view.shown_classes[0]
    models, quantiles = view.explained[:2], view.tables["what_if_quantiles"].dropna()
    features = _most_oscillating(view, label, cases, models, set(quantiles["feature"]))
    table = view.tables.select("what_if", label=label).merge(quantiles, on=["feature", "value"])
    table = table[table["case"].isin(cases) & table["model"].isin(models)]
    limits, looks = marks.extent(in_view(table)["prediction"]), pens(features)
    others = [name for name in table["feature"].unique() if name not in features]
    key = {view.words.name(name): Pen(pen.colour, pen.dashes) for name, pen in looks.items()}
    canvas.legend(key, {"other features": Pen(FAINT)} if others else {})
    for model in models:
        is_last = model == models[-1]
        titles = [f"{model}: {view.words.case(case)}" for case in cases]
        row = canvas.panels(titles, 1.15, below=0.42 if is_last else 0.24, gap=0.3)
        for ax, case in zip(row, cases, strict=True):
            marks.scale(canvas, ax, "y", limits, view.words.scale(label) * (ax is row[0]), ticks=ax is row[0])
            marks.scale(canvas, ax, "x", (-0.02, 1.02), "quantile of the feature" * is_last, grid=False, percent=True)
            curves = dict(iter(select(table, model=model, case=case).sort_values("quantile").groupby("feature")))
            marks.strokes(
                ax,
                (curves[name]["quantile"] for name in others),
                (curves[name]["prediction"] for name in others),
                color=FAINT,
                linewidth=0.5,
            )
            own = view.tables.select("case_values", case=case).set_index("feature")["quantile"]
            score = view.tables.select("cases", model=model, case=case, label=label)["prediction"].iloc[0]
            for name, pen in looks.items():
                marks.line(ax, curves[name]["quantile"], curves[name]["prediction"], linewidth=1.1, **pen.line)
                marks.line(ax, [own[name]], [score], color=pen.colour, marker="o", zorder=3)
    return canvas


def _most_oscillating(view: View, label: Any, cases: list[Any], models: list[str], among: set[str]) -> list[str]:
    table = view.tables.select("oscillations", label=label)
    table = table[table["case"].isin(cases) & table["model"].isin(models) & table["feature"].isin(among)]
    means = table.groupby("feature")["oscillation"].mean().sort_values(ascending=False, kind="stable")
    return list(means.index[: np.clip(np.count_nonzero(means), 1, MOST_CURVES)])
