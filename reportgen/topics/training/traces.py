"""Holding what a model remembers against the training rows, the test rows and both together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.stats.association import fingerprints, spearman
from reportgen.stats.membership import STRAY, Tally, value_dispersion
from reportgen.subject.memory import Leaves, Memory, StoredRows
from reportgen.subject.subject import Model, Split, Subject
from reportgen.topics.training.other_values import moved_in_leaves, moved_statistics
from reportgen.topics.training.tables import Trace
from reportgen.topics.wording import grouped

BY_LUCK = 1e-4
"""How often a sign may arise by chance. What it shows voids the audit."""
CLEAR = 4
"""The same in standard errors."""
CLOSE_VALUES = 0.4
"""The misfit of the leaves' values that shows the same rows, where the features would recur in any case."""
NEARLY_CANCEL = 0.03
"""In standard errors, about what a solver's tolerance leaves of the sum of the training residuals."""
MOST_ROWS, MOST_CELLS = 500_000, 10_000_000
"""Of larger tables, only the number of rows is held against the trees."""
MOST_TREES, MOST_VISITS = 200, 300_000
MOST_COLUMNS, MOST_VALUES = 200, 20_000_000


def traces(subject: Subject, model: Model, rng: np.random.Generator) -> Iterator[Trace]:
    inquiry = _Inquiry(subject, model)
    memories = [each for each in model.memory.statistics() if each.kind != "thresholds" and each.place in model.columns]
    of_steps = [
        trace
        for step, each in grouped((each.step, each) for each in memories).items()
        if (trace := inquiry.by_statistics(step, each, rng))
    ]
    yield from filter(None, [inquiry.by_imprint(memories, rng), inquiry.by_residuals(of_steps), *of_steps])


