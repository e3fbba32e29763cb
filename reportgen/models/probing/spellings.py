"""Giving a model its categories and missing values as it knows them, where a file has lost their spelling.

A model that keeps no list of its categories still shows which it knows: those that it scores unlike nonsense.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.data.columns import MISSING_CODE, Column
from reportgen.data.files.plain_numbers import MOST_CODES
from reportgen.data.names import quoted
from reportgen.data.table import Table
from reportgen.data.values.levels import TRUTH_WORDS, is_flag, is_missing, is_number, level_text
from reportgen.data.values.numbers import is_missing_text
from reportgen.errors import InputError
from reportgen.formatting import count
from reportgen.models.fitted import InputSpec
from reportgen.models.probing.calling import Caller, differ, discrepancy
from reportgen.models.probing.encoders import Writer, choose_writer, encoded_levels, write_text

_MOST_TRIED_LEVELS = 100
_NONSENSE = "no such level", "NOR IS THIS ONE A LEVEL"
_MOST_TRIED_CODES = 50
"""Columns of flags, dates and numbers that are tried as text."""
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

    def ask_at_once(self, texts: Sequence[Hashable]) -> None:
        """One call costs about as much as that for a single text. If the model refuses it, each is asked alone."""
        cells = np.array(texts, dtype=object).repeat(len(self.rows))
        answers = self.written_by(lambda _: cells).attempt(np.tile(self.rows, (len(texts), 1)))
        if answers is not None:
            self._answers.update(zip(map(repr, texts), np.split(answers, len(texts)), strict=True))

    def _answer(self, spelling: Hashable) -> Floats | None:
        if repr(spelling) not in self._answers:
            rows = self.rows.copy()
            rows[:, self.caller.encoder.columns[self.at]] = np.nan
            caller = self.respelt({MISSING_CODE: spelling})
            if not self.column.feature.is_categorical:
                caller = self.written_by(lambda values: np.full(len(values), spelling, dtype=object))
            self._answers[repr(spelling)] = caller.attempt(rows)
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
        may_be_text = not caller.tables[0].typed and not spec.levels and codes_tried < _MOST_TRIED_CODES
        codes = _as_codes(column, caller.tables) if may_be_text else []
        codes_tried += bool(codes)
        as_text = next(filter(None, (_as_text(trial, each) for each in codes)), {})
        if as_text:
            notes.append(f"It knows the values of {name} as text, and was given them as written.")
        if not column.feature.is_categorical:
            caller = trial.written_by(partial(write_text, as_text)) if as_text else caller
            continue
        may_be_lost = spec.holder == "text" or (has_file and column.dtype is None)
        respelt = _marker(trial) | _known_spellings(trial) if may_be_lost else {}
        written = {int(code): text for code, text in as_text.items()}
        if others := respelt.keys() - written.keys():
            notes.append(f"It knows {count(len(others), 'value')} of {name} by another spelling, which it was given.")
        caller = trial.respelt(written | {code: respelt[code] for code in others}) if written or others else caller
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
    column, usual, rivals = trial.column, encoded_levels(trial.column, trial.spec), {}
    taken, has_missing = set(usual[:-1]), any(np.isnan(part).any() for part in column.values)
    is_typed, is_text = all(each.typed for each in trial.caller.tables), trial.spec.holder == "text"
    # Text in a typed table reaches the model as its owner wrote it, unless reading tidied it.
    levels = {
        code: level
        for code, level in trial.common_levels.items()
        if code in column.spellings or not (is_typed and isinstance(column.originals[code], str))
    }
    if is_text and levels:
        trial.ask_at_once([_NONSENSE[0], *levels.values()])
    for code in [MISSING_CODE] * has_missing + list(levels):
        guesses = _guesses(usual[code], code) if is_text else ()
        others = [each for each in (*column.spellings.get(code, ()), *guesses) if each != usual[code]]
        if (others := [each for each in others if each not in taken]) and not trial.knows(usual[code]):
            rivals[code] = others
    if is_text and rivals:
        trial.ask_at_once([*dict.fromkeys(chain(*rivals.values()))])
    found = {code: next(filter(trial.knows, others), None) for code, others in rivals.items()}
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


def _as_codes(column: Column, tables: Sequence[Table]) -> list[dict[str, float]]:
    """The ways in which a file may have written a column of flags, dates or numbers: from each text to its value."""
    if column.originals and all(map(is_flag, column.originals)):
        texts = dict(enumerate(map(str, column.originals)))
        return [{case(text): code for code, text in texts.items()} for case in (str, str.lower, str.upper)]
    if not all(map(is_number, column.originals)):
        return []
    name, found = column.feature.name, dict[str, float]()
    for table, values in zip(tables, column.values, strict=True):
        cells = table.written.get(name, table.columns[name]).iloc[table.positions]
        if table.typed or cells[: 10 * MOST_CODES].nunique() > MOST_CODES:
            continue
        first = np.flatnonzero(~cells.duplicated().to_numpy() & ~np.isnan(values))
        found |= zip(map(level_text, cells.iloc[first]), values[first].tolist(), strict=True)
    return [found] if found else []


def _as_text(trial: _Trial, values: dict[str, float]) -> dict[float, str]:
    """The text of each value, if the model knows some text, and scores that unlike the number, date or flag."""
    texts, place = list(values), trial.caller.encoder.columns[trial.at]
    base = trial.rows[: max(1, min(8, 4 * _MOST_TRIED_LEVELS // len(texts)))]
    rows = base.repeat(len(texts), axis=0)

    def answers(write: Writer | None, cells: Iterable[float]) -> Floats | None:
        rows[:, place] = np.resize(list(cells), len(rows))
        return (trial.written_by(write) if write else trial.caller).attempt(rows)

    written = answers(partial(write_text, dict(enumerate(texts))), range(len(texts)))
    if written is None:
        return {}
    as_read = answers(None, values.values())
    as_read = np.full_like(written, np.nan) if as_read is None else as_read
    if not (is_changed := differ(written, as_read)).any():
        return {}
    unknown = answers(partial(write_text, {0: _NONSENSE[0]}), [0])
    is_known = np.ones(len(rows), dtype=bool) if unknown is None else differ(written, unknown)
    # A model of any text, such as its length, gets that only if it can make nothing of the values.
    is_flat = not differ(as_read, as_read[:: len(texts)].repeat(len(texts), axis=0)).any()
    if not (is_known & is_changed).any() or (not is_flat and trial.reads_any_text):
        return {}
    first = pd.Series(range(len(texts))).groupby(list(values.values())).transform("first").to_numpy()
    alike = np.tile(first, len(base)) + np.arange(len(base)).repeat(len(texts)) * len(texts)
    if (parted := np.flatnonzero(differ(written, written[alike])) % len(texts)).size:
        raise InputError(
            f"Column {trial.column.feature.name!r} holds {texts[first[parted[0]]]!r} and {texts[parted[0]]!r}, which "
            f"read as one value, but the model {trial.caller.binding.name!r} tells them apart. Give the table as a "
            "DataFrame or Parquet file, in which that column is text."
        )
    return {value: text for text, value in reversed(values.items())}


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
