"""Which model is better, and where the models part."""

from reportgen.record.tables import declared_in
from reportgen.topics.comparison import checks, compute, tables, view
from reportgen.topics.topic import Topic

TOPIC = Topic(
    name="comparison",
    chapter="accuracy",
    run=compute.run,
    needs=("performance", "importance"),
    optional=("importance",),
    tables=declared_in(tables),
    checks=(checks.NO_CLEAR_WINNER, checks.MODELS_DISAGREE),
    view=view.ComparisonView,
)
