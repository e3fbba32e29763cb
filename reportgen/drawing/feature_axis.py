"""A horizontal axis for a feature of any kind: numbers, dates or levels, with a place of its own for missing values."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from reportgen.arrays import Flags, Floats
from reportgen.drawing import marks, typeset
from reportgen.drawing.canvas import SCALE_ROOM, WIDTH, Canvas
from reportgen.drawing.reflow import OVERHANG
from reportgen.drawing.theme import FAINT, SMALL_SIZE, Pen, model_pens
from reportgen.record.schema import MISSING
from reportgen.record.tables import select
from reportgen.views.view import DISPLAY_LIMITS, View, without_outliers

MOST_TIPS = 16
SLANT: dict[str, Any] = {"rotation": 60, "ha": "right", "rotation_mode": "anchor", "va": "center"}
SLANTED_ROOM = 1.4
DENSITY_HEIGHT = 0.11
TICKS_ROOM = 0.2
PANEL_GAP = 0.2


class FeatureAxis:
    def __init__(
        self, view: View, feature: str, table: pd.DataFrame, width: float, include: pd.DataFrame | None = None
    ) -> None:
        """`width` inches for the values and levels in `table`. Those in `include` are never left off."""
        self._view, self.feature, self._width = view, feature, width
        self.is_categorical = view.kinds[feature] == "categorical"
        self._density = view.histogram(feature)
        include = table[:0] if include is None else include
        levels = list(dict.fromkeys([*table["level"].dropna(), *include["level"].dropna()]))
        self._places: dict[str, float] = {}
        if self.is_categorical:
            self._places = {level: at for at, level in enumerate(self._commonest(levels, set(include["level"])))}
            self.limits = self._range = (-0.5, max(len(self._places), 1) - 0.5)
        else:
            values = without_outliers(table["value"].to_numpy(float))
            self._is_whole = bool((values == values.round()).all())
            self.limits = self._range = marks.extent(values, include["value"], pad=0.03)
            if MISSING in levels:
                low, high = self._range
                room = (high - low) * 0.5 / max(width - 0.5, 0.5)
                self._places, self.limits = {MISSING: high + room / 2}, (low, high + room)
        self._labels, self._is_slanted = self._level_labels()

    @property
    def room_below(self) -> float:
        """The inches that the tick labels need."""
        if self._is_slanted:
            return slanted_room(self._labels)
        return max((typeset.height(label, SMALL_SIZE) + 0.08 for label in self._labels), default=TICKS_ROOM)

    def places(self, table: pd.DataFrame) -> Floats:
        """NaN for a level that has no room on the axis, and for a number that would be in the missing values' place."""
        named = np.array([self._places.get(level, np.nan) for level in table["level"]], dtype=float)
        if self.is_categorical:
            return named
        values = table["value"].to_numpy(float)
        is_in_the_way = (values > self._range[1]) & bool(self._places)
        return np.where(np.isnan(values), named, np.where(is_in_the_way, np.nan, values))

    def dress(self, canvas: Canvas, ax: Axes, *, label: bool = True, ticks: bool = True) -> None:
        ax.set_xlim(*self.limits)
        places, labels = self._number_ticks() if ticks and not self.is_categorical else ([], [])
        if ticks:
            places, labels = [*places, *self._places.values()], [*labels, *self._labels]
        ax.set_xticks(places, labels, **(SLANT if self._is_slanted else {}))
        marks.x_label(canvas, ax, self._view.words.with_unit(self.feature) if label else "", self.room_below)
        self.density(ax, DENSITY_HEIGHT)

    def curve(
        self, ax: Axes, table: pd.DataFrame, column: str, pen: Pen, *, shift: float = 0, faded: Flags | None = None
    ) -> None:
        """A line over numbers and dots over levels, pale where `faded`."""
        x, y = self.places(table), table[column].to_numpy(float)
        order = np.argsort(x, kind="stable")
        x, y, is_point = x[order], y[order], self._is_point(table)[order]
        faded = np.zeros(len(x), dtype=bool) if faded is None else faded[order]
        if self.is_categorical:
            x = x + shift
        on_line = np.where(is_point, np.nan, y)
        if (faded & ~is_point).any():
            marks.line(ax, x, on_line, alpha=0.42, **pen.line)
        if (~faded & ~is_point).any():
            marks.line(ax, x, np.where(faded, np.nan, on_line), **pen.line)
        has_dot = is_point | (len(x) <= 8)
        for chosen, alpha in ((has_dot & faded, 0.35), (has_dot & ~faded, 1.0)):
            if chosen.any():
                marks.line(ax, x[chosen], y[chosen], alpha=alpha, markersize=3.6 if is_point.any() else 2.8, **pen.dots)

    def models(self, ax: Axes, table: pd.DataFrame, column: str = "prediction", faded: Flags | None = None) -> None:
        """A curve for each model in the table."""
        pens = model_pens(self._view, table["model"].unique())
        for (model, pen), shift in zip(pens.items(), marks.offsets(len(pens), min(0.2 * len(pens), 0.7)), strict=True):
            self.curve(ax, select(table, model=model), column, pen, shift=shift, faded=faded)

    def tips(self, canvas: Canvas, ax: Axes, table: pd.DataFrame, series: str, column: str = "prediction") -> None:
        """Hovering names the feature's value and each series' number there."""
        limits, is_plain = ax.get_ylim(), ax.get_yscale() == "linear"
        read = marks.reading(limits, marks.PLAIN if is_plain else marks.Logarithm(), self._view.words.amount)
        said: dict[float, str] = {}
        places = self.places(table)
        distinct = np.unique(places[np.isfinite(places)]).tolist()
        kept = distinct[:: math.ceil(len(distinct) / MOST_TIPS) or 1]
        cells = (table[each].tolist() for each in (series, "value", "level", column))
        for at, name, value, level, number in zip(places.tolist(), *cells, strict=True):
            if at in kept:
                said.setdefault(at, self._view.words.value(self.feature, value, level))
                said[at] += f"\n{name}: {read(number)}"
        canvas.tip_columns(ax, kept, [said[at] for at in kept])

    def _is_point(self, table: pd.DataFrame) -> Flags:
        return np.full(len(table), True) if self.is_categorical else table["value"].isna().to_numpy()

    def _commonest(self, levels: list[str], needed: set[str]) -> list[str]:
        shares = {} if self._density is None else dict(zip(self._density["level"], self._density["share"], strict=True))
        most = min(DISPLAY_LIMITS.levels, int(self._width / 0.14))
        kept = set(sorted(levels, key=lambda level: (level not in needed, -shares.get(level, 0)))[:most])
        return [level for level in levels if level in kept]

    def _level_labels(self) -> tuple[list[str], bool]:
        if not self.is_categorical:
            return ["missing"] * len(self._places), False
        room = self._width / max(len(self._places), 1) - 0.03
        level = typeset.fit_apart(list(self._places), room, SMALL_SIZE, lines=2)
        splits_a_word = any(
            text.replace("\n", "") == original and "\n" in text and text.partition("\n")[0][-1].isalnum()
            for text, original in zip(level, self._places, strict=True)
        )
        if room > 0.8 or not (splits_a_word or any("…" in text for text in level)):
            return level, False
        return typeset.fit_apart(list(self._places), SLANTED_ROOM, SMALL_SIZE), True

    def _number_ticks(self) -> tuple[list[float], list[str]]:
        low, high = self._range
        room = self._width * (high - low) / (self.limits[1] - low)
        if self._view.kinds[self.feature] == "date":
            widest = typeset.width(self._view.words.value(self.feature, low + 0.001), SMALL_SIZE)
            count = max(int(room / (widest + 0.2)), 1)
            days = [low + (high - low) * (at + 0.5) / count for at in range(count)]
            days = [float(round(day)) for day in days] if high - low > 2 * count else days
            return days, [self._view.words.value(self.feature, day) for day in days]
        ticks, labels = marks.nice_ticks((low, high), room, whole=self._is_whole, plain=True)
        # A label at the very end would run into the next panel's first, or into "missing".
        spare = [
            (high - tick) / (high - low) * room + 0.07 * (not self._places) - typeset.width(text, SMALL_SIZE) / 2
            for tick, text in zip(ticks, labels, strict=True)
        ]
        kept = [at for at, left in enumerate(spare) if left > -0.02]
        return [ticks[at] for at in kept], [labels[at] for at in kept]

    def density(self, ax: Axes, height: float) -> None:
        """The feature's histogram, in that share of the panel's height."""
        if (density := self._density) is None:
            return
        if self.is_categorical:
            start = end = np.array([self._places.get(level, np.nan) for level in density["level"]])
        else:
            start, end = density["start"].to_numpy(float), density["end"].to_numpy(float)
        half = (start == end) * (0.3 if self.is_categorical else (self._range[1] - self._range[0]) / 70)
        heights = height * density["share"].to_numpy() / (density["share"].max() or 1)
        style = {"transform": ax.get_xaxis_transform(), "alpha": 0.75, "zorder": 0.5}
        marks.boxes(ax, start - half, np.minimum(end + half, self._range[1]), 0, heights, FAINT, **style)


