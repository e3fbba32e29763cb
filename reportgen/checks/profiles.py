"""Whether the profile of a feature can be believed."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from reportgen.checks.base import Check, Result
from reportgen.checks.wording import equation, names, sentences, subject_verb
from reportgen.errors import NotApplicable
from reportgen.formatting import listing, number, percent
from reportgen.record import Finding, Record, Tables

CURVES = ("profiles", "interactions", "response", "cases")
MATERIAL = 0.25
"""Curves that part by less than this share of the predictions' spread change no reading."""
EACH_WAY = 0.2


def _profile_tables(record: Record) -> Tables:
    tables = record.tables_of("profiles")
    if "profile_shapes" not in tables:
        raise NotApplicable("Needs a model to question, and only scores were given; pass --model.")
    return tables


def _extrapolation(record: Record) -> Result:
    tables, limits = _profile_tables(record), record.settings.limits
    shapes = tables["profile_shapes"]
    used = shapes.loc[shapes["size"] + shapes["divergence"] > 0, "feature"]
    off = tables["off_data"].groupby("feature", sort=False)[["share", "impossible"]].mean()
    off = off[off.index.isin(used)]
    impossible = off.loc[(off["impossible"] >= limits.impossible_rows) & (off["impossible"] > 0), "impossible"]
    unseen = off.loc[
        (off["share"] >= limits.unseen_rows) & (off["share"] > 0) & ~off.index.isin(impossible.index), "share"
    ]
    findings = list(_impossible(record, impossible))
    if len(unseen):
        findings.append(_unseen(record, unseen))
    if off["impossible"].any():
        return Result(findings, off["impossible"].max(), limits.impossible_rows)
    return Result(findings, max(off["share"], default=0), limits.unseen_rows)


def _impossible(record: Record, shares: pd.Series) -> Iterator[Finding]:
    """A finding for the profiles that break identities, and one for those that break only orderings."""
    identities, causes = record.tables["identities"], record.tables["off_data_causes"]
    in_identity = shares.index.isin([*identities["feature"], *identities["other"]])
    for is_identity, part in shares.groupby(in_identity):
        broken = _broken_orderings(record, causes[(causes["cause"] == "ordering") & causes["feature"].isin(part.index)])
        rules = [
            equation(terms)
            for _, terms in identities.groupby("identity")
            if part.index.isin([*terms["feature"], *terms["other"]]).any()
        ]
        rules = rules if is_identity else list(broken)
        lead = part.index[0]
        own = causes[(causes["feature"] == lead) & (causes["cause"] == "ordering")]
        even = [
            f" In {percent(share)} of those for {lead}, even {rule} fails."
            for rule, share in _broken_orderings(record, own).items()
        ]
        several = len(part) > 1
        amount = (
            percent(part.min())
            if percent(part.min()) == percent(part.max())
            else f"{percent(part.min())} to {percent(part.max())}"
        )
        yield Finding(
            code=EXTRAPOLATION.code,
            severity="warning",
            headline=f"The profile{'s' * several} of {subject_verb(part.index, 'rests', 'rest', 6)} on impossible rows: {amount} of "
            f"{'their' if several else 'its'} points",
            message=f"In every test row, {listing(rules, 5)}. A profile changes one feature and holds the others, so it "
            f"describes cases that cannot exist: {listing(f'{percent(share)} of the points for {name}' for name, share in part.items())}."
            + "".join(even[: int(is_identity)]),
            advice="Read these features together, and not as effects of their own."
            if is_identity
            else "Prefer their accumulated local effects (ALE), which stay close to real rows.",
            features=tuple(part.index),
            value=part.max(),
            limit=record.settings.limits.impossible_rows,
            evidence="profiles",
            weakens=CURVES,
        )


def _broken_orderings(record: Record, causes: pd.DataFrame) -> dict[str, float]:
    """Each rule in symbols, with the share of points that break it. The most broken comes first."""
    rules = {
        frozenset((rule.feature, rule.other)): f"{rule.feature} ≥ {rule.other}"
        + (f" + {number(rule.margin, 6)}" if rule.margin else "")
        for rule in record.tables["orderings"].itertuples()
    }
    broken: dict[str, float] = {}
    for cause in causes.sort_values("share", ascending=False, kind="stable").itertuples():
        broken.setdefault(rules[frozenset((cause.feature, cause.other))], cause.share)
    return broken


