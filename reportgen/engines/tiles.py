"""Rows in tiles of near neighbours, as the leaves of a k-d tree hold them."""

import numpy as np

from reportgen.arrays import Floats, Ints


def in_tiles(table: Floats | Ints, size: int) -> Ints:
    """An order of the rows: they are halved by their widest column again and again, and always between two tiles."""

    def ordered(rows: Ints) -> Ints:
        if len(rows) <= size:
            return rows
        widest, half = table[rows[:: 1 + len(rows) // 256]].var(axis=0).argmax(), -(-len(rows) // (2 * size)) * size
        rows = rows[table[rows, widest].argpartition(half)]
        return np.concatenate([ordered(rows[:half]), ordered(rows[half:])])

    return ordered(np.arange(len(table)))
