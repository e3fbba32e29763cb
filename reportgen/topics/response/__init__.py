"""The model around one typical row, in which every feature is at its median or commonest level."""

from reportgen.record.tables import declared_in
from reportgen.topics.response import compute, tables, view
from reportgen.topics.topic import Topic

TOPIC = Topic(
    name="response",
    chapter="responses",
    run=compute.run,
    needs=("data", "importance"),
    tables=declared_in(tables),
    view=view.ResponseView,
)
