"""Altered rows are told apart before they are written.

A row's fingerprint is the sum of a hash of each cell. Changing cells changes the sum by their hashes alone.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints
from reportgen.engines.base import Change


def hashes(cells: Floats, places: Ints | None = None) -> Ints:
    """64 bits for each cell, by its value and its place on the last axis."""
    places = np.arange(cells.shape[-1]) if places is None else places
    bits = cells.astype(np.float64, copy=False).view(np.uint64) ^ pd.util.hash_array(places + 1)
    return pd.util.hash_array(bits.ravel()).reshape(bits.shape)


def altered(rows: Floats, changes: Sequence[Change], numbers: Ints) -> Floats:
    """The altered rows with some rising numbers, which count through the changes, their rows and their alternatives."""
    bounds = np.cumsum([0] + [len(rows) * change.alternatives for change in changes])
    written, cuts = np.empty((len(numbers), rows.shape[1])), np.searchsorted(numbers, bounds)
    for at in np.flatnonzero(np.diff(cuts)).tolist():
        (columns, values), some = changes[at], slice(cuts[at], cuts[at + 1])
        row, alternative = np.divmod(numbers[some] - bounds[at], values.shape[-2])
        rows.take(row, axis=0, out=written[some], mode="clip")  # The default mode writes through a buffer.
        written[some, list(columns)] = values[alternative] if values.ndim == 2 else values[row, alternative]
    return written


def first_places(codes: Ints) -> Ints:
    """Where each code first appears, given that they count up in that order."""
    highest = np.maximum.accumulate(codes)
    return np.flatnonzero(np.append(len(codes) > 0, highest[1:] > highest[:-1]))
