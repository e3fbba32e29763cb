"""Whether the test rows are like the training rows."""

import math
from typing import NamedTuple

from reportgen.errors import Irrelevant
from reportgen.formatting import count, listing, number, percent
from reportgen.policy import Limits
from reportgen.record.schema import Finding, Measure, Record
from reportgen.record.tables import Rows, Tables
from reportgen.settings import Settings
from reportgen.topics.check import Check, Result, measured, training_rows
from reportgen.topics.costs import loss_title
from reportgen.topics.drift.tables import Shift, ShiftCost
from reportgen.topics.robustness.tables import UnseenLevels
from reportgen.topics.wording import names, sentences, subject_verb, with_interval

_REMEDIES = {
    "mix": "Weighting the test rows back to the training mix of {name}",
    "level": "The predictions have not kept up with the outcomes: bringing them to that level",
}


class NewLevels(NamedTuple):
    model: str
    feature: str
    share: float
    examples: str
    evidence: str
    cost: float = math.nan
    low: float = math.nan
    high: float = math.nan
    remedy: str = "Leaving those rows out"


def judged_shifts(tables: Tables, settings: Settings) -> Rows[Shift]:
    """Largest first. Time moves on by design, and predictions for training rows differ as the model has seen those.

    The rates of single rows are spread as their exposures are, so they tell nothing of a shift.
    """
    rows, kinds = tables.rows(Shift).largest("psi"), ("feature",) if settings.exposure else ("feature", "target")
    return Rows(row for row in rows if row.kind in kinds and row.name not in (settings.time, settings.id))


def large_shifts(shifts: Rows[Shift], settings: Settings) -> Rows[Shift]:
    least, significance = min(settings.limits.drift_note, settings.limits.drift), settings.limits.significance
    return Rows(row for row in shifts if row.psi >= least and row.p_value < significance)


def _is_costly(row: ShiftCost | NewLevels, limits: Limits) -> bool:
    return row.cost >= limits.drift_cost and row.low > limits.drift_cost / 4


def _drift(record: Record) -> Result:
    tables, limits = record.tables_of("drift"), record.settings.limits
    shifts = judged_shifts(tables, record.settings)
    shifted = large_shifts(shifts, record.settings)
    costs = [
        row
        for row in tables.rows(ShiftCost).largest("cost")
        if row.basis in _REMEDIES and _is_costly(row, limits) and shifted.one(kind=row.kind, name=row.name)
    ]
    costly = Rows(shifted.first(kind=kind, name=name) for kind, name in dict.fromkeys((c.kind, c.name) for c in costs))
    harmless = Rows(row for row in shifted if row not in costly)
    findings = [_shift(record, rows, each) for rows, each in ((costly, costs), (harmless, [])) if rows]
    if record.settings.time and (swung := Rows(r for r in shifts if r.psi >= limits.drift and r not in shifted)):
        findings.append(_swing(swung, limits.drift))
    return measured(findings, max(shifts.values("psi"), default=math.nan), limits.drift)


def _shift(record: Record, rows: Rows[Shift], costs: list[ShiftCost]) -> Finding:
    """A warning if there are `costs`, the largest first."""
    limits, psi = record.settings.limits, max(rows.values("psi"))
    is_large = psi >= limits.drift
    effect = "The loss does not clearly show it." if is_large else ""
    if worst := next(iter(costs), None):
        effect = (
            f"{_REMEDIES[worst.basis].format(name=worst.name)} takes "
            f"{with_interval(worst.cost, worst.low, worst.high, percent)} off the {loss_title(record, worst.model)} "
            f"of {worst.model}."
        )
    return Finding(
        code=DRIFT.code,
        severity="warning" if worst else "note",
        headline=f"{subject_verb(rows.values('name'), 'has', 'have')} shifted {'' if is_large else 'somewhat '}since "
        f"training (stability index {'up to ' * (len(rows) > 1)}{number(psi, 2)})"
        + (f"; that costs {percent(worst.cost)} of the {loss_title(record, worst.model)}" if worst else ""),
        message=f"The test rows are distributed differently from the training rows in "
        f"{listing(f'{row.name} ({number(row.psi, 2)})' for row in rows)}. The number is the population stability "
        f"index: 0 is no change, and {number(limits.drift)} or more is a large one. {effect}".rstrip(),
        advice="Find out whether the cases changed or the way they are recorded, and which set is like real use.",
        models=names(row.model for row in costs),
        features=tuple(rows.where(kind="feature").values("name")),
        value=psi,
        limit=limits.drift if is_large else min(limits.drift_note, limits.drift),
        cost=worst.cost if worst else None,
        measures=tuple(Measure(quantity="psi", value=row.psi, features=(row.name,)) for row in rows),
        evidence="drift",
    )


def _swing(rows: Rows[Shift], limit: float) -> Finding:
    return Finding(
        code=DRIFT.code,
        severity="note",
        headline=f"{subject_verb(rows.values('name'), 'differs', 'differ')} from training, perhaps by a passing swing",
        message=f"The stability index is large for {listing(f'{row.name} ({number(row.psi, 2)})' for row in rows)}. "
        "Periods of this length may differ as much by chance, so a lasting shift is not shown.",
        advice="Check that the test period is like those in which the model will be used.",
        features=tuple(rows.where(kind="feature").values("name")),
        value=rows[0].psi,
        limit=limit,
        evidence="drift",
    )


