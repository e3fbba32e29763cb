"""Single predictions: waterfalls beside the three attributions, and what-if curves."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from reportgen.formatting import count, fixed
from reportgen.record import OTHERS
from reportgen.render.figures import lettering, marks
from reportgen.render.figures.canvas import LABEL_ROOM, Canvas
from reportgen.render.figures.feature_axis import above_density, in_view
from reportgen.render.figures.profiles import small_multiples
from reportgen.render.figures.theme import FAINT, FALL, INK, MARKERS, MUTED, RISE, SMALL_SIZE, Pen, model_pens, pens
from reportgen.render.scene import MOST, Scene, select
from reportgen.render.studio import Drawing
from reportgen.render.vocabulary import places

MOST_STEPS = 6
MOST_CURVES = 6
METHODS = {
    "break-down": Pen(INK, marker="o"),
    "Shapley value": Pen("#7b52ab", marker="D"),
    "local linear model": Pen("#9a8a3c", marker="^"),
}


def drawings(scene: Scene) -> Iterator[tuple[str, Drawing]]:
    cases = list(scene.tables["cases"]["case"].unique())
    paired = scene.tables["break_down_interactions"]
    paired = paired[
        paired["other"].notna() & (paired["step"] <= MOST_STEPS) & paired["model"].isin(scene.explained[: MOST.panels])
    ]
    for case in cases:
        yield "cases" if case == cases[0] else f"cases:{case}", partial(attributions, scene, case)
        if len(models := select(paired, case=case)["model"].unique()):
            yield f"break_down_interactions:{case}", partial(with_interactions, scene, case, list(models))
    if scene.has("what_if"):
        yield "what_if", partial(what_if, scene, cases[: MOST.cases])
        if scene.has("what_if_quantiles"):
            yield "oscillations", partial(on_quantiles, scene, cases[: MOST.panels])


def attributions(scene: Scene, case: Any) -> Canvas:
    canvas, label = Canvas(), scene.class_of(case)
    canvas.legend(METHODS, lines=False, lead="On the right:")
    models = scene.explained[: MOST.panels]
    walks = {model: _steps(scene, "break_down", model, case, label) for model in models}
    shares = {model: _three_ways(scene, walk, model, case, label) for model, walk in walks.items()}
    limits = _waterfall_limits(walks)
    spread = marks.extent(0, *(values for each in shares.values() for values in each))
    left = _label_room(walks)
    for model, walk in walks.items():
        is_last = model == models[-1]
        titles = (model, "Three attributions" if model == models[0] else "")
        waterfall, compared = canvas.rows(
            list(walk["text"]), titles, pitch=0.165, left=left, gap=0.35, below=0.4 if is_last else 0.2
        )
        _waterfall(canvas, waterfall, walk, limits, scene.words.scale(label) * is_last)
        marks.scale(canvas, compared, "x", spread, "contribution" * is_last)
        marks.rules(compared, "x", [0])
        rows = np.arange(1, len(walk) - 1)
        for values, pen, shift in zip(shares[model], METHODS.values(), marks.offsets(3, 0.55), strict=True):
            marks.line(compared, values, rows + shift, **pen.dots)
        decimals = places(spread)
        said = [
            "\n".join(
                f"{name}: {fixed(value, decimals, signed=True)}" for name, value in zip(METHODS, row, strict=True)
            )
            for row in np.transpose(shares[model])
        ]
        canvas.tip_rows(compared, ["", *said])
    return canvas


def with_interactions(scene: Scene, case: Any, models: list[str]) -> Canvas:
    canvas, label = Canvas(), scene.class_of(case)
    walks = {model: _steps(scene, "break_down_interactions", model, case, label) for model in models}
    for model, walk in walks.items():
        (ax,) = canvas.rows(list(walk["text"]), [model], pitch=0.165, left=_label_room(walks), right=1.5)
        _waterfall(canvas, ax, walk, _waterfall_limits(walks), scene.words.scale(label))
    return canvas


def _steps(scene: Scene, table: str, model: str, case: Any, label: Any) -> pd.DataFrame:
    """The rows of a waterfall: the mean, the first steps, the remaining ones together, and the prediction."""
    steps = scene.select(table, model=model, case=case, label=label)
    values = {
        row.feature: scene.words.value(row.feature, row.value, row.level)
        for row in scene.select("case_values", case=case).itertuples()
    }
    start, end = steps["cumulative"].iloc[0] - steps["contribution"].iloc[0], steps["cumulative"].iloc[-1]
    shown = steps if len(steps) <= MOST_STEPS + 1 else steps[:MOST_STEPS]
    rows = [("mean prediction", None, start, start)]
    for step in shown.itertuples():
        names = [name for name in (step.feature, getattr(step, "other", None)) if isinstance(name, str)]
        text = " with ".join(
            "minor features" if name == OTHERS else _setting(scene.words.name(name), values[name]) for name in names
        )
        rows.append((text, step.feature, step.cumulative - step.contribution, step.cumulative))
    if len(shown) < len(steps):
        rest = (
            "all other features"
            if table != "break_down" or OTHERS in set(steps["feature"])
            else count(len(steps) - len(shown), "other feature")
        )
        rows.append((rest, None, shown["cumulative"].iloc[-1], end))
    return pd.DataFrame([*rows, ("prediction", None, end, end)], columns=["text", "feature", "start", "end"])


def _setting(name: str, value: str) -> str:
    """On one line, in which a long name and a long value share the room."""
    value = lettering.fit(value, max(LABEL_ROOM / 2.3, LABEL_ROOM - 0.2 - lettering.width(name)))
    return f"{lettering.fit(name, LABEL_ROOM - 0.2 - lettering.width(value))} = {value}"


def _three_ways(scene: Scene, walk: pd.DataFrame, model: str, case: Any, label: Any) -> list[list[float]]:
    """Each method's contribution for each step of the waterfall."""
    steps, found = walk["feature"][1:-1], []
    for table in ("break_down", "case_shapley", "surrogate"):
        values = scene.select(table, model=model, case=case, label=label).set_index("feature")["contribution"]
        rest = values.drop(steps.dropna(), errors="ignore").sum()
        found.append([values.get(name, np.nan) if isinstance(name, str) else rest for name in steps])
    return found


