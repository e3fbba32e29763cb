"""What changed between two reports."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
import pandas as pd
from msgspec.structs import replace

from reportgen.archive import tables
from reportgen.archive.reading import load
from reportgen.archive.tables import Changes, Movement
from reportgen.arrays import Floats
from reportgen.errors import InputError
from reportgen.judging.coverage import dropped_scope, is_judged, lost_checks, unjudged_checks
from reportgen.record.codec import as_stored
from reportgen.record.decision import blocking
from reportgen.record.schema import SEVERITIES, Finding, Record
from reportgen.record.tables import Rows, Tables, conformed, frame_of
from reportgen.report import Place, Publishable, Report
from reportgen.settings import flattened
from reportgen.topics.data.tables import FeatureBin
from reportgen.topics.importance.tables import Importance
from reportgen.topics.performance.tables import Score
from reportgen.topics.profiles.tables import ProfilePoint, ProfileShape

if TYPE_CHECKING:
    from reportgen.document.document import Document

Renamed = dict[str, str]
"""For each model of the old record that has a counterpart, the new one's label."""
Curves = dict[tuple[str, str, Any], Rows[ProfilePoint]]

DRAWN_PROFILES = 6


class Diff(Publishable):
    """The comparison of two reports, to be saved in any format."""

    def __init__(self, changes: Changes, *, templates: Place | None = None, jobs: int | None = None) -> None:
        super().__init__(templates=templates, jobs=jobs)
        self.changes = changes

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: table.copy() for name, table in self.changes.tables.items()}

    @property
    def findings(self) -> list[Finding]:
        """Those that are new or worse. `changes.findings` has the milder, the kept and the gone ones too."""
        return [*self.changes.findings["new"], *self.changes.findings["worse"]]

    @property
    def exit_status(self) -> int:
        """Under `fail_on`: 1 for a new or worse finding, and 2 if the new audit broke or one may have been missed."""
        if self.document_failures or (self.changes.fail_on and self.changes.new.failures):
            return 2
        if blocking(self.findings, self.changes.fail_on):
            return 1
        return 2 if self.changes.tables.has(tables.Unjudged) else 0

    def _compose(self) -> "Document":
        from reportgen.archive.view import compose

        return compose(self.changes, self._templates, self._jobs)


def diff(
    old: Report | Place,
    new: Report | Place,
    *,
    fail_on: Literal["warning", "critical"] | None = None,
    templates: Place | None = None,
    jobs: int | None = None,
) -> Diff:
    """Compare two reports, or the files that hold them. Models pair by label, or as the only model of each."""
    if fail_on not in (None, "warning", "critical"):
        raise InputError(f"fail_on cannot be {fail_on!r}. Choose 'warning' or 'critical'.")
    before, after = (each.record if isinstance(each, Report) else load(each).record for each in (old, new))
    renamed, same_task = _renamed(before, after), _task(before) == _task(after)
    comparable = renamed if same_task else {}
    curves = {"old": _curves(before, comparable), "new": _curves(after, {now: now for now in comparable.values()})}
    shifts = Rows(_shifts(after, **curves)).largest("shift")
    unjudged = lost_checks(before, after, fail_on) | unjudged_checks(after, fail_on) if fail_on else {}
    found: dict[Any, Iterable[Any]] = {
        tables.ChangedInput: _changed_inputs(before, after, renamed),
        tables.MetricChange: _metrics(before, after, comparable),
        tables.ImportanceChange: Rows(_importance(before, after, renamed)).largest("change", absolute=True),
        tables.ProfileShift: shifts,
        tables.ReleasePoint: _moved_most(shifts, curves),
        tables.Unjudged: (tables.Unjudged(code=code, reason=reason) for code, reason in unjudged.items()),
    }
    by_output = bool(after.task.outputs)
    frames = {row.__table__: conformed(row, frame_of(row, rows), by_output=by_output) for row, rows in found.items()}
    changes = Changes(
        old=replace(before, tables=Tables()),
        new=replace(after, tables=Tables()),
        pairs={now: was for was, now in renamed.items()},
        same_data=_test_data(before) == _test_data(after),
        same_task=same_task,
        tables=Tables(frames),
        findings=_findings(before, after, renamed),
        fail_on=fail_on,
    )
    return Diff(as_stored(changes), templates=templates, jobs=jobs)


