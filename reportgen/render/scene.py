"""What the figures of one record share: its tables, its words, and which models and classes get room."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from msgspec.structs import replace

from reportgen.record import DETAILED, Record
from reportgen.render.vocabulary import Vocabulary


class Room(NamedTuple):
    """The most that a figure shows, which its caption must also know."""

    panels: int = 3
    """Models or classes, side by side."""
    importance_features: int = 12
    shapley_features: int = 9
    numbered_features: int = 10
    """A larger association matrix leaves its faintest numbers out, so that the others can be seen."""
    levels: int = 12
    groups: int = 14
    cases: int = 4


MOST = Room()
PER_SHEET = 12


def select(table: pd.DataFrame, **wanted: Any) -> pd.DataFrame:
    """The rows with those values. None matches any, so that `label=None` serves tasks without that column."""
    keep = np.ones(len(table), dtype=bool)
    for column, value in wanted.items():
        if value is not None:
            keep &= table[column].to_numpy() == value
    return table.take(np.flatnonzero(keep))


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
        explained = {model.label for model in record.models if model.engine}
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

    @property
    def profile_sheets(self) -> dict[str, list[str]]:
        """The features of each figure of small multiples: first the leading ones, then the rest for the appendix."""
        source = "profiles" if self.has("curve_bands") else "observed"
        every = list(self.tables[source]["feature"].unique()[:DETAILED]) if self.has(source) else []
        first = list(self.tables["curve_bands"]["feature"].unique()) if source == "profiles" else every[:PER_SHEET]
        rest = [feature for feature in every if feature not in first]
        sheets = {f"profiles:{at // PER_SHEET + 2}": rest[at : at + PER_SHEET] for at in range(0, len(rest), PER_SHEET)}
        return {"profiles": first, **sheets} if first else {}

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
