"""Single predictions: waterfalls beside three attributions, and what-if curves."""

import math
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from reportgen.drawing import marks, typeset
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.feature_axis import FeatureAxis, Predictions, small_multiples
from reportgen.drawing.theme import FAINT, INK, MARKERS, MUTED, SMALL_SIZE, Pen, model_pens, pens
from reportgen.formatting import places
from reportgen.record.tables import Row, select
from reportgen.topics.cases import tables
from reportgen.topics.cases.view import Bar, CaseName, CasesView
from reportgen.topics.effects import of_models
from reportgen.views.view import in_view

MOST_CURVES = 6
PITCH = 0.155
NAME_ROOM = 2.45
METHODS = {
    "break-down": Pen(INK, marker="o"),
    "Shapley value": Pen("#7b52ab", marker="D"),
    "local linear model": Pen("#9a8a3c", marker="^"),
}


def attributions(view: CasesView, case: CaseName, models: list[str]) -> Canvas:
    canvas, words = Canvas(), view.words
    canvas.legend(METHODS, lines=False, lead="Attribution by")
    falls = Waterfalls(view, canvas, tables.BreakDownStep, case, models)
    found = {model: view.attributions(bars, case, model) for model, bars in falls.bars.items()}
    for alike, model in ((each, model) for each in view.by_scale(models) for model in each):
        is_last, rows, by_method = model == alike[-1], np.arange(len(falls.bars[model])), found[model]
        scale, limits = words.scale(view.class_of(case), model), marks.extent(0, *(found[each] for each in alike))
        (ax,) = falls.draw(model, scale * is_last, "Three attributions", gap=0.35, below=0.4 if is_last else 0.19)
        read = marks.scale(canvas, ax, "x", limits, words.of_changes("contribution") * is_last, unit=words.change)
        marks.rules(ax, "x", [0])
        marks.dividers(ax, [1] * len(rows))
        for values, pen, shift in zip(by_method, METHODS.values(), marks.offsets(3, 0.55), strict=True):
            marks.line(ax, values, rows[1:-1] + shift, **pen.dots)
        canvas.tip_rows(ax, ["", *(_by_method(step, read) for step in zip(*by_method, strict=True))])
    return canvas


def _by_method(values: tuple[float, ...], read: marks.Reading) -> str:
    known = ((name, value) for name, value in zip(METHODS, values, strict=True) if not math.isnan(value))
    return "\n".join(f"{name}: {read(value)}" for name, value in known)


def with_interactions(view: CasesView, case: CaseName, models: list[str]) -> Canvas:
    falls = Waterfalls(view, canvas := Canvas(abreast=1), tables.InteractionStep, case, models)
    for model in models:
        falls.draw(model, view.words.scale(view.class_of(case), model))
    return canvas


