"""What acting on the scores of two classes gains and costs."""

from reportgen.record.tables import declared_in
from reportgen.topics.gains import compute, tables, view
from reportgen.topics.topic import Topic

TOPIC = Topic(
    name="gains",
    chapter="accuracy",
    run=compute.run,
    tables=declared_in(tables),
    view=view.GainsView,
    method={"band_odds_ratio": compute.LEAST_ODDS_RATIO},
)
