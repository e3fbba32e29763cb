"""Classifiers that give nearly every row the same class."""

import pandas as pd

from reportgen.errors import Irrelevant
from reportgen.formatting import count
from reportgen.record.schema import Finding, Record, Severity
from reportgen.stats.metrics import DECISION_RATES, FEWEST_DECISIONS, is_one_decision
from reportgen.topics.check import Check, Result
from reportgen.topics.wording import likewise, sentences


def decision_counts(record: Record) -> dict[str, pd.Series]:
    """For each model, the test rows that it gives each class. An audit of the groups alone has them too."""
    table = record.tables.get("group_decisions")
    table = record.tables_of("performance")["confusion"] if table is None else table
    return {str(label): rows.groupby("predicted")["rows"].sum() for label, rows in table.groupby("model", sort=False)}


def _one_decision(record: Record) -> Result:
    if not record.task.classes:
        raise Irrelevant("The target has no classes.")
    counts = decision_counts(record)
    fewest = min(rows.sum() - rows.max() for rows in counts.values())
    facts = {label: _fact(record, label, rows) for label, rows in counts.items() if is_one_decision(rows)}
    if not facts:
        return Result([], fewest, FEWEST_DECISIONS)
    first = next(iter(facts))
    finding = Finding(
        code=ONE_DECISION.code,
        severity=_severity(record),
        headline=facts[first] + likewise(facts, [first]),
        message=f"{sentences(f'{fact}.' for fact in facts.values())} Accuracy, precision and recall then describe "
        "that one decision, however well the probabilities rank the rows."
        + (" Groups cannot differ in such rates, so those gaps are not judged." if record.settings.groups else ""),
        advice="Set --cutoff to the probability from which you will act."
        if record.task.positive
        else "Judge the model by its probabilities, or refit it with class weights.",
        models=tuple(facts),
        value=fewest,
        limit=FEWEST_DECISIONS,
        evidence="performance",
    )
    return Result([finding])


def _fact(record: Record, label: str, rows: pd.Series) -> str:
    others = rows.sum() - rows.max()
    extent = f"all but {others} of" if others else "all"
    return f"{label} predicts {record.task.class_name(str(rows.idxmax()))} for {extent} {count(rows.sum(), 'test row')}"


def _severity(record: Record) -> Severity:
    """A warning where the settings show that the decisions matter, and not only the probabilities."""
    settings, require = record.settings, record.settings.require
    gated = {*require.min, *require.max, *(rival.metric for rival in require.no_worse_than)}
    return "warning" if settings.cutoff is not None or settings.groups or gated & DECISION_RATES else "note"


ONE_DECISION = Check(
    "one-decision", f"Under {FEWEST_DECISIONS} test rows get any class but one", _one_decision, worst=_severity, rank=80
)
