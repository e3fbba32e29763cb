"""Loss and bias in the weak segments, and loss by period."""

import numpy as np

from reportgen.drawing import marks, typeset
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.theme import model_pens
from reportgen.formatting import count, number
from reportgen.record.tables import select
from reportgen.topics.segments.view import SegmentsView
from reportgen.views.view import DISPLAY_LIMITS

LABEL_ROOM = 2.5


def weak_segments(view: SegmentsView) -> Canvas:
    canvas, looks, table = Canvas(), model_pens(view), view.tables["segments"]
    models = [model for model in view.ranked if model in set(table["model"])][: DISPLAY_LIMITS.panels]
    table, loss = table[table["model"].isin(models)], view.task.title(table["metric"].iloc[0])
    losses = marks.extent(0, table[["loss", "high", "overall"]])
    biases = marks.extent(0, table[["bias", "bias_low", "bias_high"]])
    names = [
        f"{view.words.renamed(row.segment, [row.feature, row.other])} ({count(row.rows, 'row')})"
        for row in table.itertuples()
    ]
    table = table.assign(name=names)
    indent = max(typeset.width(typeset.fit(name, LABEL_ROOM, lines=3)) for name in names) + 0.12
    for model in models:
        rows, titles = select(table, model=model), (f"{model}: {loss}", f"{model}: bias")
        is_last = model == models[-1]
        left, right = canvas.rows(
            list(rows["name"]),
            titles,
            pitch=0.17,
            room=LABEL_ROOM,
            left=indent,
            gap=0.35,
            below=0.42 if is_last else 0.22,
        )
        marks.scale(canvas, left, "x", losses, loss * is_last)
        marks.scale(canvas, right, "x", biases, "observed − predicted" * is_last)
        marks.rules(left, "x", rows["overall"][:1])
        marks.rules(right, "x", [0])
        at = np.arange(len(rows))
        marks.whiskers(left, at, rows["loss"], rows["low"], rows["high"], looks[model])
        marks.whiskers(right, at, rows["bias"], rows["bias_low"], rows["bias_high"], looks[model])
        canvas.tip_rows(
            left, (f"{loss} {number(row.loss)}, {number(row.ratio, 2)} times the whole" for row in rows.itertuples())
        )
        classes = [f" of {label}" if isinstance(label, str) else "" for label in rows["label"]]
        canvas.tip_rows(
            right, (f"bias{label} {number(bias)}" for label, bias in zip(classes, rows["bias"], strict=True))
        )
    return canvas


def periods(view: SegmentsView) -> Canvas:
    canvas, looks, table = Canvas(abreast=1), model_pens(view), view.tables["periods"]
    names, loss = list(table["period"].unique()), view.task.title(table["metric"].iloc[0])
    canvas.legend(looks, lines=False)
    (ax,) = canvas.rows(names, pitch=0.1 + 0.05 * len(looks))
    marks.scale(canvas, ax, "x", marks.extent(0, table[["loss", "high"]]), loss)
    for (model, pen), shift in zip(looks.items(), marks.offsets(len(looks)), strict=True):
        rows = select(table, model=model)
        marks.whiskers(ax, np.arange(len(rows)) + shift, rows["loss"], rows["low"], rows["high"], pen)
    said = (
        "\n".join(f"{row.model}: {number(row.loss)}" for row in select(table, period=name).itertuples())
        for name in names
    )
    canvas.tip_rows(ax, said)
    return canvas
