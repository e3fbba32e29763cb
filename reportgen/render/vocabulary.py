"""How a record's names and values are worded, the same in figures and in prose."""

import math
from collections.abc import Iterable

import numpy as np

from reportgen.formatting import UNDEFINED, decimals_for, fixed, printable
from reportgen.record import Record

METRICS = {
    "rmse": "RMSE",
    "mse": "MSE",
    "mae": "MAE",
    "mad": "median absolute error",
    "r2": "R²",
    "bias": "mean residual",
    "mape": "mean relative error",
    "rmse_original": "RMSE in own units",
    "mae_original": "MAE in own units",
    "bias_original": "mean residual in own units",
    "auc": "AUC",
    "log_loss": "log loss",
    "brier": "Brier score",
}


def metric_name(metric: str) -> str:
    if metric.startswith("1-"):
        return f"1 − {metric_name(metric[2:])}"
    return METRICS.get(metric, "F1" if metric == "f1" else metric.replace("_", " "))


def places(values: Iterable[float], digits: int = 3) -> int:
    """The decimal places that give the largest of `values` that many significant digits."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0)
    return max(decimals_for(largest, digits), 0)


def supported_places(value: float, low: float, high: float) -> int:
    """The decimal places that an interval supports: enough to tell its ends from its middle."""
    width = high - low
    if not width > 1e-9 * abs(value) or not math.isfinite(width):
        return places([value])
    return min(decimals_for(width / 2, 1) + (f"{width / 2:e}"[0] in "12"), max(decimals_for(value, 6), 3))


class Vocabulary:
    """Plain text throughout. Templates may call every public method."""

    def __init__(self, record: Record) -> None:
        self._settings, self._task = record.settings, record.task
        self._kinds = {feature.name: feature.kind for feature in record.features}

    def name(self, column: str) -> str:
        return printable(self._settings.names.get(column, column))

    def with_unit(self, column: str) -> str:
        unit = self._settings.units.get(column)
        return f"{self.name(column)} ({printable(unit)})" if unit else self.name(column)

    def scale(self, label: str | None = None) -> str:
        """What a prediction is."""
        if self._task.classes:
            return printable(f"probability of {label or self._task.positive or 'each class'}")
        if self._task.transform:
            return f"{self._task.transform}({self.name(self._task.target)})"
        return self.with_unit(self._task.target)

    def value(self, feature: str, value: float, level: str | None = None) -> str:
        """One value of a feature, from the `value` and `level` columns of a table."""
        if isinstance(level, str):
            return printable(level)
        if not math.isfinite(value):
            return UNDEFINED
        if self._kinds.get(feature) == "date":
            return str(np.datetime64(math.floor(value), "D"))
        # Years and postcodes take no thousands mark, and coordinates need more digits than measurements do.
        text = fixed(value, max(decimals_for(value, 5 if abs(value) >= 10 else 4), 0))
        text = text.rstrip("0").rstrip(".") if "." in text else text
        return text.replace(",", "") if abs(value) < 100_000 else text

    def span(self, feature: str, start: float, end: float, level: str | None = None) -> str:
        """A bin, from the `start`, `end` and `level` columns of a table."""
        first, last = self.value(feature, start, level), self.value(feature, end, level)
        return first if first == last else f"{first} to {last}"

    def case(self, case: int | str) -> str:
        return f"{case} case" if isinstance(case, str) else f"row {case}"
