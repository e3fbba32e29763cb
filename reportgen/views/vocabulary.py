"""How a record's names and values are worded, the same in figures and in prose."""

import math
import re
from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from reportgen.formatting import UNDEFINED, decimals_for, fixed, number, percent, printable, unmarked
from reportgen.record.decision import in_order_of_interest
from reportgen.record.schema import Finding, Record
from reportgen.tasks.transforms import TRANSFORMS
from reportgen.views.units import Amounts, Changes, in_unit

# A name that is also an everyday word would be set in bold all over a finding's message.
EVERYDAY_WORDS = frozenset(
    {"a", "all", "and", "as", "error", "feature", "in", "is", "model", "of", "on", "row", "rows", "test", "the", "to"}
)


def split_at_names(text: str, names: Iterable[str | None]) -> list[str]:
    """The text in pieces, of which every second is one of the names."""
    found = {name for name in names if isinstance(name, str) and name and name in text}
    found = {name for name in found if name.lower() not in EVERYDAY_WORDS}
    choices = "|".join(map(re.escape, sorted(found, key=lambda name: (-len(name), name))))
    return re.split(rf"(?<![\w.,])({choices})(?![\w%]|[.,]\w)", text) if found else [text]


class Vocabulary:
    """Plain text throughout. Templates may call every public method."""

    def __init__(self, record: Record) -> None:
        self._settings, self._task = record.settings, record.task
        self._ranking_only = {model.label for model in record.models if model.only_ranks}
        order = in_order_of_interest(record.ranking, record.candidate, record.settings)
        self._first = min([model.label for model in record.explained] or order, key=order.index)
        self._kinds = {feature.name: feature.kind for feature in record.features}
        described = list(record.tables["features"].itertuples()) if "features" in record.tables else []
        self._spreads = {row.feature: row.upper - row.lower or row.maximum - row.minimum for row in described}
        self._magnitudes = {row.feature: max(abs(row.minimum), abs(row.maximum)) for row in described}
        target, transform = self._task.target, TRANSFORMS.get(self._task.transform or "")
        unit = "" if self._task.has_classes or self._settings.exposure else self._unit(target)
        self.amount = Amounts(transform, unit)
        self.changed = f"{transform.shift} + {self.name(target)}" if transform and transform.shift else ""
        """What a change is a percentage of, where that is not the target itself."""
        self.change = Changes(transform, (self.changed and f"in ({self.changed})") if transform else unit)
        self.mean = "geometric mean" if transform else "mean"

    def name(self, column: str) -> str:
        """Also of two columns that are crossed."""
        names = self._settings.names
        return printable(names.get(column, " × ".join(names.get(each, each) for each in column.split(" × "))))

    def names(self, columns: Iterable[str]) -> list[str]:
        return [self.name(column) for column in columns]

    def names_in(self, finding: Finding) -> list[str]:
        """What to look for in a finding's text: what it concerns, and other columns that have a display name.

        A name such as "usual" may be a word of the text itself. It counts only where the column has a role, or in a
        caveat, which names its features' partners too.
        """
        settings = self._settings
        roles = self._task.target, settings.time, settings.id, settings.weight, settings.exposure, *settings.groups
        others = (
            name for name in settings.names if finding.weakens or name in roles or not re.fullmatch("[a-z]+", name)
        )
        return [*finding.models, *finding.features, *others]

    def renamed(self, text: str, columns: Iterable[str | None]) -> str:
        """Text from the record, with those columns under their display names."""
        return "".join(self.name(piece) if at % 2 else piece for at, piece in enumerate(split_at_names(text, columns)))

    def with_unit(self, column: str) -> str:
        return f"{self.name(column)} ({unit})" if (unit := self._unit(column)) else self.name(column)

    def _unit(self, column: str) -> str:
        return printable(self._settings.units.get(column, ""))

    def headline(self, finding: Finding) -> str:
        return self.renamed(finding.headline, self.names_in(finding)) + self.worth(finding, finding.headline)

    def within_sentence(self, finding: Finding) -> str:
        """Its headline without the capital, unless that belongs to a name or an abbreviation."""
        text, titles = finding.headline, (metric.title for metric in self._task.metrics.values())
        names = *self.names_in(finding), *self._kinds, self._task.target, *self._task.classes, *titles
        is_named = any(text.startswith(name) and not text[len(name) :][:1].isalnum() for name in names)
        return text if is_named or not re.match(r"[A-Z][a-z]*[ ,’]", text) else text[0].lower() + text[1:]

    def worth(self, finding: Finding, text: str) -> str:
        """The finding's cost, to follow a text that does not give it."""
        if finding.cost is None or re.search(rf"(?<![\d.]){re.escape(percent(finding.cost))}|\bworth\b", text):
            return ""
        loss = "one model’s loss" if finding.models[1:] else "the loss"
        share = f"{percent(finding.cost) if finding.cost >= 0.01 else 'under 1%'} of {loss}"
        return f" It is worth {share}." if text.endswith(".") else f" (worth {share})"

    def outcome(self, label: str) -> str:
        """A class, as a sentence can use it."""
        return printable(replace(self._task, target=self.name(self._task.target)).class_name(label))

    def in_unit(self, column: str, amount: str) -> str:
        return in_unit(amount, self._unit(column))

    def of_changes(self, title: str) -> str:
        """The heading of brief changes."""
        return f"{title}, in {self.changed}" if self.changed else title

    def of_metric(self, metric: str) -> Changes:
        """A bias is a change in the target. Other metrics stay on the models' scale, unless they never were."""
        if metric.endswith("_original"):
            return Changes(unit=self.amount.unit)
        return self.change if metric == "bias" else Changes()

    def miss(self) -> str:
        return self.of_changes("the larger above the smaller") if self._task.transform else "absolute residual"

    def residual(self) -> str:
        return self.of_changes("observed against predicted") if self._task.transform else "observed − predicted"

    def setting(self, feature: str, value: float, level: str | None = None) -> str:
        """A value for a sentence, with its unit."""
        text = self.value(feature, value, level)
        return text if isinstance(level, str) else self.in_unit(feature, text)

    def scale(self, label: str | None = None, model: str | None = None) -> str:
        """What a prediction is: by default, that of the best model that was explained."""
        if (model or self._first) in self._ranking_only:
            return "score"
        if self._task.predicts_probabilities:
            label = label or self._task.positive or "each class"
            return f"probability of {printable(label) if label[0].isalpha() else self.outcome(label)}"
        exposure = self._settings.exposure
        return self.with_unit(self._task.target) + (f" per unit of {self.name(exposure)}" if exposure else "")

    def predicted(self) -> str:
        """The `scale` under its transform, with the quantile of it where that is what the models predict."""
        scale = f"{self._task.transform}({self.name(self._task.target)})" if self._task.transform else self.scale()
        if self._task.predicts_mean or not self._task.level:
            return scale
        return f"the {number(100 * self._task.metrics[self._task.level].ideal, 6)}% quantile of {scale}"

    def prediction(self, label: str | None = None, model: str | None = None) -> str:
        """What a sentence calls a prediction."""
        return self.scale(label, model) if self._task.predicts_probabilities else "prediction"

    def value(self, feature: str, value: float, level: str | None = None) -> str:
        """One value of a feature, from the `value` and `level` columns of a table."""
        if isinstance(level, str):
            return printable(level)
        if not math.isfinite(value):
            return UNDEFINED
        if self._kinds.get(feature) == "date":
            if 0 < self._spreads.get(feature, 0) < 3 and value % 1:
                return str(np.datetime64(round(value * 24 * 60), "m")).replace("T", " ")
            return str(np.datetime64(math.floor(value), "D"))
        # The digits follow the feature's spread, so that a latitude keeps its decimals and an area loses them.
        spread = self._spreads.get(feature, 0)
        decimals = max(decimals_for(spread, 3), decimals_for(value, 1)) if spread > 0 else decimals_for(value, 4)
        text = fixed(value, max(decimals, 0))
        text = text.rstrip("0").rstrip(".") if "." in text else text
        return unmarked(text, self._magnitudes.get(feature, value))

    def span(self, feature: str, start: float, end: float, level: str | None = None) -> str:
        """A bin, from the `start`, `end` and `level` columns of a table."""
        first, last = self.value(feature, start, level), self.value(feature, end, level)
        return first if first == last else f"{first} to {last}"

    def case(self, case: int | str) -> str:
        return f"{case} case" if isinstance(case, str) else f"row {case}"
