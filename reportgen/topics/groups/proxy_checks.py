"""Which feature carries a gap between groups."""

from reportgen.formatting import number, percent
from reportgen.record.schema import Finding, Measure, Record
from reportgen.record.tables import Rows
from reportgen.topics.check import Check, Result, explained_models
from reportgen.topics.groups.checks import GROUP_DISPARITY, clear_gaps, group_columns
from reportgen.topics.groups.tables import PREDICTION, GroupGap, Proxy
from reportgen.topics.wording import grouped, likewise, sentences
from reportgen.views.vocabulary import Vocabulary

CARRIED = 1 / 3
APART = 0.4
"""In standard deviations of the predictions. It stands for the selection ratio, which a regression does not have."""


def _proxy(record: Record) -> Result:
    fired = {_gap_of(each.gap) for each in clear_gaps(record)}
    rows = Rows(
        row
        for row in record.tables_of("groups").rows(Proxy).largest("carried")
        if _gap_of(row) in fired or (row.metric == PREDICTION and row.size >= APART and row.feature != row.group)
    )
    # The gap in the selection rate is the plainest to tell.
    carrying = sorted((row for row in rows if row.carried >= CARRIED), key=lambda row: row.metric != "selection_rate")
    by_feature = grouped(((row.group, row.feature), row) for row in carrying)
    findings = [_finding(record, Rows(each)) for each in by_feature.values()]
    return Result(findings, rows[0].carried if rows else None, CARRIED)


def _gap_of(row: Proxy | GroupGap) -> tuple[str | None, ...]:
    return row.model, row.group, row.metric, row.label


def _finding(record: Record, rows: Rows[Proxy]) -> Finding:
    told = [rows.first(model=model) for model in rows.distinct("model")]
    first, is_itself = told[0], told[0].feature == told[0].group
    share = "all" if first.carried >= 0.995 else percent(first.carried)
    gap = f"{share} of the gap in {_title(record, first)} between {first.level} and {first.other}"
    if is_itself:
        headline, how = f"{first.model} reads {first.group} itself, which carries {gap}", ""
    else:
        headline = f"{first.feature} gives {first.group} away, and in {first.model} carries {gap}"
        how = f"{first.feature} tells these groups apart, with an association of {number(first.association, 2)}. "
    facts = (
        f"Were {'it' if how else row.feature} distributed alike in {row.level} and {row.other}, their gap in "
        f"{_title(record, row)} under {row.model} would go from {_shown(record, row, row.gap)} to "
        f"{_shown(record, row, row.gap * (1 - row.carried))}."
        for row in told
    )
    return Finding(
        code=PROXY.code,
        severity="warning",
        headline=headline + likewise(rows.values("model"), [first.model]),
        message=f"{how}{sentences(facts)} That shows how the gap arises, and not whether it is justified.",
        advice=f"Have someone who answers for fairness decide whether {first.feature} may be used. After a refit "
        "without it, audit again, since other features may take its place.",
        models=tuple(rows.distinct("model")),
        features=tuple(dict.fromkeys([first.feature, first.group])),
        value=first.carried,
        limit=CARRIED,
        measures=tuple(
            Measure(quantity="carried", value=row.carried, model=row.model, features=(row.feature, row.group))
            for row in told
        ),
        evidence="groups",
    )


def _title(record: Record, row: Proxy) -> str:
    title = "mean prediction" if row.metric == PREDICTION else record.task.title(row.metric)
    return title + (f" for {row.label}" if record.task.outputs else "")


def _shown(record: Record, row: Proxy, gap: float) -> str:
    return Vocabulary(record).change(gap) if row.label is None else f"{number(100 * gap, 2)} points"


PROXY = Check(
    "proxy",
    lambda limits: (
        f"A feature that gives the group away (association {number(limits.proxy)}) carries a third of a disparity"
    ),
    _proxy,
    evidence_from=("data",),
    worst="warning",
    needs=(group_columns, explained_models),
    scope=GROUP_DISPARITY.scope,
    ideals={"carried": 0},
    explains=(GROUP_DISPARITY.code,),
    rank=39,
)
