"""How accurate each model is, on all rows."""

from reportgen.record.tables import declared_in
from reportgen.topics.performance import checks, compute, tables, view
from reportgen.topics.topic import Topic

TOPIC = Topic(
    name="performance",
    chapter="accuracy",
    run=compute.run,
    tables=declared_in(tables),
    checks=(checks.NO_SKILL, checks.OVERFIT, checks.ONE_DECISION),
    view=view.PerformanceView,
)
