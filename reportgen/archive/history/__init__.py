"""Many releases of one model, from their archived reports."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from reportgen.archive import matching
from reportgen.archive.behaviour import shares_of_importance
from reportgen.archive.findings import is_looked_for, is_search
from reportgen.archive.history.tables import Driver, FindingState, Release, ReleaseScore, Timeline
from reportgen.archive.reading import read_record
from reportgen.archive.worsening import Releases
from reportgen.document import release
from reportgen.errors import InputError
from reportgen.formatting import listing
from reportgen.record.codec import as_stored, encode
from reportgen.record.decision import concerns
from reportgen.record.schema import SEVERITIES, Finding, Record
from reportgen.record.tables import Tables, conformed, frame_of
from reportgen.report import Place, Publishable, Report
from reportgen.topics.comparison.tables import Difference
from reportgen.topics.importance.tables import Importance
from reportgen.topics.performance.tables import Batch, Score
from reportgen.topics.wording import grouped
from reportgen.views.vocabulary import Vocabulary

if TYPE_CHECKING:
    import pandas as pd

    from reportgen.document.document import Document

READ_TABLES = tuple(row.__table__ for row in (Score, Batch, Difference, Importance))


class History(Publishable):
    """Many releases in one document, to be saved in any format."""

    def __init__(self, timeline: Timeline, *, templates: Place | None = None, jobs: int | None = None) -> None:
        super().__init__(templates=templates, jobs=jobs)
        self.timeline = timeline
        self.tables: dict[str, pd.DataFrame] = {name: table.copy() for name, table in timeline.tables.items()}

    def _compose(self) -> "Document":
        from reportgen.archive.history.view import compose

        return compose(self.timeline, self._templates, self._jobs)


class Audit(NamedTuple):
    record: Record
    file: Path | None
    name: str = ""

    @property
    def model(self) -> str:
        return self.record.candidate or self.record.ranking[0]

    @property
    def version(self) -> str | None:
        return release.Release(self.record).identity(self.model).get("version")


def history(
    *reports: Report | Place | Iterable[Report | Place], templates: Place | None = None, jobs: int | None = None
) -> History:
    """Follow the candidate through reports, or the files that hold them, in the order of their dates.

    Reports of one date stay in the order given, and an audit that is given twice, in any format, counts once.
    """
    given = [each for one in reports for each in ([one] if isinstance(one, Report | str | os.PathLike) else one)]
    if not given:
        raise InputError("A history needs at least one report. Name the .html, .pdf or .json files of the releases.")
    opened = [_open(each) for each in given]
    _refuse_other_targets(opened)
    distinct: dict[bytes, Audit] = {}
    for audit in opened:
        distinct.setdefault(encode(audit.record, "audit"), audit)
    audits = _named(sorted(distinct.values(), key=lambda audit: audit.record.provenance.date))
    found: dict[Any, Iterable[Any]] = {
        Release: _releases(audits),
        ReleaseScore: _scores(audits),
        FindingState: _finding_states(audits),
        Driver: _drivers(audits),
    }
    frames = {row.__table__: conformed(row, frame_of(row, rows), by_output=False) for row, rows in found.items()}
    latest = replace(audits[-1].record, tables=Tables())
    timeline = Timeline(latest=latest, repeats=len(opened) - len(audits), tables=Tables(frames))
    return History(as_stored(timeline), templates=templates, jobs=jobs)


def _open(report: Report | Place) -> Audit:
    if not isinstance(report, Report):
        return Audit(read_record(Path(report), READ_TABLES), Path(report))
    read = Tables({name: table for name in READ_TABLES if (table := report.record.tables.get(name)) is not None})
    return Audit(replace(report.record, tables=read), None)


def _refuse_other_targets(audits: Sequence[Audit]) -> None:
    files = grouped((each.record.task.target, str(each.file or f"report {at}")) for at, each in enumerate(audits, 1))
    if len(files) > 1:
        told = "; ".join(f"{target!r} in {listing(names, 4)}" for target, names in files.items())
        raise InputError(f"The reports are about different targets: {told}. Give the reports of one target.")


def _named(audits: Sequence[Audit]) -> list[Audit]:
    """By the model's version, or else by the file's name where those differ, or else by the day."""
    stems = Counter(each.file.stem for each in audits if each.file)
    named, taken = [], set[str]()
    for audit in audits:
        stem = audit.file.stem if audit.file and stems[audit.file.stem] == 1 else None
        name = plain = audit.version or stem or audit.record.provenance.date[:10]
        for repeat in range(2, len(audits) + 2):
            name = f"{plain} ({repeat})" if name in taken else name
        taken.add(name)
        named.append(audit._replace(name=name))
    return named


def _releases(audits: Sequence[Audit]) -> Iterator[Release]:
    for before, audit in pairwise([None, *audits]):
        assert audit
        record, data = audit.record, audit.record.source("data")
        reasons = [each.text for each in release.Release(record).objections]
        yield Release(
            release=audit.name,
            date=record.provenance.date,
            model=audit.model,
            is_candidate=record.candidate is not None,
            sha256=release.Release(record).identity(audit.model).get("SHA-256"),
            rows=data.rows if data else None,
            same_rows=before is not None and matching.same_test_rows(before.record, record),
            decision=record.decision.status if record.decision else None,
            reason=reasons[0] if reasons else None,
            more_reasons=len(reasons[1:]),
        )


def _scores(audits: Sequence[Audit]) -> Iterator[ReleaseScore]:
    titles, scored = _series_titles(audits), [each for each in audits if each.record.tables.has(Score)]
    for before, audit in pairwise([None, *scored]):
        assert audit
        record, task = audit.record, audit.record.task
        worse = Releases(before.record, record, {audit.model: before.model}).worsenings() if before else ()
        falls = {(each.model, each.metric) for each in worse}
        for row in filter(matching.measured_in(record), record.tables.rows(Score, split="test")):
            yield ReleaseScore(
                release=audit.name,
                **{name: getattr(row, name) for name in ("model", "metric", "value", "low", "high")},
                is_followed=row.model == audit.model,
                series=titles[matching.definition(record, row.metric)],
                is_main=row.metric in (task.headline, *task.main_metrics),
                is_worse=(row.model, row.metric) in falls,
            )


def _series_titles(audits: Sequence[Audit]) -> dict[Any, str]:
    """A title for each way of measuring. Where two share one, the release that began each tells them apart."""
    first: dict[Any, tuple[str, str]] = {}
    for audit in audits:
        record = audit.record
        for metric in record.tables.rows(Score, split="test").distinct("metric"):
            first.setdefault(matching.definition(record, metric), (record.task.title(metric), audit.name))
    uses = Counter(title for title, _ in first.values())
    return {key: title if uses[title] == 1 else f"{title} (as in {name})" for key, (title, name) in first.items()}


def _parts(audit: Audit) -> dict[tuple[str, str | None], Finding]:
    """For each code and feature, the worst finding about the followed model or the data."""
    about = (each for each in audit.record.findings if concerns(each, audit.model))
    mildest_first = sorted(about, key=lambda each: (SEVERITIES.index(each.severity), each.accepted is None))
    return {
        (each.code, feature): each
        for each in mildest_first
        for feature in (() if is_search(each.code) else each.features) or [None]
    }


def _finding_states(audits: Sequence[Audit]) -> Iterator[FindingState]:
    parts = [_parts(audit) for audit in audits]
    seen_in = grouped((part, audit.record) for audit, found in zip(audits, parts, strict=True) for part in found)
    known: dict[Any, str] = {}  # The last state of each part that was looked for.
    for audit, found in zip(audits, parts, strict=True):
        words = Vocabulary(audit.record)
        for (code, feature), (then, *_) in seen_in.items():
            was, finding = known.get((code, feature), "absent"), found.get((code, feature))
            if finding:
                state = "accepted" if finding.accepted else {"absent": "first seen", "gone": "back"}.get(was, "stands")
            elif is_looked_for(then, audit.record, code, [feature] if feature else []):
                state = "absent" if was == "absent" else "gone"
            else:
                state = "not looked for"
            known[code, feature] = was if state == "not looked for" else state
            told = {"severity": finding.severity, "headline": words.headline(finding)} if finding else {}
            yield FindingState(release=audit.name, code=code, feature=feature, state=state, **told)


def _drivers(audits: Sequence[Audit]) -> Iterator[Driver]:
    for audit in audits:
        for feature, share in shares_of_importance(audit.record, audit.model).items():
            yield Driver(release=audit.name, feature=feature, share=share)
