"""Each group's error or rates, with intervals."""

from reportgen.drawing import marks
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.theme import model_pens
from reportgen.formatting import count
from reportgen.record.tables import Rows
from reportgen.topics.groups.tables import GroupScore
from reportgen.topics.groups.view import Column, GroupsView
from reportgen.views.view import DISPLAY_LIMITS


def compare(view: GroupsView, column: Column, models: list[str]) -> Canvas:
    canvas, pens, sizes = Canvas(), model_pens(view, models), {row.level: row.rows for row in column.scores}
    largest = sorted(sizes, key=lambda level: -sizes[level])[: DISPLAY_LIMITS.groups]
    levels = [level for level in sizes if level in largest]
    canvas.legend(pens, lines=False)
    labels = [f"{level} ({count(sizes[level], 'row')})" for level in levels]
    panels = canvas.rows(labels, view.heads(view.drawn), pitch=0.14 + 0.06 * len(pens), room=1.6, gap=0.3, below=0.24)
    for ax, metric in zip(panels, view.drawn, strict=True):
        scores = view.tables.rows(GroupScore, group=column.name, metric=metric, label=view.shown_class[metric])
        rows = Rows(row for row in scores if row.level in levels and row.model in models)
        info = view.task.metrics[metric]
        limits = marks.extent(info.ideal, [(row.value, row.low, row.high) for row in rows])
        read = marks.scale(canvas, ax, "x", limits, percent=info.is_share, unit=view.words.of_metric(metric))
        marks.dividers(ax, [1] * len(levels))
        marks.rules(ax, "x", [info.ideal] * (info.better == "nearer"))
        for (model, pen), shift in zip(pens.items(), marks.offsets(len(pens)), strict=True):
            own = rows.where(model=model)
            at = [levels.index(row.level) + shift for row in own]
            marks.whiskers(ax, at, own.values("value"), own.values("low"), own.values("high"), pen)
        tips = ("\n".join(f"{row.model}: {read(row.value)}" for row in rows.where(level=level)) for level in levels)
        canvas.tip_rows(ax, tips)
    return canvas
