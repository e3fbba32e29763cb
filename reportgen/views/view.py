"""A view chooses what a section says and draws. Checks judge, views choose, and templates print."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from importlib import import_module
from itertools import chain, zip_longest
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from msgspec.structs import replace
from numpy.typing import ArrayLike

from reportgen.arrays import Floats
from reportgen.formatting import decimals_for, fixed, number, places, supported_places
from reportgen.record.decision import in_order_of_interest
from reportgen.record.schema import Finding, ModelInfo, Record
from reportgen.record.tables import Row, Rows, Tables, rows_of, select
from reportgen.views.choice import Choice, deal
from reportgen.views.vocabulary import Vocabulary

Drawing = Callable[[], Any]
"""Returns a Canvas. Only calling it imports matplotlib."""
V = TypeVar("V", bound="View")
WIDE = 4
"""The factor that rates must span for a logarithmic axis."""


class DisplayLimits(NamedTuple):
    """The most that a figure shows, which its caption must also know."""

    panels: int = 3
    """Models or classes, side by side."""
    models: int = 6
    """In one panel, or with a panel each. So many are printed somewhere, even of figures that have room for fewer."""
    importance_features: int = 12
    shapley_features: int = 9
    shapley_lines: int = 26
    """A level takes one line, and a feature's numbers take two."""
    numbered_features: int = 10
    """A larger association matrix leaves its faintest numbers out, so that the others can be seen."""
    levels: int = 12
    groups: int = 14
    cases: int = 4
    waterfalls: int = 2
    """Models in one figure, so that two such figures fit on a page."""


DISPLAY_LIMITS = DisplayLimits()


def without_outliers(grid: Floats) -> Floats:
    """The values that an axis shows. A grid ends at the column's extremes, which could shrink the rest to a sliver."""
    values = np.unique(grid[~np.isnan(grid)])
    for _ in range(3 if len(values) >= 10 else 0):
        whole = values[-1] - values[0]
        if values[-1] - values[-2] > 0.4 * whole:
            values = values[:-1]
        elif values[1] - values[0] > 0.4 * whole:
            values = values[1:]
    return values


def in_view(table: pd.DataFrame, grids: pd.DataFrame | None = None) -> pd.DataFrame:
    """The rows that axes made for `grids`, by default the table's own, will show. What lies beyond sets no scale."""
    keep, values = np.ones(len(table), dtype=bool), table["value"].to_numpy(float)
    grids = table if grids is None else grids
    points, at = grids["value"].to_numpy(float), grids.groupby("feature").indices
    for feature, rows in table.groupby("feature").indices.items():
        if len(shown := without_outliers(points[at[feature]])):
            keep[rows] = ~((values[rows] < shown[0]) | (values[rows] > shown[-1]))
    return table[keep]


def by_scale(models: Iterable[ModelInfo]) -> list[list[str]]:
    """The labels of those whose predictions may share an axis. Scores that only rank each have one of their own."""
    groups: dict[str | None, list[str]] = {}
    for model in models:
        groups.setdefault(model.label if model.only_ranks else None, []).append(model.label)
    return list(groups.values())


def classes_by_share(record: Record) -> list[str]:
    """Commonest first, where the record tells."""
    if "target_distribution" not in record.tables:
        return list(record.task.classes)
    return list(record.tables["target_distribution"].sort_values("share", ascending=False, kind="stable")["level"])


def shown_classes(record: Record) -> list[str]:
    """Those that figures show one by one: the first that were asked for, or else the commonest."""
    return ([*map(str, record.settings.profile_classes)] or classes_by_share(record))[: DISPLAY_LIMITS.panels]


def _with_plain_text(table: pd.DataFrame) -> pd.DataFrame:
    """Figures pick a few rows some hundreds of times, which is three times as quick with text as Python objects."""
    columns = {name: column.astype(object) if column.dtype.kind == "O" else column for name, column in table.items()}
    return pd.DataFrame(columns).set_axis(table.columns.astype(object), axis=1)


