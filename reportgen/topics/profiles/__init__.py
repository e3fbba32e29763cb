"""How the prediction moves with one feature."""

from reportgen.record.tables import declared_in
from reportgen.topics.profiles import checks, compute, tables, view
from reportgen.topics.topic import Topic

TOPIC = Topic(
    name="profiles",
    chapter="responses",
    run=compute.run,
    needs=("data", "dependence", "importance"),
    tables=declared_in(tables),
    checks=(checks.EXTRAPOLATION, checks.HETEROGENEITY),
    view=view.ProfilesView,
)
