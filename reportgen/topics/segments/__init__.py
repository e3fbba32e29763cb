"""Where each model does worse than elsewhere, or errs to one side."""

from reportgen.record.tables import declared_in
from reportgen.topics.segments import checks, compute, tables, view
from reportgen.topics.topic import Topic

TOPIC = Topic(
    name="segments",
    chapter="failures",
    run=compute.run,
    tables=declared_in(tables),
    checks=(checks.WEAK_SEGMENT,),
    view=view.SegmentsView,
)
