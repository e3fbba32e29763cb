"""Whether the models serve the groups of each `--group` column alike."""

from reportgen.record.tables import declared_in
from reportgen.topics.groups import checks, compute, proxy_checks, tables, view
from reportgen.topics.topic import Topic

TOPIC = Topic(
    name="groups",
    chapter="failures",
    run=compute.run,
    tables=declared_in(tables),
    checks=(checks.GROUP_DISPARITY, proxy_checks.PROXY),
    view=view.GroupsView,
)
