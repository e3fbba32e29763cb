"""What the comparison of two reports says and draws. It takes its title, names, looks and date from the new one."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from msgspec.structs import replace

from reportgen.archive import matching, tables
from reportgen.archive.tables import (
    Changes,
    GateChange,
    ImportanceChange,
    MetricChange,
    ReleasePoint,
    Unjudged,
    Worsening,
)
from reportgen.document.audit import TemplateTables, context
from reportgen.document.document import Document
from reportgen.document.release import Release
from reportgen.drawing.pool import FigurePool
from reportgen.formatting import decimals_for, fixed, percent, supported_places
from reportgen.record.codec import encode
from reportgen.record.decision import concerns
from reportgen.record.schema import SEVERITIES, Finding, Part
from reportgen.record.seal import Kind
from reportgen.record.tables import declared_in
from reportgen.topics.wording import grouped, interval, names
from reportgen.views.view import Drawing, View

NOTABLE_CHANGE = 0.005
"""In a share of importance. The section calls it half a point."""


class Headline(NamedTuple):
    row: MetricChange
    places: int
    improves: bool
    is_clearly_worse: bool


class Line(NamedTuple):
    """Something that got worse, in words."""

    kind: str
    model: str | None
    what: str
    old: str
    new: str
    old_interval: str
    new_interval: str
    against: str | None
    is_share: bool


class DiffView(View):
    def __init__(self, changes: Changes) -> None:
        super().__init__(replace(changes.new, tables=changes.tables))
        old, new, moved = changes.old, changes.new, changes.findings
        self._old_candidate = new.candidate and changes.pairs.get(new.candidate)
        self.judged, scores = matching.judged_models(new), self.tables.rows(MetricChange)
        self.compared = [scores.first(model=model, metric=metric) for model, metric in changes.headlines.items()]
        self.added = [label for label in new.ranking if label not in changes.pairs]
        self.removed = [label for label in old.ranking if label not in changes.pairs.values()]
        same = matching.same_models(old, new)
        self.relabelled = {now: was for now, was in same.items() if now != was}
        hashed = old.model_sources.keys() & new.model_sources.keys()
        self.replaced = [label for label in new.references if label in hashed and label not in same]
        """The references whose label has gone to a model that the old report did not hold."""
        judged = {kind: [each for each in found if not self.is_aside(kind, each)] for kind, found in moved.items()}
        self.counts = {kind: len(found) for kind, found in judged.items() if found and kind != "kept"}
        self.of_references = sum(len(moved[kind]) - len(judged[kind]) for kind in ("new", "worse"))
        open_findings = [finding.severity for finding in judged["kept"] if not finding.accepted]
        self.standing = {kind: open_findings.count(kind) for kind in ("critical", "warning") if kind in open_findings}
        silent = [check.code for check in old.checks if check.status in ("skipped", "failed") and check.relevant]
        self.untested = [code for code in silent if any(finding.code == code for finding in moved["new"])]
        """The checks with new findings that gave no verdict in the old audit."""
        gates = self.tables.rows(GateChange)
        self.unmet_gates = [*gates.where(new="failed"), *gates.where(new="unjudged")]
        self.dropped_gates = [gate for gate in gates if gate.new is None]
        self.unjudged = grouped((row.reason, row.code) for row in self.tables.rows(Unjudged))
        self.trips, self.may_have_missed = changes.trips, changes.may_have_missed
        risen = [finding for kind in ("new", "worse") for finding in judged[kind]]
        self.gravest = max(risen, key=lambda each: (not each.accepted, SEVERITIES.index(each.severity)), default=None)
        """Of the findings that are new or worse."""
        took, takes = ({each.label: each.features for each in record.models if each.engine} for record in (old, new))
        then, now = took.get(self._old_candidate or ""), takes.get(new.candidate or "")
        self.dropped_features = [name for name in then if name not in now] if then and now else []
        changed = {row.model for row in scores if abs(row.change) > 0}
        self.unchanged = [label for label in new.references if label in same and label not in changed]
        """The references that are the same model with the same scores, and so need no table."""
        self.worse = [self._line(row) for row in self.tables.rows(Worsening)]

    def is_aside(self, movement: str, finding: Finding) -> bool:
        """Whether it is about references alone. What is gone or unchecked goes by the old report's labels."""
        return not concerns(
            finding, self._old_candidate if movement in ("gone", "unchecked") else self.record.candidate
        )

    def is_first_reason(self, finding: Finding) -> bool:
        """Then the verdict has opened with it."""
        at = self.record.decision.reasons[0].finding if self.record.decision and not self.unmet_gates else None
        return at is not None and self.record.findings[at] == finding

    def _line(self, row: Worsening) -> Line:
        name = row.metric
        if row.kind == "finding":
            name, _, contrast = name.rpartition("_") if name.endswith(("_ratio", "_difference")) else (name, "", "")
            what = f"{self.task.title(name)} {contrast}".strip() + f" behind {row.code}"
            about = ": ".join(filter(None, [row.group and self.words.name(row.group), row.level]))
            what += f" ({about})" * bool(about)
        else:
            what = self.task.title(name) + (f" for {self.words.outcome(row.label)}" if row.label else "")
            what += f" where {self.words.name(row.group)} is {row.level}" if row.group else ""
        sides = (row.old, row.old_low, row.old_high), (row.new, row.new_low, row.new_high)
        decimals = decimals_for(row.new - row.old if math.isfinite(row.new - row.old) else 1, 2)
        decimals = max(
            decimals, min(decimals_for(row.old, 3), 0) if row.kind == "finding" else min(self.places(row), 3)
        )
        is_share = row.kind != "finding" and self.task.metrics[name].is_share
        is_in_percent = is_share and row.kind == "group" and percent(row.old) != percent(row.new)
        show = percent if is_in_percent else partial(fixed, decimals=decimals)
        (old, old_ends), (new, new_ends) = ((show(value), interval(low, high, show)) for value, low, high in sides)
        return Line(row.kind, row.model, what, old, new, old_ends, new_ends, row.against, is_share)

    @property
    def worst(self) -> list[Line]:
        """What the verdict names beside the headline metrics: the first of each kind, for the judged models."""
        judged = (line for line in self.worse if line.model not in self.record.references and line.kind != "headline")
        kinds = grouped(((line.kind, line.kind == "metric" and line.is_share), line) for line in judged)
        return [first for first, *_ in kinds.values()]

    @property
    def falls(self) -> list[Line]:
        return [line for line in self.worse if line.kind == "headline" and line.model in self.judged][:3]

    @property
    def headlines(self) -> Iterator[Headline]:
        """With up to two more decimal places than the interval supports, where the change needs them to show."""
        for row in (each for each in self.compared if each.model in self.judged):
            least = self.places(row)
            decimals = max(least, min(decimals_for(row.change, 1), least + 2)) if abs(row.change) > 1e-9 else least
            improves = (row.change > 0) == self.task.is_higher_better(row.metric)
            fall = self.tables.rows(Worsening).one(kind="headline", model=row.model)
            yield Headline(row, decimals, improves, fall is not None and fall.against is None)

    @property
    def stand_ins(self) -> tuple[str, ...]:
        """The metrics that are compared in place of the headline metric."""
        return names(each.row.metric for each in self.headlines if each.row.metric != self.task.headline)

    def places(self, row: MetricChange | Worsening) -> int:
        return supported_places(row.new, row.new_low, row.new_high)

    def places_with_change(self, row: MetricChange) -> int:
        """One more where the rounded scores would seem not to differ by the rounded change."""
        least = self.places(row)
        seeming = round(row.new, least) - round(row.old, least)
        return least + (math.isfinite(row.change) and round(seeming - row.change, least) != 0)

    def is_notable(self, row: ImportanceChange) -> bool:
        return abs(row.change) >= NOTABLE_CHANGE

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        for name, row in ("importance", ImportanceChange), ("profiles", ReleasePoint):
            for model in self.tables[row]["model"].unique():
                yield f"{name}:{model}", self.drawing(name, model)


def compose(changes: Changes, templates: Path | None, jobs: int | None) -> Document:
    view = DiffView(changes)
    given = {name: getattr(changes, name) for name in ("pairs", "same_data", "same_task", "fail_on")}
    given |= {"new": context(view), "old": context(View(changes.old)), "moved": changes.findings}
    given |= {"releases": {"Old": Release(changes.old), "New": Release(changes.new)}}
    return archive_document("diff", changes, view, tables, given, templates, jobs)


def archive_document(
    kind: Kind,
    content: Part,
    view: View,
    declarations: ModuleType,
    given: dict[str, Any],
    templates: Path | None,
    jobs: int | None,
) -> Document:
    """Its templates see the latest report as an audit's do, with the `view`, its tables and what is `given`."""
    own_tables = TemplateTables(view.tables, {row.__table__: row for row in declared_in(declarations)})
    given = context(view) | given | {"view": view, "tables": own_tables}
    figure_pool = FigurePool(partial(_drawings, view), jobs)
    return Document(kind, given, encode(content, kind), view.record.provenance.date, figure_pool, templates)


def _drawings(view: View) -> dict[str, Drawing]:
    return dict(view.figures())
