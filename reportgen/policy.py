"""What an organisation demands of a model: the checks' limits, accepted findings and release gates."""

import math
from typing import Annotated

import msgspec
from msgspec import Meta

Share = Annotated[float, Meta(ge=0, le=1)]
Size = Annotated[float, Meta(gt=0, le=1e6)]
Factor = Annotated[float, Meta(gt=1, le=1e6)]
Margin = Annotated[float, Meta(ge=0, le=1e300)]


class Section(msgspec.Struct, frozen=True, kw_only=True):
    """A table of audit.toml."""


class Limits(Section, frozen=True, kw_only=True):
    """The values at which checks fire. None depends on the target's units; docs/checks.md explains each."""

    significance: Annotated[float, Meta(gt=0, le=0.5)] = 0.01
    """How often a check may take noise for a fault, over all the comparisons that it makes."""

    min_r2: Annotated[float, Meta(ge=-1e6, le=1)] = 0.05
    min_d2: Annotated[float, Meta(ge=-1e6, le=1)] = 0.0
    min_auc: Share = 0.55
    overfit: Factor = 1.3
    target_leak: Share = 0.95
    shared_rows: Share = 0.005
    time_overlap: Share = 0.0
    min_rows: Annotated[int, Meta(ge=0)] = 100
    imbalance: Share = 0.1

    calibration_slope: Factor = 1.25
    calibration_intercept: Size = 0.25
    actual_to_expected: Factor = 1.1
    coverage_odds: Factor = 1.2
    segment_loss: Factor = 1.2
    segment_bias: Size = 0.4
    segment_cost: Share = 0.03
    selection_ratio: Share = 0.8
    error_rate_gap: Share = 0.1
    broken_input: Share = 0.002
    drift: Size = 0.25
    drift_note: Size = 0.1
    drift_cost: Share = 0.05
    prior_shift: Factor = 1.5
    decay: Factor = 1.1
    proxy: Share = 0.5
    unseen_levels: Share = 0.01
    fragile: Size = 0.2
    not_monotone: Share = 0.0
    instability: Size = 0.0001

    correlation: Annotated[float, Meta(gt=0, le=1)] = 0.7
    impossible_rows: Share = 0.2
    unseen_rows: Share = 0.5
    heterogeneity: Size = 1.0
    unused_feature: Share = 0.01
    disagreement: Share = 0.3


class Acceptance(Section, frozen=True, kw_only=True):
    """A finding that the owner has weighed and accepted. It stays in the report and no longer fails a run."""

    code: str
    reason: str
    models: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    """Where models or features are listed, a finding that concerns any other is not accepted."""

    def __post_init__(self) -> None:
        if not self.reason.strip():
            raise ValueError(f"accepting {self.code!r} needs a written reason. Say why the finding can be lived with")


class GroupGap(Section, frozen=True, kw_only=True):
    """A bound on how far a metric may differ between the highest and the lowest group of a column."""

    group: str
    metric: str
    max_difference: Margin | None = None
    min_ratio: Share | None = None

    def __post_init__(self) -> None:
        if self.max_difference is None and self.min_ratio is None:
            raise ValueError("a group gap needs a bound. Give max_difference or min_ratio")


class EachGroup(Section, frozen=True, kw_only=True):
    """A floor or a ceiling on a metric, which every group of a column must meet."""

    group: str
    metric: str
    min: float | None = None
    max: float | None = None

    def __post_init__(self) -> None:
        bounds = [bound for bound in (self.min, self.max) if bound is not None]
        if not bounds or not all(map(math.isfinite, bounds)):
            raise ValueError("a gate on each group needs a bound. Give min or max as a finite number")


class NoWorseThan(Section, frozen=True, kw_only=True):
    """The other models may trail this one by at most `margin`, in the metric's own units."""

    model: str
    margin: Margin
    metric: str | None = None
    """By default, the one that ranks the models."""


class Require(Section, frozen=True, kw_only=True):
    """The release gates."""

    min: dict[str, float] = {}
    max: dict[str, float] = {}
    group_gap: tuple[GroupGap, ...] = ()
    each_group: tuple[EachGroup, ...] = ()
    no_worse_than: tuple[NoWorseThan, ...] = ()
    models: tuple[str, ...] = ()
    """The models that must pass; by default the candidate, or else all that no gate uses as its yardstick."""
    confident: bool = False
    """The whole 95% interval must meet each bound, and not only the estimate."""

    def __post_init__(self) -> None:
        for metric, bound in [*self.min.items(), *self.max.items()]:
            if not math.isfinite(bound):
                raise ValueError(f"the bound on {metric} is {bound}. Give a finite number")
