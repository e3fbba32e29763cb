"""Training rows against test rows, for the target and the features that shifted most."""

import numpy as np
import pandas as pd

from reportgen.drawing import marks, typeset
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.theme import FAINT, INK, SMALL_SIZE
from reportgen.formatting import fixed, percent
from reportgen.topics.drift.tables import DriftBin
from reportgen.topics.drift.view import DriftView

MOST_BINS = 12


def shifts(view: DriftView) -> Canvas:
    shown = view.drawn
    tables = [view.tables.select(DriftBin, kind=row.kind, name=row.name)[:MOST_BINS] for row in shown]
    labels = [_bin_labels(view, row.kind, row.name, bins) for row, bins in zip(shown, tables, strict=True)]
    indent = max(typeset.width(label, SMALL_SIZE) for each in labels for label in each) + 0.1
    canvas, longest = Canvas(abreast=len(shown)), max(map(len, tables))
    canvas.legend({"training rows": FAINT, "test rows": INK})
    titles = [f"{_name(view, row.kind, row.name)}, PSI {fixed(row.psi, 2)}" for row in shown]
    panels = canvas.panels(
        titles, 0.135 * longest, left=indent, gap=indent + 0.15, below=0.22, own_scales=range(len(shown))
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


def _name(view: DriftView, kind: str, column: str) -> str:
    return view.words.scale() if kind == "target" and not view.task.has_classes else view.words.name(column)


def _bin_labels(view: DriftView, kind: str, column: str, bins: pd.DataFrame) -> list[str]:
    if kind == "target" and view.task.transform:
        edges = bins[["start", "end"]].to_numpy()
        return [" to ".join(dict.fromkeys(map(view.words.amount.brief, each))) for each in edges]
    ends = bins["start" if view.kinds.get(column) == "date" else "end"]  # Two dates would not fit.
    spans = (view.words.span(column, *cells) for cells in zip(bins["start"], ends, bins["level"], strict=True))
    return [typeset.fit(span, 1.0, SMALL_SIZE) for span in spans]
