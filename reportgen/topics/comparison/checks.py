"""Models that the test cannot tell apart."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.errors import Irrelevant, NotApplicable
from reportgen.formatting import listing, percent
from reportgen.record.schema import Finding, Measure, Record, TaskInfo
from reportgen.record.tables import Rows, Tables, select
from reportgen.topics.check import Check, Result, measured
from reportgen.topics.comparison.tables import Difference, Rank
from reportgen.topics.importance.tables import Importance
from reportgen.topics.performance.checks import gain
from reportgen.topics.profiles.tables import ProfilePoint, ProfileShape
from reportgen.topics.wording import names, sentences, with_interval

ALIKE = 0.05
"""Models are of like accuracy if they are tied, or differ by at most this part of the best one's gain on a constant."""
MATERIAL = 0.15
"""The size, in standard deviations of the predictions, from which a curve's direction matters."""
OPPOSED = -0.5


class Dispute(NamedTuple):
    fact: str
    measures: list[Measure]
    """Of one feature, in each of two models."""


def advantage(tables: Tables, task: TaskInfo, model: str, rival: str, metric: str) -> Difference:
    """By how much the model beats its rival."""
    first, second = (model, rival) if task.is_higher_better(metric) else (rival, model)
    return tables.rows(Difference).first(model=first, other=second, metric=metric)


def leaders(ranking: Rows[Rank]) -> list[str]:
    """The best model, and the first that is tied with it, or else the next."""
    tied = ranking.where(tied=True)
    return (tied if tied[1:] else ranking).values("model")[:2]


def _two_models(record: Record) -> None:
    if len(record.models) < 2:
        raise Irrelevant("Needs two models or more.")


def _two_explained_models(record: Record) -> None:
    _two_models(record)
    if len(record.explained) < 2:
        raise NotApplicable("Needs two models that are known by more than their scores; pass --model.")


def _ranking(record: Record) -> Rows[Rank]:
    _two_models(record)
    ranking, title = record.tables_of("comparison").rows(Rank), record.task.title(record.task.headline)
    if any(math.isnan(row.value) for row in ranking):
        raise NotApplicable(f"The models cannot be ranked, since {title} is undefined.")
    return ranking


def _no_clear_winner(record: Record) -> Result:
    ranking, task, tables = _ranking(record), record.task, record.tables_of("comparison")
    tied, (best, second) = tuple(ranking.where(tied=True).values("model")), leaders(ranking)
    row = tables.rows(Difference).first(model=best, other=second, metric=task.headline)
    if len(tied) < 2:
        return Result([], abs(row.difference))
    allowance = ", once the number of models is allowed for" if len(ranking) > 2 else ""
    other_grounds = (
        f" On {task.title(task.runner_up)}, {model} is the better of the two."
        for model, rival in ((best, second), (second, best))
        if task.runner_up != task.headline and advantage(tables, task, model, rival, task.runner_up).low > 0
    )
    finding = Finding(
        code=NO_CLEAR_WINNER.code,
        severity="note",
        headline=f"The test cannot tell {listing(tied, 4)} apart on {task.title(task.headline)}",
        message=f"The {task.title(task.headline)} of {best} differs from that of {second} by "
        f"{with_interval(row.difference, row.low, row.high)}. Other test rows could reverse the order{allowance}."
        + "".join(other_grounds),
        advice="Choose on other grounds, such as another metric, simplicity or cost, or test on more rows.",
        models=tied,
        value=abs(row.difference),
        measures=(Measure(quantity="difference", value=row.difference, low=row.low, high=row.high, model=best),),
        evidence="comparison",
    )
    return Result([finding])


def _models_disagree(record: Record) -> Result:
    limit, alike = record.settings.limits.disagreement, _alike(record)
    if len(alike) < 2:
        raise Irrelevant("No two models are of like accuracy and better than a constant.")
    importance = record.tables_of("importance")[Importance]
    pairs = list(combinations([model for model in alike if model in set(importance["model"])], 2))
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
    measures = tuple(dict.fromkeys(measure for each in disputes for measure in each.measures))
    finding = Finding(
        code=MODELS_DISAGREE.code,
        severity="note",
        headline=f"Models of like accuracy disagree: {disputes[0].fact}",
        message=f"These models score about alike, yet {sentences(f'{each.fact}.' for each in disputes)} The data "
        "allows more than one account, so neither model's explanation should be taken as the truth about the outcome.",
        advice="Choose the model whose account makes sense to those who know the subject.",
        models=names(str(each.model) for each in measures),
        features=names(each.features[0] for each in measures),
        value=widest,
        limit=limit,
        measures=measures,
        evidence="importance",
        weakens=("importance", "profiles"),
    )
    return Result([finding])


def _alike(record: Record) -> list[str]:
    gains = {row: gain(record, row.model, row.metric) for row in _ranking(record)}
    close = (1 - ALIKE) * max(each.value for each in gains.values())
    return [row.model for row, each in gains.items() if each.low > 0 and (row.tied or each.value >= close)]


def _different_features(importance: pd.DataFrame, pair: tuple[str, str]) -> tuple[float, Dispute | None]:
    """The share of importance that would have to move to make the two agree, and the clearest difference."""
    rises = (select(importance, model=model).set_index("feature").sort_index() for model in pair)
    clipped = (each[["difference", "low", "high"]].clip(lower=0) for each in rises)
    first, second = (each / each["difference"].sum() for each in clipped)
    apart = (first["difference"] - second["difference"]).fillna(0).abs()
    clear = apart[(first["low"] > second["high"]) | (second["low"] > first["high"])]
    if clear.empty:
        return apart.sum() / 2, None
    feature = str(clear.idxmax())
    shares = {model: each["difference"][feature] for model, each in zip(pair, (first, second), strict=True)}
    fact = f"the share of importance that {feature} has is {listing(f'{percent(shares[m])} in {m}' for m in pair)}"
    measures = [Measure(quantity="share", value=shares[model], model=model, features=(feature,)) for model in pair]
    return apart.sum() / 2, Dispute(fact, measures)


def _opposite_slopes(record: Record, pair: tuple[str, str]) -> Iterator[Dispute]:
    if ProfileShape not in record.tables:
        return
    shapes, keys = record.tables[ProfileShape], ["feature", "label"] if record.task.outputs else ["feature"]
    material = shapes[shapes["model"].isin(pair) & (shapes["size"] > MATERIAL * shapes["spread"])]
    curves = record.tables.select(ProfilePoint, kind="partial").merge(material.loc[material.duplicated(keys), keys])
    for (feature, *label), rows in curves.groupby(keys, sort=False):
        correlation = np.corrcoef([select(rows, model=model)["prediction"] for model in pair])[0, 1]
        correlation *= math.prod(model.sign for model in record.models if model.label in pair)
        if correlation <= OPPOSED:
            of = {"value": correlation, "features": (feature,), "level": label[0] if label else None}
            fact = f"{feature} moves the predictions of {listing(pair)} in opposite directions"
            yield Dispute(fact, [Measure(quantity="profile_correlation", model=model, **of) for model in pair])


NO_CLEAR_WINNER = Check(
    "no-clear-winner", "The interval of the leaders' difference includes 0", _no_clear_winner, worst="note", rank=220
)
MODELS_DISAGREE = Check(
    "models-disagree",
    lambda limits: (
        f"Models of like accuracy differ in {percent(limits.disagreement)} of their importance, or in a direction"
    ),
    _models_disagree,
    worst="note",
    needs=(_two_explained_models,),
    rank=210,
)
