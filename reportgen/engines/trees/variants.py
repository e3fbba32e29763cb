"""What each variant of a row writes into it, laid out for `kernels.add_leaves`."""

from __future__ import annotations

import numpy as np

from reportgen.arrays import Flags, Ints
from reportgen.engines.trees.lanes import LANES


class Variants:
    def __init__(self, codes: Ints, count: int) -> None:
        """`codes` are the rows' own, shaped (columns, rows). So far, each of `count` variants leaves them alone."""
        self.count, self.rows, self.blocks = count, codes.shape[1], -(-count // LANES)
        self._codes = [codes]
        self._entries = [np.empty((2, 0), dtype=np.int64)]
        self._shared = np.zeros((len(codes), self.blocks * LANES), dtype=np.int32)
        self._touched = np.zeros(self._shared.shape, dtype=bool)

    def share(self, columns: Ints | slice, first: int, codes: Ints, where: Flags | bool = True) -> None:
        """From the variant `first` on, write the same codes into every row. They are shaped (columns, variants)."""
        variants = slice(first, first + codes.shape[1])
        self._shared[columns, variants], self._touched[columns, variants] = codes * where, where

    def give_each(self, columns: Ints, first: int, codes: Ints) -> None:
        """The same for codes that differ by row, shaped (columns, rows, variants)."""
        variants = np.arange(first, first + codes.shape[2])
        self._touched[columns[:, None], variants] = True
        self._entries.append(np.stack([columns.repeat(len(variants)), np.tile(variants, len(columns))]))
        self._codes.append(codes.swapaxes(1, 2).reshape(-1, self.rows))

    def arrays(self) -> tuple[Ints, ...]:
        """The kernel's `codes`, `lanes`, `entries`, `touched` and `shared`."""
        touched = np.packbits(self._touched, axis=1, bitorder="little").view(np.uint64).T
        shared = self._shared.reshape(-1, self.blocks, LANES).swapaxes(0, 1)
        return *self._by_row(), np.ascontiguousarray(touched), np.ascontiguousarray(shared)

    def _by_row(self) -> tuple[Ints, Ints, Ints]:
        """The rows' own codes and an empty entry, then the entries of each block and column, each run ended by one."""
        width = len(self._shared)
        columns, variants = np.concatenate(self._entries, axis=1)
        keys = variants // LANES * width + columns
        order = np.argsort(keys, kind="stable")
        distinct, firsts, runs = np.unique(keys[order], return_index=True, return_inverse=True)
        places = width + 1 + np.arange(len(keys)) + runs

        lanes = np.zeros(width + 1 + len(keys) + len(distinct), dtype=np.uint64)
        lanes[places] = np.uint64(1) << (variants[order] % LANES).astype(np.uint64)
        given, codes = np.concatenate(self._codes), np.zeros((len(lanes), self.rows), dtype=np.int32)
        codes[:width], codes[places] = given[:width], given[width + order]
        entries = np.full(self.blocks * width, width, dtype=np.uint64)
        entries[distinct] = places[firsts]
        return codes, lanes, entries.reshape(self.blocks, width)
