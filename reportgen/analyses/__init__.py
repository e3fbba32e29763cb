"""Subject → tables. Each module's docstring lists the tables that it returns."""

from reportgen.analyses import (
    calibration,
    cases,
    comparison,
    data,
    dependence,
    drift,
    groups,
    importance,
    interactions,
    performance,
    profiles,
    response,
    robustness,
    segments,
    shapley,
)
from reportgen.analyses.base import Analysis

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
