"""Permutation importance, of single features and of groups."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints
from reportgen.engines.base import Change, pieces
from reportgen.errors import CannotCompute
from reportgen.formatting import count, listing, number, percent
from reportgen.record.tables import Frames, Note, Sampled, TableBuilder, Tables, frame_of
from reportgen.stats.estimates import Estimate, average
from reportgen.stats.sampling import RARE, rarity, shuffle
from reportgen.subject.subject import Model, Sample, Subject
from reportgen.topics.analysis import notes, samples
from reportgen.topics.dependence.tables import ClusterMember
from reportgen.topics.importance.losses import Loss, choose_loss
from reportgen.topics.importance.tables import BaseLosses, GroupImportance, GroupMember, Importance, LeadingFeature
from reportgen.topics.screening import is_screened, screened

MOST_CLUSTERS = 20
MOST_GROWTH = 4
CELLS_AT_ONCE = 2**19
"""Rounds make one question up to this size, since each question has a fixed cost in the model's steps."""
FEWEST_ANSWERED = 0.25
"""Where a smaller share of the shuffled rows gets a finite answer, those are mostly the rows that barely changed."""


class Round(NamedTuple):
    """One sample and one shuffle, the same for every feature and model so that their results are paired."""

    sample: Sample
    """Without its rows, which in a wide table are large."""
    order: Ints


class Rise:
    """One set's rises in loss over the rounds. Only their running mean keeps an influence, which is long."""

    def __init__(self) -> None:
        self.values: list[float] = []
        self.undefined = 0
        """The shuffled rows without a finite answer. The rise rests on the others."""

    def add(self, rise: Estimate, undefined: int) -> None:
        self.undefined += undefined
        self.mean: Estimate = average([self.mean, rise], [len(self.values), 1]) if self.values else rise
        self.values.append(rise.value)


class Baseline:
    """One round's loss with nothing shuffled."""

    def __init__(self, model: Model, loss: Loss, turn: Round, unchanged: Floats) -> None:
        sample, order = turn
        self._model, self._loss, self._sample, self._unchanged = model, loss, sample, unchanged
        self._rows = rows = model.scored(sample.target, unchanged, sample.weights)
        self._pairs = sample.indices, sample.indices[order]
        self.intact = loss.measure(rows, sample.indices, None).value
        self.null_loss = loss.measure(replace(rows, predictions=rows.predictions[order]), sample.indices, None).value
        self._before = loss.measure(rows, *self._pairs)
        self._nothing = self._before - self._before if np.isfinite(unchanged).all() else None

    def rise_to(self, predictions: Floats) -> tuple[Estimate, int]:
        """And the number of rows that it leaves out, for want of a finite answer."""
        if self._nothing and np.array_equal(predictions, self._unchanged):
            return self._nothing, 0
        shuffled = self._model.scored(self._sample.target, predictions, self._sample.weights)
        kept = np.isfinite(predictions).all(axis=1)
        if kept.all():
            return self._loss.measure(shuffled, *self._pairs) - self._before, 0
        if kept.mean() < FEWEST_ANSWERED:
            raise CannotCompute(
                f"{self._model.label} gives no finite answer for {percent(1 - kept.mean())} of the rows when a feature "
                "is shuffled. Make it answer for such rows, or leave this analysis out with --skip."
            )
        recipients, donors = (each[kept] for each in self._pairs)
        after, before = (self._loss.measure(each.part(kept), recipients, donors) for each in (shuffled, self._rows))
        return after - before, int(np.count_nonzero(~kept))


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    engines, loss, drawn = subject.engines(), choose_loss(subject), _draw(subject, rng)
    rounds = [Round(sample, shuffle(sample.weights, rng)) for sample in drawn]
    members = _group_members(subject, earlier)
    groups = {name: tuple(map(subject.column, part["feature"])) for name, part in members.groupby("group", sort=False)}
    read = sorted({column for model in subject.models for column in model.columns})
    names = {column: subject.features[column].name for column in read}

    by_feature, by_group, anchors, left_out = [], [], [], []
    for model in subject.models:
        if model.label not in engines:
            continue
        passed = set(model.columns) - set(screened(subject, model)) if is_screened(subject, model) else set()
        tried = [column for column in read if column not in passed]
        sets = [*((each,) for each in tried), *groups.values(), *([tuple(sorted(passed))] if passed else [])]
        intact, null_loss, rises = _shuffle_each(subject, model, sets, rounds, loss)
        undefined = {names[column]: each.undefined for column, each in zip(tried, rises, strict=False)}
        left_out += _on_undefined(model, undefined, sum(map(len, drawn)))
        rows = [_summarise(loss, intact, each) for each in rises]
        left_out += [_on_passed(model, len(passed), intact, rows[-1]["difference"])] if passed else []
        table = pd.DataFrame(rows[: len(tried)], tried).reindex(read)
        by_feature.append(_ranked(table.assign(model=model.label, feature=[*names.values()]), model, read))
        for name, row in zip(groups, rows[len(tried) :], strict=False):
            by_group.append(GroupImportance(model=model.label, group=name, **row))
        anchors.append(BaseLosses(model=model.label, metric=loss.name, intact=intact, chance=null_loss))

    importance = pd.concat(by_feature)
    leading = importance.groupby("feature")["share"].mean().reset_index()
    return {
        Importance: importance,
        GroupImportance: frame_of(GroupImportance, by_group),
        GroupMember: members,
        BaseLosses: frame_of(BaseLosses, anchors),
        LeadingFeature: leading.sort_values(["share", "feature"], ascending=[False, True]),
        Sampled: samples("importance", (f"each of {len(rounds)} rounds of shuffling", len(drawn[0]))),
        Note: notes("importance", left_out),
    }


