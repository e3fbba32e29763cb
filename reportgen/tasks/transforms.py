"""The transforms of a target that models may predict."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reportgen.arrays import Floats


class Transform(NamedTuple):
    forward: Callable[[Floats], Floats]
    inverse: Callable[[Floats], Floats]
    shift: int = 0
    """Each is a logarithm of the target plus this, so a difference stands for a ratio of those sums."""


TRANSFORMS = {
    "log10": Transform(np.log10, lambda values: 10**values),
    "log": Transform(np.log, np.exp),
    "log1p": Transform(np.log1p, np.expm1, shift=1),
}
