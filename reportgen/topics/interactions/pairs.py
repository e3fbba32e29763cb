"""How far pairs of features move the mean prediction, from writing each row's values into other rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.engines.base import NO_CHANGE, Change, Engine
from reportgen.stats.estimates import deviation, effective_rows
from reportgen.subject.subject import Sample, Subject
from reportgen.topics.links import Link, mean_of_known

MORE_ROWS, FEWER_PARTNERS = 2, 8
"""Twice the rows with an eighth of the partners take a quarter of the predictions, and err less."""
LARGE_TABLE = 5
"""In samples. One sample of a smaller table leaves too little of it out to be bettered."""
Columns = tuple[int, int]


class Effects(NamedTuple):
    """Standard deviations over the rows' values of two features."""

    joint: Floats
    beyond: Floats
    """Of what the two do together and neither does alone."""


@dataclass(frozen=True, eq=False)
class Design:
    """Each row's values are written into every row, as Friedman's H is defined."""

    sample: Sample

    def effects(self, engine: Engine, link: Link | None, pairs: list[Columns]) -> Iterator[tuple[Effects, Effects]]:
        """Of each pair, on the predictions' scale and on the link's, from the same answers."""
        rows, weights, singles = self.sample.rows, self.sample.weights / self.sample.weights.sum(), _singles(pairs)
        changes = [Change(columns, rows[:, columns]) for columns in (*singles, *pairs)]
        answers: Iterator[tuple[Floats, Floats]]
        if link:
            answers = ((np.tensordot(weights, each, 1), link(each)) for each in engine.vary(rows, changes))
        else:
            answers = ((mean, mean) for mean in engine.average(rows, weights, changes))
        alone = dict(zip(singles, answers, strict=False))
        for pair, (mean, linked) in zip(pairs, answers, strict=True):
            (first, first_linked), (second, second_linked) = alone[pair[:1]], alone[pair[1:]]
            own = on_link = Effects(deviation(mean, weights), deviation(mean - first - second, weights))
            if link:
                # Less each row's own prediction, so that leaving out those with no place on the scale adds nothing.
                beyond = linked - first_linked - second_linked + np.einsum("iio->io", linked)[:, None]
                on_link = Effects(*(deviation(mean_of_known(each, weights), weights) for each in (linked, beyond)))
            yield own, on_link


@dataclass(frozen=True, eq=False)
class IncompleteDesign(Design):
    """Each row's values are written into a few partners, and every row is a partner equally often.

    H errs far more by which values are tried than by which rows take them, so this spends predictions on the former.
    """

    donors: Ints
    """Shaped (rows, partners): whose values each row takes. Each column is a permutation."""

    def effects(self, engine: Engine, link: Link | None, pairs: list[Columns]) -> Iterator[tuple[Effects, Effects]]:
        rows, singles = self.sample.rows, _singles(pairs)
        changes = [Change(columns, rows[:, columns][self.donors]) for columns in (*singles, *pairs)]
        answers = engine.vary(rows, [NO_CHANGE, *changes])
        scaled = (np.stack([each, link(each)] if link else [each]) for each in answers)
        unchanged = next(scaled)
        moves = (each - unchanged for each in scaled)
        alone = dict(zip(singles, moves, strict=False))
        partners = self.donors.argsort(axis=0)
        for pair, joint in zip(pairs, moves, strict=True):
            scales = zip(joint, joint - alone[pair[:1]] - alone[pair[1:]], strict=True)
            found = [Effects(*(self._deviation(each, partners) for each in scale)) for scale in scales]
            yield found[0], found[-1]

    def _deviation(self, moves: Floats, partners: Ints) -> Floats:
        """That of each donor's mean move, less the noise of a mean over so few partners."""
        (rows, count), weights = partners.shape, self.sample.weights / self.sample.weights.sum()
        by_donor, even = (
            (moves * (rows * weights)[:, None, None])[partners.T, np.arange(count)[:, None]],
            np.ones(count),
        )
        means = mean_of_known(by_donor, even)
        known = np.count_nonzero(~np.isnan(by_donor), axis=0)
        noise = weights @ (mean_of_known((by_donor - means) ** 2, even) / np.maximum(known - 1, 1))
        # The floor is the noise of a mean over all rows, so only effects that add in every row come to exactly 0.
        return np.sqrt(np.maximum(deviation(means, weights) ** 2 - noise, noise * count / rows))


def design_of(subject: Subject, sample: Sample, rng: np.random.Generator) -> Design:
    if effective_rows(subject.test.weights) <= LARGE_TABLE * len(sample):
        return Design(sample)
    return incomplete(subject.sample(MORE_ROWS * len(sample), rng), len(sample) // FEWER_PARTNERS, rng)


def incomplete(sample: Sample, partners: int, rng: np.random.Generator) -> IncompleteDesign:
    """The rows stand on a ring in random order, and each takes the values of those at some random distances."""
    ring, distances = rng.permutation(len(sample)), 1 + rng.choice(len(sample) - 1, partners, replace=False)
    return IncompleteDesign(sample, ring[(ring.argsort()[:, None] + distances) % len(sample)])


def _singles(pairs: list[Columns]) -> list[tuple[int, ...]]:
    return [(column,) for column in sorted({column for pair in pairs for column in pair})]
