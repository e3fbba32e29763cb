"""Ways in which the answer can reach the model, so that the test flatters it."""

import math
from collections.abc import Iterator

import pandas as pd

from reportgen.checks.base import Check, Result, measured
from reportgen.checks.wording import sentences, subject_verb
from reportgen.errors import NotApplicable
from reportgen.formatting import count, number, percent
from reportgen.record import Finding, Record

NEARLY_ALL = 0.9
CERTAIN = 0.99


def _target_leak(record: Record) -> Result:
    leaks, limit = record.tables_of("dependence")["leaks"], record.settings.limits.target_leak
    read = {feature for model in record.models for feature in model.features}
    if not read:
        raise NotApplicable("Scores do not say which columns the model read; pass --model.")
    leaks = leaks[leaks["feature"].isin(read)]
    findings = list(_leak_findings(record, leaks, limit))
    if not findings and leaks["determination"].isna().all():
        raise NotApplicable("There are too few distinct rows, or too few with each outcome, to tell.")
    return Result(findings, leaks["determination"].max(), limit)


def _leak_findings(record: Record, leaks: pd.DataFrame, limit: float) -> Iterator[Finding]:
    target = record.task.target
    explained = leaks["determination"].mask(leaks["feature"] == target, 1).set_axis(leaks["feature"])
    if not (telling := explained[explained >= limit].sort_values(ascending=False, kind="stable")).empty:
        alone = f"{subject_verb(telling.index, 'alone explains', 'each explain')} {percent(telling.min())} of {target}"
        yield Finding(
            code=TARGET_LEAK.code,
            severity="critical" if telling.max() >= CERTAIN else "warning",
            headline=f"The target {target} is itself a feature"
            if target in telling
            else f"{alone}, which suggests a leak",
            message=sentences(
                f"{name} alone explains {percent(share)} of the variation in {target}."
                for name, share in telling.items()
            )
            + " A column this telling is often recorded after the outcome, or computed from it. If so, the test "
            "scores will not be met in use.",
            advice="Confirm that the value is known when the prediction is made. If it is not, refit without it.",
            models=_readers(record, set(telling.index)),
            features=tuple(telling.index),
            value=telling.max(),
            limit=limit,
            evidence="dependence",
        )
    if naming := tuple(leaks.loc[leaks["identifier"].astype(bool), "feature"]):
        yield Finding(
            code=TARGET_LEAK.code,
            severity="warning",
            headline=f"{subject_verb(naming, 'looks like an identifier and is a feature', 'look like identifiers and are features')}",
            message=f"{subject_verb(naming, 'names', 'name')} rows rather than describing them. A model can use an "
            "identifier to recall single rows, or the order in which they were collected, and neither helps on new rows.",
            advice="Refit without it.",
            models=_readers(record, set(naming)),
            features=naming,
            evidence="dependence",
        )


def _readers(record: Record, features: set[str]) -> tuple[str, ...]:
    return tuple(model.label for model in record.models if features.intersection(model.features))


def _overlap(record: Record) -> Result:
    found, limits = record.tables_of("drift")["overlap"].iloc[0], record.settings.limits
    rows, equal, shared = found["rows"], found["equal_rows"], found["shared_ids"]
    excess = max(equal - found["expected"], 0) / rows
    has_copies = bool(equal > 0 and excess >= limits.shared_rows and found["p_value"] < limits.significance)
    facts = []
    if has_copies:
        facts.append(
            f"{count(equal, 'test row')} ({percent(equal / rows)}) {'is a copy' if equal == 1 else 'are copies'} of training rows"
        )
    if shared > 0:
        facts.append(f"{count(shared, 'test row shares', 'test rows share')} an id with a training row")
    if not facts:
        return measured([], excess, limits.shared_rows)

    is_same = has_copies and equal >= NEARLY_ALL * rows
    chance = (
        f"Chance would make about {count(found['expected'], 'row')} equal in every feature and the target. "
        * has_copies
    )
    finding = Finding(
        code=OVERLAP.code,
        severity="critical" if is_same else "warning",
        headline=f"The audit ran on training rows: {facts[0]}" if is_same else ", and ".join(facts),
        message=f"Of {count(rows, 'test row')}, {', and '.join(facts).replace(' test row', '')}. {chance}A model tends to do "
        "better on what it has already seen, so the test scores may flatter it.",
        advice="Audit rows that took no part in fitting."
        if is_same
        else "Split the data by id, after removing repeated rows.",
        value=excess if has_copies else shared,
        limit=limits.shared_rows if has_copies else 0,
        evidence="drift",
    )
    return Result([finding])


def _time_overlap(record: Record) -> Result:
    later, limit = record.tables_of("drift")["overlap"]["later"].iloc[0], record.settings.limits.time_overlap
    if math.isnan(later):
        raise NotApplicable("Needs a date for the training rows and the test rows; pass --time.")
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
        evidence="drift",
    )
    return Result([finding] if later > limit else [], later, limit)


TARGET_LEAK = Check(
    "target-leak",
    lambda limits: (
        f"One feature explains {number(100 * limits.target_leak)}% of the target, or an identifier is a feature"
    ),
    _target_leak,
)
OVERLAP = Check(
    "train-test-overlap",
    lambda limits: (
        f"An id is in both sets, or {number(100 * limits.shared_rows)}% more rows are equal than chance gives"
    ),
    _overlap,
)
TIME_OVERLAP = Check("time-overlap", "Training rows are dated after a test row", _time_overlap)
