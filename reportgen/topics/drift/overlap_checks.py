"""Whether the test rows were kept apart from the training rows: by id, by content and in time."""

import math

from reportgen.errors import NotApplicable
from reportgen.formatting import count, listing, number, percent
from reportgen.policy import Limits
from reportgen.record.schema import Finding, Measure, Record
from reportgen.stats.disclosure import FEWEST_PEOPLE
from reportgen.topics.check import SLIGHT_COST, Check, Result, audited_rows, measured, training_rows
from reportgen.topics.drift.tables import Overlap, OverlapWorth, Twins
from reportgen.topics.wording import side_by_side

NEARLY_ALL = 0.9
TWINS = 10
"""The limit for near twins, in times that for equal rows, since nearness is weaker evidence."""
COPIED_RATIO, WIDESPREAD = 1 / 3, 0.2
"""Twins that differ more in outcome, and are less in excess, often arise from rows that come in batches: a note."""
NOTHING = ", worth next to nothing in the scores"


def has_copies(found: Overlap, limits: Limits) -> bool:
    return found.equal_rows > 0 and _excess(found) >= limits.shared_rows and found.p_value < limits.significance


def _excess(found: Overlap) -> float:
    return max(found.equal_rows - found.expected, 0) / found.rows


def _time_column(record: Record) -> None:
    if record.settings.time is None:
        raise NotApplicable("Needs a date for the training rows and the test rows; pass --time.")


def _not_compared(what: str, column: str | None) -> str:
    return (
        f"The {what} were not compared, since the training rows or the test rows have none in a column {column}. "
        "Give both tables that column, under that name."
    )


def _overlap(record: Record) -> Result:
    tables, limits = record.tables_of("drift"), record.settings.limits
    found, twins = tables.rows(Overlap)[0], tables.rows(Twins).one()
    rows, equal, shared = found.rows, found.equal_rows, found.shared_ids
    facts, measures, why, value, limit = [], [], "", shared, 0.0
    if shared > 0:
        facts.append(f"{count(shared, 'test row shares', 'test rows share')} an id with a training row")
        measures.append(Measure(quantity="shared_ids", value=shared))
    if is_copied := has_copies(found, limits):
        facts.append(f"{count(equal, 'test row is', 'test rows are')} also in training ({percent(equal / rows)})")
        measures.append(Measure(quantity="equal_rows", value=equal))
        expected = f"at most about {number(round(found.expected))}" if found.expected >= 1 else "next to none"
        why = f" They match in every feature and the target, as {expected} would by chance."
        value, limit = _excess(found), limits.shared_rows
    if twins:
        measures.append(Measure(quantity="twins", value=twins.excess))
    if twins and not (is_copied and twins.rows / twins.searched < 1.5 * equal / rows):
        facts.append(f"{percent(twins.rows / twins.searched)} of the test rows have a near twin in training")
        why += (
            f" A twin is under a tenth as far away as a row’s other neighbours, and twins differ in outcome "
            f"{percent(1 - twins.ratio)} less than those do. Rows that are oversampled before the split, or that come "
            "in batches, look like this."
        )
        value, limit = twins.excess, TWINS * limits.shared_rows
    unjudged = _not_compared("ids", record.settings.id) if record.settings.id and math.isnan(shared) else ""
    if not facts and record.settings.id is None and found.expected > (1 - limits.shared_rows) * rows:
        unjudged = "The rows have too few distinct values to tell a copy from a coincidence; pass --id."
    if not facts:
        return Result(unjudged=unjudged) if unjudged else measured([], _excess(found), limits.shared_rows)

    is_same = is_copied and equal >= NEARLY_ALL * rows
    is_weak = bool(twins and twins.ratio > COPIED_RATIO and twins.excess < WIDESPREAD) and not (is_copied or shared > 0)
    brief, full, cost = _worth(record, twins, (shared if shared > 0 else 0) + equal * is_copied)
    advice = "Split first, by id if there is one. Drop repeated rows, and oversample only the training rows."
    finding = Finding(
        code=OVERLAP.code,
        severity="critical" if is_same else "note" if is_weak else "warning",
        headline=f"The audit ran on training rows: {facts[shared > 0]}" if is_same else ", and ".join(facts) + brief,
        message=f"In a test of {count(rows, 'row')}, {listing(facts)}.{why} {full}",
        advice="Audit rows that took no part in fitting." if is_same else advice,
        value=value,
        limit=limit,
        cost=cost,
        measures=tuple(measures),
        evidence="drift",
    )
    return Result([finding], unjudged=unjudged)


