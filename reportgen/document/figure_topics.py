"""Tables → matplotlib figures. Each topic's `drawings(scene)` names the figures that it can draw from a record."""

from reportgen.topics.calibration import figures as calibration
from reportgen.topics.cases import figures as cases
from reportgen.topics.comparison import figures as comparison
from reportgen.topics.dependence import figures as dependence
from reportgen.topics.drift import figures as drift
from reportgen.topics.groups import figures as groups
from reportgen.topics.importance import figures as importance
from reportgen.topics.interactions import figures as interactions
from reportgen.topics.performance import figures as performance
from reportgen.topics.profiles import figures as profiles
from reportgen.topics.response import figures as response
from reportgen.topics.segments import figures as segments
from reportgen.topics.shapley import figures as shapley

TOPICS = {
    "performance": performance.drawings,
    "comparison": comparison.drawings,
    "calibration": calibration.drawings,
    "segments": segments.drawings,
    "groups": groups.drawings,
    "drift": drift.drawings,
    "dependence": dependence.drawings,
    "importance": importance.drawings,
    "shapley": shapley.drawings,
    "profiles": profiles.drawings,
    "interactions": interactions.drawings,
    "response": response.drawings,
    "cases": cases.drawings,
}
