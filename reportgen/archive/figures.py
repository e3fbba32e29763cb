"""Two releases overlaid: shares of importance, and the profiles that moved most."""

import numpy as np

from reportgen.archive.tables import ImportanceChange, ReleasePoint
from reportgen.drawing import marks, typeset
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.feature_axis import Predictions, small_multiples
from reportgen.drawing.theme import COLOURS, FAINT, MUTED, Pen
from reportgen.formatting import percent
from reportgen.record.tables import select
from reportgen.views.view import View, in_view

MOST_FEATURES = 8
RELEASES = {"old": Pen(MUTED, (4, 1.4), "s"), "new": Pen(COLOURS[0], (), "o")}


def importance(view: View, model: str) -> Canvas:
    canvas, table = Canvas(abreast=1), view.tables.select(ImportanceChange, model=model)[:MOST_FEATURES]
    canvas.legend(RELEASES, lines=False)
    (ax,) = canvas.rows([view.words.name(name) for name in table["feature"]])
    marks.scale(canvas, ax, "x", marks.extent(0, table[["old", "new"]]), "share of importance", percent=True)
    rows = np.arange(len(table))
    marks.strokes(ax, table[["old", "new"]].to_numpy(), np.stack([rows, rows], axis=1), color=FAINT, linewidth=2)
    for release, pen in RELEASES.items():
        marks.line(ax, table[release], rows, markersize=5, **pen.dots)
    canvas.tip_rows(ax, (f"{percent(row.old)} → {percent(row.new)}" for row in table.itertuples()))
    return canvas


def profiles(view: View, model: str) -> Canvas:
    canvas, table = Canvas(), view.tables.select(ReleasePoint, model=model)
    canvas.legend(RELEASES)
    features = list(table["feature"].unique())
    scale = "probability" if view.task.outputs else view.words.scale(None, model)
    upwards = Predictions.holding(view, in_view(table)["prediction"], foot=0)
    for ax, axis in small_multiples(view, canvas, table, features, upwards, scale):
        rows = select(table, feature=axis.feature)
        for (release, pen), shift in zip(RELEASES.items(), marks.offsets(2, 0.4), strict=True):
            axis.curve(ax, select(rows, release=release), "prediction", pen, shift=shift)
        axis.tips(canvas, ax, rows, "release")
        if view.task.outputs:
            title = f"{view.words.name(axis.feature)}, for {rows['label'].iloc[0]}"
            ax.set_title(typeset.fit(title, canvas.size(ax)[0] / typeset.BOLD))
    return canvas
