"""What the figures of one record share: its tables, its words, and which models and classes get room."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from msgspec.structs import replace

from reportgen.arrays import Floats
from reportgen.document.vocabulary import Vocabulary
from reportgen.record.schema import DETAILED, Record


class Room(NamedTuple):
    """The most that a figure shows, which its caption must also know."""

    panels: int = 3
    """Models or classes, side by side."""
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


MOST = Room()
PER_SHEET = 12


def select(table: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    """The rows with those values. None matches any, so that `label=None` serves tasks without that column."""
    keep = np.ones(len(table), dtype=bool)
    for column, value in wanted.items():
        if value is not None:
            keep &= table[column].to_numpy() == value
    return table.take(np.flatnonzero(keep))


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


def _with_plain_text(table: pd.DataFrame) -> pd.DataFrame:
    """Figures pick a few rows some hundreds of times, which is three times as quick with text as Python objects."""
    columns = {name: column.astype(object) if column.dtype.kind == "O" else column for name, column in table.items()}
    return pd.DataFrame(columns)


class Scene:
    def __init__(self, record: Record) -> None:
        self.record, self.words = replace(record, tables={}), Vocabulary(record)
        self.tables = {name: _with_plain_text(table) for name, table in record.tables.items()}
        self.kinds = {feature.name: feature.kind for feature in record.features}
        self.ranked = list(record.ranking)
        explained = {model.label for model in record.explained}
        self.explained = [label for label in self.ranked if label in explained]
        """The models that have explanations, best first."""
        self.labels: list[Any] = self.classes[: MOST.panels] if record.task.kind == "multiclass" else [None]
        """The classes that figures show one by one; a single None where there is no `label` column."""

    def select(self, table: str, **wanted: Any) -> pd.DataFrame:
        return select(self.tables[table], **wanted)

    def has(self, table: str) -> bool:
        return table in self.tables and len(self.tables[table]) > 0

    @property
    def panels(self) -> list[tuple[str, Any]]:
        """Each model and class that a figure could show in a panel of its own, in order of interest."""
        return [(model, label) for model in self.explained for label in self.labels]

    def group_class(self, metric: str) -> str | None:
        """The class whose rate is shown by group: the favourable or positive one, or else the most unevenly given."""
        labels = list(self.select("groups", metric=metric)["label"].dropna())
        if labels and self.record.task.kind == "multiclass":
            gaps = self.select("group_gaps", model=self.ranked[0], metric="selection_rate")
            labels += list(gaps.sort_values("difference", kind="stable")["label"])
        return labels[-1] if labels else None

    @cached_property
    def inert_features(self) -> list[str]:
        """The profiled features that move no prediction of any model, and so need no panel."""
        if not self.has("profile_shapes"):
            return []
        shapes = self.tables["profile_shapes"]
        moves = (shapes["size"] + shapes["divergence"] > 0).groupby(shapes["feature"], sort=False).any()
        return list(moves.index[~moves])

    @cached_property
    def parting_features(self) -> list[str]:
        """Those for which single rows' curves in the best model differ from their mean, as an additive one's do not."""
        if not self.has("profile_shapes"):
            return []
        shapes = self.select("profile_shapes", model=self.explained[0])
        return list(shapes.loc[shapes["divergence"] > 1e-6 * shapes["spread"], "feature"].unique())

    @property
    def profile_sheets(self) -> dict[str, list[str]]:
        """The features of each figure of small multiples: first the leading ones, then the rest for the appendix."""
        source = "profiles" if self.has("curve_bands") else "observed"
        every = list(self.tables[source]["feature"].unique()[:DETAILED]) if self.has(source) else []
        first = list(self.tables["curve_bands"]["feature"].unique()) if source == "profiles" else every[:PER_SHEET]
        rest = [feature for feature in every if feature not in [*first, *self.inert_features]]
        sheets = {f"profiles:{at // PER_SHEET + 2}": rest[at : at + PER_SHEET] for at in range(0, len(rest), PER_SHEET)}
        return {"profiles": first, **sheets} if first else {}

    @property
    def shapley_sheets(self) -> dict[str, list[tuple[str, Any]]]:
        """The panels of each figure of Shapley values: some models side by side, or one model's classes."""
        abreast = MOST.panels if self.labels == [None] else len(self.labels)
        starts = range(0, len(self.panels), abreast) if self.has("shapley_bins") else ()
        return {f"shapley:{at // abreast + 1}" if at else "shapley": self.panels[at : at + abreast] for at in starts}

    @property
    def shapley_features(self) -> list[str]:
        """Those with the largest Shapley values, as many as leave the figure room on its page."""
        if not self.has("shapley_bins"):
            return []
        bins = self.select("shapley_bins", model=self.explained[0], label=self.labels[0])
        by_feature = bins["level"].notna().groupby(bins["feature"], sort=False)
        lines = (by_feature.sum() + 2 * ~by_feature.all()).cumsum()
        return list(lines.index[lines <= MOST.shapley_lines][: MOST.shapley_features])

    @property
    def surface_pairs(self) -> list[tuple[str, str]]:
        """The strongest first."""
        pairs = self.tables["surfaces"][["feature", "other"]].to_numpy() if self.has("surfaces") else ()
        return list(dict.fromkeys(map(tuple, pairs)))

    def class_of(self, case: Any) -> Any:
        """The class whose probability is explained for a case: the one that the best model gives it."""
        rows = self.select("cases", model=self.explained[0], case=case)
        return rows["label"].iloc[rows["prediction"].argmax()] if "label" in rows else None

    @property
    def classes(self) -> list[str]:
        """Commonest first, where the record tells."""
        if "target_distribution" not in self.tables:
            return list(self.record.task.classes)
        return list(self.tables["target_distribution"].sort_values("share", ascending=False, kind="stable")["level"])
