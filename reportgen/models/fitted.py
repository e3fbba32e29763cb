"""What a fitted model says of itself, whichever library made it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from reportgen.arrays import Floats
from reportgen.models.evidence import Evidence
from reportgen.subject.equation import Equation, Scorecard
from reportgen.subject.memory import Imprint, Memory

Form = Literal["frame", "frame with dates as text", "array", "polars frame", "sparse matrix", "series"]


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
    is_text: bool = False
    """A vectoriser reads its words."""


NUMBER = InputSpec("number")
REMEMBERING_TREES = 20
"""The first trees of an ensemble show well enough where a column's values lie."""


class NativeImportance(NamedTuple):
    """What a model says of its own columns, by their place in its input."""

    measure: Literal["impurity", "gain", "coefficient"]
    values: dict[int, float]
    signed: frozenset[int] = frozenset()
    """The values whose sign gives a direction: for a classifier, towards its second class."""


class Threshold(NamedTuple):
    """A classifier's own cut-off: the class at `place` among its classes is chosen from `probability` up.

    Of a model without probabilities, that is a margin.
    """

    place: int
    probability: float


class Offset(NamedTuple):
    """What is known of the offset of a model with a logarithmic link."""

    was_used: bool | None = None
    """None where its library does not record that."""
    base_score: float = 1.0
    """A factor in its predictions whose place an offset takes."""
    at_zero: Callable[[], "Fitted"] | None = None
    """The model without that factor."""
    may_be_log_of: Callable[[str], bool] = lambda column: True
    """False where the training table that it keeps shows otherwise."""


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
    objective: str | None = None
    """What a regressor was fitted for, as `--objective` spells it. None where it does not tell.

    A model of several quantiles lists their levels, with commas between."""
    offset: Offset | None = None
    """None for a model that cannot be asked with an offset of 0."""
    classes: tuple[Any, ...] | None = None
    """None where it keeps no labels."""
    sign: int = 0
    """For a classifier whose scores only rank: 1 if they rise with its second class, and -1 if they fall."""
    method: str | None = None
    """The name of the method that gives those scores, by which a refit is asked too."""
    points: "Fitted | None" = None
    """The same model by scores that only rank, for a user who asks for those."""
    threshold: Threshold | None = None
    decide: Callable[[Any], Any] | None = None
    """A classifier's own `predict`, which gives each row one of `classes`, or without those its number from 0."""
    label_column: str | None = None
    """The column of its answer that `decide` gives, which names the classes as the target does."""
    steps: tuple[str, ...] = ()
    parameters: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    saved_under: dict[str, tuple[str, str]] = field(default_factory=dict)
    importance: Callable[[Any, Floats], NativeImportance | None] | None = None
    """From some rows of its input and their weights."""
    equation: Callable[[], Equation | Scorecard | None] = lambda: None
    """For its own input, and by its own classes."""
    place_levels: Callable[[Sequence[Sequence[Any]]], tuple[InputSpec, ...]] | None = None
    """For a model that keeps levels but not their columns: its needs, given each column's first distinct values.

    Those of a column with a category dtype may come as a Categorical."""
    takes_array: bool = False
    """It was fitted on an array, although its columns' names are known."""
    hash_state: Callable[[], Any] | None = None
    """What to hash in place of an estimator whose state is out of reach or holds more than the model."""
    memories: Callable[[], Iterable[Memory]] = tuple
    imprint: Callable[[Any, int], Imprint] = lambda inputs, trees: ()
    """How rows of its input lie among its training rows, by about so many of its trees."""
    reconcile: Callable[["Fitted", Evidence], "Fitted"] | None = None
    """The model as it must be asked about such rows. It raises InputError where that cannot be told."""

    @property
    def forms(self) -> tuple[Form, ...]:
        """The forms of input to try, in turn."""
        if self.names is not None and not self.takes_array:
            return "frame", "frame with dates as text", "polars frame"
        if self.specs is not None:
            return ("series", "array") if [spec.is_text for spec in self.specs] == [True] else ("array", "frame")
        return "frame", "frame with dates as text", "array", "polars frame"
