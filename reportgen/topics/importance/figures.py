"""Bars that run from each model's own loss to its loss with a feature, or a group, shuffled."""

import numpy as np
import pandas as pd

from reportgen.drawing import marks
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.theme import INK, model_pens
from reportgen.record.tables import select
from reportgen.topics.effects import of_models
from reportgen.topics.importance.tables import BaseLosses, GroupImportance, Importance
from reportgen.topics.importance.view import ImportanceView
from reportgen.topics.wording import with_interval

MOST_GROUPS = 8
MOST_MEMBERS = 4


def by_feature(view: ImportanceView, models: list[str]) -> Canvas:
    labels = {name: view.words.name(name) for name in view.drawn}
    return _bars(view, view.tables[Importance].set_index("feature"), labels, models)


def by_group(view: ImportanceView, models: list[str]) -> Canvas:
    table, labels = view.tables[GroupImportance].set_index("group"), {}
    rises = table.groupby("group")["difference"].mean().sort_values(ascending=False, kind="stable")
    for group in rises.index[:MOST_GROUPS]:
        names = view.words.names(view.members(group))
        if len(names) > MOST_MEMBERS:
            names[MOST_MEMBERS - 1 :] = [f"{len(names) - MOST_MEMBERS + 1} more"]
        labels[group] = " + ".join(names) or group
    return _bars(view, table, labels, models)


def _bars(view: ImportanceView, table: pd.DataFrame, labels: dict[str, str], models: list[str]) -> Canvas:
    canvas, pens = Canvas(abreast=len(models)), model_pens(view)
    starts = {row.model: row.intact for row in view.tables.rows(BaseLosses)}
    table, loss = table.loc[list(labels)], view.task.title(view.losses.metric)
    places = np.arange(len(labels))
    abreast = marks.evenly(len(models))
    for first in range(0, len(models), abreast):
        shown = models[first : first + abreast]
        row = canvas.rows(list(labels.values()), shown, pitch=0.175, gap=0.3, columns=abreast)
        for ax, model in zip(row, shown, strict=True):
            rows, intact = select(table, model=model), starts[model]
            alike = [model] if model in view.far_off else [each for each in starts if each not in view.far_off]
            held = of_models(table, alike)
            start = held["model"].map(starts).to_numpy(float)
            limits = marks.extent(start, start + held["least"], start + held["most"], pad=0.04)
            read = marks.scale(canvas, ax, "x", limits, f"{loss} when shuffled" if abreast < 4 else loss)
            marks.boxes(ax, intact, rows["loss"], places - 0.32, places + 0.32, pens[model].colour)
            ends = intact + rows[["least", "most"]].to_numpy()
            marks.strokes(ax, ends, np.stack([places, places], axis=1), color=INK, linewidth=0.8)
            marks.rules(ax, "x", [intact])
            tips = (
                f"{label}\n{loss} {read(intact)} → {read(row.loss)}\n"
                f"rise {with_interval(row.difference, row.low, row.high, read)}"
                for label, row in zip(labels.values(), rows.itertuples(), strict=True)
            )
            canvas.tip_rows(ax, tips)
    return canvas
