"""Telling equal rows apart from different ones in a single pass."""

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints


def fingerprints(rows: Floats, target: Floats) -> Ints:
    """A 64-bit number for each row with its target. Gaps equal each other, and so do the two zeros."""
    found = np.zeros(len(target), dtype=np.uint64)
    for values in (*rows.T, target):
        bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
        found = pd.util.hash_array(found ^ bits) + np.uint64(1)
    return found
