"""Whether predictions can be taken at face value."""

from reportgen.record.tables import declared_in
from reportgen.topics.calibration import checks, compute, tables, view
from reportgen.topics.topic import Topic

TOPIC = Topic(
    name="calibration",
    chapter="accuracy",
    run=compute.run,
    tables=declared_in(tables),
    checks=(checks.MISCALIBRATED,),
    view=view.CalibrationView,
)
