"""How the models take inputs that are slightly off, missing or new, and whether they keep to declared directions."""

from reportgen.record.tables import declared_in
from reportgen.topics.robustness import checks, compute, tables, view
from reportgen.topics.topic import Topic

TOPIC = Topic(
    name="robustness",
    chapter="failures",
    run=compute.run,
    tables=declared_in(tables),
    checks=(checks.FRAGILE, checks.NOT_MONOTONE),
    view=view.RobustnessView,
)
