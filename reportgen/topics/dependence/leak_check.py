"""Features through which the answer can reach the model, so that the test flatters it."""

import pandas as pd

from reportgen.errors import NotApplicable
from reportgen.formatting import percent
from reportgen.record.schema import Finding, Record
from reportgen.topics.check import Check, Result, explained_models
from reportgen.topics.wording import sentences, subject_verb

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


TARGET_LEAK = Check(
    "target-leak",
    lambda limits: f"One feature explains {percent(limits.target_leak)} of the target, or an identifier is a feature",
    _target_leak,
    needs=(explained_models,),
    rank=10,
)
