"""Cheap signs of a leak, in single features and in pairs."""

from collections.abc import Iterator
from itertools import chain, combinations, islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints
from reportgen.stats import giveaways
from reportgen.stats.association import determination, fingerprints, ranks, sorted_changes
from reportgen.stats.disclosure import FEWEST_PEOPLE
from reportgen.stats.giveaways import FEWEST_FLAGGED, TELLING
from reportgen.subject.subject import Subject

ROWS, PAIR_ROWS, MOST_CLASSES = 3000, 400, 12
SMALL_TEST = 200
"""So few rows may fall neatly into their classes by luck, so the training rows have their say."""
MOST_SCREENED, MOST_SUSPECTS = 300, 20
MOST_PAIRS, LEADING = 200, 10
THOROUGH = 20
"""How many times more pairs a thorough search tries."""
FAR = 4
"""How many times less a nearly perfect fit leaves unexplained than what it is compared with."""
PAIR_LEAVES = 0.2
"""The most that a suspect pair leaves of an outcome."""


class Suspect(NamedTuple):
    """As `Giveaway`, by columns."""

    columns: tuple[int, ...]
    sign: str
    share: float
    outcome: int | None = None
    """None for the target as a whole."""
    operation: str | None = None


def distinct_rows(subject: Subject, rows: Floats, target: Floats, units: Ints, rng: np.random.Generator) -> Ints:
    """In random order. Repeated rows, and rows of one id, agree whatever the feature, so one of each is kept."""
    kept = rng.permutation(len(target))
    for keys in (fingerprints(rows[:, : len(subject.features)], target), units):
        kept = kept[~pd.Series(keys[kept]).duplicated().to_numpy()]
    return kept


