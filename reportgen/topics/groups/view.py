"""What the section on groups says and draws."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from reportgen.record.schema import Finding
from reportgen.record.tables import Rows
from reportgen.topics.groups.checks import ERROR_RATES, GROUP_DISPARITY, columns_of, fact, open_gaps, why_unjudged
from reportgen.topics.groups.crossing import crossings
from reportgen.topics.groups.proxy_checks import PROXY
from reportgen.topics.groups.tables import GroupGap, GroupOmission, GroupScore
from reportgen.topics.level import Level
from reportgen.views.choice import Choice
from reportgen.views.view import Drawing, View, interval_places, tabulated

RATES = ("selection_rate", *ERROR_RATES)


class Doubt(NamedTuple):
    """The widest gap that the check could neither confirm nor rule out."""

    model: str
    is_large: bool
    """It is past its limit as measured, and not only at the end of its interval."""
    fact: str


class Column(NamedTuple):
    """One `--group` column, under the candidate, or the best model that was flagged, or the best that was judged."""

    name: str
    choice: Choice
    model: str
    levels: list[str]
    scores: Rows[GroupScore]
    gap: GroupGap | None
    unjudged: str
    """What was not compared, and why."""
    leaves_groups_out: bool
    flagged: tuple[str, ...]
    judged: list[str]
    """The models with enough decisions of each kind."""

    def places(self, metric: str) -> int:
        return interval_places(self.scores.where(metric=metric))


class GroupsView(View):
    method = "Each group is measured on its own rows, and compared with the others."

    @cached_property
    def columns(self) -> dict[str, Column]:
        """Of the crossings, only the first that is flagged is drawn."""
        names = [name for name in self.tables.rows(GroupScore).distinct("group") if name in self.settings.groups]
        names += self.flagged_crossings[:1]
        return {name: self._column(name, f"groups:{name}" if at else "groups") for at, name in enumerate(names)}

    @cached_property
    def crossed(self) -> dict[str, int]:
        """Each pair of columns that was judged crossed, with its number of groups."""
        scores = (self.tables.rows(GroupScore, group=name) for name in crossings(self.settings.groups))
        return {rows[0].group: len(rows.distinct("level")) for rows in scores if rows}

    @property
    def flagged_crossings(self) -> list[str]:
        return [name for name in self.crossed if self._flagged(name)]

    def findings_on(self, name: str) -> list[Finding]:
        """Those whose evidence is this column's figure. A finding of a proxy names the column last."""
        columns = columns_of(self.record, name)
        own = self.evidenced("groups")
        return [each for each in own if (each.features[-1:] if each.code == PROXY.code else each.features) == columns]

    def doubt(self, name: str) -> Doubt | None:
        """Of a column that was not flagged."""
        omitted = self.tables.rows(GroupOmission, group=name, cause="decisions").values("model")
        gaps = (gap for gap in self.tables.rows(GroupGap, group=name) if gap.model not in omitted)
        record = replace(self.record, tables=self.tables)
        return next(
            (Doubt(each.gap.model, each.excess > 1, fact(record, each.gap)) for each in open_gaps(record, gaps)), None
        )

    def _flagged(self, name: str) -> tuple[str, ...]:
        found = (each for each in self.findings(GROUP_DISPARITY.code) if each.features == columns_of(self.record, name))
        return tuple(model for each in found for model in each.models)

    def _column(self, name: str, figure: str) -> Column:
        omissions = self.tables.rows(GroupOmission, group=name)
        flagged = self._flagged(name)
        judged = [model for model in self.ranked if not omissions.one(model=model, cause="decisions")]
        model = self.record.candidate or min(flagged or judged or self.ranked, key=self.ranked.index)
        metric = self.drawn[0]
        gap = self.tables.rows(GroupGap).one(model=model, group=name, metric=metric, label=self.shown_class[metric])
        scores = self.tables.rows(GroupScore, group=name, model=model)
        is_partial = any(row.cause != "decisions" for row in omissions)
        is_partial |= any(math.isnan(row.value) for row in scores if row.metric in self.drawn)
        unjudged = why_unjudged(omissions, 6)
        doubted = [doubt.model] if not flagged and (doubt := self.doubt(name)) else []
        choice = self.choose(figure, GroupScore, self.ranked, self.findings_on(name), also=[model, *doubted])
        return Column(name, choice, model, scores.distinct("level"), scores, gap, unjudged, is_partial, flagged, judged)

    @property
    def drawn(self) -> list[str]:
        """The metrics of the figure. The words are of the first."""
        if level := Level.of(self.task):
            return self._measured(level.name, self.task.loss)
        errors = [self.task.loss, *(metric for metric in self.task.main_metrics if metric != self.task.skill)]
        return self._measured(*(RATES if self.task.has_classes else errors), "bias") or [self.task.skill]

    def listed(self, column: Column) -> list[str]:
        """The metrics of the table, which is the evidence for the gates on groups."""
        gated = (gate.metric for gate in self.settings.require.group_gap + self.settings.require.each_group)
        of_classes = (*RATES, "accuracy", "average_precision", "cost")
        wanted = self._measured(*(of_classes if self.task.has_classes else self.drawn), self.task.skill, *gated)
        return [metric for metric in wanted if column.scores.one(metric=metric)]

    def shown(self, value: float) -> str:
        """Of the first metric."""
        if level := Level.of(self.task):
            return level.shown(value)
        return tabulated(replace(self.record, tables=self.tables), self.drawn[0], value)

    def _measured(self, *metrics: str) -> list[str]:
        return [metric for metric in dict.fromkeys(metrics) if metric in self.shown_class]

    def heads(self, metrics: list[str]) -> list[str]:
        own = {"selection_rate": "Selected", "bias": "Observed − predicted"} if self.task.has_classes else {}
        titles = (own.get(metric, self.task.title(metric)) for metric in metrics)
        return [title[:1].upper() + title[1:] for title in titles]

    @cached_property
    def shown_class(self) -> dict[str, str | None]:
        """By metric, the class that it is shown for: the favourable or positive one, or the most unevenly given."""
        labels = {row.metric: row.label for row in self.tables.rows(GroupScore)}
        model = self.record.candidate or min(
            self.flagged_by(GROUP_DISPARITY.code) or self.ranked, key=self.ranked.index
        )
        gaps = self.tables.rows(GroupGap, model=model, metric="selection_rate")
        if not (self.task.outputs and gaps):
            return labels
        uneven = max(reversed(gaps), key=lambda gap: gap.difference).label
        return {metric: None if label is None else uneven for metric, label in labels.items()}

    def figures(self) -> Iterator[tuple[str, Drawing]]:
        for column in self.columns.values():
            yield from self.drawings(column.choice, "compare", column)
