"""The built-in checks. Findings of one severity are listed in this order: what voids the test comes first."""

from reportgen.topics import reproducibility
from reportgen.topics.calibration import checks as calibration
from reportgen.topics.comparison import checks as comparison
from reportgen.topics.data import checks as sample
from reportgen.topics.dependence import checks as dependence
from reportgen.topics.dependence import leak_check as leakage
from reportgen.topics.drift import checks as shift
from reportgen.topics.drift import overlap_checks as overlap
from reportgen.topics.groups import checks as groups
from reportgen.topics.importance import checks as importance
from reportgen.topics.performance import checks as skill
from reportgen.topics.performance import decision_check as decisions
from reportgen.topics.profiles import extrapolation, heterogeneity
from reportgen.topics.robustness import checks as robustness
from reportgen.topics.segments import checks as segments

CHECKS = (
    leakage.TARGET_LEAK,
    overlap.OVERLAP,
    overlap.TIME_OVERLAP,
    skill.NO_SKILL,
    reproducibility.UNSTABLE,
    reproducibility.VERSION_MISMATCH,
    sample.FEW_ROWS,
    decisions.ONE_DECISION,
    groups.GROUP_DISPARITY,
    segments.WEAK_SEGMENT,
    calibration.MISCALIBRATED,
    skill.OVERFIT,
    shift.DRIFT,
    shift.UNSEEN_LEVELS,
    robustness.FRAGILE,
    robustness.NOT_MONOTONE,
    dependence.IDENTITY,
    extrapolation.EXTRAPOLATION,
    dependence.CORRELATED,
    heterogeneity.HETEROGENEITY,
    comparison.MODELS_DISAGREE,
    comparison.NO_CLEAR_WINNER,
    sample.IMBALANCE,
    importance.UNUSED_FEATURE,
)