def _label_room(walks: dict[str, pd.DataFrame]) -> float:
    return min(max(lettering.width(text) for walk in walks.values() for text in walk["text"]), LABEL_ROOM) + 0.12


def _waterfall_limits(walks: dict[str, pd.DataFrame]) -> marks.Limits:
    low, high = marks.extent(*(walk["end"] for walk in walks.values()))
    return low, high + 0.32 * (high - low)


def _waterfall(canvas: Canvas, ax: Axes, walk: pd.DataFrame, limits: marks.Limits, scale: str) -> None:
    marks.scale(canvas, ax, "x", limits, scale)
    rows, start, end = np.arange(len(walk)), walk["start"].to_numpy(), walk["end"].to_numpy()
    marks.strokes(
        ax,
        np.stack([end[:-1]] * 2, axis=1),
        np.stack([rows[:-1], rows[1:]], axis=1),
        color=FAINT,
        linewidth=0.7,
        zorder=0.9,
    )
    for chosen, colour in ((end > start, RISE), (end < start, FALL)):
        marks.boxes(ax, start[chosen], end[chosen], rows[chosen] - 0.34, rows[chosen] + 0.34, colour)
    marks.line(ax, end[[0, -1]], rows[[0, -1]], color=INK, linestyle="none", marker="o", markersize=4.5)
    decimals, margin = places([limits[1] - limits[0]], 3), 0.025 * (limits[1] - limits[0])
    decimals -= decimals > 3 and abs(end).max() > 0.1
    said = []
    for at, (first, last) in enumerate(zip(start, end, strict=True)):
        is_step = 0 < at < rows[-1]
        text = fixed(last - first, decimals, signed=True) if is_step else fixed(last, decimals)
        ax.text(
            max(first, last) + margin,
            at,
            text,
            size=SMALL_SIZE,
            va="center_baseline",
            color=MUTED if is_step else INK,
            weight="normal" if is_step else "bold",
        )
        said.append(f"{walk['text'][at]}: {text}")
    canvas.tip_rows(ax, said)