def _task(record: Record) -> list[Any]:
    """What is predicted. The rest of a task's description may differ between releases of reportgen."""
    return [getattr(record.task, name) for name in ("kind", "target", "transform", "classes", "headline")]


def _test_data(record: Record) -> list[str | None]:
    digests = [source.sha256 for source in record.provenance.sources if source.role == "data"]
    return [*digests, record.settings.sheet, record.provenance.outcomes]


def _renamed(old: Record, new: Record) -> Renamed:
    before, after = ([model.label for model in record.models] for record in (old, new))
    if len(before) == len(after) == 1:
        return {before[0]: after[0]}
    return {label: label for label in after if label in before}


def _changed_inputs(old: Record, new: Record, renamed: Renamed) -> Iterator[tables.ChangedInput]:
    before, after = dict(_facts(old, renamed)), dict(_facts(new, {}))
    for item in after | before:
        if before.get(item) != after.get(item):
            yield tables.ChangedInput(item=item, old=before.get(item), new=after.get(item))
    took, takes = ({model.label: set(model.features) for model in record.models} for record in (old, new))
    for was, now in renamed.items():
        if took[was] != takes[now]:
            lost, added = (
                ", ".join(sorted(each)) or "none" for each in (took[was] - takes[now], takes[now] - took[was])
            )
            yield tables.ChangedInput(item=f"{now}: features dropped (old) and added (new)", old=lost, new=added)


def _facts(record: Record, renamed: Renamed) -> Iterator[tuple[str, str]]:
    for source in record.provenance.sources:
        label = renamed.get(source.label or "", source.label)
        item = {"data": "test data", "train": "training data", "model": f"model {label}"}[source.role]
        rows = "" if source.rows is None else f", {source.rows:,} rows"
        yield item, f"{source.name or 'in memory'}{rows}, SHA-256 {source.sha256[:12]}"
    for model in record.models:
        label = renamed.get(model.label, model.label)
        yield f"{label}: kind", " → ".join([*model.steps, model.family])
        yield from ((f"{label}: {name}", value) for name, value in model.parameters.items())
    yield "test outcomes and weights", f"SHA-256 {record.provenance.outcomes[:12]}"
    yield "classes", ", ".join(record.task.classes)
    yield from ((f"setting {key}", text) for key, text in flattened(record.settings).items())
    yield from ((f"{library} version", version) for library, version in record.provenance.versions.items())


def _metrics(old: Record, new: Record, renamed: Renamed) -> Iterator[tables.MetricChange]:
    for was in old.tables.rows(Score, split="test"):
        for now in new.tables.rows(Score, split="test", metric=was.metric):
            if now.model == renamed.get(was.model):
                ends = {"old_low": was.low, "old_high": was.high, "new_low": now.low, "new_high": now.high}
                values = {"old": was.value, "new": now.value, "change": now.value - was.value}
                yield tables.MetricChange(model=now.model, metric=now.metric, **values, **ends)


def _importance(old: Record, new: Record, renamed: Renamed) -> Iterator[tables.ImportanceChange]:
    """A feature that a release lacks has no share in it."""
    for was, now in sorted(renamed.items()):
        before, after = (
            defaultdict(float, {row.feature: np.nan_to_num(row.share) for row in rows})
            for rows in (old.tables.rows(Importance, model=was), new.tables.rows(Importance, model=now))
        )
        for name in sorted(before | after) if before and after else ():
            shares = {"old": before[name], "new": after[name], "change": after[name] - before[name]}
            yield tables.ImportanceChange(model=now, feature=name, **shares)


