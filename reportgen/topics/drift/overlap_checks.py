"""Whether the test rows were kept apart from the training rows: by id, by content and in time."""

import math

from reportgen.errors import NotApplicable
from reportgen.formatting import count, listing, number, percent
from reportgen.policy import Limits
from reportgen.record.schema import Finding, Measure, Record
from reportgen.topics.check import Check, Result, audited_rows, measured, training_rows
from reportgen.topics.drift.tables import Overlap, OverlapWorth, Twins
from reportgen.topics.wording import side_by_side

NEARLY_ALL = 0.9
TWINS = 10
"""The limit for near twins, in times that for equal rows, since nearness is weaker evidence."""
SLIGHT = 0.01
UNMEASURED = "A model tends to do better on what it has already seen, so the test scores may flatter it."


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
        facts.append(f"{percent(twins.rows / twins.searched)} of test rows have a near twin in training")
        why += (
            f" A twin is under a tenth as far as the tenth nearest training row. Twins differ in outcome "
            f"{percent(1 - twins.ratio)} less than other neighbours do, as they would if rows had been oversampled or "
            "recorded twice before the split."
        )
        value, limit = twins.excess, TWINS * limits.shared_rows
    unjudged = _not_compared("ids", record.settings.id) if record.settings.id and math.isnan(shared) else ""
    if not facts and record.settings.id is None and found.expected > (1 - limits.shared_rows) * rows:
        unjudged = "The rows have too few distinct values to tell a copy from a coincidence; pass --id."
    if not facts:
        return Result(unjudged=unjudged) if unjudged else measured([], _excess(found), limits.shared_rows)

    is_same = is_copied and equal >= NEARLY_ALL * rows
    worths = tables.rows(OverlapWorth)
    worth = worths.largest("cost").one() or worths.one()
    brief, full = _worth(record, worth, twins.searched if twins else rows) if worth else ("", UNMEASURED)
    advice = "Split first, by id if there is one. Drop repeated rows, and oversample only the training rows."
    finding = Finding(
        code=OVERLAP.code,
        severity="critical" if is_same else "warning",
        headline=f"The audit ran on training rows: {facts[shared > 0]}" if is_same else ", and ".join(facts) + brief,
        message=f"In a test of {count(rows, 'row')}, {listing(facts)}.{why} {full}",
        advice="Audit rows that took no part in fitting." if is_same else advice,
        value=value,
        limit=limit,
        cost=worth.cost if worth and not math.isnan(worth.cost) else None,
        measures=tuple(measures),
        evidence="drift",
    )
    return Result([finding], unjudged=unjudged)


def _worth(record: Record, row: OverlapWorth, judged: int) -> tuple[str, str]:
    """For the headline and for the message, of the model that gains most."""
    title, (without, value) = record.task.title(record.task.headline), side_by_side(row.without, row.value)
    whole = "on all rows" if judged == audited_rows(record) else f"on all {count(judged, 'row')} that were searched"
    told = f"On the other {count(row.rows, 'row')}, {row.model} has {title} {without}, against {value} {whole}"
    if row.cost < SLIGHT:
        return ", with next to no effect on the scores", f"{told}, so the overlap hardly flatters it."
    hidden = "" if math.isnan(row.cost) else f": the overlap hides {percent(row.cost)} of its loss"
    return f"; without them {row.model} has {title} {without}, not {value}", f"{told}{hidden}."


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
    explains=("miscalibrated", "fragile", "weak-segment", "drift", "other-training-rows"),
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
