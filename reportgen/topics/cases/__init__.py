"""Single predictions, explained in several ways. `case` is a row's position or a composite's name."""

from reportgen.record.tables import declared_in
from reportgen.topics.cases import compute, tables, view
from reportgen.topics.topic import Topic

TOPIC = Topic(
    name="cases",
    chapter="predictions",
    run=compute.run,
    needs=("data", "importance"),
    tables=declared_in(tables),
    view=view.CasesView,
)
