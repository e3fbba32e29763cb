"""Curves and a surface through the typical row, and the alluvial plots."""

from reportgen.drawing import marks
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.feature_axis import above_density, small_multiples
from reportgen.drawing.theme import model_pens
from reportgen.record.tables import select
from reportgen.topics.response.view import ResponseView
from reportgen.views.view import in_view


def curves(view: ResponseView) -> Canvas:
    canvas, label = Canvas(), view.shown_classes[0]
    table, base = view.tables.select("response_curves", label=label), view.tables["response_base"]
    canvas.legend(model_pens(view, view.explained))
    limits = above_density(marks.extent(in_view(table)["prediction"]))
    curves = table.groupby(["feature", "model"], sort=False)["prediction"]
    moves = (curves.max() > curves.min()).groupby("feature", sort=False).any()
    features = list(moves.index[moves] if moves.any() else moves.index[:1])
    for ax, axis in small_multiples(view, canvas, table, features, limits, view.words.scale(label), base):
        rows = select(table, feature=axis.feature)
        marks.rules(ax, "x", axis.places(select(base, feature=axis.feature)), linestyle=(0, (1, 2)))
        axis.models(ax, rows)
        axis.tips(canvas, ax, rows, "model")
    return canvas
