"""What a check is."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from reportgen.errors import ONLY_SCORES, NotApplicable
from reportgen.policy import Limits
from reportgen.record import HIGHER_IS_BETTER, Finding, ModelInfo, Record, Tables


@dataclass(frozen=True)
class Result:
    """A check's findings, with the worst value that it saw, which the report lists even when nothing fired."""

    findings: Sequence[Finding] = ()
    value: float | None = None
    limit: float | None = None
    remark: str = ""
    """Why a value past the limit gave no finding."""


@dataclass(frozen=True)
class Check:
    """`run(record)` returns or yields findings with this `code`, or raises NotApplicable with the reason."""

    code: str
    condition: str | Callable[[Limits], str]
    """What makes the check fire, in words."""
    run: Callable[[Record], Result | Iterable[Finding]]


def measured(findings: Sequence[Finding], value: float, limit: float, *, is_floor: bool = False) -> Result:
    """The result of a check that needs statistical evidence as well as a value past its limit."""
    is_past = value < limit if is_floor else value > limit
    return Result(
        findings, value, limit, "Past the limit, but chance could explain it." if is_past and not findings else ""
    )


def profile_tables(record: Record) -> Tables:
    """With scores alone the profiles analysis still runs, but draws no curves."""
    tables = record.tables_of("profiles")
    if "profile_shapes" not in tables:
        raise NotApplicable(ONLY_SCORES)
    return tables


def explained_models(record: Record) -> list[ModelInfo]:
    if not record.explained:
        raise NotApplicable(ONLY_SCORES)
    return record.explained


def audited_rows(record: Record) -> int:
    data = record.source("data")
    return data.rows or 0 if data else 0


def gains(record: Record, metric: str | None = None) -> pd.DataFrame:
    """By model, how far a metric, the headline one by default, beats a constant's: `value`, `low` and `high`."""
    metric = metric or record.task.headline
    skill = record.tables_of("performance")["skill"].set_index(["metric", "model"]).loc[metric]
    if metric in HIGHER_IS_BETTER:
        return skill.rename(columns={"difference": "value"})
    return -skill.rename(columns={"difference": "value", "low": "high", "high": "low"})
