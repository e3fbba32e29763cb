"""Giving a model its categories and missing values as it knows them, where a file has lost their spelling.

A model that keeps no list of its categories still shows which it knows: those that it scores unlike nonsense.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.data.columns import MISSING_CODE, Column
from reportgen.data.names import quoted
from reportgen.data.table import Table
from reportgen.data.values.levels import TRUTH_WORDS, is_flag, is_missing, level_text
from reportgen.data.values.numbers import is_missing_text
from reportgen.errors import InputError
from reportgen.formatting import count
from reportgen.models.fitted import InputSpec
from reportgen.models.probing.calling import Caller, discrepancy
from reportgen.models.probing.encoders import Writer, choose_writer, encoded_levels, write_text

_MOST_TRIED_LEVELS = 100
_NONSENSE = "no such level", "NOR IS THIS ONE A LEVEL"
_MOST_TRIED_CODES = 50
"""Columns of flags and whole numbers that are tried as text."""
_MOST_TRIED_DATES = 2000
"""Distinct dates that a model may have learnt as categories: some years of days."""
_FILLERS = ("nan", "", "None", "NA", "missing", "Missing", "unknown", "Unknown")
"""What people write in place of a missing value for a model that takes none."""
_MARKERS = (np.nan, None, pd.NA)
"""pandas writes all of these, and empty text, as an empty cell."""


@dataclass(frozen=True, eq=False)
class _Trial:
    """One of a model's columns, set to one spelling after another in the same few rows."""

    caller: Caller
    rows: Floats
    at: int
    """The column's place among the model's."""
    column: Column
    spec: InputSpec
    _answers: dict[str, Floats | None] = field(default_factory=dict)

    @cached_property
    def common_levels(self) -> dict[int, Hashable]:
        """By code, what the model is usually given."""
        usual, commonest = encoded_levels(self.column, self.spec), np.argsort(-self.column.test_rows(), kind="stable")
        return {code: usual[code] for code in commonest[:_MOST_TRIED_LEVELS].tolist()}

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
        form, exactness = self.caller.encoder.form, self.caller.binding.exactness
        write = choose_writer(self.column, self.spec, form, exactness, spellings)
        return self.caller if write is None else self.written_by(write)

    def written_by(self, write: Writer) -> Caller:
        encoder = self.caller.encoder
        return replace(self.caller, encoder=replace(encoder, writers=encoder.writers | {self.at: write}))

    def _answer(self, spelling: Hashable) -> Floats | None:
        if repr(spelling) not in self._answers:
            rows = self.rows.copy()
            rows[:, self.caller.encoder.columns[self.at]] = np.nan
            self._answers[repr(spelling)] = self.respelt({MISSING_CODE: spelling}).attempt(rows)
        return self._answers[repr(spelling)]


def respell(caller: Caller, rows: Floats) -> tuple[Caller, list[str]]:
    """`rows` are a few that the model takes."""
    notes, codes_tried = [], 0
    has_file = any(table.given is None for table in caller.tables)
    for at, (name, spec) in enumerate(caller.binding.specs.items()):
        column = caller.columns[caller.encoder.columns[at]]
        if spec.kind == "number":
            continue
        trial = _Trial(caller, rows, at, column, spec)
        if spec.holder == "category":
            _marker(trial)  # Its categories leave no marker to choose, but they can leave empty cells ambiguous.
            continue
        may_be_text = not caller.tables[0].typed and spec.kind == "any" and codes_tried < _MOST_TRIED_CODES
        codes = _as_codes(column, caller.tables) if may_be_text else []
        codes_tried += bool(codes)
        may_be_lost = column.feature.is_categorical and (spec.holder == "text" or (has_file and column.dtype is None))
        if codes and (as_text := _as_text(trial, codes)):
            caller = as_text
            notes.append(f"It knows the values of {name} only as text, and was given them so.")
        elif may_be_lost and (respelt := _marker(trial) | _known_spellings(trial)):
            caller = trial.respelt(respelt)
            notes.append(f"It knows {count(len(respelt), 'value')} of {name} by another spelling, which it was given.")
    return caller, notes


def _marker(trial: _Trial) -> dict[int, Hashable]:
    """For the empty cells of a file, the marker that the model learnt, if that is not the one it would get."""
    for table, values in zip(trial.caller.tables, trial.column.values, strict=True):
        if table.given is not None or trial.spec.holder == "text" or not np.isnan(values).any():
            continue
        learnt = _learnt_markers(trial, may_be_empty_text=not table.typed)
        if not learnt and table.typed and table.columns[trial.column.feature.name].dtype == object:
            learnt = [None] * trial.reads_any_text  # It shows no marker of its own, so it gets pandas' own.
        if len(learnt) > 1:
            problem = (
                f"could be {' or '.join(map(repr, learnt))}, and the model {trial.caller.binding.name!r} "
                "takes these as different categories. Give the DataFrame, or fit it on one kind of missing value."
            )
            raise table.fault(trial.column.feature.name, np.isnan(values), problem)
        is_open = not trial.spec.levels or "" in map(str, learnt)  # A list of levels shows any other marker.
        if learnt and is_open and trial.tells_from(learnt[0], [trial.spec.missing]):
            return {MISSING_CODE: learnt[0]}
    return {}


