"""Profiles that describe rows which the data does not hold."""

import pandas as pd

from reportgen.formatting import listing, number, percent
from reportgen.record.schema import Finding, Record
from reportgen.topics.check import Check, Result, explained_models, profile_shapes
from reportgen.topics.wording import equation, names

CURVES = ("profiles", "interactions", "response", "cases")
NAMED = 8


def _extrapolation(record: Record) -> Result:
    shapes, limits = profile_shapes(record), record.settings.limits
    off = record.tables["off_data"].groupby("feature", sort=False)[["share", "impossible"]].mean()
    off = off[off.index.isin(shapes.loc[shapes["size"] + shapes["divergence"] > 0, "feature"]) & (off["share"] > 0)]
    is_impossible = (off["impossible"] >= limits.impossible_rows) & (off["impossible"] > 0)
    is_tied = off.index.isin(record.tables["identities"][["feature", "other"]].to_numpy().ravel())
    kinds = {
        _against_identities: off.loc[is_impossible & is_tied, "impossible"],
        _against_orderings: off.loc[is_impossible & ~is_tied, "impossible"],
        _unseen: off.loc[~is_impossible & (off["share"] >= limits.unseen_rows), "share"],
    }
    findings = [describe(record, shares) for describe, shares in kinds.items() if len(shares)]
    if off["impossible"].any():
        return Result(findings, off["impossible"].max(), limits.impossible_rows)
    return Result(findings, max(off["share"], default=0), limits.unseen_rows)


def _against_identities(record: Record, shares: pd.Series) -> Finding:
    rules = [
        equation(terms)
        for _, terms in record.tables["identities"].groupby("identity")
        if shares.index.isin([*terms["feature"], *terms["other"]]).any()
    ]
    each = (f"{percent(share)} of the points for {name}" for name, share in shares.items())
    message = (
        f"In the test rows {listing(rules, 3)}. A profile changes one feature and holds the others, so it describes "
        f"cases that cannot exist: {listing(each)}."
    )
    if orderings := _most_broken_orderings(record, shares):
        name, (rule, share) = next(iter(orderings.items()))
        message += f" For {name}, {percent(share)} of the points break even the weaker rule {rule}."
    advice = "Read these features together, and not as effects of their own."
    return _finding(shares, "impossible rows", message, advice, record.settings.limits.impossible_rows)


def _against_orderings(record: Record, shares: pd.Series) -> Finding:
    broken = _most_broken_orderings(record, shares)
    each = (f"{percent(share)} for {name}" for name, share in shares.items())
    message = (
        f"In every test row, {listing(names(rule for rule, _ in broken.values()), NAMED)}. A profile changes one "
        f"feature and holds the others, so some of its points are cases that cannot exist: {listing(each, NAMED)}."
    )
    advice = "Prefer their accumulated local effects (ALE), which stay close to real rows."
    limit = record.settings.limits.impossible_rows
    return _finding(shares, "impossible rows", message, advice, limit)


def _unseen(record: Record, shares: pd.Series) -> Finding:
    partners = _main_causes(record.tables["off_data_causes"])["other"]
    each = (f"{name} with {partners[name]} ({percent(share)} of points)" for name, share in shares.items())
    message = (
        f"A profile changes one feature and holds the others, which pairs values as real rows almost never do: "
        f"{listing(each)}. The model had no rows to learn from there, so the curve is partly guesswork."
    )
    advice = "Prefer the accumulated local effects (ALE), and discount the faded parts of the curve."
    return _finding(shares, "unseen combinations", message, advice, record.settings.limits.unseen_rows)


def _finding(shares: pd.Series, ground: str, message: str, advice: str, limit: float) -> Finding:
    amount = " to ".join(dict.fromkeys(map(percent, (shares.min(), shares.max()))))
    curves = (
        f"The curve of {shares.index[0]} rests" if len(shares) == 1 else f"The curves of {listing(shares.index)} rest"
    )
    return Finding(
        code=EXTRAPOLATION.code,
        severity="warning",
        headline=f"{curves} on {ground}, for {amount} of the points",
        message=message,
        advice=advice,
        features=tuple(shares.index),
        value=shares.max(),
        limit=limit,
        evidence="profiles",
        weakens=CURVES,
    )


def _main_causes(causes: pd.DataFrame) -> pd.DataFrame:
    return causes.sort_values("share", ascending=False, kind="stable").drop_duplicates("feature").set_index("feature")


def _most_broken_orderings(record: Record, shares: pd.Series) -> dict[str, tuple[str, float]]:
    """For each feature that has one: the rule in symbols, and the share of points that break it."""
    rules = {}
    for rule in record.tables["orderings"].itertuples():
        margin = f" + {number(rule.margin, 6)}" if rule.margin else ""
        rules[rule.feature, rule.other] = rules[rule.other, rule.feature] = f"{rule.feature} ≥ {rule.other}{margin}"
    causes = _main_causes(record.tables["off_data_causes"].query("cause == 'ordering'"))
    named = [name for name in shares.index if name in causes.index]
    return {name: (rules[name, causes.at[name, "other"]], causes.at[name, "share"]) for name in named}


EXTRAPOLATION = Check(
    "extrapolation",
    lambda limits: (
        f"{percent(limits.impossible_rows)} of the points behind a profile are impossible, or "
        f"{percent(limits.unseen_rows)} are impossible or unseen"
    ),
    _extrapolation,
    worst="warning",
    needs=(explained_models,),
    rank=180,
)
