"""The thing under audit, with every difference between libraries and files already settled.

Rows are one float64 matrix with a column for each feature. A number is itself, a date is days since 1970, a level
is its position in `Feature.levels`, and a missing value is NaN. Only a model's predictor turns rows back into
a table.
After the features come the unused columns, which a model is handed but never reads, and no analysis describes.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.engines.base import Engine
from reportgen.engines.folds import FoldEngine
from reportgen.errors import ONLY_RANKS, ONLY_SCORES, InputError, NotApplicable, suggest
from reportgen.record.decision import candidate_of, in_order_of_interest
from reportgen.record.schema import MISSING, POOLED, FeatureKind, ModelInfo, Source
from reportgen.settings import Settings
from reportgen.stats.estimates import Estimate, mean
from reportgen.stats.quantiles import Distribution
from reportgen.stats.resampling import Resampler
from reportgen.stats.sampling import RARE, draw_rows
from reportgen.subject.equation import Equation, Scorecard
from reportgen.subject.memory import Recollection
from reportgen.tasks.base import Scored, Task

OVERVIEW_ROWS = 50_000
FREE_TEXT = "(text)"


def stream(seed: int, name: str) -> np.random.Generator:
    """A random stream for one purpose, so that skipping one analysis leaves the others' numbers alone."""
    return np.random.default_rng([seed, zlib.crc32(name.encode())])


@dataclass(frozen=True)
class Feature:
    name: str
    kind: FeatureKind
    levels: tuple[str, ...] = ()
    """The text of each level in the test rows, the training rows or the user's grid."""
    named: frozenset[int] = frozenset()
    """The levels that may be shown: those with enough people in the test rows, and those that the user named."""
    whole: bool = False
    """The column holds only whole numbers or whole days, so no other value may be written into it."""
    identifier: bool = False
    """Its values name people. They are held as levels without names, so that no grid or quantile can show one."""
    dummies: tuple[tuple[str, int], ...] = ()
    """The table's flags that stand for its levels, each with the code at which it is set."""
    unit: str | None = None
    """In which a duration or a time of day is counted."""

    @property
    def is_categorical(self) -> bool:
        """Free text is held as levels too, none of which has a name."""
        return self.kind in ("categorical", "text")

    @property
    def is_secret(self) -> bool:
        """No value is shown, even of a row that the user asked for, and a new row is expected to bring a new one."""
        return self.identifier or self.kind == "text"

    @property
    def names(self) -> tuple[str, ...]:
        """All by which a setting may know it."""
        return self.name, *(name for name, _ in self.dummies)

    @property
    def unnamed(self) -> str:
        """What stands for the levels that are not shown."""
        return FREE_TEXT if self.kind == "text" else POOLED

    def level(self, value: float) -> str | None:
        """What the `level` column of a table shows for a value; None for a number."""
        if np.isnan(value):
            return MISSING
        if self.is_categorical:
            return self.levels[int(value)] if int(value) in self.named else self.unnamed
        if self.kind == "date":
            moment = np.datetime64(round(value * 86_400), "s")
            return str(moment).removesuffix("T00:00:00").replace("T", " ")
        return None

    def cells(self, values: Floats) -> dict[str, Any]:
        """The `value` and `level` columns of a table. A date has both, its days since 1970 and its text."""
        numbers = np.full(len(values), np.nan) if self.is_categorical else np.asarray(values, dtype=float)
        levels = np.full(len(values), None)
        for at in np.flatnonzero(np.isnan(values) | (self.kind != "numeric")):
            levels[at] = self.level(values[at])
        return {"value": numbers, "level": levels}


@dataclass(frozen=True)
class Sample:
    """Rows that stand for a whole split when taken with their weights."""

    indices: Ints
    rows: Floats
    target: Floats
    weights: Floats
    ids: Ints | None = None

    def __len__(self) -> int:
        return len(self.indices)


