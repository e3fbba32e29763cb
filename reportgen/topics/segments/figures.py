"""Loss and bias in the weak segments, and loss by period."""

import numpy as np

from reportgen.drawing import marks, typeset
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.theme import model_pens
from reportgen.formatting import count, number
from reportgen.record.tables import Rows
from reportgen.topics.segments.tables import Period, Segment
from reportgen.topics.segments.view import SegmentsView

LABEL_ROOM = 2.5
BIAS = ("bias", "bias_low", "bias_high")


def _level_axis(view: SegmentsView) -> tuple[str, float, bool]:
    """Its title, its ideal, and whether it is a share."""
    if not view.level:
        return "bias", 0, False
    return view.level.short_title, view.level.metric.ideal, view.level.metric.is_share


def weak_segments(view: SegmentsView, models: list[str]) -> Canvas:
    canvas, pens = Canvas(), model_pens(view)
    shown, loss = [row for row in view.tables.rows(Segment) if row.model in models], view.task.title(view.task.loss)
    losses = marks.extent(0, [(row.loss, row.high, row.overall) for row in shown])
    title, ideal, is_share = _level_axis(view)
    biases = marks.extent(ideal, ideal + np.array([(row.bias, row.bias_low, row.bias_high) for row in shown]))
    names = {row: f"{view.words.renamed(row.segment, row.features)} ({count(row.rows, 'row')})" for row in shown}
    indent = max(typeset.width(typeset.fit(name, LABEL_ROOM, lines=3)) for name in names.values()) + 0.12
    for model in models:
        rows, is_last = view.tables.rows(Segment, model=model), model == models[-1]
        labels, titles = [names[row] for row in rows], (f"{model}: {loss}", f"{model}: {title}")
        below, at = 0.42 if is_last else 0.22, np.arange(len(rows))
        left, right = canvas.rows(labels, titles, pitch=0.17, room=LABEL_ROOM, left=indent, gap=0.35, below=below)
        read_loss = marks.scale(canvas, left, "x", losses, loss * is_last)
        name, unit = (title, marks.AS_IS) if view.level else (view.words.residual(), view.words.change)
        read_bias = marks.scale(canvas, right, "x", biases, name * is_last, percent=is_share, unit=unit)
        marks.rules(left, "x", [rows[0].overall])
        marks.rules(right, "x", [ideal])
        marks.whiskers(left, at, rows.values("loss"), rows.values("low"), rows.values("high"), pens[model])
        value, low, high = (np.add(rows.values(name), ideal) for name in BIAS)
        marks.whiskers(right, at, value, low, high, pens[model])
        canvas.tip_rows(left, (f"{loss} {read_loss(row.loss)}, {number(row.ratio, 2)} times the whole" for row in rows))
        tips = (f"{title}{f' of {row.label}' if row.label else ''} {read_bias(ideal + row.bias)}" for row in rows)
        canvas.tip_rows(right, tips)
    return canvas


def periods(view: SegmentsView, models: list[str]) -> Canvas:
    every = Rows(row for row in view.tables.rows(Period) if row.model in models)
    losses = ((every.where(metric=name), view.task.title(name)) for name in every.distinct("metric"))
    panels = [(*each, 0.0, False, ("loss", "low", "high")) for each in losses]
    panels += [(every, *_level_axis(view), BIAS)] if view.level else []
    canvas, pens, names = Canvas(abreast=len(panels)), model_pens(view, models), every.distinct("period")
    canvas.legend(pens, lines=False)
    titles = [title[:1].upper() + title[1:] for _, title, *_ in panels] if panels[1:] else [""]
    axes = canvas.rows(names, titles, pitch=0.1 + 0.05 * len(pens), gap=0.35)
    for ax, (rows, title, datum, is_share, columns) in zip(axes, panels, strict=True):
        ends = (np.add(rows.values(column), datum) for column in columns)
        read = marks.scale(canvas, ax, "x", marks.extent(datum, *ends), "" if panels[1:] else title, percent=is_share)
        marks.rules(ax, "x", [datum] * (columns == BIAS))
        for (model, pen), shift in zip(pens.items(), marks.offsets(len(pens)), strict=True):
            value, low, high = (np.add(rows.where(model=model).values(column), datum) for column in columns)
            marks.whiskers(ax, np.arange(len(value)) + shift, value, low, high, pen)
        said = {row: f"{row.model}: {read(datum + getattr(row, columns[0]))}" for row in rows}
        canvas.tip_rows(ax, ("\n".join(said[row] for row in rows.where(period=name)) for name in names))
    return canvas
