"""Under cross-validation, each row is answered by the model that was fitted without it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.engines.base import Change, Engine, Players, Shapley


@dataclass(frozen=True, eq=False)
class FoldEngine(Engine):
    """It serves one sample of rows, however they are altered, and `predict` also several copies of it in a row."""

    engine_of: Callable[[int], Engine]
    folds: Ints
    """Of each row of the sample."""

    def lenient(self) -> Engine:
        return replace(self, engine_of=lambda fold: self.engine_of(fold).lenient())

    def predict(self, rows: Floats) -> Floats:
        parts = _by_fold(np.resize(self.folds, len(rows)))
        return _in_order(parts, [self.engine_of(fold).predict(rows[own]) for fold, own in parts.items()])

    def vary(self, rows: Floats, changes: Sequence[Change]) -> Iterator[Floats]:
        def answers(fold: int, own: Ints) -> list[Floats]:
            narrowed = [change.of_rows(own) for change in changes]
            return list(self.engine_of(fold).vary(rows[own], narrowed))

        parts = _by_fold(self.folds)
        for by_fold in zip(*map(answers, parts, parts.values()), strict=True):
            yield _in_order(parts, by_fold)

    def shapley(self, rows: Floats, background: Floats, weights: Floats, players: Players, seed: int) -> Shapley:
        raise TypeError("Shapley values describe the model that was given, and not its refits.")


def _by_fold(folds: Ints) -> dict[int, Ints]:
    return {fold: np.flatnonzero(folds == fold) for fold in np.unique(folds).tolist()}


def _in_order(parts: dict[int, Ints], answers: Sequence[Floats]) -> Floats:
    return np.concatenate(answers)[np.concatenate(list(parts.values())).argsort()]
