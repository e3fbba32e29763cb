"""The engine for linear models. The raw score is a sum of one term for each part of the inputs."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines.base import Change, Engine, Players, Shapley, Unsuited
from reportgen.engines.layout import Part
from reportgen.engines.shapley import Walks, by_player, owners_of, shapley_by_walks
from reportgen.engines.structural import StructuralEngine
from reportgen.engines.structure import Chain, Linear

COALITIONS = 8
"""Terms of several features get games of their own while those have this many coalitions for each feature in all."""


class AdditiveEngine(StructuralEngine):
    name = "additive"

    def __init__(self, chain: Chain, plain: Engine, model: Linear) -> None:
        coefficients, self._intercept, link = model
        super().__init__(chain, plain, link, {})
        if coefficients.shape[1] != len(self._inputs.sources):
            raise Unsuited("the model has not one coefficient for each input")
        self.coarse = coefficients.dtype == np.float32
        self._coefficients = np.ascontiguousarray(coefficients.T, dtype=np.float64)

    @property
    def is_additive(self) -> bool:
        return not self.note and all(len(features) < 2 for features in self._read())

    @property
    def _prefers_batches(self) -> bool:
        """A linear model costs little beside its steps."""
        return self._inputs.is_widely_mixed

    def _vary(self, rows: Floats, changes: Sequence[Change]) -> Iterator[Floats]:
        parts, moves, counts = self._lay_out(rows, changes)
        terms = list(map(self._terms, parts))
        own = [each[part.own, None] for each, part in zip(terms, parts, strict=True)]
        raw = sum(own, self._intercept)
        for move, count in zip(moves, counts, strict=True):
            varied = raw.repeat(count, axis=1)
            for at, places in move.items():
                varied += terms[at][places] - own[at]
            yield self._finish(varied)

    def _shapley(self, rows: Floats, background: Floats, weights: Floats, players: Players, seed: int) -> Shapley:
        terms, background_terms, _ = self._lone_terms(rows, background)
        read, game = self._read(), (rows, background, weights, players, seed)
        mixes = [features for features in read if len(features) > 1]
        if self._predicts_raw and sum(2 ** len(each) for each in mixes) <= COALITIONS * rows.shape[1]:
            # Measured from one background row, a feature that never varies gets exactly zero.
            origin = background_terms[0]
            gains = (terms - origin) - np.average(background_terms - origin, axis=0, weights=weights)
            games = [shapley_by_walks(partial(self._mixed_terms, [each]), each, *game) for each in mixes]
            if all(each.errors is None for each in games):
                values = by_player(gains, owners_of(players, rows.shape[1]), len(players))
                return Shapley(sum((each.values for each in games), values), None)
        return shapley_by_walks(self._follow, sorted({feature for each in read for feature in each}), *game)

    def _follow(self, rows: Floats, walks: Walks) -> Floats:
        # A walk only moves cells between rows, so it can move their terms instead.
        terms, background_terms, constant = self._lone_terms(rows, walks.background)
        mixed = self._mixed_terms([features for features in self._read() if len(features) > 1], rows, walks)
        return self._finish(constant + mixed + walks.running_sums(terms, background_terms))

    def _read(self) -> list[tuple[int, ...]]:
        """The sets of features behind the inputs that have a coefficient."""
        return sorted({self._inputs.sources[each] for each in np.flatnonzero(self._coefficients.any(axis=1))})

    def _terms(self, part: Part) -> Floats:
        """Shaped (values, raw scores)."""
        return np.asarray(part.values @ self._coefficients[part.inputs])

    def _lone_terms(self, rows: Floats, background: Floats) -> tuple[Floats, Floats, Floats]:
        """The terms of one feature in both, shaped (rows, features, raw scores), and those of none."""
        terms, constant = np.zeros((len(rows) + len(background), rows.shape[1], self._coefficients.shape[1])), 0
        for part in self._lay_out(np.concatenate([rows, background])).parts:
            if len(part.features) == 1:
                terms[:, part.features[0]] = self._terms(part)[part.own]
            elif not part.features:
                constant = self._terms(part)[0]
        return terms[: len(rows)], terms[len(rows) :], self._intercept + constant

    def _mixed_terms(self, mixes: list[tuple[int, ...]], rows: Floats, walks: Walks) -> Floats:
        return sum((each.at_each_step(self._terms(each.part)) for each in self._along(rows, walks, mixes)), np.zeros(1))
