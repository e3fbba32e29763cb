"""Shapley values of a sample of rows, summed up by feature, by bin and between models."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.record.schema import OTHERS
from reportgen.record.tables import Frames, Sampled, TableBuilder, Tables
from reportgen.stats.quantiles import Distribution
from reportgen.subject.grids import cut
from reportgen.subject.subject import Sample, Subject
from reportgen.topics.analysis import rounded, samples
from reportgen.topics.effects import explained_by_scale
from reportgen.topics.importance.leading import players_of
from reportgen.topics.shapley.tables import MeanShapley, ShapleyAgreement, ShapleyBin

BINNED_FEATURES = 12
BINS = 5


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    subject.require_engines()
    players = players_of(subject, earlier)
    sample = subject.sample(subject.settings.sizes.shapley_rows, rng)
    background = subject.sample(subject.settings.background or subject.settings.sizes.background_rows, rng)
    found = explain(subject, sample.rows, background, list(players.values()), rng)
    weights = sample.weights / sample.weights.sum()
    sizes = TableBuilder(MeanShapley, subject.task.labels)
    for model, (values, errors) in found.items():
        error = np.sqrt(np.tensordot(weights, errors**2, 1))
        summary = {"mean_absolute": np.tensordot(weights, np.abs(values), 1), "error": error}
        sizes.add_outputs(summary, model=model, feature=list(players))
    attributions = {model: values for model, (values, _) in found.items()}
    return {
        MeanShapley: sizes.frame(),
        ShapleyBin: _by_bin(subject, sample, list(players), attributions),
        ShapleyAgreement: _agreement(subject, weights, list(players), attributions),
        Sampled: samples("shapley", ("the summary", len(sample)), ("the background", len(background))),
    }


def explain(
    subject: Subject, rows: Floats, background: Sample, players: Sequence[tuple[int, ...]], rng: np.random.Generator
) -> dict[str, tuple[Floats, Floats]]:
    """Each model's Shapley values for `rows` and their standard errors, with the same sampled orders."""
    seed = int(rng.integers(2**31))
    # An engine wants every column to belong to a player, so those that no model reads ride with the last.
    unread = set(range(rows.shape[1])).difference(*players)
    everyone = [*players[:-1], (*players[-1], *sorted(unread))]
    found = {}
    for model, engine in subject.engines().items():
        values, errors = engine.shapley(rows, background.rows, background.weights, everyone, seed)
        found[model] = values, np.zeros_like(values) if errors is None else errors
    return found


def _by_bin(subject: Subject, sample: Sample, names: list[str], attributions: dict[str, Floats]) -> pd.DataFrame:
    table = TableBuilder(ShapleyBin, subject.task.labels)
    sizes = {model: np.abs(values).mean(axis=(0, 2)) for model, values in attributions.items()}
    by_scale = (np.sum([sizes[model] for model in models], axis=0) for models in explained_by_scale(subject))
    magnitude = sum(each / (each.sum() or 1) for each in by_scale)
    largest = [at for at in np.argsort(-np.asarray(magnitude), kind="stable") if names[at] != OTHERS]
    for player in largest[: np.clip(np.count_nonzero(magnitude), 1, BINNED_FEATURES)]:
        column = subject.column(names[player])
        bins = cut(subject.features[column], sample.rows[:, column], sample.weights, BINS, sample.ids)
        members = [bins.index == at for at in range(len(bins))]
        for model, values in attributions.items() if members else ():
            own = values[:, player]
            spreads = ([Distribution(output, sample.weights[rows]) for output in own[rows].T] for rows in members)
            ends = np.array([[each.quantiles([0.1, 0.9]) for each in outputs] for outputs in spreads])
            summary = {"p10": ends[..., 0], "mean": bins.means(own), "p90": ends[..., 1]}
            summary = {name: rounded(each, np.ptp(values)) for name, each in summary.items()}
            table.add_outputs(summary, model=model, feature=names[player], **bins.cells)
    return table.frame()


def _agreement(subject: Subject, weights: Floats, names: list[str], attributions: dict[str, Floats]) -> pd.DataFrame:
    def mean(values: Floats) -> Floats:
        return np.tensordot(weights, values, 1)

    table = TableBuilder(ShapleyAgreement, subject.task.labels)
    for (model, ours), (other, theirs) in combinations(attributions.items(), 2):
        first, second = ours - mean(ours), theirs - mean(theirs)
        scale = np.sqrt(mean(first**2) * mean(second**2))
        correlation = mean(first * second) / np.where(scale > 0, scale, np.nan)
        difference = mean(np.abs(ours - theirs))
        summary = {"gap": rounded(difference, difference.max()), "correlation": correlation.round(3)}
        if not any({model, other} <= set(models) for models in explained_by_scale(subject)):
            summary["gap"] = np.full_like(difference, np.nan)
        table.add_outputs(summary, model=model, other=other, feature=names)
    return table.frame()
