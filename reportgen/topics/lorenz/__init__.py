"""How well models of counts, rates and amounts tell low from high, and who is right where two disagree."""

from reportgen.record.tables import declared_in
from reportgen.topics.lorenz import compute, tables, view
from reportgen.topics.topic import Topic

TOPIC = Topic(
    name="lorenz",
    chapter="accuracy",
    run=compute.run,
    needs=("performance",),
    optional=("performance",),
    tables=declared_in(tables),
    view=view.LorenzView,
)
