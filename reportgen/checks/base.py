"""What a check is."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from reportgen.policy import Limits
from reportgen.record import Finding, Record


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
