"""How the test rows differ from the training rows, and what the two have in common."""

from reportgen.record.tables import declared_in
from reportgen.topics.drift import checks, compute, overlap_checks, tables, view
from reportgen.topics.topic import Topic

TOPIC = Topic(
    name="drift",
    chapter="failures",
    run=compute.run,
    tables=declared_in(tables),
    checks=(checks.DRIFT, checks.UNSEEN_LEVELS, overlap_checks.OVERLAP, overlap_checks.TIME_OVERLAP),
    view=view.DriftView,
)
