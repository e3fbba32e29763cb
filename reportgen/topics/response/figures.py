"""Curves and a surface through the typical row, and the alluvial plots."""

from collections.abc import Iterator
from functools import partial

from reportgen.drawing import marks
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.feature_axis import above_density, in_view
from reportgen.drawing.pool import Drawing
from reportgen.drawing.theme import model_pens
from reportgen.topics.interactions.figures import surfaces
from reportgen.topics.profiles.figures import draw_models, small_multiples
from reportgen.topics.response.alluvial import alluvial
from reportgen.topics.view import Scene, select


def drawings(scene: Scene) -> Iterator[tuple[str, Drawing]]:
    yield "response", partial(curves, scene)
    if scene.has("response_surface"):
        pair = scene.tables["response_surface"].iloc[0]
        yield "response_surface", partial(surfaces, scene, "response_surface", pair["feature"], pair["other"])
    for model in scene.explained:
        yield "alluvial" if model == scene.explained[0] else f"alluvial:{model}", partial(alluvial, scene, model)


def curves(scene: Scene) -> Canvas:
    canvas, label = Canvas(), scene.labels[0]
    table, base = scene.select("response_curves", label=label), scene.tables["response_base"]
    canvas.legend(model_pens(scene, scene.explained))
    limits = above_density(marks.extent(in_view(table)["prediction"]))
    curves = table.groupby(["feature", "model"], sort=False)["prediction"]
    moves = (curves.max() > curves.min()).groupby("feature", sort=False).any()
    features = list(moves.index[moves] if moves.any() else moves.index[:1])
    for ax, axis in small_multiples(scene, canvas, table, features, limits, scene.words.scale(label), base):
        rows = select(table, feature=axis.feature)
        marks.rules(ax, "x", axis.places(select(base, feature=axis.feature)), linestyle=(0, (1, 2)))
        draw_models(scene, ax, axis, rows)
        axis.tips(canvas, ax, rows, "model")
    return canvas
