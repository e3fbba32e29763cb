"""The nearest training rows of some test rows, at a cost that hardly grows with the tables."""

from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.arrays import Floats, Ints

CELL_ROWS, REGIONS = 2500, 16
"""The space is halved until a cell has so few training rows. Past about so many regions, only one half is kept."""
MOST_COLUMNS, CUT_COLUMNS, LEVEL_AXES, CHUNK = 100, 4, 4, 500


class Space:
    """A number counts in standard deviations. Each level, and a missing value, is a random point near the others."""

    def __init__(self, test: Floats, train: Floats, levels: Sequence[int], rng: np.random.Generator) -> None:
        """`levels` has their number for each column, or 0 for a numeric column, or −1 for one that is left out."""
        self.test, self.train, self.rng = test, train, rng
        usable = rng.permutation(np.flatnonzero(np.array(levels) >= 0))
        drawn = rng.integers(len(train), size=CELL_ROWS)
        self.scales: dict[int, tuple[float, float, bool]] = {}
        self.points: dict[int, Floats] = {}
        for column in usable[:MOST_COLUMNS]:
            values = train[drawn, column]
            present = values[np.isfinite(values)]
            if levels[column]:
                points = rng.normal(size=(levels[column] + 1, LEVEL_AXES))
                self.points[column] = points / np.linalg.norm(points, axis=1, keepdims=True)
            elif len(present):
                self.scales[column] = float(present.mean()), float(present.std() or 1), len(present) < len(values)
        self.columns = [*self.points, *self.scales]

    def _axes(self, table: Floats, rows: Ints, columns: Sequence[int]) -> Iterator[Floats]:
        for column in columns:
            values = table[rows, column]
            if column in self.points:
                yield from self.points[column][np.nan_to_num(values, nan=-1).astype(np.intp)].T
            else:
                centre, spread, has_missing = self.scales[column]
                yield np.where(np.isfinite(values), values - centre, 0) / spread
                yield from [np.isnan(values).astype(float)] * has_missing

    def cells(self, tested: Ints, trained: Ints, whole: int = 0) -> Iterator[tuple[Ints, Ints]]:
        """Test rows with the training rows of their region. Rows that nearly coincide are seldom parted."""
        if len(trained) <= CELL_ROWS or not len(tested):
            yield from [(tested, trained)] * bool(len(tested))
            return
        columns, seed = self.rng.permutation(self.columns)[:CUT_COLUMNS].tolist(), self.rng.integers(2**32)
        ours, theirs = (self._projected(*each, columns, seed) for each in ((self.test, tested), (self.train, trained)))
        # The cut falls in a gap, so that it parts no rows that differ only by a little noise.
        middle = np.quantile(theirs[:: len(theirs) // CELL_ROWS], np.linspace(0.35, 0.65, 31))
        widest = np.diff(middle).argmax()
        cut = middle[widest : widest + 2].mean()
        halves = [(tested[(ours > cut) == side], trained[(theirs > cut) == side]) for side in (False, True)]
        if min(len(half) for _, half in halves) < CELL_ROWS // 10:
            halves = [(tested, self.rng.choice(trained, max(len(trained) // 2, CELL_ROWS), replace=False))]
        halves = [half for half in halves if len(half[0])]
        for half in halves if REGIONS * len(trained) > whole else [halves[self.rng.integers(len(halves))]]:
            yield from self.cells(*half, whole or len(trained))

    def _projected(self, table: Floats, rows: Ints, columns: Sequence[int], seed: np.integer) -> Floats:
        slopes = np.random.default_rng(seed)
        return sum((slopes.normal() * axis for axis in self._axes(table, rows, columns)), np.zeros(len(rows)))

    def nearest(self, tested: Ints, trained: Ints, count: int) -> tuple[Ints, Floats]:
        """For each test row, its nearest training rows and their distances, nearest first."""
        ours, theirs = (
            np.array([*self._axes(*each, self.columns)]) for each in ((self.test, tested), (self.train, trained))
        )
        found, squares = [], (theirs**2).sum(axis=0) / 2
        for points in np.array_split(ours.T, len(tested) // CHUNK + 1):
            near = np.argpartition(squares - points @ theirs, count - 1)[:, :count]
            found.append((near, np.linalg.norm(theirs.T[near] - points[:, None], axis=2)))
        near, distances = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(distances, kind="stable")
        return trained[np.take_along_axis(near, order, 1)], np.take_along_axis(distances, order, 1)
