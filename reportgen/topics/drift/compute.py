"""The population stability index of each feature, the target and the predictions."""

from typing import NamedTuple

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.errors import without_training_rows
from reportgen.record.tables import Frames, Sampled, TableBuilder, Tables, frame_of
from reportgen.stats.disclosure import Coarsening
from reportgen.stats.estimates import effective_rows, mean
from reportgen.stats.recalibration import linear
from reportgen.stats.resampling import Resampler
from reportgen.stats.significance import chi_square_p_value, independent_rows, p_value
from reportgen.subject.grids import cut
from reportgen.subject.subject import OVERVIEW_ROWS, Feature, Sample, Split, Subject
from reportgen.topics.analysis import samples
from reportgen.topics.drift.costs import Binned, shift_costs
from reportgen.topics.drift.overlap import overlap
from reportgen.topics.drift.tables import DriftBin, Shift, ShiftCost

DRAWN = 6
BINS, LEVELS, ROWS_PER_BIN = 10, 30, 15
MOST_CELLS = 5_000_000


class Side(NamedTuple):
    split: Split
    sample: Sample
    independent: float
    resampler: Resampler | None
    """Only for the side that shows how slowly values move in time."""


def run(subject: Subject, rng: np.random.Generator, earlier: Tables) -> Frames:
    if subject.train is None:
        raise without_training_rows(subject.apparent is not None)
    size = min(OVERVIEW_ROWS, MOST_CELLS // max(len(subject.features), 1))
    train, test = sides = [_side(subject, split, size, rng) for split in (subject.train, subject.test)]

    features = [
        _compare("feature", feature, [side.split.rows[:, column] for side in sides], sides, len(subject.features))
        for column, feature in enumerate(subject.features)
    ]
    features.sort(key=lambda found: -found[0].psi)
    task = subject.task
    outcome = Feature(task.target, "numeric")
    if task.info.has_classes:
        outcome = Feature(task.target, "categorical", task.classes, frozenset(range(len(task.classes))))
    target = _compare("target", outcome, [side.split.target for side in sides], sides)
    predictions = [
        _compare("prediction", Feature(name, "numeric"), [side.split.predictions[name].max(1) for side in sides], sides)
        for name in train.split.predictions
    ]

    drawn = TableBuilder(DriftBin)
    for shift, cells, _ in [*features[:DRAWN], target]:
        drawn.add(kind=shift.kind, name=shift.name, **cells)
    return {
        Shift: frame_of(Shift, (each.shift for each in [*features, target, *predictions])),
        ShiftCost: frame_of(ShiftCost, shift_costs(subject, subject.train, test.sample, [*features, target])),
        DriftBin: drawn.frame(),
        **overlap(subject, subject.train, rng),
        Sampled: samples("drift", ("the training side", len(train.sample)), ("the test side", len(test.sample))),
    }


def _side(subject: Subject, split: Split, size: int, rng: np.random.Generator) -> Side:
    """Unless they have no times, the training rows show the pace, so that a change within the test cannot hide."""
    sample, timed = (
        subject.sample(size, rng, split),
        [s for s in (subject.train, subject.test) if s and s.time is not None],
    )
    resampler = split.resampler(rng) if split in timed[:1] else None
    return Side(split, sample, independent_rows(sample.weights, split.units[sample.indices]), resampler)


def _compare(kind: str, feature: Feature, columns: list[Floats], sides: list[Side], tests: int = 1) -> Binned:
    """The bins are cut on both splits together, so that a range which only one of them holds has a bin."""
    values = np.concatenate([column[side.sample.indices] for column, side in zip(columns, sides, strict=True)])
    fewest = min(len(side.sample) for side in sides)
    most = LEVELS if feature.is_categorical else int(np.clip(fewest // ROWS_PER_BIN, 2, BINS))
    ids = _joint_ids(*(side.sample for side in sides))
    bins = cut(feature, values, np.ones(len(values)), most, ids)
    shares, smoothed = [], []
    indices = np.split(bins.index, [len(sides[0].sample)])
    for index, side in zip(indices, sides, strict=True):
        shares.append(np.bincount(index, side.sample.weights, len(bins) + 1)[:-1] / side.sample.weights.sum())
        # Half a row more keeps an empty bin's logarithm finite.
        smoothed.append(shares[-1] + 0.5 / max(side.independent, len(side.sample) / 4))
    before, after = (each / (each.sum() or 1) for each in smoothed)
    psi = float((after - before) @ np.log(after / before))

    dof, noise = max(len(bins) - 1, 1), sum(1 / side.independent for side in sides)
    bias, p = dof * noise, float(chi_square_p_value(psi / noise, dof, tests))
    for index, side in zip(indices, sides, strict=True):
        if side.resampler and len(bins) > 1 and (slow := _in_time(side, index, sides, before, after, tests)):
            bias, p = slow[0], max(p, slow[1])
    # That new rows bring new identifiers or texts is no shift.
    novel = np.nan if feature.is_secret else _novel_fraction(feature, columns[0], columns[1], sides[1].split.weights)
    outside, unseen = (np.nan, novel) if feature.is_categorical else (novel, np.nan)
    numbers = {"psi": max(psi - bias, 0), "chance": bias, "p_value": p, "outside": outside, "unseen": unseen}
    cells = bins.cells | {"train": shares[0].round(4), "test": shares[1].round(4)}
    if kind == "target" and not feature.is_categorical:
        cells |= Coarsening(values, ids).ranges(cells["start"], cells["end"])
    shift = Shift(kind=kind, name=feature.name, **{name: np.round(each, 6) for name, each in numbers.items()})
    return Binned(shift, cells, indices[1])


def _in_time(
    side: Side, index: Ints, sides: list[Side], before: Floats, after: Floats, tests: int
) -> tuple[float, float] | None:
    """The PSI by chance and the p-value, where the bins of `side`, in `index`, show that the column moves slowly."""
    contrasts = _contrasts((before + after) / 2)
    effects, dof = np.array([_design_effect(side, np.append(each, 0)[index]) for each in contrasts]).T
    if np.isinf(dof).all():
        return None
    rows = [np.clip(effective_rows(each.sample.weights) / effects, 1, each.independent) for each in sides]
    noises = 1 / rows[0] + 1 / rows[1]
    z = contrasts @ (after - before) / np.sqrt(noises)
    return float(noises.sum()), float(p_value(z, tests * len(z), dof).min())


def _contrasts(shares: Floats) -> Floats:
    """Uncorrelated standard scores for the bins, smoothest first. Their squared shifts add up to about the PSI."""
    waves = np.cos(np.pi * np.outer(np.arange(len(shares)) + 0.5, np.arange(len(shares))) / len(shares))
    return (np.linalg.qr(waves * np.sqrt(shares)[:, None])[0] / np.sqrt(shares)[:, None]).T[1:]


def _design_effect(side: Side, scores: Floats) -> tuple[float, float]:
    """For the mean of the scores. A steady trend is taken out first, since it is drift and no chance."""
    assert side.resampler is not None
    weights, clock = side.sample.weights, side.resampler.partitions[1][side.sample.indices]
    slope, _ = linear(scores, clock.astype(float), weights)
    terms = mean(scores - np.nan_to_num(slope.value) * clock, weights).influence
    effect, dof = side.resampler.design_effect(terms, side.sample.indices)
    whole = mean(scores, weights).influence
    return max(effect * float(terms @ terms / (whole @ whole or 1)), 1), dof


def _joint_ids(train: Sample, test: Sample) -> Ints | None:
    if test.ids is None:
        return None
    return np.append(test.ids.max() + 1 + np.arange(len(train)) if train.ids is None else train.ids, test.ids)


def _novel_fraction(feature: Feature, train: Floats, test: Floats, weights: Floats) -> float:
    if feature.is_categorical:
        is_new = np.bincount(train[~np.isnan(train)].astype(int), minlength=len(feature.levels)) == 0
        novel = np.append(is_new, False)[np.nan_to_num(test, nan=-1).astype(int)]
    else:
        novel = (test < np.fmin.reduce(train)) | (test > np.fmax.reduce(train))
    return float(weights[novel].sum() / weights.sum())
