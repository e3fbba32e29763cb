"""Features that reach the models in another form than in training, and what that costs."""

from reportgen.record.tables import declared_in
from reportgen.topics.inputs import checks, compute, tables, view
from reportgen.topics.topic import Topic

TOPIC = Topic(
    name="inputs",
    chapter="failures",
    run=compute.run,
    tables=declared_in(tables),
    checks=(checks.BROKEN_INPUT,),
    view=view.InputsView,
)
