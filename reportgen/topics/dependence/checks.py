"""Features that move together, so that no explanation can tell them apart."""

from reportgen.errors import Irrelevant, NotApplicable
from reportgen.formatting import count, fixed, listing, number
from reportgen.record.schema import Finding, Record, Severity
from reportgen.stats.constraints import SPARE_ROWS
from reportgen.topics.check import Check, Result, audited_rows, measured
from reportgen.topics.wording import equation, names, sentences

EXPLANATIONS = ("importance", "shapley", "profiles", "interactions", "response", "cases")


def _two_features(record: Record) -> None:
    if len(record.features) < 2:
        raise Irrelevant("Needs two features.")


def _correlated(record: Record) -> Result:
    pairs, limits = record.tables_of("dependence")["associations"], record.settings.limits
    if pairs.empty:
        raise Irrelevant("Needs two features that vary.")
    pairs = pairs.assign(strength=pairs["association"].abs())
    strong = pairs[(pairs["strength"] >= limits.correlation) & (pairs["p_value"] < limits.significance)]
    if strong.empty:
        return measured([], pairs["strength"].max(), limits.correlation)
    features, first = names(strong[["feature", "other"]].to_numpy().ravel()), next(strong.itertuples())
    lead = f"{first.feature} and {first.other}"
    each = [f"{row.feature} with {row.other} ({fixed(row.association, 2)})" for row in strong.itertuples()]
    finding = Finding(
        code=CORRELATED.code,
        severity=_severity(record),
        headline=f"{lead} are strongly associated ({fixed(first.association, 2)})"
        + (
            f", as {'is' if len(strong) == 2 else 'are'} {count(len(strong) - 1, 'other pair')}"
            if len(strong) > 1
            else ""
        ),
        message=f"These features move together, on a scale where 1 is lockstep: {listing(each, 5)}. Changing one while "
        "holding the other makes unlikely rows, so their partial dependence is less sure, and they share the credit "
        "in importance and attributions.",
        advice="Prefer their accumulated local effects (ALE), and their importance when shuffled as a group.",
        features=features,
        value=first.strength,
        limit=limits.correlation,
        evidence="dependence",
        weakens=EXPLANATIONS,
    )
    return Result([finding])


def _linear_identity(record: Record) -> Result:
    table = record.tables_of("dependence")["identities"]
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
        evidence="dependence",
        weakens=EXPLANATIONS,
    )
    return Result([finding])


def _severity(record: Record) -> Severity:
    """With scores alone there is no explanation for dependence to weaken."""
    return "warning" if record.explained else "note"


CORRELATED = Check(
    "correlated-features",
    lambda limits: f"Two features have an association of {number(limits.correlation)} or more",
    _correlated,
    evidence_from=("data",),
    worst=_severity,
    needs=(_two_features,),
    rank=190,
)
IDENTITY = Check(
    "linear-identity",
    "A feature is an exact linear function of others",
    _linear_identity,
    worst=_severity,
    needs=(_two_features,),
    rank=170,
)
