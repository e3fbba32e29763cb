"""What a model remembers of the rows that it was fitted on."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from reportgen.arrays import Floats, Ints


class Memory(NamedTuple):
    """What a model keeps of the training values of its input at `place`."""

    place: int
    kind: Literal["centre", "moments", "range", "thresholds"]
    """A mean or a median; the mean and the standard deviation; the least and the most; or where trees split."""
    values: Floats
    step: str = ""
    """The name of the step that keeps it, unless the final estimator does."""
    rows: float = np.nan
    """How many it rests on."""

    @classmethod
    def of_columns(cls, kind: Literal["centre", "moments", "range"], *statistics: Floats) -> list["Memory"]:
        return [cls(place, kind, each) for place, each in enumerate(np.column_stack(statistics).astype(float))]

    @classmethod
    def of_splits(cls, places: np.ndarray, thresholds: Floats) -> Iterator["Memory"]:
        """A negative place marks a leaf."""
        for place in np.unique(places[places >= 0]):
            yield cls(int(place), "thresholds", np.unique(thresholds[places == place]))


class Leaves(NamedTuple):
    """One tree's count of its training rows, and where some given rows fall in it."""

    reached: Ints
    """The leaf of each given row."""
    counts: Floats
    """By leaf. A row that a bootstrap drew twice counts once."""
    values: Floats | None = None
    """By leaf, where they follow the mean outcome in a straight line, as in a forest or a booster's first tree."""
    sampled: float = 1.0
    """About which share of the training rows it counted."""


class StoredRows(NamedTuple):
    """The training rows that a model keeps whole, and some given rows in the same form."""

    given: Any
    stored: Any
    outcomes: Floats
    """Of the stored rows, in the model's own coding."""


Imprint = Sequence[Leaves] | StoredRows
"""Empty for a model that keeps neither."""


class Recollection(NamedTuple):
    """A model's memory in the subject's terms: a `place` is a column, and the given rows are the subject's."""

    statistics: Callable[[], Iterable[Memory]] = tuple
    imprint: Callable[[Floats, int], Imprint] = lambda rows, trees: ()
    """Of about so many trees, from the first."""
    rebalancing: str = ""
    """The parameter or step by which it weighs or resamples the classes."""