def what_if(scene: Scene, cases: list[Any]) -> Canvas:
    canvas, label = Canvas(), scene.labels[0]
    models = scene.explained[: MOST.panels]
    table, own = scene.select("what_if", label=label), scene.tables["case_values"]
    table = table[table["case"].isin(cases) & table["model"].isin(models)]
    features = _most_oscillating(scene, label, cases, models, set(table["feature"]))
    table, own = table[table["feature"].isin(features)], own[own["case"].isin(cases)]
    looks, shapes = model_pens(scene), dict(zip(cases, MARKERS, strict=False))
    canvas.legend({model: Pen(looks[model].colour, looks[model].dashes) for model in models})
    canvas.legend({scene.words.case(case): Pen(INK, marker=shape) for case, shape in shapes.items()}, lines=False)
    scores = scene.select("cases", label=label).set_index(["model", "case"])["prediction"]
    limits = above_density(
        marks.extent(in_view(table)["prediction"], [scores[model, case] for model in models for case in cases])
    )
    for ax, axis in small_multiples(scene, canvas, table, features, limits, scene.words.scale(label), 3, own):
        rows, marked = select(table, feature=axis.feature), select(own, feature=axis.feature)
        for model, shift in zip(
            models, marks.offsets(len(models), 0.2 * len(models)) * axis.is_categorical, strict=True
        ):
            for case, shape in shapes.items():
                curve, at = select(rows, model=model, case=case), axis.places(select(marked, case=case))
                x, y = axis.places(curve), curve["prediction"].to_numpy()
                is_gap = curve["value"].isna().to_numpy() & (not axis.is_categorical)
                if is_gap.any():
                    marks.line(ax, x[is_gap], y[is_gap], markersize=2.5, **Pen(looks[model].colour, marker=shape).dots)
                x, y = x[~is_gap], y[~is_gap]
                if not (is_gap.any() and select(marked, case=case)["value"].isna().all()):
                    x, y = (
                        np.append(x, at),
                        np.append(y, scores[model, case]),
                    )  # The curve passes through the case itself.
                order = np.argsort(x)
                marks.line(
                    ax, x[order] + shift, y[order], linewidth=0.6 if axis.is_categorical else 1.1, **looks[model].line
                )
                marks.line(
                    ax,
                    at + shift,
                    [scores[model, case]],
                    color=looks[model].colour,
                    marker=shape,
                    markersize=5.5,
                    markeredgecolor="white",
                    markeredgewidth=0.6,
                    zorder=3,
                )
        series = [f"{model}, {scene.words.case(case)}" for model, case in zip(rows["model"], rows["case"], strict=True)]
        axis.tips(canvas, ax, rows.assign(series=series), "series")
    return canvas


def on_quantiles(scene: Scene, cases: list[Any]) -> Canvas:
    canvas, label = Canvas(), scene.labels[0]
    models, quantiles = scene.explained[:2], scene.tables["what_if_quantiles"].dropna()
    features = _most_oscillating(scene, label, cases, models, set(quantiles["feature"]))
    table = scene.select("what_if", label=label).merge(quantiles, on=["feature", "value"])
    table = table[table["case"].isin(cases) & table["model"].isin(models)]
    limits, looks = marks.extent(in_view(table)["prediction"]), pens(features)
    others = [name for name in table["feature"].unique() if name not in features]
    key = {scene.words.name(name): Pen(pen.colour, pen.dashes) for name, pen in looks.items()}
    canvas.legend(key | ({"other features ": Pen(FAINT)} if others else {}))
    for model in models:
        is_last = model == models[-1]
        row = canvas.panels(
            [f"{model}: {scene.words.case(case)}" for case in cases],
            1.25,
            below=0.42 if is_last else 0.24,
            gap=0.3,
            columns=max(len(cases), 2),
        )
        for ax, case in zip(row, cases, strict=True):
            marks.scale(canvas, ax, "y", limits, scene.words.scale(label) * (ax is row[0]), ticks=ax is row[0])
            marks.scale(canvas, ax, "x", (-0.02, 1.02), "quantile of the feature" * is_last, grid=False, percent=True)
            curves = dict(iter(select(table, model=model, case=case).sort_values("quantile").groupby("feature")))
            marks.strokes(
                ax,
                (curves[name]["quantile"] for name in others),
                (curves[name]["prediction"] for name in others),
                color=FAINT,
                linewidth=0.5,
            )
            own = scene.select("case_values", case=case).set_index("feature")["quantile"]
            score = scene.select("cases", model=model, case=case, label=label)["prediction"].iloc[0]
            for name, pen in looks.items():
                marks.line(ax, curves[name]["quantile"], curves[name]["prediction"], linewidth=1.1, **pen.line)
                marks.line(ax, [own[name]], [score], color=pen.colour, marker="o", zorder=3)
    return canvas


def _most_oscillating(scene: Scene, label: Any, cases: list[Any], models: list[str], among: set[str]) -> list[str]:
    table = scene.select("oscillations", label=label)
    table = table[table["case"].isin(cases) & table["model"].isin(models) & table["feature"].isin(among)]
    return list(
        table.groupby("feature")["oscillation"].mean().sort_values(ascending=False, kind="stable").index[:MOST_CURVES]
    )
