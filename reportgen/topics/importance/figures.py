"""Bars that run from each model's own loss to its loss with a feature, or a group, shuffled."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from reportgen.drawing import marks
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.pool import Drawing
from reportgen.drawing.theme import INK, model_pens
from reportgen.formatting import metric_name, number
from reportgen.topics.view import MOST, Scene, select

MOST_GROUPS = 8
MOST_MEMBERS = 4


def drawings(scene: Scene) -> Iterator[tuple[str, Drawing]]:
    yield "importance", partial(by_feature, scene)
    if scene.has("group_importance"):
        yield "group_importance", partial(by_group, scene)


def by_feature(scene: Scene) -> Canvas:
    features = scene.tables["leading"]["feature"][: MOST.importance_features]
    return _bars(
        scene, scene.tables["importance"].set_index("feature"), {name: scene.words.name(name) for name in features}
    )


def by_group(scene: Scene) -> Canvas:
    table = scene.tables["group_importance"]
    labels, shares = {}, scene.tables["leading"].set_index("feature")["share"]
    for group in (
        table.groupby("group")["difference"].mean().sort_values(ascending=False, kind="stable").index[:MOST_GROUPS]
    ):
        members = scene.select("group_members", group=group)
        is_users = members["source"].iloc[0] == "user"
        names = scene.words.names(sorted(members["feature"], key=lambda name: -shares.get(name, 0)))
        names = (
            names
            if len(names) <= MOST_MEMBERS
            else [*names[: MOST_MEMBERS - 1], f"{len(names) - MOST_MEMBERS + 1} more"]
        )
        labels[group] = group if is_users else " + ".join(names)
    return _bars(scene, table.set_index("group"), labels)


def _bars(scene: Scene, table: pd.DataFrame, labels: dict[str, str]) -> Canvas:
    canvas, looks = Canvas(abreast=len(scene.explained)), model_pens(scene)
    anchors = scene.tables["importance_losses"].set_index("model")
    table = table.loc[list(labels)]
    start = anchors["intact"].reindex(table["model"]).to_numpy()
    limits = marks.extent(start, start + table["least"], start + table["most"], pad=0.04)
    models, places = scene.explained, np.arange(len(labels))
    abreast = marks.evenly(len(models))
    for first in range(0, len(models), abreast):
        shown = models[first : first + abreast]
        row = canvas.rows(list(labels.values()), shown, pitch=0.175, gap=0.3, columns=abreast)
        for ax, model in zip(row, shown, strict=True):
            rows, intact = select(table, model=model), anchors.loc[model, "intact"]
            loss = metric_name(anchors.loc[model, "metric"])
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
