"""What an analysis is, and the table shapes that all of them share."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reportgen.arrays import Floats
from reportgen.formatting import decimals_for
from reportgen.record.schema import Tables
from reportgen.subject.subject import Subject


@dataclass(frozen=True)
class Analysis:
    """`run(subject, rng, earlier)` returns tidy tables, or raises NotApplicable with the reason.

    `earlier` holds the tables of the analyses named in `needs`, without those that were not applicable.
    Any analysis may add rows to the tables `samples` and `notes`. A user's table under a name that is taken is stored
    as `ANALYSIS.TABLE`.
    """

    name: str
    run: Callable[[Subject, np.random.Generator, Tables], Tables]
    needs: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    """Those of `needs` that it can do without. If any other fails, so does this analysis."""


class Rows:
    """Gathers a table block by block. Within a block, a single value repeats beside arrays."""

    def __init__(self, *columns: str) -> None:
        self._blocks: dict[str, list[np.ndarray]] = {column: [] for column in columns}

    def add(self, **block: Any) -> None:
        cells = {name: np.asarray(value, dtype=_text_as_objects(value)) for name, value in block.items()}
        length = next((len(value) for value in cells.values() if value.ndim), 1)
        for name, blocks in self._blocks.items():
            blocks.append(cells[name] if cells[name].ndim else cells[name].repeat(length))

    def table(self) -> pd.DataFrame:
        return pd.DataFrame({name: np.concatenate(blocks) if blocks else [] for name, blocks in self._blocks.items()})


class OutputRows(Rows):
    """A table of results for each output of a model. With more than two classes it ends in a `label` column."""

    def __init__(self, subject: Subject, *columns: str) -> None:
        self._labels = subject.task.labels
        super().__init__(*columns, *(["label"] if self._labels else []))

    def add_outputs(self, by_output: Mapping[str, ArrayLike], **shared: Any) -> None:
        """The last axis of each array in `by_output` runs over the outputs."""
        arrays = {name: np.asarray(values) for name, values in by_output.items()}
        for output, label in enumerate(self._labels or [""]):
            self.add(label=label, **shared, **{name: values[..., output] for name, values in arrays.items()})


def samples(analysis: str, *used: tuple[str, int]) -> pd.DataFrame:
    """Rows for the `samples` table: each purpose, as a noun phrase, with the number of rows that served it."""
    return pd.DataFrame([(analysis, *each) for each in used], columns=["analysis", "purpose", "rows"])


def notes(analysis: str, sentences: Iterable[str]) -> pd.DataFrame:
    """Rows for the `notes` table: what the analysis left out and why, printed in its section."""
    return pd.DataFrame([(analysis, sentence) for sentence in sentences], columns=["analysis", "note"])


def rounded(values: Floats, scale: float | np.floating[Any], digits: int = 4) -> Floats:
    """Values that are only drawn, kept to `digits` significant digits of `scale` so that the file stays small."""
    return np.round(values, decimals_for(float(scale), digits) if scale > 0 else 12) + 0.0


def _text_as_objects(value: Any) -> type | None:
    is_text = isinstance(value, str) or (isinstance(value, list | tuple) and any(isinstance(v, str) for v in value))
    return object if is_text else None
