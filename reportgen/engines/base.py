"""The questions that an analysis may ask of a model.

Rows are float64 matrices with one column for each of the subject's features. Every answer ends in an axis of
outputs: one for regression and for two classes, and one for each class otherwise.
"""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from reportgen.arrays import Floats, Ints

if TYPE_CHECKING:
    from reportgen.engines.shapley import Walks
    from reportgen.engines.structure import Chain

Players = Sequence[tuple[int, ...]]
"""Sets of columns that join a coalition together. Every column belongs to one."""


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model behind the subject's rows. It can be pickled with cloudpickle, to travel to a worker."""

    name: str
    estimator: Any
    """The model as its library knows it: a pipeline, a booster, a function."""
    columns: tuple[int, ...]
    """The subject's features that it reads, in its own order."""
    level_counts: tuple[int, ...]
    """For each of the subject's features, the number of levels; 0 unless it is categorical."""
    to_input: Callable[[Floats], Any]
    """From rows to the table or array that `estimator` takes."""
    call: Callable[[Any], Floats]
    """From that input to predictions on the report's scale, shaped (rows, outputs)."""
    classes: tuple[int, ...] = ()
    """For a classifier, the position of each output among the estimator's own classes."""

    def __call__(self, rows: Floats) -> Floats:
        return self.call(self.to_input(rows))

    def take_apart(self, sample: Floats) -> Chain | None:
        """None where nothing is known of the model's structure."""
        return None

    def thread_limiters(self) -> Mapping[str, Callable[[Any], Any]]:
        """For each library that ignores the process's limit on threads, what gives a copy of its model on one."""
        return {}


class Change(NamedTuple):
    """Alternative values to write into some columns of each row."""

    columns: tuple[int, ...]
    values: Floats
    """Shaped (alternatives, columns) where all rows get the same ones, else (rows, alternatives, columns)."""

    @property
    def alternatives(self) -> int:
        return self.values.shape[-2]

    def of_rows(self, rows: Ints | slice) -> Change:
        return Change(self.columns, self.values[rows]) if self.values.ndim == 3 else self


NO_CHANGE = Change((), np.empty((1, 0)))


class Composition(NamedTuple):
    """A model as a function of its members' answers."""

    members: Sequence[Predictor]
    widths: Sequence[int]
    """How many outputs each has."""
    combine: Callable[[Floats], Floats]
    """From the members' outputs, side by side, to the model's. Each row's bits depend on that row alone."""
    is_linear: bool = False
    """It is a weighted sum and a constant."""
    coarse: bool = False
    """Some member answers in float32."""


class Shapley(NamedTuple):
    values: Floats
    """Shaped (rows, players, outputs). They sum to the prediction less the background's mean prediction."""
    errors: Floats | None
    """The standard errors of sampled values; None where the values are exact."""


class Engine(ABC):
    name: str
    """As the report prints it."""
    note: str = ""
    """Why a faster engine gave way, if one did."""
    coarse: bool = False
    """The library computes in float32, so it agrees with exact sums to some six digits only."""

    @property
    def corrections(self) -> int:
        """It rises whenever the engine finds that it misread the model, and so may have answered wrongly before."""
        return 0

    @property
    def cells_per_row(self) -> int:
        """How many of the model's inputs it holds for each row of a question that changes every feature in turn."""
        return 0

    @property
    def has_link(self) -> bool | None:
        """Whether a sum of effects passes through a logistic or an exponential. None where that is hidden."""
        return None

    @property
    def is_additive(self) -> bool:
        """Whether its structure shows that sum to have no term that reads several features."""
        return False

    def lenient(self) -> Engine:
        """The same engine, for a caller that counts the answers that are not finite itself."""
        return self

    @abstractmethod
    def predict(self, rows: Floats) -> Floats:
        """Shaped (rows, outputs)."""

    @abstractmethod
    def vary(self, rows: Floats, changes: Sequence[Change]) -> Iterator[Floats]:
        """For each change in turn, the predictions under it, shaped (rows, alternatives, outputs)."""

    def average(self, rows: Floats, weights: Floats, changes: Sequence[Change]) -> Iterator[Floats]:
        """For each change in turn, the weighted mean of `vary` over the rows, shaped (alternatives, outputs).

        All rows get the same alternatives.
        """
        weights = weights / weights.sum()
        for predictions in self.vary(rows, changes):
            yield (predictions * weights[:, None, None]).sum(axis=0)

    def follow(self, rows: Floats, walks: Walks) -> Floats:
        """The predictions at every step of each walk to each row, shaped (rows, walks, players + 1, outputs)."""
        steps = walks.turns.shape[1] + 1
        changes = [
            Change(tuple(waiting.tolist()), walks.background[start, None, waiting])
            for start, turns in zip(walks.starts, walks.turns[:, walks.owners], strict=True)
            for waiting in (np.flatnonzero(turns >= step) for step in range(steps))
        ]
        return np.concatenate(list(self.vary(rows, changes)), axis=1).reshape(len(rows), len(walks.starts), steps, -1)

    @abstractmethod
    def shapley(self, rows: Floats, background: Floats, weights: Floats, players: Players, seed: int) -> Shapley:
        """Interventional Shapley values of `rows` against the weighted background.

        An engine that must sample draws its orders from `seed`, so that all models see the same.
        """


class Unsuited(Exception):
    """A fast engine cannot serve a model of its kind. The message completes "The engine gave way because"."""


def library_of(thing: Any) -> str:
    """The package that defines a Python function, or any other object's class."""
    return str((thing if inspect.isfunction(thing) else type(thing)).__module__).partition(".")[0]


def in_groups(changes: Sequence[Change], most: int) -> Iterator[list[Change]]:
    """Runs of changes with at most `most` alternatives between them, or one change that alone has more."""
    group: list[Change] = []
    size = 0
    for change in changes:
        if group and size + change.alternatives > most:
            yield group
            group, size = [], 0
        group.append(change)
        size += change.alternatives
    if group:
        yield group


def even_parts(total: int, count: int) -> list[slice]:
    return [slice(total * part // count, total * (part + 1) // count) for part in range(count)]


def pieces(total: int, size: int) -> list[slice]:
    """Each of `size` items but for the last, and of one at least."""
    return [slice(start, start + max(size, 1)) for start in range(0, total, max(size, 1))]


def parameters_of(estimator: Any) -> dict[str, Any]:
    """As `get_params`, which fails on an estimator that was saved before its class gained a parameter."""
    names = inspect.signature(type(estimator)).parameters
    return {name: getattr(estimator, name) for name in names if hasattr(estimator, name)}
