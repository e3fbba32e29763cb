"""Inputs behind any steps: what each depends on is learnt by trying, and its values are remembered."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.arrays import Floats, Ints
from reportgen.engines import dependence
from reportgen.engines.altered import altered, first_places, hashes
from reportgen.engines.base import NO_CHANGE, Change, Unsuited, pieces
from reportgen.engines.dependence import UNSTEADY, Table, differences
from reportgen.engines.inputs import Inputs, Refused, add_part, joined_values, values_given
from reportgen.engines.layout import Layout, Part, Passage, by_sources
from reportgen.engines.shapley import Walks
from reportgen.engines.structure import Chain, InputLevels, evenly_spaced

TRIED_ROWS = 8192
CELLS_AT_ONCE = 2**21
REMEMBERED_CELLS = 2**23
SAMPLED_ROWS = 256
"""So many of a question's altered rows go along whenever it calls the steps, for every 1,000 rows that it alters."""
FEW_ROWS = 4
MOST_SEARCHES = 24
MOST_REMEMBERED = 256

Ask = tuple[Ints, Ints]
"""Fingerprints of a part's features and, where it has several, the number of an altered row that holds each."""


class Relearnt(Exception):
    """An input turned out to depend on another feature, so the question must be laid out again."""


def inputs_of(chain: Chain, levels: InputLevels, absent: float = 0.0) -> Inputs:
    """Chains with the same steps get the same object. `absent` is what a cell left out of a sparse matrix counts as."""
    key = (
        chain.table,
        repr(float(absent)),
        tuple((at, each if callable(each) else tuple(each)) for at, each in levels.items()),
    )
    if key not in chain.shared:
        is_plain = chain.sources is not None and all(len(each) == 1 for each in chain.sources)
        chain.shared[key] = (Inputs if is_plain else LearntInputs)(chain, levels, absent)
    found: Inputs = chain.shared[key]
    return found