def _curves(record: Record, renamed: Renamed) -> Curves:
    curves: Curves = defaultdict(Rows)
    for point in record.tables.rows(ProfilePoint, kind="partial"):
        if point.model in renamed:
            curves[renamed[point.model], point.feature, point.label].append(point)
    return curves


def _shifts(record: Record, old: Curves, new: Curves) -> Iterator[tables.ProfileShift]:
    """The curves' levels follow the rows that were sampled, so only their shapes count."""
    for key in sorted(old.keys() & new.keys()):
        of = dict(zip(("model", "feature", "label"), key, strict=True))
        bins = record.tables.rows(FeatureBin, feature=of["feature"])
        differences = _heights(new[key], bins) - _heights(old[key], bins)
        differences, weights = (each[~np.isnan(differences)] for each in (differences, np.array(bins.values("share"))))
        if weights.any():
            shift = np.average(np.abs(differences - np.average(differences, weights=weights)), weights=weights)
            yield tables.ProfileShift(**of, shift=shift, spread=record.tables.rows(ProfileShape).first(**of).spread)


def _heights(curve: Rows[ProfilePoint], bins: Rows[FeatureBin]) -> Floats:
    """The curve at each bin or level, where it covers them."""
    if points := sorted((point.value, point.prediction) for point in curve if not np.isnan(point.value)):
        values, predictions = np.transpose(points)
        return np.interp([(each.start + each.end) / 2 for each in bins], values, predictions, left=np.nan, right=np.nan)
    by_level = {point.level: point.prediction for point in reversed(curve)}
    return np.array([by_level.get(each.level, np.nan) for each in bins])


def _moved_most(shifts: Rows[tables.ProfileShift], curves: dict[str, Curves]) -> Iterator[tables.ReleasePoint]:
    """Of a feature, only the class whose curve moved most."""
    drawn: dict[str, set[str]] = defaultdict(set)
    for row in shifts:
        features = drawn[row.model]
        if row.shift > 1e-9 * row.spread and row.feature not in features and len(features) < DRAWN_PROFILES:
            features.add(row.feature)
            for release, side in curves.items():
                for point in side[row.model, row.feature, row.label]:
                    cells = {name: cell for name, cell in vars(point).items() if name not in ("model", "kind")}
                    yield tables.ReleasePoint(model=row.model, release=release, **cells)


def _findings(old: Record, new: Record, renamed: Renamed) -> dict[Movement, tuple[Finding, ...]]:
    """Findings merge what is related, so they are matched by their parts: each code, model and feature."""
    before, after = _severities(old, renamed), _severities(new, {})
    judged = {check.code for check in new.checks if is_judged(check)}
    moved: dict[Any, list[Finding]] = {kind: [] for kind in get_args(Movement)}
    for finding in new.findings:
        was, now = [before.get(part, -1) for part in _parts(finding, {})], SEVERITIES.index(finding.severity)
        kind = "new" if max(was) < 0 else "worse" if min(was) < now else "milder" if min(was) > now else "kept"
        moved[kind].append(finding)
    for finding in old.findings:
        if not any(part in after for part in _parts(finding, renamed)):
            dropped = set(dropped_scope(old, new, finding.code))
            is_out_of_scope = dropped.intersection(finding.features) if finding.features else dropped
            moved["gone" if finding.code in judged and not is_out_of_scope else "unchecked"].append(finding)
    return {kind: tuple(found) for kind, found in moved.items()}


def _parts(finding: Finding, renamed: Renamed) -> list[tuple[str, str, str]]:
    models = [renamed.get(model, model) for model in finding.models] or [""]
    return [(finding.code, model, feature) for model in models for feature in finding.features or [""]]


def _severities(record: Record, renamed: Renamed) -> dict[tuple[str, str, str], int]:
    """The worst severity of each part."""
    mildest_first = sorted(record.findings, key=lambda finding: SEVERITIES.index(finding.severity))
    return {part: SEVERITIES.index(finding.severity) for finding in mildest_first for part in _parts(finding, renamed)}
