"""Interventional Shapley values of many rows, kept only as summaries.

shapley            model, feature, mean_absolute, error (the root mean square standard error of one value; 0 where
                   the values are exact)
shapley_bins       model, feature, value, level, start, end, rows, share, p10, mean, p90; by bin of the feature
shapley_agreement  model, other, feature, gap (the mean absolute difference of two models' values), correlation
"""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.engines.base import Shapley
from reportgen.record.schema import OTHERS
from reportgen.record.tables import Tables
from reportgen.stats.quantiles import Distribution
from reportgen.subject.grids import cut
from reportgen.subject.subject import Sample, Subject
from reportgen.topics.analysis import rounded, samples
from reportgen.topics.builders import OutputRows
from reportgen.topics.importance.leading import players_of

BINNED_FEATURES = 12
BINS = 5


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> dict[Any, pd.DataFrame]:
    subject.require_engines()
    players = players_of(subject, earlier)
    sample = subject.sample(subject.settings.sizes.shapley_rows, rng)
    background = subject.sample(subject.settings.background or subject.settings.sizes.background_rows, rng)
    found = explain(subject, sample.rows, background, list(players.values()), rng)
    shares = sample.weights / sample.weights.sum()
    sizes = OutputRows(subject, "model", "feature", "mean_absolute", "error")
    for label, (values, errors) in found.items():
        error = np.zeros(values.shape[1:]) if errors is None else np.sqrt(np.tensordot(shares, errors**2, 1))
        summary = {"mean_absolute": np.tensordot(shares, np.abs(values), 1), "error": error}
        sizes.add_outputs(summary, model=label, feature=list(players))
    attributions = {label: each.values for label, each in found.items()}
    return {
        "shapley": sizes.table(),
        "shapley_bins": _by_bin(subject, sample, list(players), attributions),
        "shapley_agreement": _agreement(subject, shares, list(players), attributions),
        "samples": samples("shapley", ("the summary", len(sample)), ("the background", len(background))),
    }


def explain(
    subject: Subject, rows: Floats, background: Sample, players: Sequence[tuple[int, ...]], rng: np.random.Generator
) -> dict[str, Shapley]:
    """Each model's Shapley values for `rows`, with the same sampled orders."""
    seed = int(rng.integers(2**31))
    # An engine wants every column to belong to a player, so those that no model reads ride with the last.
    unread = set(range(rows.shape[1])).difference(*players)
    everyone = [*players[:-1], (*players[-1], *sorted(unread))]
    return {
        label: engine.shapley(rows, background.rows, background.weights, everyone, seed)
        for label, engine in subject.engines().items()
    }


def _by_bin(subject: Subject, sample: Sample, names: list[str], attributions: dict[str, Floats]) -> pd.DataFrame:
    heads = ("model", "feature", "value", "level", "start", "end", "rows", "share", "p10", "mean", "p90")
    table = OutputRows(subject, *heads)
    magnitude = sum(np.abs(values).mean(axis=(0, 2)) for values in attributions.values())
    largest = [at for at in np.argsort(-np.asarray(magnitude), kind="stable") if names[at] != OTHERS]
    for player in largest[: np.clip(np.count_nonzero(magnitude), 1, BINNED_FEATURES)]:
        column = subject.column(names[player])
        bins = cut(subject.features[column], sample.rows[:, column], sample.weights, BINS, sample.ids)
        members = [bins.index == at for at in range(len(bins))]
        for label, values in attributions.items() if members else ():
            own = values[:, player]
            ends = np.array(
                [
                    [Distribution(output, sample.weights[rows]).quantiles([0.1, 0.9]) for output in own[rows].T]
                    for rows in members
                ]
            )
            summary = {"p10": ends[..., 0], "mean": bins.means(own), "p90": ends[..., 1]}
            summary = {name: rounded(each, np.ptp(values)) for name, each in summary.items()}
            table.add_outputs(summary, model=label, feature=names[player], **bins.cells)
    return table.table()


def _agreement(subject: Subject, shares: Floats, names: list[str], attributions: dict[str, Floats]) -> pd.DataFrame:
    def mean(values: Floats) -> Floats:
        return np.tensordot(shares, values, 1)

    table = OutputRows(subject, "model", "other", "feature", "gap", "correlation")
    for (label, ours), (other, theirs) in combinations(attributions.items(), 2):
        first, second = ours - mean(ours), theirs - mean(theirs)
        scale = np.sqrt(mean(first**2) * mean(second**2))
        correlation = mean(first * second) / np.where(scale > 0, scale, np.nan)
        gap = mean(np.abs(ours - theirs))
        summary = {"gap": rounded(gap, gap.max()), "correlation": correlation.round(3)}
        table.add_outputs(summary, model=label, other=other, feature=names)
    return table.table()
