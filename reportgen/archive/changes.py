"""What changed between two reports."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd
from msgspec.structs import replace

from reportgen.archive import matching, tables
from reportgen.archive.behaviour import behaviour_changes
from reportgen.archive.findings import movements
from reportgen.archive.matching import Pairs
from reportgen.archive.reading import load
from reportgen.archive.tables import Changes
from reportgen.archive.worsening import Releases
from reportgen.formatting import listing
from reportgen.judging.coverage import BUILT_IN, lost_checks, unjudged_checks
from reportgen.judging.validation import refuse_unknown_fail_on
from reportgen.record.codec import as_stored
from reportgen.record.schema import Finding, Record
from reportgen.record.tables import Tables, conformed, frame_of
from reportgen.report import Place, Publishable, Report
from reportgen.settings import flattened

if TYPE_CHECKING:
    from reportgen.document.document import Document

KINDS = ("headline", "metric", "group", "finding", "class")
"""The order in which what got worse is told."""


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
        """Under `fail_on`: 1 if it is tripped, and 2 if the new audit broke or something may have been missed."""
        if self.document_failures or (self.changes.fail_on and self.changes.new.failures):
            return 2
        return 1 if self.changes.trips else 2 * self.changes.may_have_missed

    def _compose(self) -> "Document":
        from reportgen.archive.view import compose

        return compose(self.changes, self._templates, self._jobs)


def diff(
    old: Report | Place,
    new: Report | Place,
    *,
    fail_on: str | Sequence[str] | None = None,
    templates: Place | None = None,
    jobs: int | None = None,
) -> Diff:
    """Compare two reports, or the files that hold them: candidate with candidate, and other models by hash or label.

    `fail_on` is "warning", "critical", codes of checks, or a list of those. A new or worse finding of that kind about
    the candidate or the data sets `exit_status` to 1. So does a clear fall in the candidate's headline metric, a
    gate that newly fails, or a release that is newly blocked.
    """
    before, after = (each.record if isinstance(each, Report) else load(each).record for each in (old, new))
    refuse_unknown_fail_on(fail_on, list(BUILT_IN | dict.fromkeys(check.code for check in after.checks)))
    releases = Releases(before, after)
    judged = {now: was for now, was in releases.pairs.items() if now not in after.references}
    findings, worse_measures = movements(releases)

    def prominence(row: tables.Worsening) -> tuple[Any, ...]:
        """Who is selected leads. Any change in a bias, from about 0, looks large; MSE and Gini restate others."""
        place = {"selection_rate": -1, "mse": 1, "gini": 1, "bias": 2}.get(row.metric.removesuffix("_original"), 0)
        return row.model in after.references, KINDS.index(row.kind), place, -row.size

    found: dict[Any, Iterable[Any]] = {
        tables.Worsening: sorted([*releases.worsenings(), *worse_measures], key=prominence),
        tables.GateChange: _gates(before, after, releases.pairs),
        tables.ChangedInput: _changed_inputs(before, after, releases.pairs),
        tables.MetricChange: releases.metric_changes(),
        **behaviour_changes(before, after, judged),
        tables.Unjudged: _unjudged(releases, fail_on) if fail_on else (),
    }
    by_output = bool(after.task.outputs)
    frames = {row.__table__: conformed(row, frame_of(row, rows), by_output=by_output) for row, rows in found.items()}
    changes = Changes(
        old=replace(before, tables=Tables()),
        new=replace(after, tables=Tables()),
        pairs=releases.pairs,
        headlines=releases.headlines,
        same_data=releases.same_rows,
        same_task=matching.predicted(before) == matching.predicted(after),
        tables=Tables(frames),
        findings=findings,
        fail_on=(fail_on,) if isinstance(fail_on, str) else tuple(fail_on or ()),
    )
    return Diff(as_stored(changes), templates=templates, jobs=jobs)


def _unjudged(releases: Releases, fail_on: str | Sequence[str]) -> Iterator[tables.Unjudged]:
    old, new = releases.old, releases.new
    for code, reason in (lost_checks(old, new, fail_on) | unjudged_checks(new, fail_on)).items():
        yield tables.Unjudged(code=code, reason=reason)
    judged = matching.judged_models(new)
    for model in [each for each in judged if each in releases.pairs] or judged:
        if model not in releases.headlines:
            lack = (
                "metric that both reports measure alike" if model in releases.pairs else "counterpart in the old report"
            )
            yield tables.Unjudged(code=None, reason=f"{model} has no {lack}.")


def _gates(old: Record, new: Record, pairs: Pairs) -> Iterator[tables.GateChange]:
    before, matched = matching.gates_by_model(old), set()
    for (model, requirement), gate in matching.gates_by_model(new).items():
        matched.add(key := (pairs.get(model or ""), requirement))
        then = {"old": was.status, "old_detail": was.detail} if (was := before.get(key)) else {}
        yield tables.GateChange(requirement=gate.requirement, **then, new=gate.status, new_detail=gate.detail)
    for key, was in before.items():
        if key not in matched and key[0] is not None and was.status != "skipped":
            yield tables.GateChange(requirement=was.requirement, old=was.status, old_detail=was.detail)


def _changed_inputs(old: Record, new: Record, pairs: Pairs) -> Iterator[tables.ChangedInput]:
    left = {
        f"{label} (old)" if label in new.ranking else label: label
        for label in old.ranking
        if label not in pairs.values()
    }
    before, after = dict(_facts(old, pairs | left)), dict(_facts(new, {label: label for label in new.ranking}))
    for item in after | before:
        if before.get(item) != after.get(item):
            yield tables.ChangedInput(item=item, old=before.get(item), new=after.get(item))
    took, takes = ({model.label: set(model.features) for model in record.models} for record in (old, new))
    for now, was in pairs.items():
        if dropped := sorted(took[was] - takes[now]):
            yield tables.ChangedInput(
                item=f"{now} no longer reads {listing(dropped, 3)}", old=", ".join(dropped), new="not read"
            )
        if added := sorted(takes[now] - took[was]):
            yield tables.ChangedInput(
                item=f"{now} now also reads {listing(added, 3)}", old="not read", new=", ".join(added)
            )


def _facts(record: Record, models: Pairs) -> Iterator[tuple[str, str]]:
    """`models` gives the label in the record of each model to be described."""
    for source in record.provenance.sources:
        items = [f"model {name}" for name, label in models.items() if label == source.label]
        rows = "" if source.rows is None else f", {source.rows:,} rows"
        for item in {"data": ["test data"], "train": ["training data"], "model": items}[source.role]:
            yield item, f"{source.name or 'in memory'}{rows}, SHA-256 {source.sha256[:12]}"
            yield from ((f"{item}: MLflow {key}", value) for key, value in source.mlflow.items())
    described = {model.label: model for model in record.models}
    for name, label in models.items():
        model = described[label]
        yield f"{name}: kind", " → ".join([*model.steps, model.family])
        yield from ((f"{name}: {key}", value) for key, value in model.parameters.items())
        if model.cutoff is not None:
            yield f"{name}: cut-off", f"{model.cutoff:.6g}"
    yield "test outcomes and weights", f"SHA-256 {record.provenance.outcomes[:12]}"
    yield "classes", ", ".join(record.task.classes)
    yield "objective", record.task.objective or ""
    yield from ((f"setting {key}", text) for key, text in flattened(record.settings).items())
    yield from ((f"{library} version", version) for library, version in record.provenance.versions.items())
