"""How well each model ranks the classes: ROC, precision-recall and gain."""

import numpy as np

from reportgen.drawing import marks
from reportgen.drawing.canvas import SCALE_ROOM, Canvas
from reportgen.drawing.theme import FAINT, model_pens
from reportgen.record.tables import select
from reportgen.stats.ranking import Stretch
from reportgen.topics.performance.tables import RankingPoint
from reportgen.topics.performance.view import PerformanceView

CURVES = {
    "ROC": ("false_positive_rate", "recall", "others flagged", "recall"),
    "Precision": ("recall", "precision", "recall", "precision"),
    "Gain": ("selected", "recall", "rows flagged", "recall"),
}
VERY_RARE = 0.02
"""Such a class is sought among so few of the rows that a plain axis would hide them."""


def ranking_curves(view: PerformanceView) -> Canvas:
    canvas, looks = Canvas(), model_pens(view)
    canvas.legend(looks)
    for label in view.shown_classes:
        table = view.tables.select(RankingPoint, label=label)
        if table.empty:
            continue
        titles = [f"{title}: {label}" if label else title for title in CURVES]
        row = canvas.panels(titles, 1.15 if label else 1.45, gap=SCALE_ROOM, own_scales=[1, 2])
        for ax, (x, y, x_name, y_name) in zip(row, CURVES.values(), strict=True):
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
            for model, pen in looks.items():
                curve = select(table, model=model)
                xs, ys = (np.append([] if y == "precision" else [0], curve[name]) for name in (x, y))
                marks.line(ax, xs, ys, **pen.line)
                said = [
                    f"{text}\n{model}: {read_y(at)}" for text, at in zip(said, np.interp(steps, xs, ys), strict=True)
                ]
            canvas.tip_columns(ax, list(steps), said)
    return canvas
