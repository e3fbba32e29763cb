"""The tables of the topic cases."""

from reportgen.record.tables import ByOutput, Row


class Case(Row, table="cases"):
    model: str
    case: int | str
    prediction: float
    observed: float
    break_down_start: float
    shapley_start: float
    surrogate_r2: float
    label: ByOutput = None


class CaseValue(Row, table="case_values"):
    case: int | str
    feature: str
    value: float
    level: str | None
    quantile: float


class WhatIfPoint(Row, table="what_if"):
    model: str
    case: int | str
    feature: str
    value: float
    level: str | None
    prediction: float
    label: ByOutput = None


class WhatIfQuantile(Row, table="what_if_quantiles", rounded=True):
    feature: str
    value: float
    quantile: float


class Oscillation(Row, table="oscillations"):
    model: str
    case: int | str
    feature: str
    oscillation: float
    label: ByOutput = None


class BreakDownStep(Row, table="break_down"):
    model: str
    case: int | str
    step: int
    feature: str
    contribution: float
    cumulative: float
    label: ByOutput = None


class InteractionStep(Row, table="break_down_interactions"):
    model: str
    case: int | str
    step: int
    feature: str
    other: str | None
    contribution: float
    cumulative: float
    label: ByOutput = None


class CaseShapley(Row, table="case_shapley"):
    model: str
    case: int | str
    feature: str
    contribution: float
    error: float
    label: ByOutput = None


class SurrogateTerm(Row, table="surrogate"):
    model: str
    case: int | str
    feature: str
    contribution: float
    label: ByOutput = None
