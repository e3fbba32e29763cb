"""Whether a profile rests on rows that the data does not hold, or describes few of the individual curves behind it."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import NotApplicable
from reportgen.formatting import fixed, listing, number, percent
from reportgen.policy import Limits
from reportgen.record.schema import FeatureInfo, Finding, Measure, Record
from reportgen.record.tables import Tables
from reportgen.topics.check import Check, Result, explained_models
from reportgen.topics.dependence.tables import Identity, Ordering
from reportgen.topics.profiles.parting import MATERIAL_DIVERGENCE, stray
from reportgen.topics.profiles.tables import CurveSide, OffData, OffDataCause, ProfileShape
from reportgen.topics.wording import equation, names, sentences, subject_verb

NAMED = 8
EACH_WAY = 0.2
"""Curves cancel if at least this share of them rises, and this share falls."""
STEADY = 0.5
"""From this correlation with the feature, a curve is said to rise or fall."""
LARGER, NEGLIGIBLE = 1.5, 10
"""How many times as large one side's effect must be for that to be told, and for the other's to count as none."""


def influential(tables: Tables) -> set[str]:
    """The features that move some prediction of some model."""
    return {row.feature for row in tables.rows(ProfileShape) if row.size + row.divergence > 0}


def off_data(tables: Tables, limits: Limits) -> pd.DataFrame:
    """By feature: `share` and `impossible` over its whole profile, and whether it `is_impossible` by the limits."""
    off = tables[OffData].groupby("feature", sort=False)[["share", "impossible"]].mean()
    return off.assign(is_impossible=(off["impossible"] >= limits.impossible_rows) & (off["impossible"] > 0))


def _shapes(record: Record) -> pd.DataFrame:
    if not record.tables_of("profiles").rows(ProfileShape).largest("size"):
        raise NotApplicable("No feature has a profile to judge.")
    return record.tables[ProfileShape]


def _extrapolation(record: Record) -> Result:
    _shapes(record)
    tables, limits = record.tables, record.settings.limits
    off = off_data(tables, limits)
    off = off[off.index.isin(influential(tables)) & (off["share"] > 0)]
    is_tied = off.index.isin(tables[Identity][["feature", "other"]].to_numpy().ravel())
    kinds = {
        _against_identities: off.loc[off["is_impossible"] & is_tied, "impossible"],
        _against_orderings: off.loc[off["is_impossible"] & ~is_tied, "impossible"],
        _unseen: off.loc[~off["is_impossible"] & (off["share"] >= limits.unseen_rows), "share"],
    }
    findings = [
        _extrapolating(shares, limits, *describe(tables, shares)) for describe, shares in kinds.items() if len(shares)
    ]
    if off["impossible"].any():
        return Result(findings, off["impossible"].max(), limits.impossible_rows)
    return Result(findings, max(off["share"], default=0), limits.unseen_rows)


def _extrapolating(shares: pd.Series, limits: Limits, message: str, advice: str) -> Finding:
    are_impossible = shares.name == "impossible"
    basis = "impossible rows" if are_impossible else "unseen combinations"
    amount = " to ".join(names(map(percent, (shares.min(), shares.max()))))
    curves = f"The curve{'s' * (len(shares) > 1)} of {subject_verb(shares.index, 'rests', 'rest', 6)}"
    return Finding(
        code=EXTRAPOLATION.code,
        severity="note",
        headline=f"{curves} on {basis}, for {amount} of the points",
        message=message,
        advice=advice,
        features=tuple(shares.index),
        value=shares.max(),
        limit=limits.impossible_rows if are_impossible else limits.unseen_rows,
        measures=tuple(Measure(quantity=basis, value=shares[name], features=(name,)) for name in shares.index),
        evidence="profiles",
        weakens=("profiles", "interactions", "response", "cases"),
    )


def _against_identities(tables: Tables, shares: pd.Series) -> tuple[str, str]:
    rules = [
        equation(terms)
        for _, terms in tables[Identity].groupby("identity")
        if shares.index.isin([*terms["feature"], *terms["other"]]).any()
    ]
    each = (f"{percent(share)} of the points for {name}" for name, share in shares.items())
    message = (
        f"In the test rows {listing(rules, 3)}. A profile changes one feature and holds the others, so it describes "
        f"cases that cannot exist: {listing(each)}."
    )
    for cause in _main_causes(tables, shares, "ordering")[:1]:
        rule = _ordering(tables, cause)
        message += f" For {cause.feature}, {percent(cause.share)} of the points break even the weaker rule {rule}."
    return message, "Read these features together, and not as effects of their own."


def _against_orderings(tables: Tables, shares: pd.Series) -> tuple[str, str]:
    rules = names(_ordering(tables, cause) for cause in _main_causes(tables, shares, "ordering"))
    each = (f"{percent(share)} for {name}" for name, share in shares.items())
    message = (
        f"In every test row, {listing(rules, NAMED)}. A profile changes one feature and holds the others, so some of "
        f"its points are cases that cannot exist: {listing(each, NAMED)}."
    )
    return message, "Prefer their accumulated local effects (ALE), which stay close to real rows."


def _unseen(tables: Tables, shares: pd.Series) -> tuple[str, str]:
    causes = _main_causes(tables, shares)
    each = (f"{row.feature} with {row.other} ({percent(shares[row.feature])} of points)" for row in causes)
    message = (
        f"A profile changes one feature and holds the others, which pairs values as real rows almost never do: "
        f"{listing(each)}. The model had no rows to learn from there, so the curve is partly guesswork."
    )
    return message, "Prefer the accumulated local effects (ALE), and discount the faded parts of the curve."


def _main_causes(tables: Tables, shares: pd.Series, cause: str | None = None) -> list[OffDataCause]:
    causes = tables.rows(OffDataCause, cause=cause).largest("share")
    return [row for name in shares.index if (row := causes.one(feature=name))]


def _ordering(tables: Tables, cause: OffDataCause) -> str:
    *_, rule = (row for row in tables.rows(Ordering) if {row.feature, row.other} == {cause.feature, cause.other})
    return f"{rule.feature} ≥ {rule.other}" + (f" + {number(rule.margin, 6)}" if rule.margin else "")


def _heterogeneity(record: Record) -> Result:
    shapes, limit = _shapes(record), record.settings.limits.heterogeneity
    # Classes count together: the curves of a middle class always part, although nothing is hidden.
    squares = shapes[["size", "divergence", "spread"]] ** 2
    total = np.sqrt(squares.groupby([shapes["model"], shapes["feature"]]).transform("sum"))
    ratio = stray(total["size"], total["divergence"], shapes["link_ratio"])
    table = shapes.assign(ratio=ratio, part=total["divergence"] / total["spread"])
    table = table.sort_values(["part", "divergence"], ascending=False, kind="stable")
    material = table[table["part"] >= MATERIAL_DIVERGENCE].drop_duplicates(["model", "feature"])

    found = material[material["ratio"] >= limit]
    findings = [_heterogeneous(record, found, limit)] if len(found) else []
    return Result(findings, max(material["ratio"], default=None), limit)


def _heterogeneous(record: Record, table: pd.DataFrame, limit: float) -> Finding:
    rows: list[Any] = list(table.itertuples())
    splits = [(row, sides) for row in rows if (sides := _sides(record, row))]
    facts: dict[str, str] = {}
    for row, sides in splits:
        share = f"that split accounts for {percent(sides[0].explained)} of how the curves differ"
        facts.setdefault(row.feature, f"In {row.model}, {_contrast(record, sides)}; {share}.")
    for row in rows:
        facts.setdefault(row.feature, f"In {row.model}, {_spread(record, row)}, and no one feature accounts for that.")
    model = splits[0][0].model if splits else rows[0].model
    headline = _contrast(record, splits[0][1]) if splits else _spread(record, rows[0])
    return Finding(
        code=HETEROGENEITY.code,
        severity="note",
        headline=f"In {model}, {headline}" if record.models[1:] else headline[0].upper() + headline[1:],
        message=f"{sentences(facts.values())} So the mean curve describes few of the rows.",
        advice=f"Read the {'curve of each side' if splits else 'individual curves'} rather than the mean curve.",
        models=names(table["model"]),
        features=names(table["feature"]),
        value=table["ratio"].max(),
        limit=limit,
        measures=tuple(
            Measure(quantity="heterogeneity", value=row.ratio, model=row.model, features=(row.feature,)) for row in rows
        ),
        evidence="profiles",
        weakens=("profiles", "response"),
    )


def _sides(record: Record, row: Any) -> list[CurveSide]:
    """The one with the larger effect first."""
    label = getattr(row, "label", None)
    return record.tables.rows(CurveSide, model=row.model, feature=row.feature, label=label).largest("size")


def _contrast(record: Record, sides: list[CurveSide]) -> str:
    (strong, weak), feature = sides, sides[0].feature
    if strong.size > NEGLIGIBLE * weak.size:
        return f"the effect of {feature} is large where {strong.condition}, and slight where {weak.condition}"
    up, down = sorted(sides, key=lambda side: -side.trend)
    if up.trend >= STEADY and down.trend <= -STEADY:
        what = f"the probability of {record.task.class_name(up.label)}" if up.label else "the prediction"
        higher = "later" if FeatureInfo(name=feature, kind="date") in record.features else "higher"
        return f"a {higher} {feature} raises {what} where {up.condition}, and lowers it where {down.condition}"
    if strong.size >= LARGER * weak.size:
        times = f"{fixed(strong.size / weak.size, 1)} times as large"
        return f"the effect of {feature} is {times} where {strong.condition} as where {weak.condition}"
    return f"the effect of {feature} takes another shape where {strong.condition} than where {weak.condition}"


def _spread(record: Record, row: Any) -> str:
    if min(row.rising, row.falling) < EACH_WAY:
        return f"the effect of {row.feature} differs between rows by {fixed(row.ratio, 1)} times its mean size"
    what = f"the probabilities of {record.task.class_name(row.label)}" if record.task.outputs else "predictions"
    return f"one change of {row.feature} raises {percent(row.rising)} of {what} and lowers {percent(row.falling)}"


EXTRAPOLATION = Check(
    "extrapolation",
    lambda limits: (
        f"{percent(limits.impossible_rows)} of the points behind a profile are impossible, or "
        f"{percent(limits.unseen_rows)} are impossible or unseen"
    ),
    _extrapolation,
    worst="note",
    needs=(explained_models,),
    ideals={"*": 0},
    rank=180,
)
HETEROGENEITY = Check(
    "hidden-heterogeneity",
    lambda limits: f"Individual curves stray from the mean curve by {percent(limits.heterogeneity)} of its size",
    _heterogeneity,
    worst="note",
    needs=(explained_models,),
    ideals={"heterogeneity": 0},
    rank=200,
)