class Waterfalls:
    """Several models' waterfalls for one case, on one scale where they can be, with room for their labels."""

    def __init__(self, view: CasesView, canvas: Canvas, table: type[Any], case: CaseName, models: list[str]) -> None:
        self._view, self._canvas, self._values = view, canvas, view.tables.rows(tables.CaseValue, case=case)
        self.bars = {model: view.waterfall(table, case, model) for model in models}
        every = [bar for bars in self.bars.values() for bar in bars]
        self._left = min(max(typeset.width(self._name(bar)) for bar in every), NAME_ROOM) + 0.12
        self._limits: dict[str, marks.Extent] = {}
        for alike in view.by_scale(models):
            low, high = marks.extent([bar.end for model in alike for bar in self.bars[model]])
            self._limits |= dict.fromkeys(alike, (low, high + 0.32 * (high - low)))

    def _name(self, bar: Bar, room: float = NAME_ROOM) -> str:
        words, rows = self._view.words, (self._values.first(feature=name) for name in bar.features)
        sides = ((words.name(row.feature), words.value(row.feature, row.value, row.level)) for row in rows)
        return bar.name or " with ".join(typeset.equation(name, value, room) for name, value in sides)

    def draw(self, model: str, scale: str, *beside: str, **layout: Any) -> list[Axes]:
        """Returns an empty panel on the same rows for each title `beside`."""
        canvas, bars, (low, high) = self._canvas, self.bars[model], self._limits[model]
        names, colour = list(map(self._name, bars)), model_pens(self._view)[model].colour
        ax, *others = canvas.rows(names, [model, *beside], pitch=PITCH, room=NAME_ROOM, left=self._left, **layout)
        amount, change = self._view.words.amount.brief, self._view.words.change.brief
        ceiling = 1 + 1e-9 if self._view.gives_probabilities(model) else math.inf
        marks.scale(canvas, ax, "x", (low, high), scale, ceiling=ceiling, unit=amount)
        rows, (start, end) = np.arange(len(bars)), np.transpose([(bar.start, bar.end) for bar in bars])
        marks.strokes(ax, np.c_[end, end][:-1], np.c_[rows[:-1], rows[1:]], color=FAINT, linewidth=0.7, zorder=0.9)
        for chosen, alpha in ((end > start, 1), (end < start, 0.4)):
            marks.boxes(ax, start[chosen], end[chosen], rows[chosen] - 0.34, rows[chosen] + 0.34, colour, alpha=alpha)
        marks.line(ax, end[[0, -1]], rows[[0, -1]], color=INK, linestyle="none", marker="o", markersize=4.5)
        decimals, margin, said = places([high - low]), 0.025 * (high - low), []
        decimals -= decimals > 3 and abs(end).max() > 0.1
        for at, bar in enumerate(bars):
            is_step = 0 < at < rows[-1]
            text = change(bar.end - bar.start, decimals, signed=True) if is_step else amount(bar.end, decimals)
            style: dict[str, Any] = {"color": MUTED} if is_step else {"weight": "bold"}
            ax.text(max(bar.start, bar.end) + margin, at, text, size=SMALL_SIZE, va="center_baseline", **style)
            said.append(f"{self._name(bar, math.inf)}: {text}")
        canvas.tip_rows(ax, said)
        return others


