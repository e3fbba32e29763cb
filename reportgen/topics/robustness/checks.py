"""Whether a model holds steady under small errors, and moves the way it was declared to."""

import math

from reportgen.errors import Irrelevant
from reportgen.formatting import listing, percent
from reportgen.policy import Limits
from reportgen.record.schema import Finding, Measure, Record
from reportgen.record.tables import Rows, Tables
from reportgen.topics.check import Check, Result, explained_models, measured
from reportgen.topics.robustness.tables import Monotonicity, NoiseEffect
from reportgen.topics.wording import likewise, names, sentences, subject_verb
from reportgen.views.vocabulary import Vocabulary

SMALL_NOISE = 0.05
NO_MEASUREMENTS = "No feature is a measurement to which noise could be added."


def _fragile(record: Record) -> Result:
    tables, limit = record.tables_of("robustness"), record.settings.limits.fragile
    if not tables.has(NoiseEffect):
        raise Irrelevant(NO_MEASUREMENTS)
    if not (rows := tables.rows(NoiseEffect, noise=SMALL_NOISE).largest("lost")):
        raise Irrelevant("No model has clear skill to lose.")
    if not (fragile := [row for row in rows if row.lost >= limit and row.low > min(row.lost, 2 * limit) / 4]):
        return measured([], rows[0].lost, limit)
    costs = {row.model: "all" if row.lost >= 1 else percent(row.lost) for row in fragile}
    facts = (f"That costs {model} {cost} of its gain over a constant prediction." for model, cost in costs.items())
    finding = Finding(
        code=FRAGILE.code,
        severity="warning",
        headline=f"{subject_verb(costs, 'loses', 'lose')} {'up to ' * (len(costs) > 1)}{next(iter(costs.values()))} of "
        f"{'its' if len(costs) == 1 else 'their'} skill under small errors in the features",
        message=f"Random errors of {percent(SMALL_NOISE)} of each numeric feature's spread, or of a skewed one's "
        f"value, were added. {sentences(facts)} Rounding, or a slight change in how values are measured, "
        "could do the same in use.",
        advice="Regularise the model, or drop features that nearly repeat each other.",
        models=tuple(costs),
        value=fragile[0].lost,
        limit=limit,
        measures=tuple(
            Measure(quantity="skill_lost", value=row.lost, low=row.low, high=row.high, model=row.model)
            for row in fragile
        ),
        evidence="robustness",
    )
    return Result([finding])


def _declared_directions(record: Record) -> None:
    if not record.settings.monotone:
        raise Irrelevant("No direction was declared; set monotone.")


def broken_directions(tables: Tables, limits: Limits) -> Rows[Monotonicity]:
    return Rows(row for row in tables.rows(Monotonicity).largest("share") if row.share > limits.not_monotone)


def _not_monotone(record: Record) -> Result:
    tables, limits = record.tables_of("robustness"), record.settings.limits
    rows, broken = tables.rows(Monotonicity), broken_directions(tables, limits)
    tried = set(rows.values("feature")) - {row.feature for row in rows if math.isnan(row.worst)}
    untried = [name for name in record.settings.monotone if name not in tried]
    unjudged = f"There are no curves of {listing(untried)} on which to judge the direction." if untried else ""
    if not broken:
        return Result([], max(rows.values("share"), default=math.nan), limits.not_monotone, unjudged=unjudged)
    facts = {
        row: f"{row.model} {'lowers' if row.direction == 'increasing' else 'raises'} its prediction somewhere as "
        f"{row.feature} rises, for {percent(row.share)} of rows"
        for row in broken
    }
    models, change = names(broken.values("model")), Vocabulary(record).change
    finding = Finding(
        code=NOT_MONOTONE.code,
        severity="warning",
        headline=f"Against the declared direction, {facts[broken[0]]}{likewise(models, models[:1])}",
        message=sentences(f"{fact}, by up to {change.distance(row.worst, digits=3)}." for row, fact in facts.items())
        + " That breaks the declared direction: of two cases alike in all else, the wrong one can come out ahead.",
        advice="Refit with a monotonic constraint, which the boosting libraries and scikit-learn's trees offer.",
        models=models,
        features=names(broken.values("feature")),
        value=broken[0].share,
        limit=limits.not_monotone,
        measures=tuple(
            Measure(quantity="broken_curves", value=row.share, model=row.model, features=(row.feature,))
            for row in broken
        ),
        evidence="robustness",
    )
    return Result([finding], unjudged=unjudged)


FRAGILE = Check(
    "fragile",
    lambda limits: (
        f"Noise of {percent(SMALL_NOISE)} of each feature's spread costs {percent(limits.fragile)} of the skill"
    ),
    _fragile,
    evidence_from=("data",),
    worst="warning",
    needs=(explained_models,),
    ideals={"skill_lost": 0},
    rank=150,
)
NOT_MONOTONE = Check(
    "not-monotone",
    "Individual curves break a declared direction",
    _not_monotone,
    worst="warning",
    needs=(_declared_directions, explained_models),
    scope=lambda settings: settings.monotone,
    ideals={"broken_curves": 0},
    rank=160,
)