class Screen:
    """The rows that are searched, with the outcomes that a column may give away.

    Those are a flag for each class; or a number's ranks and values, after flags for 0 and the rest if most are 0.
    `shares` has the determination of each column that may be searched.
    """

    def __init__(self, subject: Subject, shares: dict[int, float], rng: np.random.Generator) -> None:
        self.subject, self.shares, self.limit = subject, shares, subject.settings.limits.target_leak
        self.leading = sorted(shares, key=lambda column: -shares[column])[:MOST_SCREENED]
        self.rows, self.target, self.weights, self.test_indices = self._draw(rng)

        target, strata = self.target, subject.task.strata(self.target)
        counts = np.zeros(0, dtype=int) if strata is None else np.bincount(strata)
        self.codes = [code for code in np.argsort(-counts, kind="stable")[:MOST_CLASSES] if counts[code]]
        flags = [(strata == code).astype(float) for code in self.codes]
        capped = np.clip(target, *np.quantile(target, (np.array([1, -1]) * FEWEST_PEOPLE / len(target)) % 1))
        numbers = [] if subject.task.info.has_classes else [ranks(target, self.weights), capped / (capped.std() or 1)]
        self.outcomes = np.column_stack([*flags, *numbers])
        variances = self.outcomes.var(axis=0)
        self.is_judged = (np.r_[counts[self.codes], [len(target)] * len(numbers)] >= FEWEST_FLAGGED) & (variances > 0)
        self.whole = np.eye(len(variances))[len(flags)] if numbers else variances / (variances.sum() or 1)
        """The outcomes' parts in the target as a whole."""
        if not numbers and len(subject.test) < min(SMALL_TEST, len(target)):
            steps = 2 * (len(flags) - 1)
            self.shares = shares | {c: determination(self.rows[:, c], self.outcomes, steps) for c in self.leading}

    def _draw(self, rng: np.random.Generator) -> tuple[Floats, Floats, Floats, Ints]:
        """Training rows, whose index is −1, make up for a small test."""
        subject, test = self.subject, self.subject.sample(ROWS, rng)
        drawn = [(test, subject.test.units[test.indices], test.indices)]
        if subject.train is not None and len(test) < ROWS * 3 // 4:
            more = subject.sample(ROWS - len(test), rng, subject.train)
            drawn.append((more, -1 - more.indices if more.ids is None else more.ids, np.full(len(more), -1)))
        parts = [(each.rows, each.target, each.weights / each.weights.mean(), *rest) for each, *rest in drawn]
        rows, target, weights, units, indices = map(np.concatenate, zip(*parts, strict=True))
        kept = distinct_rows(subject, rows, target, units, rng)
        return np.asfortranarray(rows[kept]), target[kept], weights[kept], indices[kept]

    def values(self, columns: tuple[int, ...], operation: str | None) -> Floats:
        first, last = self.rows[:, columns[0]], self.rows[:, columns[-1]]
        return giveaways.combined(first, last, operation) if operation else first

    def singles(self) -> list[Suspect]:
        """The clearest first."""
        return sorted(filter(None, map(self._single, self.leading)), key=lambda each: -self.shares[each.columns[0]])

    def _single(self, column: int) -> Suspect | None:
        values, is_categorical = self.rows[:, column], self.subject.features[column].is_categorical
        missing = giveaways.missing_shares(values, self.outcomes, self.weights) * self.is_judged
        if self.shares[column] >= self.limit > missing @ self.whole:
            return Suspect((column,), "fit", self.shares[column])
        if missing.max() >= max(TELLING, 2 * FEWEST_FLAGGED / len(values)):
            return Suspect((column,), "missing", float(missing.max()), int(missing.argmax()))
        isolated = giveaways.isolated_shares(values, is_categorical, self.outcomes[:, : len(self.codes)], self.weights)
        if isolated.any():
            return Suspect((column,), "isolates", float(isolated.max()), int(isolated.argmax()))
        if self.subject.task.info.has_classes or is_categorical or self.shares[column] < TELLING / 2:
            return None
        share = giveaways.stepped_share(values, self.target, self.weights)
        return Suspect((column,), "step", share) if share else None

    def pairs(self, associated: pd.DataFrame, taken: set[int], *, is_thorough: bool) -> Iterator[Suspect]:
        """Those that tell far more than either of the two. No column is in two of them, or in one if it is `taken`."""
        hopeful = sorted(self._hopeful(associated, taken, is_thorough)) if self.is_judged.any() else []
        for _, pair, operation in hopeful[:MOST_SUSPECTS]:
            together = _unexplained(self.values(pair, operation), self.outcomes)
            apart = np.minimum(*(_unexplained(self.rows[:, column], self.outcomes) for column in pair))
            is_better = self.is_judged & (together <= np.minimum(PAIR_LEAVES, apart / FAR))
            if is_better.any() and taken.isdisjoint(pair):
                taken, outcome = taken | {*pair}, int(np.where(is_better, together, 1).argmin())
                # Where neither tells much alone, their meeting in the target is odd even with twice the noise.
                is_fit = together[outcome] <= (1 + (apart[outcome] >= 1 - TELLING)) * (1 - self.limit)
                yield Suspect(pair, "fit" if is_fit else "dominant", 1 - together[outcome], outcome, operation)

    def _hopeful(
        self, associated: pd.DataFrame, taken: set[int], is_thorough: bool
    ) -> Iterator[tuple[float, tuple[int, ...], str]]:
        """Two columns that make up the target either each tell a good part of it, or else move together."""
        features, most = self.subject.features, MOST_PAIRS * (THOROUGH if is_thorough else 1)
        closest = associated.head(2 * most)[["feature", "other"]].to_numpy().tolist()
        tried = (tuple(sorted(pair)) for pair in chain(combinations(self.leading[:LEADING], 2), closest))
        free = dict.fromkeys(pair for pair in tried if taken.isdisjoint(pair) and {*pair} <= self.shares.keys())
        # The classes give rows in turn, so that a rare one is seen.
        turns = pd.Series(self.target).groupby(self.outcomes[:, : len(self.codes) or 1].argmax(axis=1)).cumcount()
        few = np.sort(np.argsort(turns.to_numpy(), kind="stable")[:PAIR_ROWS])
        rows, outcomes = np.asfortranarray(self.rows[few]), self.outcomes[few][:, self.is_judged]
        spread = 2 * len(few) * outcomes.var(axis=0)
        for a, b in islice(free, most) if spread.all() else ():
            are_numbers = not (features[a].is_categorical or features[b].is_categorical)
            for operation in [*giveaways.ARITHMETIC] * are_numbers + ["with"] * (is_thorough or not are_numbers):
                left = (sorted_changes(giveaways.combined(rows[:, a], rows[:, b], operation), outcomes) / spread).min()
                if left < 1.5 * PAIR_LEAVES:
                    # Where several do about as well, the plainest is told.
                    yield left + 0.01 * [*giveaways.ARITHMETIC, "with"].index(operation), (a, b), operation


def _unexplained(values: Floats, outcomes: Floats) -> Floats:
    return sorted_changes(values, outcomes) / (2 * len(values) * outcomes.var(axis=0) + 1e-12)
