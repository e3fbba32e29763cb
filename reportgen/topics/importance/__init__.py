"""The rise in loss when a column is shuffled."""

from reportgen.record.tables import declared_in
from reportgen.topics.importance import checks, compute, tables, view
from reportgen.topics.topic import Topic

TOPIC = Topic(
    name="importance",
    chapter="drivers",
    run=compute.run,
    needs=("dependence",),
    tables=declared_in(tables),
    checks=(checks.UNUSED_FEATURE,),
    view=view.ImportanceView,
)
