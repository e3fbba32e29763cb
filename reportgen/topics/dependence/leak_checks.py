"""Features that give the target away."""

import math
from dataclasses import replace

from reportgen.errors import NotApplicable
from reportgen.formatting import percent
from reportgen.record.schema import Finding, Measure, Record
from reportgen.record.tables import Rows
from reportgen.topics.check import Check, Result, explained_models
from reportgen.topics.dependence.tables import Leak
from reportgen.topics.wording import names, sentences, subject_verb

CERTAIN_LEAK = 0.99


def _target_leak(record: Record) -> Result:
    leaks, limit = record.tables_of("dependence").rows(Leak), record.settings.limits.target_leak
    read, target = {feature for model in explained_models(record) for feature in model.features}, record.task.target
    leaks = Rows(
        replace(row, determination=1) if row.feature == target else row for row in leaks if row.feature in read
    )
    known = leaks.largest("determination")
    telling = Rows(row for row in known if row.determination >= limit)
    findings = [_telling(record, telling)] if telling else []
    if identifiers := leaks.where(identifier=True):
        findings.append(_identifying(record, names(identifiers.values("feature"))))
    if not findings and not known:
        raise NotApplicable("There are too few distinct rows, or too few with each outcome, to tell.")
    return Result(findings, max(known.values("determination"), default=math.nan), limit)


def _telling(record: Record, rows: Rows[Leak]) -> Finding:
    target, features = record.task.target, names(rows.values("feature"))
    facts = [f"{row.feature} alone explains {percent(row.determination)} of the variation in {target}" for row in rows]
    return Finding(
        code=TARGET_LEAK.code,
        severity="critical" if rows[0].determination >= CERTAIN_LEAK else "warning",
        headline=f"The target {target} is itself a feature" if target in features else f"A likely leak: {facts[0]}",
        message=f"{sentences(f'{fact}.' for fact in facts)} A column this telling is often recorded after the "
        "outcome, or computed from it. If so, the test scores will not be met in use.",
        advice="Confirm that the value is known when the prediction is made. If it is not, refit without it.",
        models=_readers(record, set(features)),
        features=features,
        value=rows[0].determination,
        limit=record.settings.limits.target_leak,
        measures=tuple(
            Measure(quantity="determination", value=row.determination, features=(row.feature,)) for row in rows
        ),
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
    ideals={"determination": 0},
    rank=10,
)