def panel_width(abreast: int) -> float:
    return (WIDTH - SCALE_ROOM - OVERHANG - PANEL_GAP * (abreast - 1)) / abreast


class Predictions(NamedTuple):
    """A vertical axis of predictions."""

    limits: marks.Extent
    stretch: marks.AnyStretch

    @classmethod
    def holding(cls, view: View, *values: ArrayLike, foot: float = DENSITY_HEIGHT) -> Self:
        """With that share of the panel left at its `foot` for the feature's distribution."""
        stretch = marks.stretch_of(view, every := np.concatenate([np.ravel(each) for each in values]).astype(float))
        low, high = marks.extent(stretch.forward(every))
        low, high = stretch.inverse(np.array([low - (high - low) * foot / (1 - foot), high]))
        return cls((low, high), stretch)

    def dress(self, view: View, canvas: Canvas, ax: Axes, name: str) -> None:
        """Without a `name`, it shares its neighbour's ticks."""
        marks.scale(canvas, ax, "y", self.limits, name, ticks=bool(name), stretch=self.stretch, unit=view.words.amount)


def small_multiples(
    view: View,
    canvas: Canvas,
    table: pd.DataFrame,
    features: Sequence[str],
    upwards: Predictions,
    scale: str,
    include: pd.DataFrame | None = None,
) -> Iterator[tuple[Axes, FeatureAxis]]:
    """A dressed panel for each feature, all on one vertical scale."""
    abreast, include = max(marks.evenly(len(features)), 3), table[:0] if include is None else include
    for first in range(0, len(features), abreast):
        axes = [
            FeatureAxis(view, name, select(table, feature=name), panel_width(abreast), select(include, feature=name))
            for name in features[first : first + abreast]
        ]
        below = max(axis.room_below for axis in axes) + 0.08
        titles = [view.words.with_unit(axis.feature) for axis in axes]
        row = canvas.panels(titles, 1.1 if abreast < 4 else 0.85, gap=PANEL_GAP, below=below, columns=abreast)
        for ax, axis in zip(row, axes, strict=True):
            upwards.dress(view, canvas, ax, scale * (ax is row[0]))
            axis.dress(canvas, ax, label=False)
            yield ax, axis


def slanted_room(labels: list[str]) -> float:
    """The inches that slanted tick labels reach below their axis."""
    return 0.14 + 0.87 * max(typeset.width(label, SMALL_SIZE) for label in labels)
