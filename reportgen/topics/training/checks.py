"""Whether the models were fitted on the training rows, and on those alone."""

import math
from typing import NamedTuple

from reportgen.errors import Irrelevant, NotApplicable
from reportgen.formatting import number, percent
from reportgen.record.schema import Finding, Measure, Record, Severity
from reportgen.record.tables import Rows
from reportgen.topics.check import Check, Result
from reportgen.topics.costs import loss_title
from reportgen.topics.training.tables import Trace
from reportgen.topics.wording import grouped, likewise, sentences, subject_verb

WITH_TEST = {
    "test": "the test rows",
    "both": "the training and the test rows together",
    "more": "the test rows among others",
}
SIGNS = {
    "leaves": "The counts in the leaves of {model} are those of {table}",
    "leaf counts": "The leaves of {model} are filled as by rows with the very features of {table}",
    "rows": "The rows that {model} stores, with their outcomes, are {table}",
    "statistics": "The statistics in {owner} are exactly those of {table}",
    "residuals": "The residuals of {model} cancel out over {table}, as they do where a model is fitted",
    "count": "{model} remembers as many rows as there are in {table}",
}
HOLD_OUT = (
    "Audit on rows that were held out, or pass all rows with --cv 5, which refits the model and scores each row "
    "without it."
)
MORE_ROWS = 1.1
"""With this many times the training rows, a model may have seen those and others, as after oversampling."""


class Case(NamedTuple):
    severity: Severity
    fact: str
    """Follows "was" or "were"."""
    meaning: str
    advice: str


SEEN = Case(
    "critical",
    "fitted on the test rows, so the scores are not those of new rows",
    "A model does better on rows that it has seen, so every score here flatters it, a flexible model most.",
    HOLD_OUT,
)
PERHAPS_SEEN = Case(
    "warning",
    "fitted on the test rows, at least in part",
    "The final estimator does not show for certain what it saw. If it was fitted on the same rows, as in one "
    "pipeline, every score here flatters it.",
    HOLD_OUT,
)
PREPARED = Case(
    "note",
    "fitted on training rows, but after preprocessing that saw the test rows",
    "The final estimator did not see them. Such a step learns no outcome, so the scores are hardly flattered.",
    "Fit the preprocessing on the training rows alone.",
)
STALE = Case(
    "warning",
    "fitted on other values than the training rows hold",
    "The model is older than the data, or the training table is not its own. What this report says of drift, overlap "
    "and overfitting rests on that table.",
    "Refit on today’s data, or pass as --train the rows that the model was fitted on.",
)
WIDER = STALE._replace(severity="note", fact="fitted on more rows than the training table has, with other values")


def _memory(record: Record) -> None:
    if record.settings.cv is not None:
        raise Irrelevant("Cross-validation refits the models without the rows that score them.")
    are_opaque = all(model.family in ("function", "scores") for model in record.models)
    if not record.tables.has(Trace) and (Trace in record.tables or are_opaque):
        raise NotApplicable("Needs a model that keeps a trace of its training rows, as trees and scalers do.")


def _other_training_rows(record: Record) -> Result:
    traces = record.tables_of("training").rows(Trace)
    judged = (_judged(record, traces.where(model=model)) for model in record.ranking)
    findings = [_finding(record, *each) for each in grouped(filter(None, judged)).items()]
    silent = [model for model in record.ranking if not traces.one(model=model)]
    return Result(findings, remark=f"{subject_verb(silent, 'keeps', 'keep')} no trace of its rows." if silent else "")


def _judged(record: Record, traces: Rows[Trace]) -> tuple[Case, Trace] | None:
    seen = Rows(each for each in traces if each.fitted_on in WITH_TEST)
    if proof := next((each for each in seen if each.sign in ("leaves", "rows", "residuals")), None):
        return SEEN, proof
    if seen:
        is_clean = any(each.sign != "statistics" for each in traces.where(fitted_on="train"))
        return (PREPARED if is_clean else PERHAPS_SEEN), seen[0]
    if moved := traces.where(fitted_on="other"):
        trace, train = (moved.largest("cost") or moved)[0], record.source("train")
        return (WIDER if train and trace.rows > MORE_ROWS * (train.rows or 0) else STALE), trace
    return None


def _finding(record: Record, case: Case, traces: list[Trace]) -> Finding:
    rows, first = Rows(traces), traces[0]
    headline = f"{subject_verb(rows.values('model'), 'was', 'were')} {case.fact}"
    if case is STALE:
        first = (rows.largest("cost") or rows)[0]
        headline = f"{first.model} looks stale: it learnt other values of {first.feature} than the tables hold"
        headline += likewise(rows.values("model"), [first.model])
    return Finding(
        code=OTHER_TRAINING_ROWS.code,
        severity=case.severity,
        headline=headline,
        message=f"{sentences(_evidence(each, record) for each in traces)} {case.meaning}",
        advice=case.advice,
        models=tuple(rows.values("model")),
        features=tuple(filter(None, rows.distinct("feature"))),
        cost=first.cost if first.cost > 0 else None,
        measures=tuple(
            Measure(quantity="shift", value=each.shift, model=each.model, features=(str(each.feature),))
            for each in rows.largest("shift")
        ),
        evidence="performance",
    )


def _evidence(trace: Trace, record: Record) -> str:
    owner = f"the {trace.step} of {trace.model}" if trace.step else trace.model
    if trace.fitted_on in WITH_TEST:
        return SIGNS[trace.sign].format(model=trace.model, owner=owner, table=WITH_TEST[trace.fitted_on]) + "."
    return f"In what {owner} remembers, {_move(trace, record)}."


def _move(trace: Trace, record: Record) -> str:
    if math.isnan(trace.shift):
        return f"{trace.feature} lay elsewhere"
    move = f"{number(abs(trace.shift), 2)} standard deviations {'higher' if trace.shift > 0 else 'lower'}"
    repair = f"; allowing for that takes {percent(trace.cost)} off the {loss_title(record, trace.model)}"
    return f"{trace.feature} was {move}{repair * (trace.cost >= 0.005)}"


OTHER_TRAINING_ROWS = Check(
    "other-training-rows",
    "What a model remembers shows the test rows, or clearly other values than the training rows hold",
    _other_training_rows,
    needs=(_memory,),
    ideals={"shift": 0},
    explains=("miscalibrated", "weak-segment", "no-skill", "overfit", "prior-shift"),
    rank=5,
)
