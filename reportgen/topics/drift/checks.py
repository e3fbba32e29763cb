"""Whether the test rows are like the training rows, and were kept apart from them: by id, by content and in time."""

import math
from typing import NamedTuple

from reportgen.errors import Irrelevant, NotApplicable
from reportgen.formatting import count, listing, number, percent
from reportgen.record.schema import Finding, Measure, Record
from reportgen.record.tables import Rows, Tables
from reportgen.settings import Settings
from reportgen.topics.check import Check, Result, measured, training_rows
from reportgen.topics.drift.tables import Overlap, Shift
from reportgen.topics.robustness.tables import UnseenLevels
from reportgen.topics.wording import names, sentences, subject_verb

NEARLY_ALL = 0.9


class NewLevels(NamedTuple):
    model: str
    feature: str
    share: float
    examples: str
    evidence: str


def judged_shifts(tables: Tables, settings: Settings) -> Rows[Shift]:
    """Largest first. Time moves on by design, and predictions for training rows differ as the model has seen those."""
    rows = tables.rows(Shift).largest("psi")
    return Rows(row for row in rows if row.kind != "prediction" and row.name not in (settings.time, settings.id))


def large_shifts(shifts: Rows[Shift], settings: Settings) -> Rows[Shift]:
    least, significance = min(settings.limits.drift_note, settings.limits.drift), settings.limits.significance
    return Rows(row for row in shifts if row.psi >= least and row.p_value < significance)


def _drift(record: Record) -> Result:
    shifts, limits = judged_shifts(record.tables_of("drift"), record.settings), record.settings.limits
    shifted = large_shifts(shifts, record.settings)
    by_size = {
        is_large: Rows(row for row in shifted if (row.psi >= limits.drift) == is_large) for is_large in (False, True)
    }
    findings = [
        Finding(
            code=DRIFT.code,
            severity="warning" if is_large else "note",
            headline=f"{subject_verb(rows.values('name'), 'has', 'have')} shifted "
            f"{'' if is_large else 'somewhat '}since "
            f"training (stability index {'up to ' * (len(rows) > 1)}{number(rows[0].psi, 2)})",
            message=f"The test rows are distributed differently from the training rows in "
            f"{listing(f'{row.name} ({number(row.psi, 2)})' for row in rows)}. The number is the "
            f"population stability index: 0 is no change, and {number(limits.drift)} or more is a large one. The model "
            "learnt from a different mix of cases than it is tested on.",
            advice="Find out whether the cases changed or the way they are recorded, and which set is like real use.",
            features=tuple(rows.where(kind="feature").values("name")),
            value=rows[0].psi,
            limit=limits.drift if is_large else min(limits.drift_note, limits.drift),
            measures=tuple(Measure(quantity="psi", value=row.psi, features=(row.name,)) for row in rows),
            evidence="drift",
        )
        for is_large, rows in by_size.items()
        if rows
    ]
    return measured(findings, max(shifts.values("psi"), default=math.nan), limits.drift)


def _unseen_levels(record: Record) -> Result:
    found, limit = _new_levels(record), record.settings.limits.unseen_levels
    if not (unseen := sorted((row for row in found if row.share > 0), key=lambda row: -row.share)):
        return Result([], 0 if found else math.nan, limit)
    features, worst = names(row.feature for row in unseen), unseen[0]
    tested = "test rows, by weight," if record.settings.weight or record.settings.exposure else "test rows"
    facts = (
        f"In {row.feature}, {percent(row.share)} of {tested} have a level that was not met in training"
        + (f", such as {row.examples}." if row.examples else ".")
        for row in (next(row for row in unseen if row.feature == name) for name in features)
    )
    others = f", and some in {count(len(features) - 1, 'other feature')}" if features[1:] else ""
    finding = Finding(
        code=UNSEEN_LEVELS.code,
        severity="warning" if worst.share >= limit else "note",
        headline=f"{percent(worst.share)} of {tested} have a level of {worst.feature} new to the model{others}",
        message=f"{sentences(facts)} The model learnt nothing about such levels, and falls back on a default for them.",
        advice="Check for a change of spelling or coding. If the levels are truly new, refit with rows that have them.",
        models=names(row.model for row in unseen),
        features=features,
        value=worst.share,
        limit=limit,
        measures=tuple(
            Measure(quantity="unseen", value=row.share, model=row.model, features=(row.feature,)) for row in unseen
        ),
        evidence=worst.evidence,
    )
    return Result([finding])


def _known_levels(record: Record) -> None:
    """The models may tell which levels they were fitted on. Where they cannot, the training rows must."""
    if not any(feature.kind == "categorical" for feature in record.features):
        raise Irrelevant("No feature has levels.")
    if not record.explained or (UnseenLevels in record.tables and not record.tables.has(UnseenLevels)):
        training_rows(record)


def _new_levels(record: Record) -> list[NewLevels]:
    """What each model tells of its own levels, and for the rest what the training rows hold."""
    told = record.tables.rows(UnseenLevels)
    rows = [NewLevels(row.model, row.feature, row.share, row.examples, "robustness") for row in told]
    for shift in record.tables.rows(Shift, kind="feature"):
        for model in record.models if not math.isnan(shift.unseen) else ():
            if shift.name in model.features or model.engine is None:
                rows.append(NewLevels(model.label, shift.name, shift.unseen, "", "drift"))
    categorical = {feature.name for feature in record.features if feature.kind == "categorical"}
    if categorical - {row.feature for row in rows} and not any(row.share for row in rows):
        # Where the source that would cover the rest was left out or failed, this says so.
        record.tables_of("drift" if record.source("train") else "robustness")
    first: dict[tuple[str, str], NewLevels] = {}
    return [row for row in rows if first.setdefault((row.model, row.feature), row) is row]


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


DRIFT = Check(
    "drift",
    lambda limits: (
        f"A feature or the target has a stability index of {number(limits.drift)} "
        f"(a note from {number(limits.drift_note)})"
    ),
    _drift,
    evidence_from=("data", "train"),
    worst="warning",
    needs=(training_rows,),
    ideals={"psi": 0},
    rank=130,
)
UNSEEN_LEVELS = Check(
    "unseen-levels",
    lambda limits: f"Rows have levels not met in training (a note under {percent(limits.unseen_levels)} of rows)",
    _unseen_levels,
    worst="warning",
    needs=(_known_levels,),
    ideals={"unseen": 0},
    rank=140,
)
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
