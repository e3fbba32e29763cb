"""What a fitted model says of itself, whichever library made it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from reportgen.arrays import Floats

Form = Literal["frame", "frame with dates as text", "array", "polars frame", "sparse matrix"]


@dataclass(frozen=True)
class InputSpec:
    """What a model expects of one column."""

    kind: Literal["any", "number", "levels"] = "any"
    levels: tuple[Any, ...] = ()
    """Those that it was fitted on, where it tells."""
    holder: Literal["plain", "object", "category", "text"] = "plain"
    """A category dtype has exactly the fitted levels, in their order."""
    missing: Any = np.nan
    """How it knows a missing value among levels."""
    dtype: Any = None
    """Of the levels of a category dtype, where the model insists on one."""
    markers: tuple[Any, ...] = ()
    """The missing values, such as None and NaN, that an encoder lists as categories."""


NUMBER = InputSpec("number")
NOT_FITTED = "is not fitted. Fit it before the audit."


class NativeImportance(NamedTuple):
    """What a model says of its own columns, by their place in its input."""

    measure: Literal["impurity", "gain", "coefficient"]
    values: dict[int, float]
    signed: frozenset[int] = frozenset()
    """The values whose sign gives a direction: for a classifier, towards its second class."""


class Threshold(NamedTuple):
    """A classifier's own cut-off: the class at `place` among its classes is chosen from `probability` up."""

    place: int
    probability: float


class Memory(NamedTuple):
    """What a model keeps of the training values of its input at `place`."""

    place: int
    kind: Literal["centre", "moments", "range", "thresholds"]
    """A mean or a median; the mean and the standard deviation; the least and the most; or where trees split."""
    values: Floats

    @classmethod
    def of_columns(cls, kind: Literal["centre", "moments", "range"], *statistics: Floats) -> Iterator["Memory"]:
        return (cls(place, kind, each) for place, each in enumerate(np.column_stack(statistics).astype(float)))

    @classmethod
    def of_splits(cls, places: np.ndarray, thresholds: Floats) -> Iterator["Memory"]:
        """A negative place marks a leaf."""
        for place in np.unique(places[places >= 0]):
            yield cls(int(place), "thresholds", np.unique(thresholds[places == place]))


@dataclass(frozen=True, eq=False)
class Fitted:
    estimator: Any
    predict: Callable[[Any], Any]
    """Gives values or probabilities. Many threads call it at once, so it starts none of its own."""
    family: str
    names: tuple[str, ...] | None = None
    """None for a model that takes its columns by position, or whatever it is given."""
    specs: tuple[InputSpec, ...] | None = None
    """None where even the number of columns is unknown."""
    task: Literal["regression", "classification"] | None = None
    classes: tuple[Any, ...] | None = None
    """None where it keeps no labels."""
    threshold: Threshold | None = None
    decide: Callable[[Any], Any] | None = None
    """A classifier's own `predict`, which gives each row one of `classes`, or without those its number from 0."""
    steps: tuple[str, ...] = ()
    parameters: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    saved_under: dict[str, tuple[str, str]] = field(default_factory=dict)
    importance: Callable[[Any, Floats], NativeImportance | None] | None = None
    """From some rows of its input and their weights."""
    place_levels: Callable[[Sequence[Sequence[Any]]], tuple[InputSpec, ...]] | None = None
    """For a model that keeps levels but not their columns: its needs, given each column's first distinct values.

    Those of a column with a category dtype may come as a Categorical."""
    takes_array: bool = False
    """It was fitted on an array, although its columns' names are known."""
    hash_state: Any = None
    """What to hash in place of an estimator whose state is out of reach or holds more than the model."""
    memories: tuple[Memory, ...] = ()
    """For a model without names that has no `estimator` in which to look them up."""
    with_all_rounds: "Fitted | None" = None
    """For a booster that is cut at its best round, which its own `predict` would not do: the uncut one."""

    @property
    def forms(self) -> tuple[Form, ...]:
        """The forms of input to try, in turn."""
        if self.names is not None and not self.takes_array:
            return "frame", "frame with dates as text", "polars frame"
        if self.specs is not None:
            return "array", "frame"
        return "frame", "frame with dates as text", "array", "polars frame"


def gain_importance(values: Sequence[float] | Floats) -> Callable[[Any, Floats], NativeImportance]:
    importance = NativeImportance("gain", dict(enumerate(map(float, values))))
    return lambda rows, weights: importance


def real_names(names: Sequence[str] | None, made_up: str) -> tuple[str, ...] | None:
    """None for the names that a library invents for an array's columns."""
    if not names or list(names) == [made_up.format(place) for place in range(len(names))]:
        return None
    return tuple(names)


def own_method(model: Any, name: str, library: str, **options: Any) -> Callable[[Any], Any]:
    """The model's method, with the library's `options` unless the user's own code has taken its place."""
    method = getattr(model, name)
    return partial(method, **options) if is_from(method, library) else method


def is_from(definition: Any, library: str) -> bool:
    return str(getattr(definition, "__module__", "")).partition(".")[0] == library


def stopped_early(rounds: int) -> str:
    return f"It stopped early, and every number rests on its first {rounds:,} rounds."


def main_parameters(parameters: Mapping[str, Any]) -> dict[str, str]:
    """Those that shape the model and are short. Paths, machines and data have no place in a report."""
    incidental = (
        "verbos",
        "thread",
        "n_jobs",
        "silent",
        "logging",
        "file",
        "dir",
        "path",
        "device",
        "machine",
        "warm_",
    )

    def is_short(value: Any) -> bool:
        if isinstance(value, tuple | list):
            return len(value) <= 8 and all(isinstance(item, int | float) for item in value)
        if isinstance(value, str):
            return len(value) <= 40 and "/" not in value and "\\" not in value
        return isinstance(value, int | float | np.number) and value == value

    shown = {name: value for name, value in parameters.items() if not any(part in name for part in incidental)}
    return {name: str(value) for name, value in sorted(shown.items()) if is_short(value)}
