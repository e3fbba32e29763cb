"""Training rows against test rows, for the target and the features that shifted most."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from reportgen.formatting import fixed, percent
from reportgen.render.figures import lettering, marks
from reportgen.render.figures.canvas import WIDTH, Canvas
from reportgen.render.figures.theme import FAINT, INK, SMALL_SIZE
from reportgen.render.scene import Scene
from reportgen.render.studio import Drawing

ABREAST = 3
MOST_BINS = 12


def drawings(scene: Scene) -> Iterator[tuple[str, Drawing]]:
    if scene.has("drift_bins"):
        yield "drift", partial(shifts, scene)


def shifts(scene: Scene) -> Canvas:
    canvas = Canvas()
    shifted = scene.tables["drift"].merge(scene.tables["drift_bins"][["kind", "name"]].drop_duplicates())
    shifted = shifted.sort_values("psi", ascending=False, kind="stable")[:ABREAST]
    tables = [scene.select("drift_bins", kind=row.kind, name=row.name)[:MOST_BINS] for row in shifted.itertuples()]
    canvas.legend({"training rows": FAINT, "test rows": INK})
    pitch, top, longest = WIDTH / ABREAST, canvas.top + 0.2, max(map(len, tables))
    for at, (row, bins) in enumerate(zip(shifted.itertuples(), tables, strict=True)):
        name = (
            scene.words.scale()
            if row.kind == "target" and not scene.record.task.classes
            else scene.words.name(row.name)
        )
        title = f"{lettering.fit(name, (pitch - 0.85) / lettering.BOLD)}, PSI {fixed(row.psi, 2)}"
        canvas.text(at * pitch + 0.04, top - 0.11, title, weight="bold")
        ends = bins["start" if scene.kinds.get(row.name) == "date" else "end"]  # Two dates would not fit.
        spans = [scene.words.span(row.name, *cells) for cells in zip(bins["start"], ends, bins["level"], strict=True)]
        labels = [lettering.fit(span, 1.25, SMALL_SIZE) for span in spans]
        left = max(lettering.width(label, SMALL_SIZE) for label in labels) + 0.1
        ax, rows = canvas.axes(at * pitch + left, top, pitch - left - 0.2, 0.135 * len(bins)), np.arange(len(bins))
        ax.set_ylim(len(bins) - 0.5, -0.5)
        ax.set_yticks(rows, labels)
        marks.scale(canvas, ax, "x", (0, 1.05 * bins[["train", "test"]].max(axis=None)), percent=True)
        marks.boxes(ax, 0, bins["train"], rows - 0.4, rows + 0.4, FAINT)
        marks.boxes(ax, 0, bins["test"], rows - 0.14, rows + 0.14, INK)
        canvas.tip_rows(
            ax, (f"training {percent(each.train)}, test {percent(each.test)}" for each in bins.itertuples())
        )
    canvas.top = top + 0.135 * longest + 0.22
    return canvas
