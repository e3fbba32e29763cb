"""What a comparison of two reports holds. Models go by their labels in the new one."""

from typing import Literal

from reportgen.record.schema import FORMAT, Finding, Part, Record, Severity
from reportgen.record.tables import ByOutput, Row, Tables

Movement = Literal["new", "worse", "milder", "kept", "gone", "unchecked"]


class Changes(Part, frozen=True, kw_only=True, tag_field="format", tag=FORMAT):
    old: Record
    new: Record
    """Both are without their tables."""
    pairs: dict[str, str]
    """For each model of the new record that has a counterpart, the old one's label."""
    same_data: bool
    same_task: bool
    tables: Tables
    findings: dict[Movement, tuple[Finding, ...]]
    fail_on: Severity | None = None


class ChangedInput(Row, table="changed_inputs"):
    """The files, models, settings and library versions that differ."""

    item: str
    old: str | None
    new: str | None


class MetricChange(Row, table="metrics"):
    """On the test rows."""

    model: str
    metric: str
    old: float
    old_low: float
    old_high: float
    new: float
    new_low: float
    new_high: float
    change: float


class ImportanceChange(Row, table="importance"):
    """Shares of the model's summed importance, from the largest change down."""

    model: str
    feature: str
    old: float
    new: float
    change: float


class ProfileShift(Row, table="profile_shifts"):
    """How far the partial dependence curves differ in shape for the average row, from the largest down."""

    model: str
    feature: str
    label: ByOutput = None
    shift: float
    spread: float  # Of the new predictions.


class ReleasePoint(Row, table="profiles"):
    """The curves that moved most."""

    model: str
    feature: str
    value: float
    level: str | None
    prediction: float
    label: ByOutput = None
    release: str  # old or new


class Unjudged(Row, table="unjudged"):
    """Under `fail_on`, the checks that could have found something new and gave no verdict."""

    code: str
    reason: str
