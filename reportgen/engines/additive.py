"""The engine for linear models. Behind column-wise steps, the raw score is a sum of one term for each feature."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from reportgen.arrays import Floats
from reportgen.engines.base import Change, Engine, Players, Shapley, in_groups
from reportgen.engines.shapley import Walks, by_player, owners_of, shapley_by_walks
from reportgen.engines.structural import StructuralEngine, stack
from reportgen.engines.structure import Chain, Linear

ALTERNATIVES_AT_ONCE = 2048


class AdditiveEngine(StructuralEngine):
    name = "additive"

    def __init__(self, chain: Chain, plain: Engine, model: Linear) -> None:
        coefficients, self._intercept, link = model
        super().__init__(chain, plain, link, {})
        self.coarse = coefficients.dtype == np.float32
        outputs, inputs = np.nonzero(coefficients)
        self._coefficients = sparse.csc_array(
            (coefficients[outputs, inputs], (inputs, chain.features[inputs] * len(coefficients) + outputs)),
            shape=(len(chain.features), len(chain.predictor.level_counts) * len(coefficients)),
            dtype=np.float64,
        )
        self._read = np.unique(chain.features[inputs]).tolist()

    @property
    def is_additive(self) -> bool:
        return True

    def vary(self, rows: Floats, changes: Sequence[Change]) -> Iterator[Floats]:
        for group in in_groups(changes, ALTERNATIVES_AT_ONCE):
            stacked, places = stack(rows, group)
            terms = self._terms(stacked)
            own = terms[: len(rows), :, None]
            raw = self._intercept + own.sum(axis=1)
            for change, place in zip(group, places, strict=True):
                varied = raw.repeat(change.alternatives, axis=1)
                for column, span in place.items():
                    varied += terms[span, column].reshape(*change.values.shape[:-1], terms.shape[2]) - own[:, column]
                yield self._finish(varied)

    def shapley(self, rows: Floats, background: Floats, weights: Floats, players: Players, seed: int) -> Shapley:
        if not self._predicts_raw:
            return shapley_by_walks(self.follow, self._read, rows, background, weights, players, seed)
        terms, background_terms = np.split(self._terms(np.concatenate([rows, background])), [len(rows)])
        # Measured from one background row, a feature that never varies gets exactly zero.
        origin = background_terms[0]
        gains = (terms - origin) - np.average(background_terms - origin, axis=0, weights=weights)
        return Shapley(by_player(gains, owners_of(players, rows.shape[1]), len(players)), None)

    def follow(self, rows: Floats, walks: Walks) -> Floats:
        # A walk only moves cells between rows, so it can move their terms instead.
        terms, background_terms = np.split(self._terms(np.concatenate([rows, walks.background])), [len(rows)])
        return self._finish(self._intercept + walks.running_sums(terms, background_terms))

    def _terms(self, rows: Floats) -> Floats:
        """Shaped (rows, features, raw scores)."""
        terms = self._inputs(rows) @ self._coefficients
        return (terms.toarray() if sparse.issparse(terms) else terms).reshape(*rows.shape, -1)
