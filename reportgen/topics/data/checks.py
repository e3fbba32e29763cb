"""Whether the test rows can carry the conclusions."""

from reportgen.errors import Irrelevant
from reportgen.formatting import count, listing, number, percent
from reportgen.record.schema import Finding, Record
from reportgen.topics.check import Check, Result, independent_units

VERY_FEW = 0.25
"""A class with under this part of the limit is a warning; above it the intervals tell the story well enough."""


def _few_rows(record: Record) -> Result:
    limit = record.settings.limits.min_rows
    data = record.source("data")
    assert data is not None
    size, unit = independent_units(data)
    fewest, fact = size, f"The test has only {count(size, unit)}"
    if size >= limit and record.task.classes:
        classes = record.tables_of("data")["target_distribution"]
        fewest, label = min(zip(classes.get("people", classes["rows"]), classes["level"], strict=True))
        fact = (
            f"The test has {'only ' * bool(fewest)}{count(fewest, unit)} of the class {record.task.class_name(label)}"
        )
    finding = Finding(
        code=FEW_ROWS.code,
        severity="warning" if size < limit or fewest < VERY_FEW * limit else "note",
        headline=fact,
        message=f"{fact}, and at least {number(limit)} are wanted. Scores are unsure, and a check that passed may "
        "simply have had too little to go on.",
        advice="Read the intervals rather than the estimates, and test on more rows if you can.",
        value=fewest,
        limit=limit,
        evidence="performance",
    )
    return Result([finding] if fewest < limit else [], fewest, limit)


def _imbalance(record: Record) -> Result:
    if not record.task.classes:
        raise Irrelevant("The target has no classes.")
    classes = record.tables_of("data")["target_distribution"].sort_values("share", kind="stable")
    classes["level"] = [record.task.class_name(label) for label in classes["level"]]
    # Among many classes, each is small even when they are even.
    limit = record.settings.limits.imbalance * min(5 / len(classes), 1)
    rare, least = classes[classes["share"] < limit], classes["share"].iloc[0]
    if rare.empty:
        return Result([], least, limit)
    shares = (f"{percent(row.share)} are in the class {row.level}" for row in rare.itertuples())
    finding = Finding(
        code=IMBALANCE.code,
        severity="note",
        headline=f"The class {rare['level'].iloc[0]} makes up only {percent(least)} of the test rows",
        message=f"Of the test rows, {listing(shares)}. "
        f"Always predicting {classes['level'].iloc[-1]} would be right {percent(classes['share'].iloc[-1])} of "
        "the time, so accuracy can hide a class that the model misses.",
        advice="Judge the model by its precision and recall for the rare class.",
        value=least,
        limit=limit,
        evidence="performance",
    )
    return Result([finding])


FEW_ROWS = Check(
    "few-rows",
    lambda limits: f"Under {count(limits.min_rows, 'test row')} or ids, in all or in one class",
    _few_rows,
    worst="warning",
    rank=70,
)
IMBALANCE = Check(
    "imbalance",
    lambda limits: f"A class has under {percent(limits.imbalance)} of the rows (less, among over 5 classes)",
    _imbalance,
    worst="note",
    rank=230,
)
