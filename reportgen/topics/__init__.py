"""Subject → tables. Each module's docstring lists the tables that it returns."""

from reportgen.topics.analysis import Analysis
from reportgen.topics.calibration import compute as calibration
from reportgen.topics.cases import compute as cases
from reportgen.topics.comparison import compute as comparison
from reportgen.topics.data import compute as data
from reportgen.topics.dependence import compute as dependence
from reportgen.topics.drift import compute as drift
from reportgen.topics.groups import compute as groups
from reportgen.topics.importance import compute as importance
from reportgen.topics.interactions import compute as interactions
from reportgen.topics.performance import compute as performance
from reportgen.topics.profiles import compute as profiles
from reportgen.topics.response import compute as response
from reportgen.topics.robustness import compute as robustness
from reportgen.topics.segments import compute as segments
from reportgen.topics.shapley import compute as shapley

# Each comes after those that it needs.
ANALYSES = (
    Analysis("data", data.run),
    Analysis("performance", performance.run),
    Analysis("calibration", calibration.run),
    Analysis("segments", segments.run),
    Analysis("groups", groups.run),
    Analysis("drift", drift.run),
    Analysis("dependence", dependence.run),
    Analysis("importance", importance.run, needs=("dependence",)),
    Analysis("comparison", comparison.run, needs=("performance", "importance"), optional=("importance",)),
    Analysis("robustness", robustness.run),
    Analysis("shapley", shapley.run, needs=("importance",)),
    Analysis("profiles", profiles.run, needs=("data", "dependence", "importance")),
    Analysis("interactions", interactions.run, needs=("importance",)),
    Analysis("response", response.run, needs=("data", "importance")),
    Analysis("cases", cases.run, needs=("data", "importance")),
)
