"""Two releases overlaid: shares of importance, and the profiles that moved most."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from reportgen.drawing import marks
from reportgen.drawing import text as lettering
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.feature_axis import in_view
from reportgen.drawing.pool import Drawing
from reportgen.drawing.theme import COLOURS, FAINT, MUTED, Pen
from reportgen.formatting import percent
from reportgen.topics.profiles.figures import small_multiples
from reportgen.topics.view import Scene, select

MOST_FEATURES = 8
RELEASES = {"old": Pen(MUTED, (4, 1.4), "s"), "new": Pen(COLOURS[0], (), "o")}


def drawings(scene: Scene) -> Iterator[tuple[str, Drawing]]:
    for table, draw in (("importance", importance), ("profiles", profiles)):
        for model in scene.tables[table]["model"].unique():
            yield f"{table}:{model}", partial(draw, scene, model)


def importance(scene: Scene, model: str) -> Canvas:
    canvas, table = Canvas(abreast=1), scene.select("importance", model=model)[:MOST_FEATURES]
    canvas.legend(RELEASES, lines=False)
    (ax,) = canvas.rows([scene.words.name(name) for name in table["feature"]])
    marks.scale(canvas, ax, "x", marks.extent(0, table[["old", "new"]]), "share of importance", percent=True)
    rows = np.arange(len(table))
    marks.strokes(ax, table[["old", "new"]].to_numpy(), np.stack([rows, rows], axis=1), color=FAINT, linewidth=2)
    for release, pen in RELEASES.items():
        marks.line(ax, table[release], rows, markersize=5, **pen.dots)
    canvas.tip_rows(ax, (f"{percent(row.old)} → {percent(row.new)}" for row in table.itertuples()))
    return canvas


def profiles(scene: Scene, model: str) -> Canvas:
    canvas, table = Canvas(), scene.select("profiles", model=model)
    canvas.legend(RELEASES)
    features, has_classes = list(table["feature"].unique()), "label" in table
    scale = "probability" if has_classes else scene.words.scale()
    for ax, axis in small_multiples(scene, canvas, table, features, marks.extent(in_view(table)["prediction"]), scale):
        rows = select(table, feature=axis.feature)
        for (release, pen), shift in zip(RELEASES.items(), marks.offsets(2, 0.4), strict=True):
            axis.curve(ax, select(rows, release=release), "prediction", pen, shift=shift)
        axis.tips(canvas, ax, rows, "release")
        if has_classes:
            title = f"{scene.words.name(axis.feature)}, for {rows['label'].iloc[0]}"
            ax.set_title(lettering.fit(title, canvas.size(ax)[0] / lettering.BOLD))
    return canvas
