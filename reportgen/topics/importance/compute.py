"""The rise in loss when a column is shuffled. Associated columns share the credit, so they are also shuffled together.

importance         model, feature, loss, difference, ratio, low, high (of the difference), sd, least, most (of the
                   difference, between rounds), share (of the model's summed rises), rank, own (the model's own
                   importance), own_measure
group_importance   model, group, loss, difference, ratio, low, high, sd, least, most
group_members      group, source (`user`, `cluster`), feature
importance_losses  model, metric, intact (the loss with nothing shuffled), chance (against a shuffled target)
leading            feature, share (averaged over the models); largest first
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Ints
from reportgen.engines.base import Change, Engine
from reportgen.errors import CannotCompute
from reportgen.formatting import count, listing, percent
from reportgen.record.tables import Tables
from reportgen.stats.estimates import Estimate, average
from reportgen.stats.sampling import shuffle
from reportgen.subject.subject import Model, Sample, Subject
from reportgen.tasks.base import Scored
from reportgen.topics.analysis import notes, samples
from reportgen.topics.importance.losses import Loss, choose_loss

MEASURES = ["loss", "difference", "ratio", "low", "high", "sd", "least", "most"]
MOST_CLUSTERS = 20
FEWEST_ANSWERED = 0.25
"""Where a smaller share of the shuffled rows gets a finite answer, those are mostly the rows that barely changed."""


@dataclass(frozen=True)
class Round:
    """One sample and one shuffle, the same for every feature and model so that their results are paired."""

    sample: Sample
    givers: Ints


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> dict[Any, pd.DataFrame]:
    engines, sizes, loss = subject.engines(), subject.settings.sizes, choose_loss(subject)
    drawn = [subject.sample(sizes.importance_rows, rng) for _ in range(sizes.importance_rounds)]
    rounds = [Round(sample, shuffle(sample.weights, rng)) for sample in drawn]
    members = _group_members(subject, earlier)
    groups = {name: tuple(map(subject.column, part["feature"])) for name, part in members.groupby("group", sort=False)}
    read = sorted({column for model in subject.models for column in model.columns})
    singles = {subject.features[column].name: (column,) for column in read}

    by_feature, by_group, anchors, left_out = [], [], [], []
    for model in subject.models:
        if model.label not in engines:
            continue
        sets = [*singles.values(), *groups.values()]
        intact, chance, rises, undefined = _shuffle_each(model, engines[model.label].lenient(), sets, rounds, loss)
        left_out += _on_undefined(model, dict(zip(singles, undefined, strict=False)), sum(map(len, drawn)))
        rows = [_summarise(loss, intact, each) for each in rises]
        by_feature.append(_feature_table(model, singles, rows[: len(singles)]))
        by_group += [(model.label, name, *row) for name, row in zip(groups, rows[len(singles) :], strict=True)]
        anchors.append((model.label, loss.name, intact, chance))

    importance = pd.concat(by_feature, ignore_index=True)
    return {
        "importance": importance,
        "group_importance": pd.DataFrame(by_group, columns=["model", "group", *MEASURES]),
        "group_members": members,
        "importance_losses": pd.DataFrame(anchors, columns=["model", "metric", "intact", "chance"]),
        "leading": _leading(importance),
        "samples": samples("importance", (f"each of {len(rounds)} rounds of shuffling", len(drawn[0]))),
        "notes": notes("importance", left_out),
    }


def _group_members(subject: Subject, earlier: Tables) -> pd.DataFrame:
    groups = [(name, "user", features) for name, features in subject.settings.feature_groups.items()]
    if "clusters" in earlier:
        clusters = [sorted(part) for _, part in earlier["clusters"].groupby("cluster")["feature"]]
        groups += [(" + ".join(features), "cluster", tuple(features)) for features in clusters[:MOST_CLUSTERS]]
    rows = [(name, source, feature) for name, source, features in groups for feature in features]
    return pd.DataFrame(rows, columns=["group", "source", "feature"]).drop_duplicates(["group", "feature"])


def _shuffle_each(
    model: Model, engine: Engine, sets: list[tuple[int, ...]], rounds: list[Round], loss: Loss
) -> tuple[float, float, list[list[Estimate]], list[int]]:
    """The mean loss with nothing shuffled and against a shuffled target, and each set's rise in each round.

    Last comes each set's number of shuffled rows without a finite answer. Its rise rests on the other rows.
    """
    intact, chance, undefined = [], [], [0] * len(sets)
    rises: list[list[Estimate]] = [[] for _ in sets]
    for turn in rounds:
        sample = turn.sample
        takers, givers, given = sample.indices, sample.indices[turn.givers], sample.rows[turn.givers]
        # The engine also gives the unshuffled predictions, so that an unused feature's rise is exactly zero.
        unchanged = Change(sets[0], sample.rows[:, None, sets[0]])
        answers = engine.vary(sample.rows, [unchanged, *(Change(each, given[:, None, each]) for each in sets)])
        rows = Scored(sample.target, next(answers)[:, 0], sample.weights, model.info.cutoff)
        intact.append(loss.measure(rows, takers, None).value)
        chance.append(loss.measure(replace(rows, predictions=rows.predictions[turn.givers]), takers, None).value)
        before = loss.measure(rows, takers, givers)
        for at, predictions in enumerate(answers):
            shuffled, kept = replace(rows, predictions=predictions[:, 0]), np.isfinite(predictions[:, 0]).all(axis=1)
            if kept.all():
                rises[at].append(loss.measure(shuffled, takers, givers) - before)
                continue
            undefined[at] += int(np.count_nonzero(~kept))
            if kept.mean() < FEWEST_ANSWERED:
                raise CannotCompute(
                    f"{model.label} gives no finite answer for {percent(1 - kept.mean())} of the rows when a feature "
                    "is shuffled. Make it answer for such rows, or leave this analysis out with --skip."
                )
            after, then = (loss.measure(each.part(kept), takers[kept], givers[kept]) for each in (shuffled, rows))
            rises[at].append(after - then)
    return float(np.mean(intact)), float(np.mean(chance)), rises, undefined


def _on_undefined(model: Model, undefined: dict[str, int], shuffled: int) -> list[str]:
    counts = [f"{rows:,} with {feature}" for feature, rows in undefined.items() if rows]
    sentence = (
        f"Of {count(shuffled, 'shuffled row')}, {model.label} gives no finite answer for {listing(counts)} shuffled. "
        "The rise in loss rests on the other rows, and may understate how much it depends on them."
    )
    return [sentence] if counts else []


def _summarise(loss: Loss, intact: float, rises: list[Estimate]) -> tuple[float, ...]:
    """The values of MEASURES."""
    difference, low, high = loss.resampler.interval(average(rises))
    each = np.array([rise.value for rise in rises])
    ratio = (intact + difference) / intact if intact > 0 else np.nan
    return intact + difference, difference, ratio, low, high, each.std(ddof=1), each.min(), each.max()


def _feature_table(model: Model, singles: dict[str, tuple[int]], rows: list[tuple[float, ...]]) -> pd.DataFrame:
    own = model.own_importance
    table = pd.DataFrame(rows, columns=MEASURES)
    table.insert(0, "feature", list(singles))
    table.insert(0, "model", model.label)
    gains = table["difference"].clip(lower=0).fillna(0)
    table["share"] = gains / (gains.sum() or 1)
    table["rank"] = table["difference"].rank(method="min", ascending=False, na_option="bottom").astype(int)
    table["own"] = [own.values.get(column, np.nan) if own else np.nan for (column,) in singles.values()]
    table["own_measure"] = own.measure if own else None
    return table.sort_values(["rank", "feature"])


def _leading(importance: pd.DataFrame) -> pd.DataFrame:
    table = importance.groupby("feature")["share"].mean().reset_index()
    return table.sort_values(["share", "feature"], ascending=[False, True], ignore_index=True)
