"""Ways in which the answer can reach the model, so that the test flatters it."""

import math

import pandas as pd

from reportgen.checks.base import Check, Result, explained_models, measured
from reportgen.checks.wording import sentences, subject_verb
from reportgen.errors import NotApplicable
from reportgen.formatting import count, listing, number, percent
from reportgen.record import Finding, Record

NEARLY_ALL = 0.9
CERTAIN = 0.99


def _target_leak(record: Record) -> Result:
    leaks, limit = record.tables_of("dependence")["leaks"], record.settings.limits.target_leak
    read = {feature for model in explained_models(record) for feature in model.features}
    leaks = leaks[leaks["feature"].isin(read)].set_index("feature")
    explained = leaks["determination"].mask(leaks.index == record.task.target, 1)
    telling = explained[explained >= limit].sort_values(ascending=False, kind="stable")
    findings = [_telling(record, telling)] if len(telling) else []
    if identifiers := tuple(leaks.index[leaks["identifier"].astype(bool)]):
        findings.append(_identifying(record, identifiers))
    if not findings and explained.isna().all():
        raise NotApplicable("There are too few distinct rows, or too few with each outcome, to tell.")
    return Result(findings, explained.max(), limit)


def _telling(record: Record, shares: pd.Series) -> Finding:
    target = record.task.target
    facts = [f"{name} alone explains {percent(share)} of the variation in {target}" for name, share in shares.items()]
    return Finding(
        code=TARGET_LEAK.code,
        severity="critical" if shares.max() >= CERTAIN else "warning",
        headline=f"The target {target} is itself a feature" if target in shares else f"A likely leak: {facts[0]}",
        message=f"{sentences(f'{fact}.' for fact in facts)} A column this telling is often recorded after the "
        "outcome, or computed from it. If so, the test scores will not be met in use.",
        advice="Confirm that the value is known when the prediction is made. If it is not, refit without it.",
        models=_readers(record, set(shares.index)),
        features=tuple(shares.index),
        value=shares.max(),
        limit=record.settings.limits.target_leak,
        evidence="dependence",
    )


def _identifying(record: Record, features: tuple[str, ...]) -> Finding:
    return Finding(
        code=TARGET_LEAK.code,
        severity="warning",
        headline=f"Among the features, {subject_verb(features, 'looks like an identifier', 'look like identifiers')}",
        message=f"{subject_verb(features, 'names', 'name')} rows rather than describing them. A model can use an "
        "identifier to recall single rows, or the order in which they were collected. Neither helps on new rows.",
        advice="Refit without identifiers. If one is in fact a measurement, give its unit in the setting units.",
        models=_readers(record, set(features)),
        features=features,
        evidence="dependence",
    )


def _readers(record: Record, features: set[str]) -> tuple[str, ...]:
    return tuple(model.label for model in record.models if features.intersection(model.features))


def _overlap(record: Record) -> Result:
    found, limits = record.tables_of("drift")["overlap"].iloc[0], record.settings.limits
    rows, equal, shared = found["rows"], found["equal_rows"], found["shared_ids"]
    excess = max(equal - found["expected"], 0) / rows
    has_copies = bool(equal > 0 and excess >= limits.shared_rows and found["p_value"] < limits.significance)
    facts, chance = [], ""
    if shared > 0:
        facts.append(f"{count(shared, 'test row shares', 'test rows share')} an id with a training row")
    if has_copies:
        facts.append(f"{count(equal, 'test row is', 'test rows are')} also in training ({percent(equal / rows)})")
        chance = f" They match in every feature and the target, as {_by_chance(found['expected'])} would by chance."
    if not facts:
        return measured([], excess, limits.shared_rows)

    is_same = has_copies and equal >= NEARLY_ALL * rows
    advice = "Audit rows that took no part in fitting." if is_same else "Drop repeated rows, and split the data by id."
    finding = Finding(
        code=OVERLAP.code,
        severity="critical" if is_same else "warning",
        headline=f"The audit ran on training rows: {facts[-1]}" if is_same else ", and ".join(facts),
        message=f"In a test of {count(rows, 'row')}, {listing(facts)}.{chance} A model tends to do better on what "
        "it has already seen, so the test scores may flatter it.",
        advice=advice,
        value=excess if has_copies else shared,
        limit=limits.shared_rows if has_copies else 0,
        evidence="drift",
    )
    return Result([finding])


def _by_chance(expected: float) -> str:
    return f"about {number(round(expected))}" if expected >= 1 else "next to none"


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
    lambda limits: f"One feature explains {percent(limits.target_leak)} of the target, or an identifier is a feature",
    _target_leak,
)
OVERLAP = Check(
    "train-test-overlap",
    lambda limits: f"An id is in both sets, or {percent(limits.shared_rows)} more rows are equal than chance gives",
    _overlap,
)
TIME_OVERLAP = Check("time-overlap", "Training rows are dated after a test row", _time_overlap)
