"""What the models were fitted on, by what they remember. Its findings stand in the sections that they bear on."""

from reportgen.record.tables import declared_in
from reportgen.topics.topic import Topic
from reportgen.topics.training import checks, compute, prior_checks, tables

TOPIC = Topic(
    name="training",
    chapter=None,
    run=compute.run,
    tables=declared_in(tables),
    checks=(checks.OTHER_TRAINING_ROWS, prior_checks.PRIOR_SHIFT),
)
