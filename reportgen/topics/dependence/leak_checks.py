"""Features that give the target away."""

import math

from reportgen.errors import NotApplicable
from reportgen.formatting import listing, percent
from reportgen.record.schema import Finding, Measure, Record, Severity
from reportgen.record.tables import Rows
from reportgen.topics.check import Check, Result, explained_models
from reportgen.topics.dependence.search import CERTAIN
from reportgen.topics.dependence.tables import Giveaway, Leak, Refit
from reportgen.topics.wording import names, sentences, side_by_side, subject_verb

ADVICE = "Confirm that the value is known when the prediction is made. If it is not, refit without it."
QUANTITIES = {"fit": "determination", "missing": "missingness", "isolates": "isolated", "step": "isolated"}


def _target_leak(record: Record) -> Result:
    tables, target = record.tables_of("dependence"), record.task.target
    read = {feature for model in explained_models(record) for feature in model.features}
    leaks = Rows(row for row in tables.rows(Leak) if row.feature in read)
    found = [row for row in tables.rows(Giveaway) if read.issuperset(_features(row)) and target not in _features(row)]
    if target in read:
        found.insert(0, Giveaway(feature=target, other=None, sign="fit", operation=None, level=None, share=1))
    findings = []
    if telling := [row for row in found if row.sign != "dominant"]:
        findings.append(_telling(record, telling))
    elif flawless := tables.rows(Refit, without="none"):
        findings.append(_flawless(record, flawless))
    if dominant := [row for row in found if row.sign == "dominant"]:
        findings.append(_dominant(record, dominant))
    if identifiers := leaks.where(identifier=True):
        findings.append(_identifying(record, names(identifiers.values("feature"))))
    known = leaks.largest("determination")
    if not findings and not known:
        raise NotApplicable("There are too few distinct rows, or too few with each outcome, to tell.")
    value, limit = max(known.values("determination"), default=math.nan), record.settings.limits.target_leak
    return Result(findings, value, limit, "Other features tell nearly as much." if value >= limit else "")


def _features(row: Giveaway) -> tuple[str, ...]:
    return (row.feature,) if row.other is None else (row.feature, row.other)


def _name(row: Giveaway) -> str:
    return f" {row.operation} ".join(_features(row))


def _fact(row: Giveaway, target: str) -> str:
    name, share = _name(row), percent(row.share)
    explained = f"the variation in {target}" if row.level is None else f"whether {target} is {row.level}"
    return {
        "fit": f"{name}{'' if row.other else ' alone'} explains {share} of {explained}",
        "missing": f"whether {name} is missing explains {share} of {explained}",
        "isolates": f"{name} alone picks out {share} of the rows where {target} is {row.level}, and hardly any other",
        "step": f"a threshold on {name} picks out {share} of the rows at one end of {target}, and hardly any other",
        "completes": f"with {name}, the fit to {target} is nearly perfect",
        "dominant": f"{name} explains {share} of what the other features leave of {target}",
    }[row.sign]


def _finding(record: Record, rows: list[Giveaway], severity: Severity, headline: str, reason: str) -> Finding:
    """Its cost is that for the best model that reads the features."""
    features = names(name for row in rows for name in _features(row))
    readers, is_note = _readers(record, set(features)), severity == "note"
    refits = record.tables.rows(Refit, without="dominant" if is_note else "leaks")
    refit = next((refits.one(model=label) for label in record.ranking if label in readers), None)
    left_out = [row for row in record.tables.rows(Giveaway) if is_note or row.sign != "dominant"]
    without = listing(names(name for row in left_out for name in _features(row)))
    worth = f" Without {without}, {_against(record, refit)}." if refit and math.isfinite(refit.refit) else ""
    facts = (_fact(row, record.task.target) for row in rows)
    told = sentences(
        f"{fact[0].upper() + fact[1:] if fact.startswith(('whether ', 'with ')) else fact}." for fact in facts
    )
    cost = refit.cost if refit and not math.isnan(refit.cost) else None
    hides = f"; that hides {percent(cost)} of the loss" if cost else ""
    is_fit = rows[0].sign == "fit" and rows[0].other is None
    return Finding(
        code=TARGET_LEAK.code,
        severity=severity,
        headline=headline if is_note else headline + hides,
        message=f"{told}{worth} {reason}",
        advice=ADVICE,
        models=readers,
        features=features,
        value=rows[0].share,
        limit=record.settings.limits.target_leak if is_fit else None,
        cost=cost,
        measures=tuple(
            Measure(quantity=QUANTITIES.get(row.sign, "dominance"), value=row.share, features=_features(row))
            for row in rows
        ),
        evidence="dependence",
    )


def _against(record: Record, row: Refit) -> str:
    title, (refit, own) = record.task.title(record.task.headline), side_by_side(record, row.refit, row.value)
    return f"a quick additive refit has {title} {refit}, where {row.model} has {own}"


def _telling(record: Record, rows: list[Giveaway]) -> Finding:
    target = record.task.target
    is_certain = any(row.sign in ("fit", "missing") and row.share >= CERTAIN and row.level is None for row in rows)
    others = f" (also suspect: {listing(map(_name, rows[1:]), 3)})" if rows[1:] else ""
    likely = f"A likely leak: {_fact(rows[0], target)}{others}"
    headline = f"The target {target} is itself a feature" if rows[0].feature == target else likely
    reason = (
        "A column this telling is often recorded after the outcome, or computed from it. If so, the test scores will "
        "not be met in use."
    )
    return _finding(record, rows, "critical" if is_certain else "warning", headline, reason)


def _dominant(record: Record, rows: list[Giveaway]) -> Finding:
    asked = subject_verb(map(_name, rows), "carries", "carry")
    headline = f"{asked} most of the fit: {'are they' if rows[1:] else 'is it'} known when the prediction is made?"
    reason = "Honest features often do this, but so do those that are recorded after the outcome."
    return _finding(record, rows, "note", headline, reason)


def _flawless(record: Record, rows: Rows[Refit]) -> Finding:
    return Finding(
        code=TARGET_LEAK.code,
        severity="warning",
        headline=f"{subject_verb(rows.values('model'), 'is', 'are')} nearly perfect on a problem that looks hard",
        message=f"On the same features, {_against(record, rows[0])}. No single feature or pair accounts for that. "
        "Either several give the target away together, or the model has seen these rows, or the target follows a "
        "fixed rule.",
        advice="Confirm that the most important features are known when the prediction is made.",
        models=tuple(rows.values("model")),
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
    lambda limits: (
        f"A feature or a pair explains {percent(limits.target_leak)} of the target, a threshold or a missing value "
        "gives it away, or an identifier is a feature"
    ),
    _target_leak,
    needs=(explained_models,),
    ideals={"determination": 0, "missingness": 0, "isolated": 0, "dominance": 0},
    explains=(
        "miscalibrated",
        "overfit",
        "drift",
        "correlated-features",
        "linear-identity",
        "fragile",
        "weak-segment",
        "unused-feature",
        "hidden-heterogeneity",
        "models-disagree",
        "extrapolation",
    ),
    rank=10,
)
