"""Training rows against test rows, for the target and the features that shifted most."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from reportgen.drawing import marks
from reportgen.drawing import text as lettering
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.pool import Drawing
from reportgen.drawing.theme import FAINT, INK, SMALL_SIZE
from reportgen.formatting import fixed, percent
from reportgen.topics.view import Scene

ABREAST = 3
MOST_BINS = 12


def drawings(scene: Scene) -> Iterator[tuple[str, Drawing]]:
    if scene.has("drift_bins"):
        yield "drift", partial(shifts, scene)


def shifts(scene: Scene) -> Canvas:
    shifted = scene.tables["drift"].merge(scene.tables["drift_bins"][["kind", "name"]].drop_duplicates())
    settings = scene.record.settings
    shifted = shifted[~shifted["name"].isin([settings.time, settings.id])]
    is_clear = shifted["p_value"] < settings.limits.significance
    shifted = shifted[is_clear] if is_clear.any() else shifted
    shifted = shifted.sort_values("psi", ascending=False, kind="stable")[:ABREAST]
    shown = list(shifted[shifted["psi"] >= min(settings.limits.drift_note, shifted["psi"].max())].itertuples())
    tables = [scene.select("drift_bins", kind=row.kind, name=row.name)[:MOST_BINS] for row in shown]
    labels = [_bin_labels(scene, row.name, bins) for row, bins in zip(shown, tables, strict=True)]
    indent = max(lettering.width(label, SMALL_SIZE) for each in labels for label in each) + 0.1
    canvas, longest = Canvas(abreast=len(shown)), max(map(len, tables))
    canvas.legend({"training rows": FAINT, "test rows": INK})
    titles = [f"{_name(scene, row.kind, row.name)}, PSI {fixed(row.psi, 2)}" for row in shown]
    panels = canvas.panels(
        titles, 0.135 * longest, left=indent, gap=indent + 0.15, below=0.22, own_scales=range(ABREAST)
    )
    for ax, bins, names in zip(panels, tables, labels, strict=True):
        rows = np.arange(len(bins))
        ax.set_ylim(len(bins) - 0.5, -0.5)
        ax.set_yticks(rows, names)
        marks.scale(canvas, ax, "x", (0, 1.05 * bins[["train", "test"]].max(axis=None)), percent=True)
        marks.boxes(ax, 0, bins["train"], rows - 0.4, rows + 0.4, FAINT)
        marks.boxes(ax, 0, bins["test"], rows - 0.14, rows + 0.14, INK)
        said = (f"training {percent(each.train)}, test {percent(each.test)}" for each in bins.itertuples())
        canvas.tip_rows(ax, said)
    return canvas


def _name(scene: Scene, kind: str, column: str) -> str:
    return scene.words.scale() if kind == "target" and not scene.record.task.classes else scene.words.name(column)


def _bin_labels(scene: Scene, column: str, bins: pd.DataFrame) -> list[str]:
    ends = bins["start" if scene.kinds.get(column) == "date" else "end"]  # Two dates would not fit.
    spans = (scene.words.span(column, *cells) for cells in zip(bins["start"], ends, bins["level"], strict=True))
    return [lettering.fit(span, 1.0, SMALL_SIZE) for span in spans]
