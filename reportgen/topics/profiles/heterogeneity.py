"""Mean curves that describe few of the individual curves behind them."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.formatting import fixed, percent
from reportgen.record.schema import MATERIAL_DIVERGENCE, Finding, Record
from reportgen.topics.check import Check, Result, explained_models, profile_shapes
from reportgen.topics.wording import names, sentences, subject_verb

GRAVE = 0.4
"""How far the curves must part for a warning, in standard deviations of the predictions."""
EACH_WAY = 0.2
"""Curves cancel if at least this share of them rises, and this share falls."""


def _heterogeneity(record: Record) -> Result:
    shapes, limit = profile_shapes(record), record.settings.limits.heterogeneity
    # Classes count together: the curves of a middle class always part, although nothing is hidden.
    squares = shapes[["size", "divergence", "spread"]] ** 2
    total = np.sqrt(squares.groupby([shapes["model"], shapes["feature"]]).transform("sum"))
    table = shapes.assign(ratio=total["divergence"] / total["size"], part=total["divergence"] / total["spread"])
    table = table.sort_values(["part", "divergence"], ascending=False, kind="stable")
    material = table[table["part"] >= MATERIAL_DIVERGENCE].drop_duplicates(["model", "feature"])

    levels = [feature.name for feature in record.features if feature.kind == "categorical"]
    parting = material[material["ratio"] >= limit]
    parting = parting.assign(has_direction=~parting["feature"].isin(levels))
    cancels = (parting[["rising", "falling"]].min(axis=1) >= EACH_WAY) & (parting["part"] >= GRAVE)
    findings = [_finding(rows, bool(does_cancel), limit) for does_cancel, rows in parting.groupby(cancels)]
    return Result(findings, max(material["ratio"], default=None), limit)


def _finding(rows: pd.DataFrame, cancels: bool, limit: float) -> Finding:
    features = names(rows["feature"])
    facts = sentences(f"In {row.model}, {_fact(row, cancels)}." for row in rows.drop_duplicates("feature").itertuples())
    headline = (
        f"The effect{'s' * (len(features) > 1)} of {subject_verb(features, 'differs', 'differ')} widely between rows"
    )
    return Finding(
        code=HETEROGENEITY.code,
        severity="warning" if cancels else "note",
        headline=f"The mean curve hides opposite effects: {_fact(next(rows.itertuples()), True)}"
        if cancels
        else headline,
        message=f"{facts} The effect depends on other features, so the mean curve describes few of the rows.",
        advice="Read the individual curves and the interactions rather than the mean curve.",
        models=names(rows["model"]),
        features=features,
        value=rows["ratio"].max(),
        limit=limit,
        evidence="profiles",
        weakens=("profiles", "response"),
    )


def _fact(row: Any, cancels: bool) -> str:
    if not cancels:
        return f"the effect of {row.feature} differs between rows by {fixed(row.ratio, 1)} times its mean size"
    change = f"a higher {row.feature}" if row.has_direction else f"the same change of {row.feature}"
    predictions = f"the probabilities of {row.label}" if hasattr(row, "label") else "predictions"
    return f"{change} raises {percent(row.rising)} of {predictions} and lowers {percent(row.falling)}"


HETEROGENEITY = Check(
    "hidden-heterogeneity",
    lambda limits: f"Individual curves stray from the mean curve by {percent(limits.heterogeneity)} of its size",
    _heterogeneity,
    worst="warning",
    needs=(explained_models,),
    rank=200,
)
