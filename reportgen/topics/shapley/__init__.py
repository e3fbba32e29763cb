"""Interventional Shapley values of many rows, kept only as summaries."""

from reportgen.record.tables import declared_in
from reportgen.topics.shapley import compute, tables, view
from reportgen.topics.topic import Topic

TOPIC = Topic(
    name="shapley",
    chapter="drivers",
    run=compute.run,
    needs=("importance",),
    tables=declared_in(tables),
    view=view.ShapleyView,
)
