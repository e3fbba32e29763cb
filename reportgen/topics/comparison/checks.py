"""Models that the test cannot tell apart."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.errors import Irrelevant, NotApplicable
from reportgen.formatting import listing, percent
from reportgen.record.schema import Finding, Record
from reportgen.topics.check import Check, Result, gains, measured
from reportgen.topics.wording import names, sentences, with_interval

ALIKE = 0.05
"""Models are of like accuracy if they are tied, or differ by at most this part of the best one's gain on a constant."""
MATERIAL = 0.15
"""The size, in standard deviations of the predictions, from which a curve's direction matters."""
OPPOSED = -0.5


class Dispute(NamedTuple):
    models: tuple[str, str]
    features: tuple[str, ...]
    fact: str


def _two_models(record: Record) -> None:
    if len(record.models) < 2:
        raise Irrelevant("Needs two models or more.")


def _two_explained_models(record: Record) -> None:
    _two_models(record)
    if len(record.explained) < 2:
        raise NotApplicable("Needs two models that are known by more than their scores; pass --model.")


def _ranking(record: Record) -> pd.DataFrame:
    _two_models(record)
    ranking = record.tables_of("comparison")["ranking"]
    if ranking["value"].isna().any():
        raise NotApplicable(
            f"The models cannot be ranked, since {record.task.title(record.task.headline)} is undefined."
        )
    return ranking


def _no_clear_winner(record: Record) -> Result:
    ranking, metric = _ranking(record), record.task.headline
    tied = tuple(ranking.loc[ranking["tied"], "model"])
    best, second = (tied if len(tied) > 1 else tuple(ranking["model"]))[:2]
    gaps = record.tables["comparison"].query("model == @best and other == @second").set_index("metric")
    gap = gaps.loc[metric]
    if len(tied) < 2:
        return Result([], abs(gap["difference"]))
    allowance = ", once the number of models is allowed for" if len(ranking) > 2 else ""
    finding = Finding(
        code=NO_CLEAR_WINNER.code,
        severity="note",
        headline=f"The test cannot tell {listing(tied, 4)} apart on {record.task.title(metric)}",
        message=f"The {record.task.title(metric)} of {best} differs from that of {second} by "
        f"{with_interval(*gap[['difference', 'low', 'high']])}. Other test rows could reverse the order{allowance}."
        + _other_grounds(record, gaps),
        advice="Choose on other grounds, such as another metric, simplicity or cost, or test on more rows.",
        models=tied,
        value=abs(gap["difference"]),
        evidence="comparison",
    )
    return Result([finding])


def _other_grounds(record: Record, gaps: pd.DataFrame) -> str:
    """The loss that does tell two models apart, where their headline metric cannot."""
    metric = record.task.runner_up
    gap = gaps.loc[metric]
    if metric == record.task.headline or not (gap["low"] > 0 or gap["high"] < 0):
        return ""
    return f" On {record.task.title(metric)}, {gap['model' if gap['high'] < 0 else 'other']} is the better of the two."


def _models_disagree(record: Record) -> Result:
    limit, alike = record.settings.limits.disagreement, _alike(record)
    if len(alike) < 2:
        raise Irrelevant("No two models are of like accuracy and better than a constant.")
    importance = record.tables_of("importance")["importance"]
    pairs = list(combinations([label for label in alike if label in set(importance["model"])], 2))
    if not pairs:
        raise Irrelevant("No two models of like accuracy are known by more than their scores.")
    disputes, widest = [], 0.0
    for pair in pairs:
        distance, dispute = _different_features(importance, pair)
        widest = max(widest, distance)
        disputes += [dispute] if dispute and distance >= limit else []
        disputes += _opposite_slopes(record, pair)
    if not disputes:
        record.tables_of("profiles")  # Without it, the directions were not compared.
        return measured([], widest, limit)
    finding = Finding(
        code=MODELS_DISAGREE.code,
        severity="warning",
        headline=f"Models of like accuracy disagree: {disputes[0].fact}",
        message=f"These models score about alike, yet {sentences(f'{each.fact}.' for each in disputes)} The data "
        "allows more than one account, so neither model's explanation should be taken as the truth about the outcome.",
        advice="Choose the model whose account makes sense to those who know the subject.",
        models=names(label for each in disputes for label in each.models),
        features=names(feature for each in disputes for feature in each.features),
        value=widest,
        limit=limit,
        evidence="importance",
        weakens=("importance", "profiles"),
    )
    return Result([finding])


def _alike(record: Record) -> list[str]:
    ranking = _ranking(record).set_index("model")
    gain = gains(record).loc[ranking.index]
    is_close = gain["value"] >= (1 - ALIKE) * gain["value"].max()
    return list(ranking.index[(gain["low"] > 0) & (ranking["tied"] | is_close)])


def _different_features(importance: pd.DataFrame, pair: tuple[str, str]) -> tuple[float, Dispute | None]:
    """The share of importance that would have to move to make the two agree, and the clearest difference."""
    ours, theirs = (importance[importance["model"] == label].set_index("feature").sort_index() for label in pair)
    first, second = (
        each[["difference", "low", "high"]].clip(lower=0) / each["difference"].clip(lower=0).sum()
        for each in (ours, theirs)
    )
    gaps = (first["difference"] - second["difference"]).fillna(0)
    clear = gaps[(first["low"] > second["high"]) | (second["low"] > first["high"])]
    if clear.empty:
        return gaps.abs().sum() / 2, None
    feature = clear.abs().idxmax()
    shares = [
        f"{percent(each.loc[feature, 'difference'])} in {label}"
        for each, label in zip((first, second), pair, strict=True)
    ]
    return gaps.abs().sum() / 2, Dispute(
        pair, (feature,), f"the share of importance that {feature} has is {listing(shares)}"
    )


def _opposite_slopes(record: Record, pair: tuple[str, str]) -> Iterator[Dispute]:
    if "profile_shapes" not in record.tables:
        return
    shapes, profiles = record.tables["profile_shapes"], record.tables["profiles"]
    keys = ["feature", "label"] if "label" in shapes else ["feature"]
    material = shapes[shapes["model"].isin(pair) & (shapes["size"] > MATERIAL * shapes["spread"])]
    curves = profiles[profiles["kind"] == "partial"].merge(material.loc[material.duplicated(keys), keys])
    for (feature, *_), rows in curves.groupby(keys, sort=False):
        if np.corrcoef([rows.loc[rows["model"] == label, "prediction"] for label in pair])[0, 1] <= OPPOSED:
            yield Dispute(
                pair, (feature,), f"{feature} moves the predictions of {listing(pair)} in opposite directions"
            )


NO_CLEAR_WINNER = Check(
    "no-clear-winner", "The interval of the leaders' difference includes 0", _no_clear_winner, worst="note", rank=220
)
MODELS_DISAGREE = Check(
    "models-disagree",
    lambda limits: (
        f"Models of like accuracy differ in {percent(limits.disagreement)} of their importance, or in a direction"
    ),
    _models_disagree,
    worst="warning",
    needs=(_two_explained_models,),
    rank=210,
)
