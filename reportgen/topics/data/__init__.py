"""What the test table holds, and the range of what each model makes of it."""

from reportgen.record.tables import declared_in
from reportgen.topics.data import checks, compute, tables, view
from reportgen.topics.topic import Topic

TOPIC = Topic(
    name="data",
    chapter="appendix",
    run=compute.run,
    tables=declared_in(tables),
    checks=(checks.FEW_ROWS, checks.IMBALANCE),
    view=view.DataView,
)
