"""Whether a model holds steady under small errors, and moves the way it was declared to."""

from reportgen.errors import Irrelevant
from reportgen.formatting import listing, number, percent
from reportgen.record.schema import Finding, Record
from reportgen.topics.check import Check, Result, explained_models, measured
from reportgen.topics.wording import likewise, names, sentences, subject_verb

SMALL_NOISE = 0.05


def _fragile(record: Record) -> Result:
    table, limit = record.tables_of("robustness")["noise"], record.settings.limits.fragile
    if table.empty:
        raise Irrelevant("No feature is a measurement to which noise could be added.")
    table = table[table["noise"] == SMALL_NOISE].dropna(subset="lost")
    if table.empty:
        raise Irrelevant("No model has clear skill to lose.")
    is_clear = table["low"] > table["lost"].clip(upper=2 * limit) / 4
    fragile = table[(table["lost"] >= limit) & is_clear].sort_values("lost", ascending=False, kind="stable")
    if fragile.empty:
        return measured([], table["lost"].max(), limit)
    costs = {row.model: "all" if row.lost >= 1 else percent(row.lost) for row in fragile.itertuples()}
    finding = Finding(
        code=FRAGILE.code,
        severity="warning",
        headline=f"{subject_verb(costs, 'loses', 'lose')} {'up to ' * (len(costs) > 1)}{next(iter(costs.values()))} of "
        f"{'its' if len(costs) == 1 else 'their'} skill under small errors in the features",
        message=f"Random errors of {percent(SMALL_NOISE)} of each numeric feature's spread were added. "
        + sentences(
            f"That costs {label} {cost} of its gain over a constant prediction." for label, cost in costs.items()
        )
        + " Rounding, or a slight change in how values are measured, could do the same in use.",
        advice="Regularise the model, or drop features that nearly repeat each other.",
        models=tuple(costs),
        value=fragile["lost"].iloc[0],
        limit=limit,
        evidence="robustness",
    )
    return Result([finding])


def _declared_directions(record: Record) -> None:
    if not record.settings.monotone:
        raise Irrelevant("No direction was declared; set monotone.")


def _not_monotone(record: Record) -> Result:
    table, limit = record.tables_of("robustness")["monotone"], record.settings.limits.not_monotone
    broken = table[table["share"] > limit].sort_values("share", ascending=False, kind="stable")
    tried = set(table["feature"]) - set(table.loc[table["worst"].isna(), "feature"])
    untried = [name for name in record.settings.monotone if name not in tried]
    unjudged = f"There are no curves of {listing(untried)} on which to judge the direction." if untried else ""
    if broken.empty:
        return Result([], table["share"].max(), limit, unjudged=unjudged)
    facts = [
        f"{row.model} {'lowers' if row.direction == 'increasing' else 'raises'} its prediction somewhere as "
        f"{row.feature} rises, for {percent(row.share)} of rows"
        for row in broken.itertuples()
    ]
    finding = Finding(
        code=NOT_MONOTONE.code,
        severity="warning",
        headline=f"Against the declared direction, {facts[0]}{likewise(broken['model'], broken['model'][:1])}",
        message=sentences(
            f"{fact}, by up to {number(worst)}." for fact, worst in zip(facts, broken["worst"], strict=True)
        )
        + " That breaks the declared direction: of two cases alike in all else, the wrong one can come out ahead.",
        advice="Refit with a monotonic constraint, which the boosting libraries and scikit-learn's trees offer.",
        models=names(broken["model"]),
        features=names(broken["feature"]),
        value=broken["share"].iloc[0],
        limit=limit,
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
    rank=150,
)
NOT_MONOTONE = Check(
    "not-monotone",
    "Individual curves break a declared direction",
    _not_monotone,
    worst="warning",
    needs=(_declared_directions, explained_models),
    scope=lambda settings: settings.monotone,
    rank=160,
)