@dataclass(frozen=True, eq=False)
class Split:
    """The test rows or the training rows. Every row has a target and a weight above zero."""

    name: Literal["test", "train"]
    rows: Floats
    """In column-major order."""
    target: Floats
    weights: Floats
    positions: Ints
    """Where each row stood in the user's table, from 0, counting the rows that were left out."""
    predictions: dict[str, Floats]
    """By model label. A model known only by its scores may have none for the training rows."""
    ids: Ints | None = None
    """Codes from 0 that the two splits share. Each row without an id has a code of its own."""
    time: Floats | None = None
    groups: dict[str, Floats] = field(default_factory=dict)
    folds: Ints | None = None
    """Under cross-validation, the fold that holds each row out. Its `predictions` are then those of that fold."""
    apparent: dict[str, Floats] | None = None

    def __len__(self) -> int:
        return len(self.target)

    @property
    def own_predictions(self) -> dict[str, Floats]:
        """Those of the models as they were given, which explanations describe."""
        return self.apparent or self.predictions

    def part(self, indices: Ints) -> Split:
        def narrowed(each: Any) -> Any:
            if isinstance(each, dict):
                return {name: values[indices] for name, values in each.items()}
            return np.asfortranarray(each[indices]) if isinstance(each, np.ndarray) else each

        parts = (narrowed(getattr(self, each.name)) for each in fields(self))
        return self if len(indices) == len(self) else Split(*parts)

    @property
    def units(self) -> Ints:
        """Rows of one unit are not independent, and are resampled together."""
        return np.arange(len(self)) if self.ids is None else self.ids

    def resampler(self, rng: np.random.Generator, errors: Iterable[Estimate] = ()) -> Resampler:
        """Its intervals allow for ids, for time and for few events."""
        return Resampler(self.units, rng, time=self.time, outcomes=self.target, errors=errors)

    def scored(self, model: Model, indices: Ints | slice | None = None) -> Scored:
        """All the rows by default. Those are kept, and with them the order of the scores."""
        if indices is None:
            return self._scored.setdefault(model, self.scored(model, slice(None)))
        predictions, own = self.predictions[model.label], model.decisions.get(self.name)
        decisions = None if own is None else own[indices]
        return model.scored(self.target[indices], predictions[indices], self.weights[indices], decisions)

    @cached_property
    def _scored(self) -> dict[Model, Scored]:
        return {}


@dataclass(frozen=True)
class OwnImportance:
    """What a model says of its own features, by column of the subject."""

    measure: Literal["impurity", "gain", "coefficient"]
    values: dict[int, float]
    """A coefficient is per standard deviation of the feature, and signed where the feature has just one."""


@dataclass(frozen=True, eq=False)
class Model:
    info: ModelInfo
    columns: tuple[int, ...] = ()
    """The subject's features that it reads."""
    engine: Engine | None = None
    """None for a model known only by its scores."""
    own_importance: OwnImportance | None = None
    fitted_levels: dict[int, frozenset[int]] = field(default_factory=dict)
    """For the categorical columns where the model tells: which levels it was fitted on."""
    decisions: dict[str, Ints] = field(default_factory=dict)
    """By split, the class that it gives each row, for a model whose decisions do not follow from its probabilities."""
    fold_engine: Callable[[int], Engine] | None = None
    """Under cross-validation, that of the model which was fitted without a fold."""
    memory: Recollection = field(default_factory=Recollection)
    equation: Callable[[], Equation | Scorecard | None] = lambda: None

    @property
    def label(self) -> str:
        return self.info.label

    def scored(self, target: Floats, predictions: Floats, weights: Floats, decisions: Ints | None = None) -> Scored:
        """Some of its predictions, as metrics take them."""
        cutoff = self.info.cutoff
        if self.info.sign < 0:
            predictions, cutoff = -predictions, None if cutoff is None else -cutoff
        return Scored(target, predictions, weights, cutoff, decisions, self.info.only_ranks)


