"""How the features hang together, and whether one of them gives the target away."""

from reportgen.record.tables import declared_in
from reportgen.topics.dependence import checks, compute, leak_checks, tables, view
from reportgen.topics.topic import Topic

TOPIC = Topic(
    name="dependence",
    chapter="drivers",
    run=compute.run,
    tables=declared_in(tables),
    checks=(checks.CORRELATED, checks.IDENTITY, leak_checks.TARGET_LEAK),
    view=view.DependenceView,
)
