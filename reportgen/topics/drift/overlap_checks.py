"""Whether the test rows were kept apart from the training rows: by id, by content and in time."""

import math

from reportgen.errors import NotApplicable
from reportgen.formatting import count, listing, number, percent
from reportgen.record.schema import Finding, Measure, Record
from reportgen.topics.check import Check, Result, measured, training_rows
from reportgen.topics.drift.tables import Overlap

NEARLY_ALL = 0.9


def _rows_told_apart(record: Record) -> None:
    """Where chance alone gives nearly every test row a twin, no number of copies could stand out."""
    found, limit = record.tables.rows(Overlap).one(), record.settings.limits.shared_rows
    if found and record.settings.id is None and found.expected > (1 - limit) * found.rows:
        raise NotApplicable("The rows have too few distinct values to tell a copy from a coincidence; pass --id.")


def _time_column(record: Record) -> None:
    if record.settings.time is None:
        raise NotApplicable("Needs a date for the training rows and the test rows; pass --time.")


def _not_compared(what: str, column: str | None) -> str:
    return (
        f"The {what} were not compared, since the training rows or the test rows have none in a column {column}. "
        "Give both tables that column, under that name."
    )


def _overlap(record: Record) -> Result:
    found, limits = record.tables_of("drift").rows(Overlap)[0], record.settings.limits
    rows, equal, shared = found.rows, found.equal_rows, found.shared_ids
    excess = max(equal - found.expected, 0) / rows
    has_copies = equal > 0 and excess >= limits.shared_rows and found.p_value < limits.significance
    facts, measures, by_chance = [], [], ""
    if shared > 0:
        facts.append(f"{count(shared, 'test row shares', 'test rows share')} an id with a training row")
        measures.append(Measure(quantity="shared_ids", value=shared))
    if has_copies:
        facts.append(f"{count(equal, 'test row is', 'test rows are')} also in training ({percent(equal / rows)})")
        measures.append(Measure(quantity="equal_rows", value=equal))
        expected = f"about {number(round(found.expected))}" if found.expected >= 1 else "next to none"
        by_chance = f" They match in every feature and the target, as {expected} would by chance."
    unjudged = _not_compared("ids", record.settings.id) if record.settings.id and math.isnan(shared) else ""
    if not facts:
        return Result(unjudged=unjudged) if unjudged else measured([], excess, limits.shared_rows)

    is_same = has_copies and equal >= NEARLY_ALL * rows
    advice = "Audit rows that took no part in fitting." if is_same else "Drop repeated rows, and split the data by id."
    finding = Finding(
        code=OVERLAP.code,
        severity="critical" if is_same else "warning",
        headline=f"The audit ran on training rows: {facts[-1]}" if is_same else ", and ".join(facts),
        message=f"In a test of {count(rows, 'row')}, {listing(facts)}.{by_chance} A model tends to do better on "
        "what it has already seen, so the test scores may flatter it.",
        advice=advice,
        value=excess if has_copies else shared,
        limit=limits.shared_rows if has_copies else 0,
        measures=tuple(measures),
        evidence="drift",
    )
    return Result([finding], unjudged=unjudged)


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
    lambda limits: f"An id is in both sets, or {percent(limits.shared_rows)} more rows are equal than chance gives",
    _overlap,
    needs=(training_rows, _rows_told_apart),
    scope=lambda settings: ["ids"] if settings.id else [],
    ideals={"shared_ids": 0, "equal_rows": 0},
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