@dataclass(frozen=True)
class _Inquiry:
    subject: Subject
    model: Model

    @cached_property
    def tables(self) -> dict[str, list[Split]]:
        """What it may have been fitted on, the most innocent first."""
        train, test = self.subject.train, self.subject.test
        return {"train": [train], "test": [test], "both": [train, test]} if train else {"test": [test]}

    @property
    def splits(self) -> list[Split]:
        return [*self.tables.values()][-1]

    def by_imprint(self, memories: Sequence[Memory], rng: np.random.Generator) -> Trace | None:
        sizes = {name: sum(map(len, splits)) for name, splits in self.tables.items()}
        size, rows, trace = max(sizes.values()), self.subject.test.rows, partial(Trace, model=self.model.label)
        is_whole = size <= MOST_ROWS and size * rows.shape[1] <= MOST_CELLS
        given = np.concatenate([each.rows for each in self.splits]) if is_whole else rows[:2]
        imprint = self.model.memory.imprint(given, int(np.clip(MOST_VISITS // size, 2, MOST_TREES)))
        if isinstance(imprint, StoredRows):
            count = len(imprint.outcomes)
        elif imprint:
            count = round(imprint[0].counts.sum() / imprint[0].sampled)
        else:
            return None
        if not is_whole:
            return trace(sign="count", fitted_on=next((k for k in sizes if sizes[k] == count), "unknown"), rows=count)
        if isinstance(imprint, StoredRows):
            return trace(sign="rows", fitted_on=self._among_stored(imprint), rows=count)
        every, first = Tally([each.reached for each in imprint], [each.counts for each in imprint]), self._first_tested
        found = partial(trace, sign="leaves", rows=count)
        if first:
            (share, z), is_within = every.share_of_rest(first), every.part(slice(first)).lacking < STRAY
            if share > 0.5 and z > (CLEAR if is_within else CLEAR / 2) and every.is_sample:
                return found(fitted_on="both")
            if is_within:
                return found(fitted_on="unknown" if share > 0.5 else "train")
        test = every.part(slice(first, None))
        if test.dispersion < 0.8 and test.dispersion_p_value() < 10 * BY_LUCK:
            # Other rows with the same features fill the leaves alike too, but do not have the leaves' outcomes.
            misfit, fitted_on = self._misfit_of_values(imprint), "test" if test.is_sample else "more"
            if misfit < CLOSE_VALUES or not self._is_designed():
                return found(sign="leaves" if misfit < 1 else "leaf counts", fitted_on=fitted_on)
        return moved_in_leaves(self.subject, self.model, found(fitted_on="unknown"), imprint, memories, rng)

    def _misfit_of_values(self, trees: Sequence[Leaves]) -> float:
        """About 1 or more for outcomes that the trees have not seen."""
        outcomes, first = self.subject.task.observed(self.subject.test.target), self._first_tested
        valued = ((each.reached[first:], each.counts, each.values) for each in trees if each.values is not None)
        (between, leaves), (within, rows) = sum(value_dispersion(*each, outcomes) for each in valued) + np.zeros((2, 2))
        return float(between / leaves / max(within / max(rows, 1), 1e-6 * outcomes.var())) if leaves else np.inf

    @property
    def _first_tested(self) -> int:
        return len(self.subject.train or ())

    def _is_designed(self) -> bool:
        """Whether some feature's values come more evenly than in a sample, as in a calendar, a panel or a grid."""
        for column in self.model.columns[:MOST_COLUMNS]:
            counts = np.unique(self.subject.test.rows[:, column], return_counts=True)[1]
            if len(counts) > 3 and counts.min() > 1 and counts.var() < 0.1 * counts.mean():
                return True
        return False

    def _among_stored(self, imprint: StoredRows) -> str:
        given, stored, first = _keys(imprint.given), _keys(imprint.stored), self._first_tested
        if first and np.isin(stored, given[:first]).mean() > 1 - STRAY:
            return "train"
        # Rows that come twice among those stored show how often a new row would equal one by chance.
        is_twice, tested = pd.Index(stored).duplicated(keep=False), given[first:]
        is_new = ~np.isin(tested, given[:first])
        places = pd.Index(stored[~is_twice]).get_indexer(pd.Index(tested))
        met = is_new & (places >= 0)
        if met.sum() < 20 or np.isin(tested[is_new], stored).mean() < (1 + is_twice.mean()) / 2:
            return "unknown"
        theirs, ours = imprint.outcomes[~is_twice][places[met]], self.subject.test.target[met]
        if self.subject.task.info.has_classes:
            agreement = pd.crosstab(theirs, ours).max(axis=1).sum() / len(ours) * (np.ptp(ours) > 0)
            is_same = agreement > 1 - (1 - np.bincount(ours.astype(int)).max() / len(ours)) / 10
        else:
            is_same = spearman(theirs.astype(float), ours, np.ones(len(ours))) > 0.9999
        if not is_same:
            return "unknown"
        return "more" if np.isin(stored, given).mean() < 1 - STRAY else "both" if first else "test"

    def by_statistics(self, step: str, memories: Sequence[Memory], rng: np.random.Generator) -> Trace | None:
        most = int(np.clip(MOST_VALUES // sum(map(len, self.splits)), 3, MOST_COLUMNS))
        memories = [each for each in memories if np.isfinite(each.values).all()][:most]
        chances: dict[str, Floats] = {}
        for name, splits in self.tables.items():
            columns = (np.concatenate([split.rows[:, each.place] for split in splits]) for each in memories)
            chances[name] = own = np.array(list(map(_coincidence, memories, columns)))
            if not len(matches := np.isfinite(own[~np.isnan(own)])):
                return None
            is_news = np.isfinite(own) & ~np.isfinite(chances.get("train", np.inf))
            if matches.all() if name == "train" else matches.mean() >= 0.8 and own[is_news].prod() < BY_LUCK:
                break
        else:
            name = "unknown"
        found = Trace(
            model=self.model.label, step=step or None, sign="statistics", fitted_on=name, rows=memories[0].rows
        )
        if name == "unknown":
            # Means that agree to the last digit show the same rows, so nothing but a change explains the others.
            are_same_rows = np.mean(chances.get("train", np.inf) < BY_LUCK) >= 0.3
            return moved_statistics(self.subject, self.model, found, memories, rng, are_same_rows=bool(are_same_rows))
        return found

    def by_residuals(self, of_steps: Sequence[Trace]) -> Trace | None:
        """A fit with a free intercept leaves residuals that sum to 0.

        Where a step already points at the test rows, a sum that is only nearly 0 tells which table the rest saw.
        """
        label = self.model.label
        if self.model.info.only_ranks or len(np.unique(self.subject.test.predictions[label][:1000, 0])) < 3:
            return None
        known = {name: each for name, each in self.tables.items() if all(label in one.predictions for one in each)}
        sums = {name: self._residual_sum(splits) for name, splits in known.items()}
        suspected = {each.fitted_on for each in of_steps} & {"test", "both"}
        for name, size in sums.items():
            is_least = all(size < other / 5 for each, other in sums.items() if each != name)
            if size < BY_LUCK or (suspected and name in {"train", *suspected} and is_least and size < NEARLY_CANCEL):
                return Trace(model=label, sign="residuals", fitted_on=name)
        return None

    def _residual_sum(self, splits: list[Split]) -> float:
        """In standard errors, with or without the weights. Infinite where sums are so coarse that 0 is no wonder."""
        task, label = self.subject.task, self.model.label
        residuals = np.concatenate([task.observed(each.target) - each.predictions[label] for each in splits])
        some = np.abs(residuals[:: len(residuals) // 1000 + 1, 0])
        if not some.any() or _is_coarse(some / some.max()):
            return np.inf
        weighted = residuals * np.concatenate([each.weights for each in splits])[:, None]
        return min(float(np.linalg.norm(each.sum(axis=0)) / np.linalg.norm(each)) for each in (residuals, weighted))


def _is_coarse(sizes: Floats) -> bool:
    """Whether sizes up to 1 come in steps, or in pairs that could cancel, as in a table that is symmetric by design."""
    return len(np.unique(sizes.round(9))) <= 0.6 * len(sizes)


def _keys(table: Any) -> Any:
    """A number for each row, which the last digits of its values do not change."""
    table = table.tocsr() @ np.cos(np.arange(table.shape[1]))[:, None] if hasattr(table, "tocsr") else table
    return fingerprints(np.asarray(table, dtype=np.float32).astype(float), np.zeros(table.shape[0]))


def _coincidence(memory: Memory, values: Floats) -> float:
    """About how often other rows would match the memory as these values do; infinite if these do not.

    It is undefined where missing values may have been filled first.
    """
    is_missing = np.isnan(values)
    if not len(values := values[~is_missing]):
        return np.nan
    centre, spread, near = values.mean(), values.std(), len(values) ** -0.5

    def matches(*statistics: Any) -> bool:  # To the precision of float32.
        return bool(np.abs(memory.values - statistics).max() <= 1e-6 * spread + 2e-7 * np.abs(statistics).max())

    def ties() -> float:
        some = values[:2000]
        return 1 - len(np.unique(some)) / len(some)

    if memory.kind == "range":
        return min(near + ties(), 1) if matches(values.min(), values.max()) else np.inf
    if matches(centre, spread) if memory.kind == "moments" else matches(centre):
        return 1.0 if not spread else near if np.isin(values, (values.min(), values.max())).all() else near**3
    if memory.kind == "centre" and matches(np.median(values)):
        return min(near * (1 + np.sum(values == memory.values[0])), 1)
    return np.nan if memory.kind == "moments" and is_missing.any() else np.inf
