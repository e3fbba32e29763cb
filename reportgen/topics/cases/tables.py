"""Single predictions, explained in several ways."""

from reportgen.record.tables import ByOutput, Row


class ModelCase(Row):
    model: str
    case: int | str  # A row's position, or a composite's name.


class Case(ModelCase, table="cases"):
    """Each case's prediction, and the mean predictions from which break-down and the Shapley values set out."""

    prediction: float
    observed: float  # Only a real row has one.
    break_down_start: float
    shapley_start: float
    surrogate_r2: float
    label: ByOutput = None


class CaseValue(Row, table="case_values"):
    """Each case's values of the leading features, and where they stand in their columns."""

    case: int | str
    feature: str
    value: float
    level: str | None
    quantile: float


class WhatIfPoint(ModelCase, table="what_if"):
    """A case's prediction as one feature changes."""

    feature: str
    value: float
    level: str | None
    prediction: float
    label: ByOutput = None


class WhatIfQuantile(Row, table="what_if_quantiles", rounded=True):
    """Where each number that `what_if` tries stands in its column."""

    feature: str
    value: float
    quantile: float


class Oscillation(ModelCase, table="oscillations"):
    """The mean distance of a what-if curve from the case's own prediction."""

    feature: str
    oscillation: float
    label: ByOutput = None


class BreakDownStep(ModelCase, table="break_down"):
    """The steps from the mean prediction to a case's own, one feature at a time."""

    step: int
    feature: str
    contribution: float
    cumulative: float
    label: ByOutput = None


class InteractionStep(ModelCase, table="break_down_interactions"):
    """The steps of a break-down in which two features that interact take one step together."""

    step: int
    feature: str
    other: str | None
    contribution: float
    cumulative: float
    label: ByOutput = None


class CaseShapley(ModelCase, table="case_shapley"):
    """Each case's Shapley values. Their standard `error` is 0 where they are exact."""

    feature: str
    contribution: float
    error: float
    label: ByOutput = None


class SurrogateTerm(ModelCase, table="surrogate"):
    """The terms of a sparse linear model around each case; 0 for a feature that it leaves out."""

    feature: str
    contribution: float
    label: ByOutput = None


class Reason(ModelCase, table="reasons"):
    """A real row's largest Shapley values against the `favourable` class, or else towards the positive one."""

    feature: str
    against: float