def _worth(record: Record, twins: Twins | None, seen: float) -> tuple[str, str, float | None]:
    """The headline's end, the message's end and the cost, for the model that gains most."""
    worths, rows = record.tables.rows(OverlapWorth), audited_rows(record)
    if not (row := worths.largest("cost").one() or worths.one()):
        if not twins and seen < min(FEWEST_PEOPLE, SLIGHT_COST * rows):
            return NOTHING, "So few rows can hardly flatter the scores.", 0.0
        told = "A model tends to do better on what it has already seen, so the test scores may flatter it."
        if not twins and seen < FEWEST_PEOPLE:
            return "", told, None
        rest = "Too few other rows, or too few of one outcome, remain to tell by how much."
        return "; too few others of some outcome remain for an honest score", f"{told} {rest}", None
    title, (without, value) = record.task.title(record.task.headline), side_by_side(record, row.without, row.value)
    whole = f"the {count(twins.searched, 'row')} that were searched" if twins and twins.searched < rows else "all rows"
    told = f"On the other {count(row.rows, 'row')}, {row.model} has {title} {without}, against {value} on {whole}"
    if abs(row.cost) < SLIGHT_COST:
        return NOTHING, f"{told}, so the overlap hardly flatters it.", max(row.cost, 0)
    if row.cost < 0:
        return "", f"{told}. Those rows have the smaller loss, but may be easier ones.", None if twins else 0.0
    brief = f": without them, {row.model} has {title} {without} and not {value}"
    if math.isnan(row.cost):
        return brief, f"{told}.", None
    share = percent(row.cost)
    return f", worth {share} of the loss{brief}", f"{told}, so the overlap hides {share} of its loss.", row.cost


def _time_overlap(record: Record) -> Result:
    later, limit = record.tables_of("drift").rows(Overlap)[0].later, record.settings.limits.time_overlap
    if math.isnan(later):
        raise NotApplicable(_not_compared("dates", record.settings.time))
    finding = Finding(
        code=TIME_OVERLAP.code,
        severity="warning",
        headline=f"{percent(later)} of training rows are dated after the first test row",
        message=f"By {record.settings.time}, {percent(later)} of the training rows come after the earliest test row. "
        "The model has seen the period on which it is tested, which it never will in use, so the test scores may "
        "flatter it.",
        advice="Train on earlier rows and test on later ones.",
        value=later,
        limit=limit,
        measures=(Measure(quantity="later", value=later),),
        evidence="drift",
    )
    return Result([finding] if later > limit else [], later, limit)


OVERLAP = Check(
    "train-test-overlap",
    lambda limits: (
        f"An id is in both sets, {percent(limits.shared_rows)} more rows are equal than chance gives, or near twins "
        "share their outcome"
    ),
    _overlap,
    needs=(training_rows,),
    scope=lambda settings: ["ids"] if settings.id else [],
    ideals={"shared_ids": 0, "equal_rows": 0, "twins": 0},
    explains=("miscalibrated", "fragile", "weak-segment", "overfit", "drift"),
    rank=20,
)
TIME_OVERLAP = Check(
    "time-overlap",
    "Training rows are dated after a test row",
    _time_overlap,
    worst="warning",
    needs=(training_rows, _time_column),
    ideals={"later": 0},
    rank=30,
)
