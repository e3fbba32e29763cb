"""The one list of topics, in the order of the report. Each holds its tables, computing, checks, view and figures."""

from importlib import import_module

from reportgen.record.tables import SHARED_TABLES
from reportgen.topics.topic import Topic

_NAMES = (
    "data",
    "performance",
    "comparison",
    "calibration",
    "lorenz",
    "gains",
    "inputs",
    "segments",
    "decay",
    "groups",
    "robustness",
    "drift",
    "training",
    "importance",
    "coefficients",
    "shapley",
    "dependence",
    "profiles",
    "interactions",
    "response",
    "cases",
    "reproducibility",
)

TOPICS: tuple[Topic, ...] = tuple(import_module(f"{__name__}.{name}").TOPIC for name in _NAMES)
TABLES = {row.__table__: row for rows in (*(topic.tables for topic in TOPICS), SHARED_TABLES) for row in rows}
CHECKS = tuple(sorted((check for topic in TOPICS for check in topic.checks), key=lambda check: check.rank))
