"""Break-down, after Gosiewska and Biecek: a case's values are written into all rows, one feature after another."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, combinations
from typing import NamedTuple

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines.base import Change, Engine
from reportgen.subject.subject import Sample

PAIRED_FEATURES = 8

Names = tuple[str, ...]


class Steps(NamedTuple):
    features: list[Names]
    """One feature at each step, or two that interact."""
    running: Floats
    """The mean prediction before the first step and after each, shaped (steps + 1, outputs)."""


class _Means:
    """The mean prediction once a case's values are written into a set of features. Each is asked for once."""

    def __init__(self, engine: Engine, sample: Sample, cases: Floats, players: dict[str, tuple[int, ...]]) -> None:
        self._engine, self._sample, self._cases, self._players = engine, sample, cases, players
        self._known: dict[tuple[int, frozenset[str]], Floats] = {}

    def fetch(self, by_case: Iterable[Iterable[Names]]) -> None:
        """All cases' sets go to the engine in one question."""
        keys = dict.fromkeys((case, frozenset(names)) for case, sets in enumerate(by_case) for names in sets)
        new = [key for key in keys if key not in self._known]
        columns = [tuple(sorted(column for name in names for column in self._players[name])) for _, names in new]
        changes = [Change(each, self._cases[case][None, each]) for (case, _), each in zip(new, columns, strict=True)]
        answers = self._engine.average(self._sample.rows, self._sample.weights, changes)
        self._known.update((key, mean[0]) for key, mean in zip(new, answers, strict=True))

    def of(self, case: int, *names: str) -> Floats:
        return self._known[case, frozenset(names)]


def break_down(
    engine: Engine, sample: Sample, cases: Floats, players: dict[str, tuple[int, ...]]
) -> list[tuple[Steps, Steps]]:
    """For each case, its steps without and with interactions."""
    means, every = _Means(engine, sample, cases, players), range(len(cases))
    means.fetch([(), *((name,) for name in players)] for _ in every)
    effects = [{(name,): means.of(case, name) - means.of(case) for name in players} for case in every]
    plain = [_ranked(each.items()) for each in effects]
    pairs = [list(combinations([name for (name,) in order[:PAIRED_FEATURES]], 2)) for order in plain]
    means.fetch([*_passed(order), *each] for order, each in zip(plain, pairs, strict=True))
    paired = [_each_once(_ranked([*effects[case].items(), *_beyond(means, case, pairs[case])])) for case in every]
    means.fetch(map(_passed, paired))

    def walk(case: int, order: list[Names]) -> Steps:
        return Steps(order, np.array([means.of(case, *names) for names in _passed(order)]))

    return [(walk(case, plain[case]), walk(case, paired[case])) for case in every]


def _ranked(scores: Iterable[tuple[Names, Floats]]) -> list[Names]:
    """Largest first. Many classes share one order, by the length of the change in all their probabilities."""
    return [step for step, _ in sorted(scores, key=lambda each: (-np.linalg.norm(each[1]), len(each[0]), each[0]))]


def _passed(order: Sequence[Names]) -> Iterable[Names]:
    """The features that have joined before the first step, and after each."""
    return accumulate(order, initial=())


def _beyond(means: _Means, case: int, pairs: Iterable[tuple[str, str]]) -> Iterable[tuple[Names, Floats]]:
    """What each pair does beyond its two features alone, where that is more than rounding."""
    for first, second in pairs:
        both = means.of(case, first, second)
        beyond = both - means.of(case, first) - means.of(case, second) + means.of(case)
        if np.abs(beyond).max() > 1e-12 * np.abs(both).max():
            yield (first, second), beyond


def _each_once(ranked: list[Names]) -> list[Names]:
    steps: list[Names] = []
    for step in ranked:
        if not any(name in taken for name in step for taken in steps):
            steps.append(step)
    return steps
