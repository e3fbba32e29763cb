"""What a comparison of two reports holds. Models go by their labels in the new one."""

from typing import Literal

from reportgen.formatting import count
from reportgen.record.decision import blocking
from reportgen.record.schema import FORMAT, Finding, Part, Record
from reportgen.record.tables import ByOutput, Row, Rows, Tables

Movement = Literal["new", "worse", "milder", "kept", "gone", "unchecked"]


class Changes(Part, frozen=True, kw_only=True, tag_field="format", tag=FORMAT):
    old: Record
    new: Record
    """Both are without their tables."""
    pairs: dict[str, str]
    """For each model of the new record that has a counterpart, the old one's label."""
    headlines: dict[str, str]
    """For each of those, the metric that stands for it, if both reports have one."""
    same_data: bool
    same_task: bool
    tables: Tables
    findings: dict[Movement, tuple[Finding, ...]]
    fail_on: tuple[str, ...] = ()

    @property
    def blocking_findings(self) -> list[Finding]:
        return blocking([*self.findings["new"], *self.findings["worse"]], self.fail_on, self.new.candidate)

    @property
    def blocking_falls(self) -> Rows["Worsening"]:
        falls = self.tables.rows(Worsening, kind="headline") if self.fail_on else ()
        return Rows(row for row in falls if row.model not in self.new.references)

    def has_become(self, status: str) -> bool:
        """Under `fail_on`, whether the new release has that decision, and the old one had not."""
        then, now = (each.decision and each.decision.status for each in (self.old, self.new))
        return bool(self.fail_on) and now == status != then

    @property
    def trips(self) -> list[str]:
        """What makes `fail_on` say no, in words."""
        failed = [gate for gate in self.tables.rows(GateChange, new="failed") if gate.old != "failed" and self.fail_on]
        found = [count(len(failed), "newly failed gate")] * bool(failed)
        found += ["the fall in the headline metric"] * bool(self.blocking_falls)
        found += dict.fromkeys(finding.code for finding in self.blocking_findings)
        return found or ["the newly blocked release"] * self.has_become("blocked")

    @property
    def may_have_missed(self) -> bool:
        return self.tables.has(Unjudged) or self.has_become("unjudged") or bool(self.fail_on and self.new.failures)


class OldAndNew(Row):
    old: float
    old_low: float
    old_high: float
    new: float
    new_low: float
    new_high: float


class Worsening(OldAndNew, table="worse"):
    """The numbers that are clearly worse, those of the candidate first."""

    kind: str  # headline, metric, class, group or finding
    model: str | None
    metric: str  # For a finding, the quantity of its measure.
    size: float  # The change in a share, or else the change over the larger value.
    code: str | None = None
    group: str | None = None  # For a finding, its features.
    level: str | None = None
    label: str | None = None
    against: str | None = None  # The old model's label in the new report, where `old` is its score on the new rows.


class GateChange(Row, table="gates"):
    """Each gate's status in the two reports. It has none in a report that lacks the gate."""

    requirement: str
    old: str | None = None
    old_detail: str | None = None
    new: str | None = None
    new_detail: str | None = None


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

    code: str | None  # None for a headline metric that could not be compared.
    reason: str