def _unseen_levels(record: Record) -> Result:
    found, limit = _new_levels(record), record.settings.limits.unseen_levels
    if not (unseen := sorted((row for row in found if row.share > 0), key=lambda row: -row.share)):
        return Result([], 0 if found else math.nan, limit)
    # Where next to no row has a known level, and no training rows tell more, nothing shows that the model copes.
    costly = [
        row
        for row in unseen
        if row.share >= limit
        and (_is_costly(row, record.settings.limits) or (row.share > 0.5 and math.isnan(row.cost)))
    ]
    unseen = sorted(costly, key=lambda row: -row.cost if row.cost > 0 else 0) + [r for r in unseen if r not in costly]
    features, worst = names(row.feature for row in unseen), unseen[0]
    is_priced = bool(costly) and worst.cost > 0
    effect = " The loss does not clearly show it." if worst.share >= limit and not costly else ""
    if is_priced:
        cost = with_interval(worst.cost, worst.low, worst.high, percent)
        effect = f" {worst.remedy} takes {cost} off the {loss_title(record, worst.model)} of {worst.model}."
    tested = "test rows, by weight," if record.settings.weight or record.settings.exposure else "test rows"
    facts = (
        f"In {row.feature}, {percent(row.share)} of {tested} have a level that was not met in training"
        + (f", such as {row.examples}." if row.examples else ".")
        for row in (next(row for row in unseen if row.feature == name) for name in features)
    )
    others = f", and some in {count(len(features) - 1, 'other feature')}" if features[1:] else ""
    finding = Finding(
        code=UNSEEN_LEVELS.code,
        severity="warning" if costly else "note",
        headline=f"{percent(worst.share)} of {tested} have a level of {worst.feature} new to the model{others}",
        message=f"{sentences(facts)} The model learnt nothing about such levels, and falls back on a default for them."
        + effect,
        advice="Check for a change of spelling or coding. If the levels are truly new, refit with rows that have them.",
        models=names(row.model for row in unseen),
        features=features,
        value=worst.share,
        limit=limit,
        cost=worst.cost if is_priced else None,
        measures=tuple(
            Measure(quantity="unseen", value=row.share, model=row.model, features=(row.feature,)) for row in unseen
        ),
        evidence=worst.evidence,
    )
    return Result([finding])


def _known_levels(record: Record) -> None:
    """The models may tell which levels they were fitted on. Where they cannot, the training rows must."""
    if not any(feature.kind == "categorical" for feature in record.features):
        raise Irrelevant("No feature has levels.")
    if not record.explained or (UnseenLevels in record.tables and not record.tables.has(UnseenLevels)):
        training_rows(record)


def _new_levels(record: Record) -> list[NewLevels]:
    """What each model tells of its own levels, and for the rest what the training rows hold."""
    told = record.tables.rows(UnseenLevels)
    rows = [NewLevels(r.model, r.feature, r.share, r.examples, "robustness", r.cost, r.low, r.high) for r in told]
    for shift in record.tables.rows(Shift, kind="feature"):
        for model in record.models if not math.isnan(shift.unseen) else ():
            if shift.name in model.features or model.engine is None:
                rows.append(NewLevels(model.label, shift.name, shift.unseen, "", "drift"))
    categorical = {feature.name for feature in record.features if feature.kind == "categorical"}
    if categorical - {row.feature for row in rows} and not any(row.share for row in rows):
        # Where the source that would cover the rest was left out or failed, this says so.
        record.tables_of("drift" if record.source("train") else "robustness")
    first: dict[tuple[str, str], NewLevels] = {}
    return [_priced(row, record) for row in rows if first.setdefault((row.model, row.feature), row) is row]


def _priced(row: NewLevels, record: Record) -> NewLevels:
    costs = record.tables.rows(ShiftCost, model=row.model, name=row.feature)
    found = costs.one(basis="unseen") or costs.one(basis="unseen level")
    if found is None or not math.isnan(row.cost):
        return row
    remedy = row.remedy if found.basis == "unseen" else _REMEDIES["level"]
    return row._replace(cost=found.cost, low=found.low, high=found.high, remedy=remedy)


DRIFT = Check(
    "drift",
    lambda limits: (
        f"A feature or the target has a stability index of {number(limits.drift)} "
        f"that costs {percent(limits.drift_cost)} of the loss (a note from an index of {number(limits.drift_note)})"
    ),
    _drift,
    evidence_from=("data", "train"),
    worst="warning",
    needs=(training_rows,),
    ideals={"psi": 0},
    explains=("overfit", "no-skill", "miscalibrated", "weak-segment"),
    rank=130,
)
UNSEEN_LEVELS = Check(
    "unseen-levels",
    lambda limits: (
        f"Rows have levels not met in training (a note under {percent(limits.unseen_levels)} of rows, or "
        f"{percent(limits.drift_cost)} of the loss)"
    ),
    _unseen_levels,
    worst="warning",
    needs=(_known_levels,),
    ideals={"unseen": 0},
    explains=("overfit", "no-skill", "miscalibrated", "weak-segment", "drift"),
    rank=140,
)
