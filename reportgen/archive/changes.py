"""What changed between two reports.

changed_inputs  item, old, new; files, models, settings and library versions that differ
metrics         model, metric, old, old_low, old_high, new, new_low, new_high, change; on the test rows
importance      model, feature, old, new, change; each as a share of the model's summed importance
profile_shifts  model, feature, shift (how far the curves differ in shape, for the average row), spread (of the new
                predictions)
profiles        model, release (`old`, `new`), feature, value, level, prediction; for the curves that moved most
unjudged        code, reason; under `fail_on`, the checks that could have found something new and gave no verdict
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from msgspec.structs import replace

from reportgen.archive.reading import load
from reportgen.arrays import Floats
from reportgen.errors import InputError
from reportgen.judging.coverage import dropped_scope, is_judged, lost_checks, unjudged_checks
from reportgen.record.codec import as_stored
from reportgen.record.schema import SEVERITIES, Changes, Finding, Record, Severity
from reportgen.record.tables import Tables
from reportgen.report import Place, Publishable, Report, blocking

if TYPE_CHECKING:
    from reportgen.document.document import Document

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
        return 2 if len(self.changes.tables["unjudged"]) else 0

    def _compose(self) -> Document:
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
    pairs = _pairs(before, after)
    same_task = before.task == after.task
    comparable = pairs if same_task else {}
    changes = Changes(
        old=replace(before, tables=Tables()),
        new=replace(after, tables=Tables()),
        pairs=pairs,
        same_data=_test_data(before) == _test_data(after),
        same_task=same_task,
        tables=Tables(
            {
                "changed_inputs": _changed_inputs(before, after, pairs),
                "metrics": _metrics(before, after, comparable),
                "importance": _importance(before, after, pairs),
                **_profiles(before, after, comparable),
                "unjudged": _unjudged(before, after, fail_on),
            }
        ),
        findings=_findings(before, after, pairs),
        fail_on=fail_on,
    )
    return Diff(as_stored(changes), templates=templates, jobs=jobs)


def _test_data(record: Record) -> list[str | None]:
    digests = [source.sha256 for source in record.provenance.sources if source.role == "data"]
    return [*digests, record.settings.sheet, record.provenance.outcomes]


def _pairs(old: Record, new: Record) -> dict[str, str]:
    before, after = ([model.label for model in record.models] for record in (old, new))
    if len(before) == len(after) == 1:
        return {after[0]: before[0]}
    return {label: label for label in after if label in before}


def _changed_inputs(old: Record, new: Record, pairs: dict[str, str]) -> pd.DataFrame:
    before, after = dict(_facts(old, {was: now for now, was in pairs.items()})), dict(_facts(new, {}))
    rows = [(item, before.get(item), after.get(item)) for item in after | before if before.get(item) != after.get(item)]
    for now, was in pairs.items():
        ours, theirs = _features_of(old, was), _features_of(new, now)
        if ours != theirs:
            dropped, added = (", ".join(sorted(names)) or "none" for names in (ours - theirs, theirs - ours))
            rows.append((f"{now}: features dropped (old) and added (new)", dropped, added))
    return pd.DataFrame(rows, columns=["item", "old", "new"])


def _features_of(record: Record, label: str) -> set[str]:
    return next(set(model.features) for model in record.models if model.label == label)


def _facts(record: Record, renamed: dict[str, str]) -> Iterator[tuple[str, str]]:
    for source in record.provenance.sources:
        item = {"data": "test data", "train": "training data"}.get(
            source.role
        ) or f"model {renamed.get(source.label or '', source.label)}"
        rows = "" if source.rows is None else f", {source.rows:,} rows"
        yield item, f"{source.name or 'in memory'}{rows}, SHA-256 {source.sha256[:12]}"
    for model in record.models:
        label = renamed.get(model.label, model.label)
        yield f"{label}: kind", " → ".join([*model.steps, model.family])
        yield from ((f"{label}: {name}", value) for name, value in model.parameters.items())
    yield "test outcomes and weights", f"SHA-256 {record.provenance.outcomes[:12]}"
    yield "classes", ", ".join(record.task.classes)
    yield from ((f"setting {key}", text) for key, text in record.settings.flattened().items())
    yield from ((f"{library} version", version) for library, version in record.provenance.versions.items())


def _paired(
    old: Record, new: Record, pairs: dict[str, str], name: str, columns: list[str], **wanted: str
) -> list[pd.DataFrame]:
    """One table of each record, for the paired models under their new labels. Both are empty if either lacks it."""
    if name not in old.tables or name not in new.tables:
        return [pd.DataFrame(columns=["model", *columns])] * 2
    tables = []
    for record, labels in ((old, {was: now for now, was in pairs.items()}), (new, {now: now for now in pairs})):
        table = record.tables[name]
        keep = table["model"].isin(labels)
        for column, value in wanted.items():
            keep &= table[column] == value
        table = table[keep].assign(model=table["model"][keep].map(labels).astype(object))
        tables.append(table[["model", *columns, *({"label"} & set(table))]])
    return tables


def _metrics(old: Record, new: Record, pairs: dict[str, str]) -> pd.DataFrame:
    before, after = (
        table.rename(columns={"value": side, "low": f"{side}_low", "high": f"{side}_high"})
        for side, table in zip(
            ("old", "new"),
            _paired(old, new, pairs, "metrics", ["metric", "value", "low", "high"], split="test"),
            strict=True,
        )
    )
    table = before.merge(after, on=["model", "metric"])
    return table.assign(change=table["new"] - table["old"])


def _importance(old: Record, new: Record, pairs: dict[str, str]) -> pd.DataFrame:
    before, after = _paired(old, new, pairs, "importance", ["feature", "share"])
    both = set(before["model"]) & set(after["model"])
    table = before.rename(columns={"share": "old"}).merge(after.rename(columns={"share": "new"}), how="outer")
    table = table.astype({"old": float, "new": float}).fillna({"old": 0, "new": 0})
    table = table[table["model"].isin(both)].assign(change=lambda rows: rows["new"] - rows["old"])
    return table.sort_values("change", key=np.abs, ascending=False, kind="stable", ignore_index=True)


def _profiles(old: Record, new: Record, pairs: dict[str, str]) -> dict[str, pd.DataFrame]:
    columns = ["feature", "value", "level", "prediction"]
    before, after = _paired(old, new, pairs, "profiles", columns, kind="partial")
    keys = ["model", "feature", *({"label"} & set(before) & set(after))]
    curves: list[dict[Any, pd.DataFrame]] = [dict(iter(table.groupby(keys))) for table in (before, after)]
    shapes = new.tables.get("profile_shapes")
    spreads = {} if shapes is None or after.empty else shapes.set_index(keys)["spread"].to_dict()
    histograms = dict(iter(new.tables["distributions"].groupby("feature"))) if curves[1] else {}
    rows = [
        (*key, _shift(curves[0][key], curve, histograms[key[1]]), spreads[key])
        for key, curve in curves[1].items()
        if key in curves[0]
    ]
    shifts = (
        pd.DataFrame(rows, columns=[*keys, "shift", "spread"])
        .dropna()
        .sort_values("shift", ascending=False, kind="stable")
    )
    moved = (
        shifts[shifts["shift"] > 1e-9 * shifts["spread"]]
        .drop_duplicates(["model", "feature"])
        .groupby("model")
        .head(DRAWN_PROFILES)
    )
    drawn = [
        side[key].assign(release=release)
        for key in moved[keys].itertuples(index=False, name=None)
        for release, side in zip(("old", "new"), curves, strict=True)
    ]
    profiles = pd.concat(drawn or [after[:0].assign(release="")], ignore_index=True)
    return {"profile_shifts": shifts.reset_index(drop=True), "profiles": profiles}


def _shift(old: pd.DataFrame, new: pd.DataFrame, histogram: pd.DataFrame) -> float:
    """How far two curves differ in shape for the average row. Their levels follow the rows sampled, so do not count."""
    gaps, shares = _heights(new, histogram) - _heights(old, histogram), histogram["share"].to_numpy()
    gaps, shares = gaps[~np.isnan(gaps)], shares[~np.isnan(gaps)]
    if not shares.any():
        return np.nan
    return float(np.average(np.abs(gaps - np.average(gaps, weights=shares)), weights=shares))


def _heights(curve: pd.DataFrame, histogram: pd.DataFrame) -> Floats:
    """The curve at each bin or level of the histogram, where it covers them."""
    numbers = curve.dropna(subset="value").sort_values("value")
    if numbers.empty:
        return histogram["level"].map(curve.groupby("level")["prediction"].first()).to_numpy(float)
    middles = (histogram["start"] + histogram["end"]).to_numpy(float) / 2
    return np.interp(middles, numbers["value"], numbers["prediction"], left=np.nan, right=np.nan)


def _unjudged(old: Record, new: Record, fail_on: Severity | None) -> pd.DataFrame:
    reasons = lost_checks(old, new, fail_on) | unjudged_checks(new, fail_on) if fail_on else {}
    return pd.DataFrame(list(reasons.items()), columns=["code", "reason"])


def _findings(old: Record, new: Record, pairs: dict[str, str]) -> dict[Any, tuple[Finding, ...]]:
    """Findings merge what is related, so they are matched by their parts: each code, model and feature."""
    renamed = {was: now for now, was in pairs.items()}
    before, after = _severities(old, renamed), _severities(new, {})
    judged = {check.code for check in new.checks if is_judged(check)}
    sorted_: dict[str, list[Finding]] = {kind: [] for kind in ("new", "worse", "milder", "kept", "gone", "unchecked")}
    for finding in new.findings:
        was, now = [before.get(part, -1) for part in _parts(finding, {})], SEVERITIES.index(finding.severity)
        kind = "new" if max(was) < 0 else "worse" if min(was) < now else "milder" if min(was) > now else "kept"
        sorted_[kind].append(finding)
    for finding in old.findings:
        if not any(part in after for part in _parts(finding, renamed)):
            dropped = set(dropped_scope(old, new, finding.code))
            is_out_of_scope = dropped.intersection(finding.features) if finding.features else dropped
            sorted_["gone" if finding.code in judged and not is_out_of_scope else "unchecked"].append(finding)
    return {kind: tuple(found) for kind, found in sorted_.items()}


def _parts(finding: Finding, renamed: dict[str, str]) -> list[tuple[str, str, str]]:
    models = [renamed.get(model, model) for model in finding.models] or [""]
    return [(finding.code, model, feature) for model in models for feature in finding.features or [""]]


def _severities(record: Record, renamed: dict[str, str]) -> dict[tuple[str, str, str], int]:
    """The worst severity of each part."""
    mildest_first = sorted(record.findings, key=lambda finding: SEVERITIES.index(finding.severity))
    return {part: SEVERITIES.index(finding.severity) for finding in mildest_first for part in _parts(finding, renamed)}
