"""Bars that run from each model's own loss to its loss with a feature, or a group, shuffled."""

import numpy as np
import pandas as pd

from reportgen.drawing import marks
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.theme import INK, model_pens
from reportgen.formatting import number
from reportgen.record.tables import select
from reportgen.topics.importance.view import ImportanceView
from reportgen.views.view import DISPLAY_LIMITS

MOST_GROUPS = 8
MOST_MEMBERS = 4


def by_feature(view: ImportanceView) -> Canvas:
    features = view.tables["leading"]["feature"][: DISPLAY_LIMITS.importance_features]
    return _bars(
        view, view.tables["importance"].set_index("feature"), {name: view.words.name(name) for name in features}
    )


def by_group(view: ImportanceView) -> Canvas:
    table = view.tables["group_importance"]
    labels, shares = {}, view.tables["leading"].set_index("feature")["share"]
    for group in (
        table.groupby("group")["difference"].mean().sort_values(ascending=False, kind="stable").index[:MOST_GROUPS]
    ):
        members = view.tables.select("group_members", group=group)
        is_users = members["source"].iloc[0] == "user"
        names = view.words.names(sorted(members["feature"], key=lambda name: -shares.get(name, 0)))
        names = (
            names
            if len(names) <= MOST_MEMBERS
            else [*names[: MOST_MEMBERS - 1], f"{len(names) - MOST_MEMBERS + 1} more"]
        )
        labels[group] = group if is_users else " + ".join(names)
    return _bars(view, table.set_index("group"), labels)


def _bars(view: ImportanceView, table: pd.DataFrame, labels: dict[str, str]) -> Canvas:
    canvas, looks = Canvas(abreast=len(view.explained)), model_pens(view)
    anchors = view.tables["importance_losses"].set_index("model")
    table = table.loc[list(labels)]
    start = anchors["intact"].reindex(table["model"]).to_numpy()
    limits = marks.extent(start, start + table["least"], start + table["most"], pad=0.04)
    models, places = view.explained, np.arange(len(labels))
    abreast = marks.evenly(len(models))
    for first in range(0, len(models), abreast):
        shown = models[first : first + abreast]
        row = canvas.rows(list(labels.values()), shown, pitch=0.175, gap=0.3, columns=abreast)
        for ax, model in zip(row, shown, strict=True):
            rows, intact = select(table, model=model), anchors.loc[model, "intact"]
            loss = view.task.title(anchors.loc[model, "metric"])
            marks.scale(canvas, ax, "x", limits, f"{loss} when shuffled" if abreast < 4 else loss)
            marks.boxes(ax, intact, rows["loss"], places - 0.32, places + 0.32, looks[model].colour)
            ends = intact + rows[["least", "most"]].to_numpy()
            marks.strokes(ax, ends, np.stack([places, places], axis=1), color=INK, linewidth=0.8)
            marks.rules(ax, "x", [intact])
            canvas.tip_rows(
                ax,
                (
                    f"{label}\n{loss} {number(intact)} → {number(row.loss)}\n"
                    f"rise {number(row.difference)} (95% interval {number(row.low)} to {number(row.high)})"
                    for label, row in zip(labels.values(), rows.itertuples(), strict=True)
                ),
            )
    return canvas
