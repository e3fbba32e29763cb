"""What a history says and draws. It takes its title, names, looks and date from the latest report."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from reportgen.archive.history import tables
from reportgen.archive.history.tables import Driver, FindingState, Release, ReleaseScore, Timeline
from reportgen.archive.view import archive_document
from reportgen.document.document import Document
from reportgen.formatting import decimals_for, listing
from reportgen.record.schema import SEVERITIES
from reportgen.record.tables import Rows
from reportgen.topics.wording import grouped, names
from reportgen.views.view import Drawing, View, interval_places

MOST_COLUMNS, MOST_DRIVERS, MOST_LIVES, MOST_EVENTS = 4, 6, 20, 6


class Life(NamedTuple):
    """A check's findings about the features that came and went together."""

    code: str
    features: list[str]
    states: Rows[FindingState]
    """One for each release."""

    @property
    def last_seen(self) -> FindingState:
        return next(row for row in reversed(self.states) if row.severity)

    @property
    def worst(self) -> int:
        return max(SEVERITIES.index(row.severity) for row in self.states if row.severity)

    @property
    def now(self) -> str:
        state = self.states[-1].state
        return "open" if state in ("first seen", "stands", "back") else state

    @property
    def story(self) -> str:
        """Such as "first seen in 1.0; gone in 1.2". A long one keeps its ends."""
        events, was = [], FindingState(release="", code="", feature=None, state="absent")
        for (state, severity), run in groupby(self.states, lambda row: (row.state, row.severity)):
            first, *rest = run
            if state == "not looked for":
                events.append(f"{state} in {first.release}" + (f" to {rest[-1].release}" if rest else ""))
                continue
            if state == "accepted" and not was.severity:
                state = f"{'first seen' if was.state == 'absent' else 'back'}, and accepted,"
            elif state == "stands":
                is_lapsed, is_same = was.state == "accepted", was.severity == severity
                state = "no longer accepted" if is_lapsed else "" if is_same else f"graded {severity}"
            if state and state not in ("absent", was.state):
                events.append(f"{state} in {first.release}")
            was = first
        if len(events) > MOST_EVENTS:
            events[2:-3] = [f"{len(events) - 5} more changes"]
        return "; ".join(events)


class Move(NamedTuple):
    feature: str
    first: float
    last: float


class HistoryView(View):
    def __init__(self, timeline: Timeline) -> None:
        super().__init__(replace(timeline.latest, tables=timeline.tables))
        self.repeats, self.releases = timeline.repeats, self.tables.rows(Release)
        self.names, self.latest = self.releases.values("release"), self.releases[-1]
        decided = Counter(self.releases.values("decision"))
        self.decisions = {each: decided[each] for each in ("pass", "blocked", "unjudged", None) if decided[each]}
        self.without_candidate = [row.release for row in self.releases if not row.is_candidate]
        self.rows_change = not all(self.releases.values("same_rows")[1:])
        followed = self.tables.rows(ReleaseScore, is_followed=True)
        self.scores = {series: Rows(rows) for series, rows in grouped((row.series, row) for row in followed).items()}
        self.places = {series: _places(rows) for series, rows in self.scores.items()}
        main = Rows(row for release in reversed(self.names) for row in followed.where(release=release, is_main=True))
        main.sort(key=lambda row: (row.release, row.metric) != (self.latest.release, self.task.headline))
        self.main_series = main.distinct("series")[:MOST_COLUMNS]
        """The latest headline metric first."""
        self.other_series = [series for series in self.scores if series not in self.main_series]
        self.falls = grouped((row.release, row.series) for row in followed if row.is_worse)

    @property
    def series_in_tables(self) -> list[list[str]]:
        """The columns of each table of the other metrics."""
        return [self.other_series[at : at + MOST_COLUMNS] for at in range(0, len(self.other_series), MOST_COLUMNS)]

    @cached_property
    def lives(self) -> list[Life]:
        """Those that are still there first, and then the worst."""
        parts = grouped(((row.code, row.feature), row) for row in self.tables.rows(FindingState))
        alike = grouped(
            ((code, tuple((row.state, row.severity) for row in rows)), rows) for (code, _), rows in parts.items()
        )
        lives = [
            Life(code, [rows[0].feature for rows in each if rows[0].feature], Rows(each[0]))
            for (code, _), each in alike.items()
        ]
        order = ("open", "not looked for", "accepted", "gone")
        return sorted(lives, key=lambda life: (order.index(life.now), -life.worst, life.code))

    @property
    def serious(self) -> list[Life]:
        return [life for life in self.lives if life.worst]

    @property
    def notes(self) -> list[Life]:
        return [life for life in self.lives if not life.worst]

    def codes(self, state: str) -> tuple[str, ...]:
        """Of the findings above a note that are in that state in the latest release."""
        serious = [life for life in self.lives if life.last_seen.severity != "note"]
        found = [life for life in serious if life.states[-1].state == state]
        mixed = {life.code for life in serious if life.now != "gone" and life not in found}
        return names(self.title(life) if life.code in mixed else life.code for life in found)

    def title(self, life: Life) -> str:
        return life.code + (f" ({listing(self.words.names(life.features), 3)})" if life.features else "")

    @cached_property
    def shares(self) -> dict[str, dict[str, float]]:
        """By release and feature."""
        rows = grouped((row.release, (row.feature, row.share)) for row in self.tables.rows(Driver))
        return {release: dict(each) for release, each in rows.items()}

    @property
    def drivers(self) -> list[Move]:
        """The features that ever had the largest shares, from the largest now down."""
        features = self.tables.rows(Driver).largest("share").distinct("feature")[:MOST_DRIVERS]
        every = list(self.shares.values())
        moves = (Move(name, every[0].get(name, 0.0), every[-1].get(name, 0.0)) for name in features)
        return sorted(moves, key=lambda move: -move.last)

    @property
    def widest_move(self) -> tuple[str, list[tuple[str, float]]]:
        """The feature whose share ranges most, and the release and the share at each end, in their order."""
        by_feature = {
            move.feature: {release: shares.get(move.feature, 0.0) for release, shares in self.shares.items()}
            for move in self.drivers
        }
        feature, shares = max(by_feature.items(), key=lambda each: max(each[1].values()) - min(each[1].values()))
        least, *_, most = sorted(shares, key=shares.__getitem__)
        return feature, [(release, share) for release, share in shares.items() if release in (least, most)]

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        if self.names[1:]:
            for name, series in ("metrics", self.main_series), ("other_metrics", self.other_series):
                yield from [(name, self.drawing("metrics", series))] * bool(series)
            yield from [("findings", self.drawing("findings"))] * bool(self.serious)
            yield from [("importance", self.drawing("importance"))] * (len(self.shares) > 1)


def _places(scores: Rows[ReleaseScore]) -> int:
    """Enough to show each fall that is marked."""
    falls = (decimals_for(now.value - was.value, 1) for was, now in pairwise(scores) if now.is_worse)
    return max([interval_places(scores), *falls])


def compose(timeline: Timeline, templates: Path | None, jobs: int | None) -> Document:
    return archive_document("history", timeline, HistoryView(timeline), tables, {}, templates, jobs)