def interval_places(rows: Rows[Any], column: str = "value") -> int:
    """One number of decimals for a column of estimates, so that they line up: what the tightest one supports."""
    rows = rows.largest(column, absolute=True)
    finest = max((supported_places(getattr(row, column), row.low, row.high) for row in rows), default=3)
    return min(finest, max(places(rows.values(column), 7), 3))


def tabulated(record: Record, metric: str, value: float, worded: Callable[[float], str] = number) -> str:
    """A score for a sentence, with no digits that the tables of that metric round away."""
    scores, own = record.tables.get("metrics"), worded(value)
    if scores is None or not len(rows := select(scores, metric=metric, split="test")):
        return own
    decimals = max(interval_places(rows_of(rows, Row)), decimals_for(value, 2))
    return fixed(value, decimals) if decimals < len(own.partition(".")[2]) else own


class Panel(NamedTuple):
    model: str
    label: str | None

    @property
    def title(self) -> str:
        return f"{self.model}: {self.label}" if self.label else self.model


class Excerpt(NamedTuple):
    """The corner of a table that a page has room for."""

    heads: list[str]
    cells: list[tuple[Any, ...]]
    rows: int
    columns: int


class View:
    """A topic's view adds a property for each fact that its section states. Its figures are drawn from the same."""

    method: Any = ""
    """Text, or a property, on how the numbers were made. It quotes only `record.method` and the settings."""

    def __init__(self, record: Record) -> None:
        self.record, self.words = replace(record, tables=Tables()), Vocabulary(record)
        self.task, self.settings = record.task, record.settings
        self.tables = Tables({name: _with_plain_text(table) for name, table in record.tables.items()})
        self.kinds = {feature.name: feature.kind for feature in record.features}
        self.ranked = in_order_of_interest(record.ranking, record.candidate, record.settings)
        """The candidate first, whether or not it is the best. `record.ranking` is by merit alone."""
        explained = {model.label for model in record.explained}
        self.explained = [label for label in self.ranked if label in explained]
        """The models that have explanations, in that order."""
        self.models = {model.label: model for model in record.models}
        self.valued = [label for label in self.ranked if not self.models[label].only_ranks]
        """Those whose predictions can be taken at face value, as scores that only rank cannot."""
        self.classes = classes_by_share(record)
        self.shown_classes: list[Any] = shown_classes(record) if self.task.outputs else [None]
        """The classes that figures show one by one; a single None where there is no `label` column."""
        self._views: dict[type[View], Any] = {type(self): self}
        self._shared = dict(vars(self))

    def of(self, kind: type[V]) -> V:
        """Another view of the same record."""
        if kind not in self._views:
            self._views[kind] = view = object.__new__(kind)
            vars(view).update(self._shared, _shared=self._shared)
        return self._views[kind]

    @property
    def is_empty(self) -> bool:
        """It has nothing to show, so its section is left out."""
        return False

    def figures(self) -> Iterable[tuple[str, Drawing]]:
        """Each figure that the record has the tables for, by name."""
        return ()

    def drawing(self, function: str, *arguments: Any) -> Drawing:
        """A function that takes the view and `arguments`: in the figures.py beside it, or named as `module:name`."""
        return partial(_draw, type(self).__module__.rpartition(".")[0], function, self, *arguments)

    def drawings(self, choice: Choice, function: str, *arguments: Any) -> Iterator[tuple[str, Drawing]]:
        """A figure for each sheet. The function takes the sheet's models after the `arguments`."""
        return ((name, self.drawing(function, *arguments, models)) for name, models in choice.sheets.items())

    def choose(
        self,
        name: str,
        row: type[Row],
        among: Sequence[str],
        findings: Iterable[Finding] = (),
        *,
        most: int = DISPLAY_LIMITS.models,
        in_all: int = DISPLAY_LIMITS.models,
        also: Iterable[str] = (),
    ) -> Choice:
        """The models that the figure or table `name` shows, at `most` so many at a time.

        The first `among` them (in a roomy figure, the first two), the candidate and its yardsticks, those named `also`
        and all that the `findings` concern are printed. Others make up the number `in_all`, first those with a warning
        that few models have.
        """
        yardsticks = [rival.model for rival in self.settings.require.no_worse_than]
        # The model that each finding leads with comes before those that it only lists.
        concerned = filter(None, chain(*zip_longest(*(finding.models for finding in findings))))
        leaders = among[: 2 if most > DISPLAY_LIMITS.panels else 1]
        needed = [*leaders, self.ranked[0], *also, *yardsticks[: most - 1], *concerned]
        warnings = sorted((each.models for each in self.record.findings if each.severity != "note"), key=len)
        warned = (model for models in warnings for model in models)
        return Choice(*deal(name, among, most, needed, warned, in_all), row.__table__)

    def choose_classes(
        self, table: str, findings: Iterable[Finding] = (), model: str | None = None, most: int = DISPLAY_LIMITS.panels
    ) -> Choice:
        """Those asked for, those that the findings concern in that model, and the commonest, while there is room."""
        measures = (each for finding in findings for each in finding.measures if each.model in (None, model))
        wanted = [*map(str, self.settings.profile_classes), *(each.level for each in measures), *self.shown_classes]
        stored = set(self.tables[table]["label"]) if self.task.outputs and table in self.tables else set()
        shown = [str(label) for label in dict.fromkeys(wanted) if label in stored][:most]
        return Choice({table: shown}, [each for each in self.classes if each in stored - {*shown}], table, "classes")

    def evidenced(self, analysis: str) -> list[Finding]:
        """The findings whose evidence that section holds, the worst first."""
        return [each for each in self.record.findings if each.evidence == analysis]

    def by_scale(self, labels: Iterable[str]) -> list[list[str]]:
        return by_scale(self.models[label] for label in labels)

    def gives_probabilities(self, model: str) -> bool:
        return self.task.predicts_probabilities and model in self.valued

    def is_wide(self, predictions: ArrayLike) -> bool:
        """They want a logarithmic axis, on which the effects of a tariff look alike at every level."""
        values = np.asarray(predictions, dtype=float)
        values = values[np.isfinite(values)]
        return self.task.multiplies and len(values) > 0 and bool(0 < WIDE * values.min() <= values.max())

    def findings(self, code: str) -> list[Finding]:
        return [finding for finding in self.record.findings if finding.code == code]

    def flagged_by(self, code: str) -> set[str]:
        """The models for which a check fired."""
        return {label for finding in self.findings(code) for label in finding.models}

    def select_shown(self, row: type[Row], **wanted: Any) -> pd.DataFrame:
        """As `Tables.select`, without the classes that figures leave out."""
        table = self.tables.select(row, **wanted)
        return table[table["label"].isin(self.shown_classes)] if "label" in table else table

    def histogram(self, feature: str) -> pd.DataFrame | None:
        """What the feature's axis shows along its foot, if anything: a `share` by `start` and `end`, or by `level`."""
        return None

    def excerpt(self, name: str, rows: int, columns: int) -> Excerpt:
        corner = self.tables[name].iloc[:rows, :columns]
        cells = [tuple(vars(row).values()) for row in rows_of(corner, Row)]
        return Excerpt(list(corner.columns), cells, *self.tables[name].shape)

    def panels(self, models: Iterable[str]) -> list[Panel]:
        """One for each of those models and each class that is shown."""
        return [Panel(model, label) for model in models for label in self.shown_classes]


def _draw(package: str, function: str, *arguments: Any) -> Any:
    module, _, name = function.rpartition(":")
    return getattr(import_module(module or ".figures", package), name)(*arguments)
