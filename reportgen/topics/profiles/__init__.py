"""How the prediction moves with one feature."""

from reportgen.record.tables import declared_in
from reportgen.topics.profiles import compute, extrapolation, heterogeneity, tables, view
from reportgen.topics.topic import Topic

TOPIC = Topic(
    name="profiles",
    chapter="responses",
    run=compute.run,
    needs=("data", "dependence", "importance"),
    tables=declared_in(tables),
    checks=(extrapolation.EXTRAPOLATION, heterogeneity.HETEROGENEITY),
    view=view.ProfilesView,
)