def what_if(view: CasesView, cases: list[CaseName], models: list[str]) -> Canvas:
    canvas, label = Canvas(), view.shown_classes[0]
    table, own = _drawn(view, tables.WhatIfPoint, cases, models), view.tables[tables.CaseValue]
    features = _most_oscillating(view, cases, models, table["feature"])[: MOST_CURVES // len(view.scales[:2])]
    table, own = table[table["feature"].isin(features)], own[own["case"].isin(cases)]
    looks, shapes = model_pens(view), dict(zip(cases, MARKERS, strict=False))
    lines = {model: looks[model]._replace(marker="") for model in models}
    canvas.legend(lines, {view.words.case(case): Pen(INK, None, shape) for case, shape in shapes.items()})
    for alike in view.by_scale(models):
        scores = _drawn(view, tables.Case, cases, alike).set_index(["model", "case"])["prediction"]
        curves, scale = of_models(table, alike), view.words.scale(label, alike[0])
        limits = Predictions.holding(view, in_view(curves)["prediction"], scores)
        for ax, axis in small_multiples(view, canvas, curves, features, limits, scale, own):
            rows, marked = select(curves, feature=axis.feature), select(own, feature=axis.feature)
            shifts = marks.offsets(len(alike), 0.2 * len(alike)) * axis.is_categorical
            for (model, shift), (case, shape) in product(zip(alike, shifts, strict=True), shapes.items()):
                pen = looks[model]._replace(marker=shape)
                point = select(marked, case=case).assign(prediction=scores[model, case])
                _curve_through(ax, axis, select(rows, model=model, case=case), point, pen, shift)
            series = [f"{model}, {view.words.case(case)}" for model, case in rows[["model", "case"]].to_numpy()]
            axis.tips(canvas, ax, rows.assign(series=series), "series")
    return canvas


def _curve_through(
    ax: Axes, axis: FeatureAxis, curve: pd.DataFrame, case: pd.DataFrame, pen: Pen, shift: float
) -> None:
    """The case is a point of its own curve, even if its value is off the grid. A missing number stands apart."""
    x = np.append(axis.places(curve), axis.places(case)) + shift
    y = np.append(curve["prediction"], case["prediction"])
    is_missing = np.isnan(np.append(curve["value"], case["value"])) & (not axis.is_categorical)
    if is_missing.any():
        marks.line(ax, x[is_missing], y[is_missing], markersize=2.5, **pen.dots)
    order = np.flatnonzero(~is_missing)[np.argsort(x[~is_missing], kind="stable")]
    marks.line(ax, x[order], y[order], linewidth=0.6 if axis.is_categorical else 1.1, **pen.line)
    marks.line(ax, x[-1:], y[-1:], markersize=5.5, mec="white", mew=0.6, **pen.dots | {"zorder": 1 + (pen.zorder or 2)})


def on_quantiles(view: CasesView, cases: list[CaseName]) -> Canvas:
    canvas, label = Canvas(abreast=len(cases)), view.shown_classes[0]
    models, quantiles = view.on_curves.shown[:2], view.tables[tables.WhatIfQuantile].dropna()
    features = _most_oscillating(view, cases, models, quantiles["feature"])
    table = _drawn(view, tables.WhatIfPoint, cases, models).merge(quantiles, on=["feature", "value"])
    looks = pens(features)
    others = [name for name in table["feature"].unique() if name not in features]
    key = {view.words.name(name): Pen(pen.colour, pen.dashes) for name, pen in looks.items()}
    canvas.legend(key, {"other features": Pen(FAINT)} if others else {})
    for model in models:
        is_last, alike = model == models[-1], next(each for each in view.scales if model in each)
        upwards = Predictions.holding(view, in_view(of_models(table, alike))["prediction"], foot=0)
        titles = [f"{model}: {view.words.case(case)}" for case in cases]
        row = canvas.panels(titles, 1.15, below=0.42 if is_last else 0.24, gap=0.3)
        for ax, case in zip(row, cases, strict=True):
            upwards.dress(view, canvas, ax, view.words.scale(label, model) * (ax is row[0]))
            marks.scale(canvas, ax, "x", (-0.02, 1.02), "quantile of the feature" * is_last, grid=False, percent=True)
            curves = dict(iter(select(table, model=model, case=case).sort_values("quantile").groupby("feature")))
            x, y = ([curves[name][column] for name in others] for column in ("quantile", "prediction"))
            marks.strokes(ax, x, y, color=FAINT, linewidth=0.5)
            own = view.tables.rows(tables.CaseValue, case=case)
            score = view.tables.rows(tables.Case).first(model=model, case=case, label=label).prediction
            for name, pen in looks.items():
                marks.line(ax, curves[name]["quantile"], curves[name]["prediction"], linewidth=1.1, **pen.line)
                marks.line(ax, [own.first(feature=name).quantile], [score], color=pen.colour, marker="o", zorder=3)
    return canvas


def _drawn(view: CasesView, row: type[Row], cases: list[CaseName], models: list[str]) -> pd.DataFrame:
    table = view.tables.select(row, label=view.shown_classes[0])
    return table[table["case"].isin(cases) & table["model"].isin(models)]


def _most_oscillating(view: CasesView, cases: list[CaseName], models: list[str], among: pd.Series) -> list[str]:
    means = _drawn(view, tables.Oscillation, cases, view.by_scale(models)[0]).groupby("feature")["oscillation"].mean()
    means = means[means.index.isin(among)].sort_values(ascending=False, kind="stable")
    return list(means.index[: np.clip(np.count_nonzero(means), 1, MOST_CURVES)])
