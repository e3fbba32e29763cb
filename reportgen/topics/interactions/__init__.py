"""Where the effect of one feature depends on another."""

from reportgen.record.tables import declared_in
from reportgen.topics.interactions import compute, tables, view
from reportgen.topics.topic import Topic

TOPIC = Topic(
    name="interactions",
    chapter="responses",
    run=compute.run,
    needs=("importance",),
    method={"interaction_features": compute.FEATURES},
    tables=declared_in(tables),
    view=view.InteractionsView,
)