def _unseen(record: Record, shares: pd.Series) -> Finding:
    causes = record.tables["off_data_causes"].sort_values("share", ascending=False, kind="stable")
    partners = causes.drop_duplicates("feature").set_index("feature")["other"]
    facts = (
        f"Of the points behind the profile of {name}, {percent(share)} pair it with values of other features, above all "
        f"{partners[name]}, as real rows almost never do."
        for name, share in shares.items()
    )
    return Finding(
        code=EXTRAPOLATION.code,
        severity="warning",
        headline=f"The profile{'s' * (len(shares) > 1)} of {subject_verb(shares.index, 'rests', 'rest')} on unseen "
        f"combinations: {'up to ' * (len(shares) > 1)}{percent(shares.max())} of points",
        message=f"{sentences(facts, 3)} The model has had no rows to learn from there, so the curve is partly guesswork.",
        advice="Prefer the accumulated local effects (ALE), and discount the faded parts of the curve.",
        features=tuple(shares.index),
        value=shares.max(),
        limit=record.settings.limits.unseen_rows,
        evidence="profiles",
        weakens=CURVES,
    )


def _heterogeneity(record: Record) -> Result:
    shapes, limit = _profile_tables(record)["profile_shapes"], record.settings.limits.heterogeneity
    # Classes count together: the curves of a middle class always part, although nothing is hidden.
    keys = [shapes["model"], shapes["feature"]]
    total = np.sqrt((shapes[["size", "divergence", "spread"]] ** 2).groupby(keys).transform("sum"))
    table = shapes.assign(ratio=total["divergence"] / total["size"], part=total["divergence"] / total["spread"])
    table = table.sort_values(["part", "divergence"], ascending=False, kind="stable").drop_duplicates(
        ["model", "feature"]
    )
    material = table[table["part"] >= MATERIAL]
    parting = material[material["ratio"] >= limit]
    cancels = parting[["rising", "falling"]].min(axis=1) >= EACH_WAY
    findings = [_parting(rows, bool(does_cancel), limit) for does_cancel, rows in parting.groupby(cancels)]
    return Result(findings, max(material["ratio"], default=0), limit)


def _parting(rows: pd.DataFrame, cancels: bool, limit: float) -> Finding:
    first, features = next(rows.itertuples()), names(rows["feature"])
    facts = (
        f"In {row.model}, {row.feature} raises the prediction for {percent(row.rising)} of rows and lowers it for {percent(row.falling)}."
        if cancels
        else f"In {row.model}, the effect of {row.feature} differs between rows by {number(row.ratio, 2)} times its mean size."
        for row in rows.itertuples()
    )
    how = f"{first.feature} raises {percent(first.rising)} of predictions and lowers {percent(first.falling)}"
    return Finding(
        code=HETEROGENEITY.code,
        severity="warning" if cancels else "note",
        headline=f"The mean curve hides opposite effects: {how}"
        if cancels
        else f"The effect of {listing(features, 4)} differs widely between rows",
        message=f"{sentences(facts)} The mean curve describes few of the rows, because the effect depends on other features.",
        advice="Read the individual curves and the interactions rather than the mean curve.",
        models=names(rows["model"]),
        features=features,
        value=first.ratio,
        limit=limit,
        evidence="profiles",
        weakens=("profiles", "response"),
    )


EXTRAPOLATION = Check(
    "extrapolation",
    lambda limits: (
        f"{number(100 * limits.impossible_rows)}% of the points behind a profile are impossible, or "
        f"{number(100 * limits.unseen_rows)}% are impossible or unseen"
    ),
    _extrapolation,
)
HETEROGENEITY = Check(
    "hidden-heterogeneity",
    lambda limits: f"Individual curves stray from the mean curve by {number(100 * limits.heterogeneity)}% of its size",
    _heterogeneity,
)
