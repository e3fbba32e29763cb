"""Features that move together, so that no explanation can tell them apart."""

import pandas as pd

from reportgen.errors import Irrelevant, NotApplicable
from reportgen.formatting import count, fixed, listing, number
from reportgen.policy import Limits
from reportgen.record.schema import Finding, Measure, Record
from reportgen.record.tables import rows_of
from reportgen.stats.constraints import SPARE_ROWS
from reportgen.topics.check import Check, Result, audited_rows, measured
from reportgen.topics.dependence.tables import Association, Identity
from reportgen.topics.wording import equation, names, sentences

EXPLANATIONS = ("importance", "shapley", "profiles", "interactions", "response", "cases")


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
        severity="note",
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
        severity="note",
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


CORRELATED = Check(
    "correlated-features",
    lambda limits: f"Two features have an association of {number(limits.correlation)} or more",
    _correlated,
    evidence_from=("data",),
    worst="note",
    needs=(_two_features,),
    ideals={"*": 0},
    rank=190,
)
IDENTITY = Check(
    "linear-identity",
    "A feature is an exact linear function of others",
    _linear_identity,
    worst="note",
    needs=(_two_features,),
    ideals={"identities": 0},
    rank=170,
)
