"""A model that keeps no list of its categories still shows which it knows: those that it scores unlike nonsense."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from reportgen.arrays import Floats
from reportgen.data.columns import GAP_CODE, Column
from reportgen.models.fitted import Need
from reportgen.models.probing.asking import Caller, discrepancy
from reportgen.models.probing.writers import Writer, choose_writer, handed

MOST_TRIED_LEVELS = 100
_NONSENSE = "no such level", "NOR IS THIS ONE A LEVEL"


@dataclass(frozen=True, eq=False)
class SpellingTrial:
    """One of a model's columns, set to one spelling after another in the same few rows."""

    caller: Caller
    rows: Floats
    at: int
    """The column's place among the model's."""
    column: Column
    need: Need
    _answers: dict[str, Floats | None] = field(default_factory=dict)

    @cached_property
    def common_levels(self) -> dict[int, Hashable]:
        """By code, what the model is usually given."""
        usual, commonest = handed(self.column, self.need), np.argsort(-self.column.test_rows(), kind="stable")
        return {code: usual[code] for code in commonest[:MOST_TRIED_LEVELS].tolist()}

    @property
    def reads_any_text(self) -> bool:
        """It tells one nonsense from another, as a model of a text's length does."""
        return self.knows(_NONSENSE[1])

    def knows(self, spelling: Hashable) -> bool:
        return self.tells_from(spelling, _NONSENSE[:1])

    def tells_from(self, spelling: Hashable, others: Iterable[Hashable]) -> bool:
        """Whether the model takes a spelling, and scores it unlike each of the others."""
        own = self._answer(spelling)
        return own is not None and all(each is None or discrepancy(own, each) for each in map(self._answer, others))

    def respelt(self, spellings: dict[int, Hashable]) -> Caller:
        """The model, with those spellings for those codes."""
        write = choose_writer(self.column, self.need, self.caller.feed.form, self.caller.binding.exactness, spellings)
        return self.caller if write is None else self.written_by(write)

    def written_by(self, write: Writer) -> Caller:
        feed = self.caller.feed
        return replace(self.caller, feed=replace(feed, writers=feed.writers | {self.at: write}))

    def _answer(self, spelling: Hashable) -> Floats | None:
        if repr(spelling) not in self._answers:
            rows = self.rows.copy()
            rows[:, self.caller.feed.columns[self.at]] = np.nan
            self._answers[repr(spelling)] = self.respelt({GAP_CODE: spelling}).attempt(rows)
        return self._answers[repr(spelling)]
