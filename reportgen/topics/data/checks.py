"""Whether the test rows can carry the conclusions."""

import math

from reportgen.errors import Irrelevant
from reportgen.formatting import count, listing, number, percent
from reportgen.record.schema import Finding, Measure, Record
from reportgen.topics.check import HANDFUL, Check, Result, independent_units
from reportgen.topics.data.tables import TargetBin

VERY_FEW = 0.25
"""With under this part of the limit outside the largest class, every score is unsure. Above it the intervals tell
the story well enough, unless a class has a mere handful."""


def _few_rows(record: Record) -> Result:
    limit, data = record.settings.limits.min_rows, record.source("data")
    assert data is not None
    size, unit = independent_units(data)
    fewest, level, fact = size, None, f"The test has only {count(size, unit)}"
    events = size
    if size >= limit and record.task.has_classes:
        classes = sorted((row.people, str(row.level)) for row in record.tables_of("data").rows(TargetBin))
        (fewest, level), events = classes[0], sum(people for people, _ in classes[:-1])
        amount = f"{'only ' * bool(fewest)}{count(fewest, unit)}"
        fact = f"The test has {amount} of the class {record.task.class_name(level)}"
    elif size >= limit and data.events is not None:
        fewest, level, events = data.events, "not 0", data.events
        fact = f"The test has {'only ' * bool(fewest)}{count(fewest, unit)} in which {record.task.target} is not 0"
    finding = Finding(
        code=FEW_ROWS.code,
        severity="warning" if size < limit or events < VERY_FEW * limit or fewest <= HANDFUL else "note",
        headline=fact,
        message=f"{fact}, and at least {number(limit)} are wanted. Scores are unsure, and a check that passed may "
        "simply have had too little to go on.",
        advice="Read the intervals rather than the estimates, and test on more rows if you can.",
        value=fewest,
        limit=limit,
        measures=(Measure(quantity=f"{unit}s", value=fewest, level=level),),
        evidence="performance",
    )
    return Result([finding] if fewest < limit else [], fewest, limit)


def _imbalance(record: Record) -> Result:
    if not record.task.has_classes:
        raise Irrelevant("The target has no classes.")
    classes = sorted(record.tables_of("data").rows(TargetBin), key=lambda row: row.share)
    name = {row: record.task.class_name(str(row.level)) for row in classes}
    # Among many classes, each is small even when they are even.
    limit = record.settings.limits.imbalance * min(5 / len(classes), 1)
    rare, least = [row for row in classes if row.share < limit], classes[0].share
    if not rare:
        return Result([], least, limit)
    finding = Finding(
        code=IMBALANCE.code,
        severity="note",
        headline=f"The class {name[rare[0]]} makes up only {percent(least)} of the test rows",
        message=f"Of the test rows, {listing(f'{percent(row.share)} are in the class {name[row]}' for row in rare)}. "
        f"Always predicting {name[classes[-1]]} would be right {percent(classes[-1].share)} of the time, so accuracy "
        "can hide a class that the model misses.",
        advice="Judge the model by its precision and recall for the rare class.",
        value=least,
        limit=limit,
        measures=tuple(Measure(quantity="share", value=row.share, level=row.level) for row in rare),
        evidence="performance",
    )
    return Result([finding])


FEW_ROWS = Check(
    "few-rows",
    lambda limits: f"Under {count(limits.min_rows, 'test row')} or ids, in all, in one class, or with an event",
    _few_rows,
    worst="warning",
    ideals={"*": math.inf},
    rank=70,
)
IMBALANCE = Check(
    "imbalance",
    lambda limits: f"A class has under {percent(limits.imbalance)} of the rows (less, among over 5 classes)",
    _imbalance,
    worst="note",
    ideals={"share": math.inf},
    rank=230,
)
