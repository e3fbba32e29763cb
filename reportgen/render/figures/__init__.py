"""Tables → matplotlib figures. Each topic's `drawings(scene)` names the figures that it can draw from a record."""

from reportgen.render.figures import (
    calibration,
    cases,
    comparison,
    dependence,
    drift,
    groups,
    importance,
    interactions,
    performance,
    profiles,
    response,
    segments,
    shapley,
)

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