@dataclass(frozen=True, eq=False)
class Subject:
    task: Task
    features: tuple[Feature, ...]
    models: tuple[Model, ...]
    test: Split
    train: Split | None
    settings: Settings
    sources: tuple[Source, ...]
    roles: dict[str, str]
    """For each column of the test table: feature, target, weight, id, time, group, scores or unused.

    A feature that has another role too is listed under that other role.
    """
    groups: tuple[Feature, ...] = ()
    time: Feature | None = None
    favourable: int | None = None
    """The code of the class that people want to be given."""
    cases: tuple[int, ...] = ()
    """The test rows that the user asked to see explained, as indices into the split."""
    grids: dict[int, Floats] = field(default_factory=dict)
    """The user's own grids, by column."""
    loss: Callable[..., float] | None = None
    """The user's own loss for importance, where it is a function."""
    notes: tuple[str, ...] = ()
    """What reading the data changed or left out."""
    unused: tuple[Feature, ...] = ()
    """The columns of the rows that follow the features."""
    apparent: Split | None = None
    """Under cross-validation, all rows, as the training rows of the models that were given."""

    def column(self, name: str) -> int:
        """The position of a feature that the user named."""
        if name not in self._columns:
            raise InputError(f"{name!r} is not a feature of any model. {suggest(name, self._columns)}")
        return self._columns[name]

    def engines(self) -> dict[str, Engine]:
        """The models that can be asked about new rows, by label."""
        self.require_engines()
        return {model.label: model.engine for model in self.models if model.engine is not None}

    def held_out_engine(self, model: Model, indices: Ints) -> Engine:
        """For answers about the test rows at `indices` that will be held against its outcomes."""
        if model.fold_engine and self.test.folds is not None:
            return FoldEngine(model.fold_engine, self.test.folds[indices])
        return self.engines()[model.label]

    def require_engines(self) -> None:
        if all(model.engine is None for model in self.models):
            raise NotApplicable(ONLY_SCORES)
        if not self.features:
            raise NotApplicable("No column changes a prediction.")

    @property
    def valued(self) -> list[Model]:
        """The models whose predictions can be taken at face value, as scores that only rank cannot."""
        return [model for model in self.models if not model.info.only_ranks]

    def require_valued(self) -> list[Model]:
        if not self.valued:
            raise NotApplicable(ONLY_RANKS)
        return self.valued

    def sample(self, size: int, rng: np.random.Generator, split: Split | None = None, least: float = RARE) -> Sample:
        """At most `size` test rows, or rows of `split`, with enough of a rare outcome; see `draw_rows`."""
        split = self.test if split is None else split
        strata = self.task.strata(split.target)
        amounts = None if strata is None or self.task.info.has_classes else np.abs(split.target)
        indices, weights = draw_rows(split.weights, size, rng, strata, least, amounts)
        ids = None if split.ids is None else split.ids[indices]
        return Sample(indices, np.ascontiguousarray(split.rows[indices]), split.target[indices], weights, ids)

    @cached_property
    def resampler(self) -> Resampler:
        """The resamples of the test rows, which every analysis shares so that their intervals agree."""
        test, task = self.test, self.task
        errors = (
            task.measure("auc", rows)
            if rows.only_ranks
            else mean(task.residuals(rows.target, rows.predictions), rows.weights)
            for rows in map(test.scored, self.models)
        )
        return test.resampler(stream(self.settings.seed, "resampling"), errors)

    @cached_property
    def estimates(self) -> dict[str, dict[str, Estimate]]:
        """Every metric of every model on the test rows, pooled for the resampler."""
        return {model.label: self.task.estimates(self.test.scored(model), self.resampler) for model in self.models}

    @cached_property
    def ranking(self) -> list[str]:
        """The models' labels, from the best headline metric to the worst."""
        sign = -1 if self.task.info.is_higher_better(self.task.info.headline) else 1
        return sorted(self.estimates, key=lambda label: sign * self.estimates[label][self.task.info.headline].value)

    @property
    def leading(self) -> list[str]:
        """The models' labels as the document takes them: the candidate first, or else the best."""
        return in_order_of_interest(self.ranking, candidate_of(self.settings, self.ranking), self.settings)

    @cached_property
    def overview(self) -> Sample:
        """The rows from which grids and bins are cut: all of them, unless the table is very long."""
        if len(test := self.test) <= OVERVIEW_ROWS:
            return Sample(np.arange(len(test)), test.rows, test.target, test.weights, test.ids)
        return self.sample(OVERVIEW_ROWS, stream(self.settings.seed, "overview"))

    def distribution(self, column: int) -> Distribution:
        """Of one feature, in the overview."""
        if column not in self._distributions:
            self._distributions[column] = Distribution(self.overview.rows[:, column], self.overview.weights)
        return self._distributions[column]

    @cached_property
    def screened(self) -> dict[Model, tuple[int, ...]]:
        """What `topics.screening` has found so far."""
        return {}

    @cached_property
    def _distributions(self) -> dict[int, Distribution]:
        return {}

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {feature.name: column for column, feature in enumerate(self.features)}