def _draw(subject: Subject, rng: np.random.Generator) -> list[Sample]:
    """A rare outcome's loss rests on its events, so the samples are then longer, and about a third are events."""
    sizes, shortfall = subject.settings.sizes, rarity(subject.test.weights, subject.task.strata(subject.test.target))
    rows, least = sizes.importance_rows * min(round(shortfall), MOST_GROWTH), 1 if shortfall > 1 else RARE
    drawn = (subject.sample(rows, rng, least=least) for _ in range(sizes.importance_rounds))
    return [replace(each, rows=np.empty(0)) for each in drawn]


def _group_members(subject: Subject, earlier: Tables) -> pd.DataFrame:
    table, members = TableBuilder(GroupMember), earlier.rows(ClusterMember)
    for name, features in subject.settings.feature_groups.items():
        table.add(group=name, source="user", feature=features)
    for cluster in members.distinct("cluster")[:MOST_CLUSTERS]:
        names = sorted(members.where(cluster=cluster).values("feature"))
        table.add(group=" + ".join(names), source="cluster", feature=names)
    return table.frame().drop_duplicates(["group", "feature"])


def _shuffle_each(
    subject: Subject, model: Model, sets: list[tuple[int, ...]], rounds: list[Round], loss: Loss
) -> tuple[float, float, list[Rise]]:
    """The mean loss with nothing shuffled and against a shuffled target, and each set's rise."""
    intact, null_loss, rises = [], [], [Rise() for _ in sets]
    for some in pieces(len(rounds), _rounds_at_once(subject, model, sets, len(rounds[0].order))):
        answers = _answers(subject, model, sets, rounds[some])
        baselines = [Baseline(model, loss, *each) for each in zip(rounds[some], next(answers), strict=True)]
        intact += [each.intact for each in baselines]
        null_loss += [each.null_loss for each in baselines]
        for rise, by_round in zip(rises, answers, strict=True):
            for baseline, predictions in zip(baselines, by_round, strict=True):
                rise.add(*baseline.rise_to(predictions))
    return float(np.mean(intact)), float(np.mean(null_loss)), rises


def _rounds_at_once(subject: Subject, model: Model, sets: list[tuple[int, ...]], rows: int) -> int:
    width, shuffled = subject.test.rows.shape[1], sum(map(len, sets))
    inputs = subject.engines()[model.label].cells_per_row * shuffled // len(set().union(*sets))
    return CELLS_AT_ONCE // (rows * max(width, shuffled, inputs) * subject.task.outputs)


def _answers(
    subject: Subject, model: Model, sets: list[tuple[int, ...]], rounds: list[Round]
) -> Iterator[list[Floats]]:
    """Each round's predictions, first with nothing shuffled and then for each set in turn."""
    recipients = np.concatenate([sample.indices for sample, _ in rounds])
    donors = np.concatenate([sample.indices[order] for sample, order in rounds])
    own, given = subject.test.rows[recipients], subject.test.rows[donors]
    # The engine also gives the unshuffled predictions, so that an unused feature's rise is exactly zero.
    changes = [Change(sets[0], own[:, None, sets[0]]), *(Change(each, given[:, None, each]) for each in sets)]
    ends = np.cumsum([len(order) for _, order in rounds])
    for predictions in subject.held_out_engine(model, recipients).lenient().vary(own, changes):
        yield np.split(predictions[:, 0], ends[:-1])


def _on_passed(model: Model, features: int, intact: float, rise: float) -> str:
    return (
        f"The {count(features, 'feature')} that move the predictions of {model.label} least have no importance of "
        f"their own. Shuffled all together, they take its loss from {number(intact)} to {number(intact + rise)}."
    )


def _on_undefined(model: Model, undefined: dict[str, int], shuffled: int) -> list[str]:
    counts = [f"{rows:,} with {feature}" for feature, rows in undefined.items() if rows]
    sentence = (
        f"Of {count(shuffled, 'shuffled row')}, {model.label} gives no finite answer for {listing(counts)} shuffled. "
        "The rise in loss rests on the other rows, and may understate how much it depends on them."
    )
    return [sentence] if counts else []


def _summarise(loss: Loss, intact: float, rises: Rise) -> dict[str, Any]:
    rise, each = loss.resampler.interval(rises.mean), np.array(rises.values)
    shuffled, spread = intact + rise.value, {"sd": each.std(ddof=1), "least": each.min(), "most": each.max()}
    return {"loss": shuffled, "ratio": shuffled / intact if intact > 0 else np.nan} | rise.named("difference") | spread


def _ranked(table: pd.DataFrame, model: Model, columns: list[int]) -> pd.DataFrame:
    own, rises = model.own_importance, table["difference"].clip(lower=0).fillna(0)
    return table.assign(
        share=rises / (rises.sum() or 1),
        rank=table["difference"].rank(method="min", ascending=False, na_option="bottom").astype(int),
        own=[own.values.get(column, np.nan) if own else np.nan for column in columns],
        own_measure=own.measure if own else None,
    ).sort_values(["rank", "feature"])
