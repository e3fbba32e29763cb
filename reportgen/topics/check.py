"""What a check is."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from reportgen.errors import ONLY_RANKS, ONLY_SCORES, NotApplicable, without_training_rows
from reportgen.formatting import count
from reportgen.policy import Limits
from reportgen.record.schema import Finding, Measure, ModelInfo, Record, Severity, Source
from reportgen.settings import Settings

UNDECIDED = "Past the limit, but chance could explain it."
HANDFUL = 10
VOIDING = 40
"""A check with a lower rank finds what voids the test. Unless its cost is measured, no cost outweighs that."""
SLIGHT_COST = 0.01
"""A fault of the whole test that costs less is the cause of nothing. Any such finding follows those without a cost."""


@dataclass(frozen=True)
class Result:
    """A check's findings, with the worst value that it saw, which the report lists even when nothing fired."""

    findings: Sequence[Finding] = ()
    value: float | None = None
    """NaN says that there was nothing to measure, so the check does not pass."""
    limit: float | None = None
    remark: str = ""
    """Why a value past the limit gave no finding."""
    unjudged: str = ""
    """What the check should have judged and could not. It may still fire on the rest, but it does not pass."""
    condition: str = ""
    """In place of the check's own, for a task that it does not describe."""


@dataclass(frozen=True)
class Check:
    """`run(record)` returns or yields findings with this `code`, or raises NotApplicable with the reason."""

    code: str
    condition: str | Callable[[Limits], str]
    """What makes the check fire, in words."""
    run: Callable[[Record], Result | Iterable[Finding]]
    _: KW_ONLY
    worst: Severity | Callable[[Record], Severity] = "critical"
    """The highest severity that its findings can have."""
    rank: int = 1000
    """Findings of one severity and cost are listed by it, the lowest first."""
    needs: Sequence[Callable[[Record], object]] = ()
    """Each raises NotApplicable if the audit was not given something, such as training rows. `fail_on` excuses that."""
    scope: Callable[[Settings], Collection[str]] = lambda settings: ()
    """What the settings point it at, so that a diff can tell a fault that is gone from one that is not looked for."""
    evidence_from: Sequence[Literal["data", "train", "events"]] = ()
    """The tables in which it must tell a fault from chance. It does not pass if one of them is too small for that.

    With "events", the test rows must also hold more than a handful of those.
    """
    ideals: Mapping[str, float] = field(default_factory=dict)
    """For each quantity of its measures, or a pattern such as `*_ratio`: its value without the fault, or infinity where
    more is better. A diff calls a finding worse when a measure has clearly moved away from that, and compares no other.
    """
    measures: Callable[[Record], Iterable[Measure]] = lambda record: ()
    """Where a finding holds only the measures that are past their limits: all of them, for a diff to compare."""
    explains: Collection[str] = ()
    """The codes of the findings that a finding of this check can cause, and that are then folded under it."""
    is_search: bool = False
    """Its features and levels are those that stood out in these rows. On other rows the same fault gets others."""


def measured(findings: Sequence[Finding], value: float, limit: float, *, is_floor: bool = False) -> Result:
    """The result of a check that needs statistical evidence as well as a value past its limit."""
    is_past = value < limit if is_floor else value > limit
    return Result(findings, value, limit, UNDECIDED if is_past and not findings else "")


def training_rows(record: Record) -> Source:
    if (source := record.source("train")) is None:
        raise without_training_rows(record.settings.cv is not None)
    return source


def explained_models(record: Record) -> list[ModelInfo]:
    if not record.explained:
        raise NotApplicable(ONLY_SCORES)
    return record.explained


def valued_models(record: Record) -> list[ModelInfo]:
    if not (models := [model for model in record.models if not model.only_ranks]):
        raise NotApplicable(ONLY_RANKS)
    return models


def audited_rows(record: Record) -> int:
    data = record.source("data")
    return data.rows if data and data.rows else 0


def too_few_events(record: Record) -> str:
    """Why nothing that rests on the outcomes can pass, if that is so."""
    data = record.source("data")
    if data is None or data.events is None or data.events > HANDFUL:
        return ""
    events = f"{'only ' * bool(data.events)}{count(data.events, 'event')}"
    return f"With {events} in the test, a fault cannot be told from chance."


def independent_units(source: Source) -> tuple[int, str]:
    """How many people a table has, and what to call one. The rows of one id are not so many witnesses."""
    rows = source.rows or 0
    return (source.people, "id") if source.people and source.people < rows else (rows, "row")