class _Memory:
    """What the steps made of each combination of one part's features, and in which of the rows shown to them."""

    def __init__(self, features: tuple[int, ...], inputs: Ints) -> None:
        self.features, self.inputs = features, inputs
        self.keys = pd.Index(np.empty(0, dtype=np.uint64))
        self.cells, self.origins = np.empty((0, len(features))), np.empty(0, dtype=np.int64)
        self.values: Table = None

    def take_in(self, rows: Floats, table: Table, first: int) -> Ints:
        """Rows are numbered from `first`. Returns each input that contradicts itself, with two rows that show it."""
        cells, values = rows[:, list(self.features)], table[: len(rows), self.inputs]
        codes, keys = pd.factorize(fingerprints(cells))
        places = self.keys.get_indexer(keys)
        if len(new := first_places(codes)[places < 0]):
            self.keys = self.keys.append(pd.Index(keys[places < 0]))
            places[places < 0] = len(self.cells) + np.arange(len(new))
            self.cells, self.origins = np.concatenate([self.cells, cells[new]]), np.append(self.origins, first + new)
            self.values = values[new] if self.values is None else _stacked([self.values, values[new]])
        at, columns = differences(values, _rows_of(self.values, places[codes]))
        if not len(at):
            return np.empty((0, 3), dtype=np.int64)
        some = np.union1d(np.unique(columns, return_index=True)[1], np.arange(0, len(at), len(at) // 8 + 1))
        return np.column_stack([self.inputs[columns[some]], self.origins[places[codes[at[some]]]], first + at[some]])


class LearntInputs(Inputs):
    """For any steps. Each part's values are made once, and whatever else comes out must agree with those remembered.

    Two rows that agree in a part's features and not in its values show a dependence that was not known, and a search
    between them finds the feature.
    """

    def __init__(self, chain: Chain, levels: InputLevels, absent: float) -> None:
        super().__init__(chain, levels, absent)
        self._rng, self._searches, self._missing_values_mix = np.random.default_rng(0), 0, False
        with self._failing_for_good():
            self._learn()

    @property
    def _is_remembering(self) -> bool:
        """Very many parts of one feature each are quicker to make again, all in one table."""
        return len(self._groups) <= MOST_REMEMBERED or bool(self.mixes) or self._is_sparse

    def _confirm(self, rows: Floats, table: Table) -> None:
        """With each column rolled by its own amount, every value goes through the steps again beside others."""
        shifts = self._rng.integers(len(rows), size=rows.shape[1] + 1)
        owners = [each[0] if each else -1 for each in self.sources]
        for some in pieces(len(rows), self._at_once):
            origins = (np.arange(len(rows))[some, None] + shifts) % len(rows)
            crossed = np.take_along_axis(rows, origins[:, :-1], axis=0)
            at, inputs = differences(self._transform(crossed), np.take_along_axis(table, origins[:, owners], axis=0))
            if len(at):
                first = np.unique(inputs, return_index=True)[1][: self._at_once // 2]
                odd = np.concatenate([crossed[at[first]], rows[origins[at[first], np.take(owners, inputs[first])]]])
                self._hold(odd, len(odd))
                self.fault = UNSTEADY
                raise Unsuited(UNSTEADY)

    def lay_out(self, rows: Floats, changes: Sequence[Change]) -> Layout:
        if not self._is_remembering:
            return super().lay_out(rows, changes)
        given, every = values_given(rows, changes), [NO_CHANGE, *changes]
        bounds = np.cumsum([0] + [len(rows) * change.alternatives for change in every])
        wanted = [
            given[each.features[0]] if len(each.features) == 1 else _combinations_given(rows, changes, each.features)
            for each in self._memories
        ]

        def ask(memory: _Memory, given: Mapping[int, Any]) -> Ask:
            if len(memory.features) == 1:
                return fingerprints(joined_values(given)[:, None]), bounds[:0]
            return joined_values(given), joined_values(
                {at: bounds[at + 1] + np.arange(each.size) for at, each in given.items()}
            )

        self._make_room()
        sampled = self._rng.integers(len(every), size=SAMPLED_ROWS * -(-len(rows) // 1000))
        sample = self._rng.integers(bounds[sampled], bounds[sampled + 1])
        asks = {memory: ask(memory, each) for memory, each in zip(self._memories, wanted, strict=True)}
        unseen = rows[self._seen.get_indexer(fingerprints(rows)) < 0]
        layout = Layout.of(changes)
        for part, each in zip(self._recall(asks, partial(altered, rows, every), sample, unseen), wanted, strict=True):
            add_part(layout, part, each)
        self._see(unseen)
        return layout

    def along(self, rows: Floats, walks: Walks, mixes: Sequence[tuple[int, ...]]) -> list[Passage]:
        turns, shape = walks.turns[:, walks.owners], (len(rows), len(walks.starts), walks.turns.shape[1] + 1)

        def write(numbers: Ints) -> Floats:
            row, walk, step = np.unravel_index(numbers, shape)
            return np.where(turns[walk] < step[:, None], rows[row], walks.background[walks.starts[walk]])

        self._make_room()
        asks, stages = {}, []
        for memory in (each for each in self._memories if each.features in mixes):
            features = list(memory.features)
            steps = np.pad(np.sort(turns[:, features]) + 1, ((0, 0), (1, 0)))
            joined = turns[:, None, features] < steps[:, :, None]
            waiting = (hashes(walks.background[:, features])[walks.starts, None] * ~joined).sum(axis=2)
            keys = hashes(rows[:, features]) @ joined.reshape(-1, len(features)).T + waiting.ravel()
            numbers = np.arange(shape[0] * shape[1]).reshape(*shape[:2], 1) * shape[2] + steps
            asks[memory] = keys.ravel(), numbers.ravel()
            stages.append((turns[:, features, None] < np.arange(shape[2])).sum(axis=1))
        parts = self._recall(asks, write, self._rng.integers(np.prod(shape), size=SAMPLED_ROWS), rows[:0])
        return [Passage(part, part.own.reshape(*shape[:2], -1), each) for part, each in zip(parts, stages, strict=True)]

    def _learn(self) -> None:
        chain, width = self._chain, self._chain.rows.shape[1]
        pool = evenly_spaced(chain.rows, max(REMEMBERED_CELLS // width, 1024))
        self._are_complete = ~np.isnan(pool).any(axis=0)
        # A batch's mean, rank or range is far from the usual among the highest values alone.
        highest = np.fmax.reduce(pool)
        few = np.array([highest, highest, np.where(self._are_complete, highest, np.nan), pool[0]])
        alone = self._transform(few)
        self._is_sparse = sparse.issparse(alone)
        self._at_once = max(CELLS_AT_ONCE // max(width, 0 if self._is_sparse else alone.shape[1]), 512)

        self._real = evenly_spaced(pool, min(TRIED_ROWS, self._at_once // 2))
        are_levels, count = np.array(chain.predictor.level_counts) > 0, min(dependence.EXTREME_ROWS, self._at_once // 2)
        rows = np.concatenate([few, self._real, dependence.extreme_rows(pool, are_levels, count, self._rng)])
        order = self._rng.permutation(len(rows))
        self._rows = rows[order]
        tried = np.concatenate([self._rows, *dependence.rolled_copies(self._rows)])
        table = self._transform(tried)
        if table.shape[1] != alone.shape[1] or len(differences(table[order.argsort()[: len(few)]], alone)[0]):
            raise Unsuited(UNSTEADY)
        self.sources = self.sources or dependence.guess_sources(table, len(rows), width)
        self._forget()
        self._try(tried, table)

    def _try(self, tried: Floats, table: Table) -> None:
        """Learn until each part gives the same values in the tried rows as among other features."""

        def mixes_hold() -> bool:
            copies = dependence.copies_keeping(self._rows, self.mixes)
            return all(self._take_in(rows, self._transform(rows), 0) for rows in copies)

        while not (self._take_in(tried, table, len(tried)) and mixes_hold()):
            pass
        self._see(self._real)
        if not self._is_remembering:
            self._forget()

    def _forget(self) -> None:
        self._groups = by_sources(self.sources, self._chain.predictor.columns)
        self._memories = [_Memory(*each) for each in self._groups.items()]
        self._shown: list[Floats] = []
        self._seen = pd.Index(np.empty(0, dtype=np.uint64))

    def _make_room(self) -> None:
        held = [*self._shown, *(each.values for each in self._memories if each.values is not None)]
        if sum(each.size for each in held) > 2 * REMEMBERED_CELLS:
            self._forget()

    def _see(self, rows: Floats) -> None:
        if len(rows):
            self._seen = self._seen.append(pd.Index(fingerprints(rows))).unique()

    def _recall(
        self, asks: Mapping[_Memory, Ask], write: Callable[[Ints], Floats], sample: Ints, unseen: Floats
    ) -> list[Part]:
        """Each part's distinct values, with a place in `own` for each that was asked. `write` makes altered rows."""
        distinct = {memory: pd.factorize(keys) for memory, (keys, _) in asks.items()}
        places = {memory: memory.keys.get_indexer(keys) for memory, (_, keys) in distinct.items()}
        lacking = [memory for memory in asks if places[memory].min() < 0]
        values, needed = {}, [sample[:0]]
        for memory in lacking:
            (codes, keys), is_new = distinct[memory], places[memory] < 0
            if len(memory.features) == 1:
                values[memory.features[0]] = keys[is_new].view(np.float64)
            else:
                needed.append(asks[memory][1][first_places(codes)[is_new]])
        if lacking or len(unseen):
            # A new value goes into two rows, since an input that depends on more can only show it by disagreeing.
            checked = [unseen, self._among_real(values), self._among_real(values), write(np.unique(sample))]
            self._show(np.concatenate(checked), write, np.unique(np.concatenate(needed)))
            places |= {memory: memory.keys.get_indexer(distinct[memory][1]) for memory in lacking}
        return [
            Part(memory.features, memory.inputs, memory.cells[at], _rows_of(memory.values, at), distinct[memory][0])
            for memory, at in places.items()
        ]

    def _among_real(self, values: Mapping[int, Floats]) -> Floats:
        """Real rows with these values of some features strewn among them."""
        count = max((max(len(each), SAMPLED_ROWS // 4) for each in values.values()), default=0)
        rows = self._real[self._rng.integers(len(self._real), size=count)]
        for feature, each in values.items():
            rows[self._rng.permutation(count)[: len(each)], feature] = each
        return rows

    def _show(self, checked: Floats, write: Callable[[Ints], Floats], numbers: Ints) -> None:
        """Send rows through the steps: some for all parts, and after them the altered rows for those that mix."""
        for start in range(0, len(checked) + len(numbers), self._at_once):
            some = checked[start : start + self._at_once]
            first = max(start - len(checked), 0)
            rows = np.concatenate([some, write(numbers[first : first + self._at_once - len(some)])])
            self._hold(rows, len(some))

    def _hold(self, rows: Floats, checked: int) -> None:
        """Raises Relearnt if the rows show a new dependence."""
        has_new_missing, known = np.isnan(rows[:, self._are_complete]).any(), self.sources
        if has_new_missing and self._missing_values_mix:
            raise Refused
        table = self._transform(rows)
        with self._failing_for_good():
            if not self._take_in(rows, table, checked):
                if has_new_missing and any(
                    len(new) > max(len(old), 1) for new, old in zip(self.sources, known, strict=True)
                ):
                    # An imputer may read all other features. Only a few questions would gain from knowing that.
                    self.sources, self._missing_values_mix = known, True
                    self._forget()
                tried = np.concatenate([self._rows, *dependence.rolled_copies(self._rows)])
                self._try(tried, self._transform(tried))
                raise Relearnt

    @contextmanager
    def _failing_for_good(self) -> Iterator[None]:
        try:
            yield
        except (Refused, Unsuited) as error:
            refusal = f"its steps refused real values in new rows ({type(error.__cause__).__name__})"
            self.fault = str(error) or refusal
            raise Unsuited(self.fault) from None

    def _take_in(self, rows: Floats, table: Table, checked: int) -> bool:
        """Whether all agreed. If not, more dependences are now known and the values are forgotten."""
        first = sum(map(len, self._shown))
        self._shown.append(rows)
        memories = [each for each in self._memories if checked or len(each.features) > 1]
        found = [each.take_in(rows if len(each.features) > 1 else rows[:checked], table, first) for each in memories]
        if not any(map(len, found)):
            return True
        conflicts = np.concatenate(found)
        pairs = np.unique(conflicts[:, 1:], axis=0)[: max(self._at_once // dependence.SEGMENTS, 1)]
        starts, ends = np.concatenate(self._shown)[pairs.T]
        if len(differences(self._transform(ends[:FEW_ROWS]), table[pairs[:FEW_ROWS, 1] - first])[0]):
            raise Unsuited(UNSTEADY)
        self._extend(dependence.search_sources(self._transform, starts, ends, conflicts[:, 0]))
        return False

    def _extend(self, dependences: Iterable[tuple[int, int]]) -> None:
        more = defaultdict(set)
        for position, feature in dependences:
            if feature not in self.sources[position]:
                more[position].add(feature)
        if not more:
            raise Unsuited(UNSTEADY)
        self.sources = [
            tuple(sorted(more[at].union(each))) if at in more else each for at, each in enumerate(self.sources)
        ]
        self._searches += 1
        self._forget()
        if self._searches > MOST_SEARCHES:
            raise Unsuited("new dependences kept turning up in its steps")


def fingerprints(cells: Floats) -> Ints:
    """64 bits for each row. Those of a lone value are its own."""
    return cells[:, 0].view(np.uint64) if cells.shape[1] == 1 else hashes(cells).sum(axis=1)


def _combinations_given(rows: Floats, changes: Sequence[Change], features: tuple[int, ...]) -> dict[int, Ints]:
    """The same for the fingerprints of several features."""
    own, place_of = hashes(rows[:, list(features)]), {feature: place for place, feature in enumerate(features)}
    given: dict[int, Ints] = {-1: own.sum(axis=1)}
    for at, (columns, values) in enumerate(changes):
        if positions := [position for position, column in enumerate(columns) if column in place_of]:
            places = np.array([place_of[columns[position]] for position in positions])
            given[at] = hashes(values[..., positions], places).sum(axis=-1)
            if len(places) < len(features):
                given[at] = given[at] + (given[-1] - own[:, places].sum(axis=1))[:, None]
    return given


def _rows_of(table: Table, places: Ints) -> Table:
    return table[places] if sparse.issparse(table) else table.take(places, axis=0)


def _stacked(tables: list[Table]) -> Table:
    return sparse.vstack(tables, format="csc") if sparse.issparse(tables[0]) else np.concatenate(tables)
