"""Single predictions: waterfalls beside the three attributions."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from reportgen.drawing import marks, typeset
from reportgen.drawing.canvas import LABEL_ROOM, Canvas
from reportgen.drawing.theme import FAINT, INK, MUTED, SMALL_SIZE, Pen, model_pens
from reportgen.formatting import count, fixed, places
from reportgen.record.schema import OTHERS
from reportgen.topics.cases.view import MOST_STEPS, CasesView

PITCH = 0.155
METHODS = {
    "break-down": Pen(INK, marker="o"),
    "Shapley value": Pen("#7b52ab", marker="D"),
    "local linear model": Pen("#9a8a3c", marker="^"),
}


def attributions(view: CasesView, case: Any, models: list[str]) -> Canvas:
    canvas, label = Canvas(), view.class_of(case)
    canvas.legend(METHODS, lines=False, lead="Attribution by")
    walks = {model: _steps(view, "break_down", model, case, label) for model in models}
    shares = {model: _three_ways(view, walk, model, case, label) for model, walk in walks.items()}
    spread = marks.extent(0, *(values for each in shares.values() for values in each))
    left = _label_room(walks)
    for model, walk in walks.items():
        is_last = model == models[-1]
        titles, below = (model, "Three attributions"), 0.4 if is_last else 0.19
        waterfall, compared = canvas.rows(list(walk["text"]), titles, pitch=PITCH, left=left, gap=0.35, below=below)
        _waterfall(view, canvas, waterfall, model, walks, view.words.scale(label) * is_last)
        marks.scale(canvas, compared, "x", spread, "contribution" * is_last)
        marks.rules(compared, "x", [0])
        marks.dividers(compared, [1] * len(walk))
        rows = np.arange(1, len(walk) - 1)
        for values, pen, shift in zip(shares[model], METHODS.values(), marks.offsets(3, 0.55), strict=True):
            marks.line(compared, values, rows + shift, **pen.dots)
        decimals = places(spread)
        said = [
            "\n".join(
                f"{name}: {fixed(value, decimals, signed=True)}"
                for name, value in zip(METHODS, row, strict=True)
                if not math.isnan(value)
            )
            for row in np.transpose(shares[model])
        ]
        canvas.tip_rows(compared, ["", *said])
    return canvas


def with_interactions(view: CasesView, case: Any, models: list[str]) -> Canvas:
    canvas, label = Canvas(abreast=1), view.class_of(case)
    walks = {model: _steps(view, "break_down_interactions", model, case, label) for model in models}
    for model, walk in walks.items():
        (ax,) = canvas.rows(list(walk["text"]), [model], pitch=PITCH, left=_label_room(walks))
        _waterfall(view, canvas, ax, model, walks, view.words.scale(label))
    return canvas


def _steps(view: CasesView, table: str, model: str, case: Any, label: Any) -> pd.DataFrame:
    """The rows of a waterfall: the mean, the first steps, the remaining ones together, and the prediction."""
    steps = view.tables.select(table, model=model, case=case, label=label)
    values = {
        row.feature: view.words.value(row.feature, row.value, row.level)
        for row in view.tables.select("case_values", case=case).itertuples()
    }
    start, end = steps["cumulative"].iloc[0] - steps["contribution"].iloc[0], steps["cumulative"].iloc[-1]
    # The minor features act as one step, which joins the remaining ones wherever it came.
    named = steps[~(steps.filter(["feature", "other"]) == OTHERS).any(axis=1)]
    kept = int(np.clip(np.flatnonzero(named["contribution"]).max(initial=0) + 1, 1, MOST_STEPS))
    shown = named if len(steps) <= kept + 1 else named[:kept]
    rows, reached = [("mean prediction", None, start, start)], start
    for step in shown.itertuples():
        names = [name for name in (step.feature, getattr(step, "other", None)) if isinstance(name, str)]
        text = " with ".join(typeset.equation(view.words.name(name), values[name], LABEL_ROOM) for name in names)
        rows.append((text, step.feature, reached, reached + step.contribution))
        reached += step.contribution
    if left := len(steps) - len(shown):
        can_count = table == "break_down" and len(named) == len(steps)
        rows.append((count(left, "other feature") if can_count else "all other features", None, reached, end))
    return pd.DataFrame([*rows, ("prediction", None, end, end)], columns=["text", "feature", "start", "end"])


def _three_ways(view: CasesView, walk: pd.DataFrame, model: str, case: Any, label: Any) -> list[list[float]]:
    """Each method's contribution for each step of the waterfall."""
    steps, found = walk["feature"][1:-1], []
    for table in ("break_down", "case_shapley", "surrogate"):
        values = view.tables.select(table, model=model, case=case, label=label).set_index("feature")["contribution"]
        rest = values.drop(steps.dropna(), errors="ignore").sum()
        found.append([values.get(name, np.nan) if isinstance(name, str) else rest for name in steps])
    found[-1] = [value or np.nan for value in found[-1]]  # The sparse fit says nothing of a feature that it left out.
    return found


def _label_room(walks: dict[str, pd.DataFrame]) -> float:
    return min(max(typeset.width(text) for walk in walks.values() for text in walk["text"]), LABEL_ROOM) + 0.12


def _waterfall(
    view: CasesView, canvas: Canvas, ax: Axes, model: str, walks: dict[str, pd.DataFrame], scale: str
) -> None:
    """One model's walk, on the scale of all of them, with room on the right for its labels."""
    walk, (low, high) = walks[model], marks.extent(*(each["end"] for each in walks.values()))
    limits, pen = (low, high + 0.32 * (high - low)), model_pens(view)[model]
    marks.scale(canvas, ax, "x", limits, scale, ceiling=1 + 1e-9 if view.record.task.classes else math.inf)
    rows, start, end = np.arange(len(walk)), walk["start"].to_numpy(), walk["end"].to_numpy()
    marks.strokes(ax, np.c_[end[:-1], end[:-1]], np.c_[rows[:-1], rows[1:]], color=FAINT, linewidth=0.7, zorder=0.9)
    for chosen, alpha in ((end > start, 1), (end < start, 0.4)):
        marks.boxes(ax, start[chosen], end[chosen], rows[chosen] - 0.34, rows[chosen] + 0.34, pen.colour, alpha=alpha)
    marks.line(ax, end[[0, -1]], rows[[0, -1]], color=INK, linestyle="none", marker="o", markersize=4.5)
    decimals, margin = places([limits[1] - limits[0]], 3), 0.025 * (limits[1] - limits[0])
    decimals -= decimals > 3 and abs(end).max() > 0.1
    said = []
    for at, (first, last) in enumerate(zip(start, end, strict=True)):
        is_step = 0 < at < rows[-1]
        text = fixed(last - first, decimals, signed=True) if is_step else fixed(last, decimals)
        style: dict[str, Any] = {"color": MUTED} if is_step else {"weight": "bold"}
        ax.text(max(first, last) + margin, at, text, size=SMALL_SIZE, va="center_baseline", **style)
        said.append(f"{walk['text'][at]}: {text}")
    canvas.tip_rows(ax, said)
