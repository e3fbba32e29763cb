"""A model that is short enough to print, as its library states it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from reportgen.arrays import Floats, Ints


class Equation(NamedTuple):
    """Raw scores are a design matrix times the coefficients. An intercept is a column of ones."""

    design: Callable[[Any], Any]
    """From rows to that matrix."""
    coefficients: Floats
    """Shaped (terms, raw scores)."""
    names: Sequence[str] | None = None
    """They may quote a rare level or a word of free text."""
    errors: Floats | None = None
    bounds: Floats | None = None
    """The library's own 95% intervals, shaped (2, terms, raw scores)."""
    converged: bool | None = None
    unscaled: Callable[[Any], Any] | None = None
    """The design as it would be without the scalers among the steps."""

    def matrix(self, rows: Any) -> Floats:
        return np.asarray(self.design(rows), dtype=float)

    def after(self, step: Callable[[Any], Any]) -> "Equation":
        unscaled = self.unscaled or self.design
        return self._replace(design=lambda rows: self.design(step(rows)), unscaled=lambda rows: unscaled(step(rows)))

    def of_scores(self, places: Sequence[int]) -> "Equation":
        parts = {name: getattr(self, name) for name in ("coefficients", "errors", "bounds")}
        return self._replace(**{name: part[..., list(places)] for name, part in parts.items() if part is not None})

    @classmethod
    def with_intercept(cls, design: Callable[[Any], Any], slopes: Floats, intercept: Any, **more: Any) -> "Equation":
        """For a library that keeps its intercept apart. It becomes the first term."""

        def with_ones(rows: Any) -> Floats:
            matrix = design(rows)
            matrix = matrix.toarray() if hasattr(matrix, "toarray") else matrix
            return np.column_stack([np.ones(len(matrix)), matrix])

        return cls(with_ones, np.vstack([np.broadcast_to(intercept, len(slopes)), slopes.T]), **more)


class Characteristic(NamedTuple):
    """One variable of a scorecard."""

    name: str
    bins: Sequence[str | None]
    """None for a bin of levels, since the library's text would quote the rare ones."""
    points: Floats


class Scorecard(NamedTuple):
    """A score is `base` plus the points of one bin of each characteristic."""

    bins_of: Callable[[Any], Ints]
    """From rows to their bins, shaped (rows, characteristics)."""
    characteristics: Sequence[Characteristic]
    base: float

    def after(self, step: Callable[[Any], Any]) -> "Scorecard":
        return self._replace(bins_of=lambda rows: self.bins_of(step(rows)))
