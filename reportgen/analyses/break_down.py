"""Break-down, after Gosiewska and Biecek: a case's values are written into all rows, one feature after another."""

from collections.abc import Iterable
from itertools import accumulate, combinations
from typing import NamedTuple

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines.base import Change, Engine
from reportgen.subject import Sample

PAIRED_FEATURES = 8


class Steps(NamedTuple):
    features: list[tuple[str, ...]]
    """One feature at each step, or two that interact."""
    running: Floats
    """The mean prediction before the first step and after each, shaped (steps + 1, outputs)."""


class BreakDown:
    """The steps for one case and one model. Each set of features is asked about once."""

    def __init__(self, engine: Engine, sample: Sample, case: Floats, players: dict[str, tuple[int, ...]]) -> None:
        self._engine, self._sample, self._case, self._players = engine, sample, case, players
        self._means: dict[frozenset[str], Floats] = {}
        start, *alone = self._mean([(), *((name,) for name in players)])
        self._start, self._effects = start, {name: mean - start for name, mean in zip(players, alone, strict=True)}

    def plain(self) -> Steps:
        return self._walk(self._ranked({(name,): effect for name, effect in self._effects.items()}))

    def with_interactions(self) -> Steps:
        """A pair among the case's leading features competes by what it does beyond its two parts."""
        scores: dict[tuple[str, ...], Floats] = {(name,): effect for name, effect in self._effects.items()}
        pairs = list(combinations([name for (name,) in self._ranked(scores)[:PAIRED_FEATURES]], 2))
        for pair, mean in zip(pairs, self._mean(pairs), strict=True):
            beyond = mean - self._start - self._effects[pair[0]] - self._effects[pair[1]]
            if np.abs(beyond).max() > 1e-12 * np.abs(mean).max():
                scores[pair] = beyond
        steps: list[tuple[str, ...]] = []
        for step in self._ranked(scores):
            if not any(name in taken for name in step for taken in steps):
                steps.append(step)
        return self._walk(steps)

    @staticmethod
    def _ranked(scores: dict[tuple[str, ...], Floats]) -> list[tuple[str, ...]]:
        """Largest first. Many classes share one order, by the length of the change in all their probabilities."""
        return sorted(scores, key=lambda step: (-float(np.linalg.norm(scores[step])), len(step), step))

    def _walk(self, steps: list[tuple[str, ...]]) -> Steps:
        return Steps(steps, np.array(self._mean(accumulate(steps, initial=()))))

    def _mean(self, sets: Iterable[tuple[str, ...]]) -> list[Floats]:
        """The mean prediction once the case's values are written into each set of features."""
        keys = [frozenset(names) for names in sets]
        new = [key for key in dict.fromkeys(keys) if key not in self._means]
        columns = [tuple(sorted(column for name in key for column in self._players[name])) for key in new]
        changes = [Change(each, self._case[None, each]) for each in columns]
        answers = self._engine.average(self._sample.rows, self._sample.weights, changes)
        self._means.update((key, mean[0]) for key, mean in zip(new, answers, strict=True))
        return [self._means[key] for key in keys]