def _known_spellings(trial: _Trial) -> dict[int, Hashable]:
    """By code, the spellings that a model without a list of levels knows in place of the usual ones."""
    if trial.spec.levels or trial.column.own_cells:
        return {}
    _refuse_other_encoding(trial)
    column, usual, found = trial.column, encoded_levels(trial.column, trial.spec), {}
    taken, has_missing = set(usual[:-1]), any(np.isnan(part).any() for part in column.values)
    for code in [MISSING_CODE] * has_missing + list(trial.common_levels):
        guesses = _guesses(usual[code], code) if trial.spec.holder == "text" else ()
        others = [each for each in (*column.spellings.get(code, ()), *guesses) if each != usual[code]]
        if (others := [each for each in others if each not in taken]) and not trial.knows(usual[code]):
            found[code] = next(filter(trial.knows, others), None)
    return {code: spelling for code, spelling in found.items() if spelling is not None}


def _refuse_other_encoding(trial: _Trial) -> None:
    """It shows where a model knows each common level that is in ASCII, and several others not."""
    table, rows = trial.caller.tables[0], trial.column.test_rows()
    if table.guessed_encoding is None:
        return
    common = [level_text(trial.column.originals[code]) for code in np.flatnonzero(rows >= rows.sum() / 50)]
    unknown = [level for level in common if not trial.knows(level)]
    shows_levels = len(unknown) < len(common) or trial.spec.holder == "text"
    if len(unknown) > 1 and shows_levels and not any(map(str.isascii, unknown)):
        raise InputError(
            f"Column {trial.column.feature.name!r} holds {quoted(unknown)}, which the model "
            f"{trial.caller.binding.name!r} scores as it does unknown categories.{table.encoding_advice}"
        )


def _guesses(text: str, code: int) -> Iterator[str]:
    """How the training table may have spelt a level that a file or a spreadsheet has since rewritten."""
    if code == MISSING_CODE or is_missing_text(text):
        yield from _FILLERS
        return
    yield from (text.lower(), text.capitalize(), text.title(), text.upper())
    if text.lower() in TRUTH_WORDS:  # CatBoost takes a flag as 0 or 1.
        yield str(int(TRUTH_WORDS[text.lower()]))
    if text.isdecimal():
        yield from (str(int(text)), f"{text}.0", *(text.zfill(width) for width in range(len(text) + 1, 6)))


def _as_codes(column: Column, tables: Sequence[Table]) -> list[dict[float, str]]:
    """The ways in which a file may have written a column of flags, dates or a few whole numbers."""
    if column.feature.kind == "date":
        return _written_dates(column, tables)
    if column.originals and all(map(is_flag, column.originals)):
        texts = dict(enumerate(map(str, column.originals)))
        return [{code: case(text) for code, text in texts.items()} for case in (str, str.lower, str.upper)]
    if column.feature.kind != "numeric" or column.dtype != np.int64:
        return []
    distinct = np.unique(np.concatenate([np.unique(part) for part in column.values]))
    few = len(distinct) <= _MOST_TRIED_LEVELS
    return [{value: level_text(value) for value in distinct[~np.isnan(distinct)].tolist()}] if few else []


def _written_dates(column: Column, tables: Sequence[Table]) -> list[dict[float, str]]:
    texts: dict[float, str] = {}
    for table, values in zip(tables, column.values, strict=True):
        first = np.flatnonzero(~pd.Series(values).duplicated() & ~np.isnan(values))
        if len(first) > _MOST_TRIED_DATES:
            return []
        cells = table.columns[column.feature.name].iloc[table.positions[first]]
        texts = dict(zip(values[first].tolist(), map(level_text, cells), strict=True)) | texts
    return [texts]


def _as_text(trial: _Trial, spellings: list[dict[float, str]]) -> Caller | None:
    """For a model that scores all values alike as numbers, dates or flags, and tells them apart as text."""
    values = list(spellings[0])
    rows = trial.rows[:4].repeat(len(values), axis=0)
    rows[:, trial.caller.encoder.columns[trial.at]] = np.resize(values, len(rows))

    def tells_apart(caller: Caller) -> bool:
        answers = caller.attempt(rows)
        return answers is not None and discrepancy(answers, answers[:: len(values)].repeat(len(values), axis=0)) > 0

    if not values or tells_apart(trial.caller):
        return None
    return next(filter(tells_apart, (trial.written_by(partial(write_text, texts)) for texts in spellings)), None)


def _learnt_markers(trial: _Trial, *, may_be_empty_text: bool) -> list[Hashable]:
    """The markers that a model was fitted on as categories, one for each answer. Several leave a file ambiguous."""
    # A category dtype has room for missing values, and does not say whether it held any.
    listed: list[Hashable] = [np.nan] if trial.spec.holder == "category" else list(trial.spec.markers)
    listed += [""] * (may_be_empty_text and "" in trial.spec.levels)
    if len(listed) > 1:  # The trial's few rows may not show a difference that others do.
        return listed
    if trial.spec.holder == "category" or trial.reads_any_text:
        return []
    blanks = [] if trial.spec.levels else filter(str.isspace, trial.column.spellings.get(MISSING_CODE, ()))
    spelt = set(map(level_text, trial.column.originals))
    distinct: list[Hashable] = []
    for marker in [*_MARKERS, *[""] * may_be_empty_text, *blanks]:
        # A model that turns its cells into text would take None for a real category of that name.
        rivals = [*distinct, *([str(marker)] if is_missing(marker) and str(marker) in spelt else [])]
        if trial.knows(marker) and trial.tells_from(marker, rivals):
            distinct.append(marker)
    if len(distinct) < 2:
        return distinct
    # An imputer knows its marker whether or not it met any, and scores it as one of the categories.
    return [marker for marker in distinct if trial.tells_from(marker, trial.common_levels.values())]
