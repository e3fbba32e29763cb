"""An analysis of the user's own, and what all analyses share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.formatting import decimals_for
from reportgen.record.tables import Note, Sampled, Tables, frame_of
from reportgen.subject.subject import Subject


@dataclass(frozen=True)
class Analysis:
    """`run(subject, rng, earlier)` returns tidy tables by name, or raises NotApplicable with the reason.

    `earlier` holds the tables of the analyses named in `needs`, without those that were not applicable.
    Any analysis may add rows to the tables `samples` and `notes`. A user's table under a name that is taken is stored
    as `ANALYSIS.TABLE`.
    """

    name: str
    run: Callable[[Subject, np.random.Generator, Tables], Mapping[str, pd.DataFrame]]
    needs: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    """Those of `needs` that it can do without. If any other fails, so does this analysis."""


def samples(analysis: str, *used: tuple[str, int]) -> pd.DataFrame:
    """Each purpose, as a noun phrase, with the number of rows that served it."""
    return frame_of(Sampled, (Sampled(analysis=analysis, purpose=purpose, rows=rows) for purpose, rows in used))


def notes(analysis: str, sentences: Iterable[str]) -> pd.DataFrame:
    return frame_of(Note, (Note(analysis=analysis, note=sentence) for sentence in sentences))


def rounded(values: Floats, scale: float | np.floating[Any], digits: int = 4) -> Floats:
    """Values that are only drawn, kept to `digits` significant digits of `scale` so that the file stays small."""
    return np.round(values, decimals_for(float(scale), digits) if scale > 0 else 12) + 0.0
