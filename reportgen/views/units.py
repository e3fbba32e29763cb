"""Numbers on the models' scale, worded in the target's own units. Without a transform they stay as they are."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from reportgen.arrays import Floats
from reportgen.formatting import UNDEFINED, decimals_for, fixed, number
from reportgen.tasks.transforms import Transform

CURRENCY_SIGNS = ("$", "£", "€", "¥")


def in_unit(amount: str, unit: str) -> str:
    digits = amount.lstrip("+−")
    return amount.removesuffix(digits) + unit + digits if unit in CURRENCY_SIGNS else f"{amount} {unit}".rstrip()


@dataclass(frozen=True)
class Amounts:
    """Words a prediction or an outcome. A mean of logarithms comes out as a geometric mean."""

    transform: Transform | None = None
    unit: str = ""

    @property
    def brief(self) -> Self:
        """For a table or a figure, whose heading names the unit."""
        return self if self.unit in CURRENCY_SIGNS else replace(self, unit="")

    def own(self, values: ArrayLike) -> Floats:
        values = np.asarray(values, dtype=float)
        with np.errstate(over="ignore"):
            return self.transform.inverse(values) if self.transform else values

    def modelled(self, own: Floats) -> Floats:
        return self.transform.forward(own) if self.transform else own

    def __call__(self, value: float, places: int | None = None, *, digits: int = 2, signed: bool = False) -> str:
        """As finely as that many decimal `places` on the models' scale, or else to about that many `digits`."""
        if not math.isfinite(self.own(value)):
            return UNDEFINED
        if self.transform:
            return in_unit(self._converted(value, places), self.unit)
        plain = "+" * (signed and value > 0) + number(value, digits)
        return in_unit(plain if places is None else fixed(value, places, signed=signed), self.unit)

    def to(self, places: int) -> Callable[[float], str]:
        return partial(self, places=places)

    def _converted(self, value: float, places: int | None) -> str:
        own, further = self.own([value, value + 10.0 ** -(2 if places is None else places)])
        if math.isclose(own, round(own, decimals_for(own, 6)), rel_tol=1e-12):  # As an outcome or a cut may be.
            return number(own, 6)
        return fixed(own, max(decimals_for(own, 3), decimals_for(5 * (further - own), 1)))


@dataclass(frozen=True)
class Changes(Amounts):
    """Words a difference of two amounts. One of logarithms is a ratio, and comes out in per cent."""

    def own(self, values: ArrayLike) -> Floats:
        """The ratio, under a transform."""
        return super().own(values) + (self.transform.shift if self.transform else 0)

    def modelled(self, own: Floats) -> Floats:
        return super().modelled(own - (self.transform.shift if self.transform else 0))

    def size(self, value: float, places: int | None = None, *, digits: int = 2) -> str:
        """Without its sign, for a sentence that gives the direction. A fall is fewer per cent than the like rise."""
        return self(value, places, digits=digits).lstrip("+−")

    def distance(self, value: float, places: int | None = None, *, digits: int = 2) -> str:
        """For a sentence that gives no direction. A ratio is then a factor, as no percentage holds both ways."""
        if not self.transform or not math.isfinite(self.own(value)):
            return self.size(value, places, digits=digits)
        change, decimals = self._per_cent(value, places)
        return in_unit(f"a factor of {fixed(1 + change / 100, decimals + 2)}", self.unit)

    def _converted(self, value: float, places: int | None) -> str:
        return f"{fixed(*self._per_cent(value, places), signed=True)}%"

    def _per_cent(self, value: float, places: int | None) -> tuple[float, int]:
        """With the decimals that it deserves."""
        change, step = 100 * (self.own([value, 10.0 ** -(places or 0)]) - 1)
        decimals = decimals_for(change, 2) if places is None else decimals_for(5 * step, 1)
        if change < -99:  # No fall takes everything.
            decimals = max(decimals, decimals_for(100 + change, 1))
        return change, max(decimals, 0)
