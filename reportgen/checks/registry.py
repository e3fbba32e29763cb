"""The built-in checks. Findings of one severity are listed in this order: what voids the test comes first."""

from dataclasses import replace

from reportgen.checks import (
    calibration,
    comparison,
    decisions,
    dependence,
    extrapolation,
    groups,
    heterogeneity,
    importance,
    leakage,
    overlap,
    reproducibility,
    robustness,
    sample,
    segments,
    shift,
    skill,
)
from reportgen.checks.base import explained_models

CHECKS = (
    replace(leakage.TARGET_LEAK, needs=(explained_models,)),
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
