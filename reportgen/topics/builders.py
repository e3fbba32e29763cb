"""Builders of tables by column name."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reportgen.record.tables import _text_as_objects
from reportgen.subject.subject import Subject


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
