"""Features that move together, so that no explanation can tell them apart, or that give the target away."""

import math
from dataclasses import replace

import pandas as pd

from reportgen.errors import Irrelevant, NotApplicable
from reportgen.formatting import count, fixed, listing, number, percent
from reportgen.policy import Limits
from reportgen.record.schema import Finding, Measure, Record, Severity
from reportgen.record.tables import Rows, rows_of
from reportgen.stats.constraints import SPARE_ROWS
from reportgen.topics.check import Check, Result, audited_rows, explained_models, measured
from reportgen.topics.dependence.tables import Association, Identity, Leak
from reportgen.topics.wording import equation, names, sentences, subject_verb

EXPLANATIONS = ("importance", "shapley", "profiles", "interactions", "response", "cases")
CERTAIN_LEAK = 0.99


def strong_pairs(pairs: pd.DataFrame, limits: Limits) -> pd.DataFrame:
    return pairs[(pairs["association"].abs() >= limits.correlation) & (pairs["p_value"] < limits.significance)]


def _two_features(record: Record) -> None:
    if len(record.features) < 2:
        raise Irrelevant("Needs two features.")


def _correlated(record: Record) -> Result:
    pairs, limits = record.tables_of("dependence")[Association], record.settings.limits
    if pairs.empty:
        raise Irrelevant("Needs two features that vary.")
    if not (strong := rows_of(strong_pairs(pairs, limits), Association)):
        return measured([], pairs["association"].abs().max(), limits.correlation)
    first, *rest = strong
    others = f", as {'are' if rest[1:] else 'is'} {count(len(rest), 'other pair')}" if rest else ""
    each = (f"{row.feature} with {row.other} ({fixed(row.association, 2)})" for row in strong)
    finding = Finding(
        code=CORRELATED.code,
        severity=_severity(record),
        headline=f"{first.feature} and {first.other} are strongly associated ({fixed(first.association, 2)}){others}",
        message=f"These features move together, on a scale where 1 is lockstep: {listing(each, 5)}. Changing one while "
        "holding the other makes unlikely rows, so their partial dependence is less sure, and they share the credit "
        "in importance and attributions.",
        advice="Prefer their accumulated local effects (ALE), and their importance when shuffled as a group.",
        features=names(name for row in strong for name in (row.feature, row.other)),
        value=abs(first.association),
        limit=limits.correlation,
        measures=tuple(
            Measure(quantity=row.measure, value=row.association, features=(row.feature, row.other)) for row in strong
        ),
        evidence="dependence",
        weakens=EXPLANATIONS,
    )
    return Result([finding])


def _linear_identity(record: Record) -> Result:
    table = record.tables_of("dependence")[Identity]
    if audited_rows(record) <= SPARE_ROWS + 1:
        raise NotApplicable("There are too few rows to tell an identity from a coincidence.")
    if table.empty:
        return Result([], 0, 0)
    rules = [equation(terms) for _, terms in table.groupby("identity")]
    where = "in every row" if (table["rows"] == audited_rows(record)).all() else "in every row that has these values"
    finding = Finding(
        code=IDENTITY.code,
        severity=_severity(record),
        headline=f"{rules[0]} {where}"
        + (f", with {count(len(rules) - 1, 'more identity', 'more identities')}" if rules[1:] else ""),
        message=f"{sentences(f'{rule} {where}.' for rule in rules)} One of these columns cannot change unless another "
        "does, so the effect of each alone is undefined, and a model may split the credit among them in any way.",
        advice="Read them together, by their importance as a group. Dropping one of them loses no information.",
        features=names(table[["feature", "other"]].to_numpy().ravel()),
        value=len(rules),
        limit=0,
        measures=(Measure(quantity="identities", value=len(rules)),),
        evidence="dependence",
        weakens=EXPLANATIONS,
    )
    return Result([finding])


def _severity(record: Record) -> Severity:
    """With scores alone there is no explanation for dependence to weaken."""
    return "warning" if record.explained else "note"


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


CORRELATED = Check(
    "correlated-features",
    lambda limits: f"Two features have an association of {number(limits.correlation)} or more",
    _correlated,
    evidence_from=("data",),
    worst=_severity,
    needs=(_two_features,),
    ideals={"*": 0},
    rank=190,
)
IDENTITY = Check(
    "linear-identity",
    "A feature is an exact linear function of others",
    _linear_identity,
    worst=_severity,
    needs=(_two_features,),
    ideals={"identities": 0},
    rank=170,
)
TARGET_LEAK = Check(
    "target-leak",
    lambda limits: f"One feature explains {percent(limits.target_leak)} of the target, or an identifier is a feature",
    _target_leak,
    needs=(explained_models,),
    ideals={"determination": 0},
    rank=10,
)
