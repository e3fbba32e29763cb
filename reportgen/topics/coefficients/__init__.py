"""The model itself, where it can be printed: a linear model's coefficients, or a scorecard's bins and points."""

from reportgen.record.tables import declared_in
from reportgen.topics.coefficients import compute, tables, view
from reportgen.topics.topic import Topic

TOPIC = Topic(
    name="coefficients", chapter="drivers", run=compute.run, tables=declared_in(tables), view=view.CoefficientsView
)
