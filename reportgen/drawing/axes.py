"""Axes that make their ticks only when something asks for them.

A Tick is three lines and two texts, and an empty Axes has four. Making and measuring them takes half the time of a
figure, though nearly all that ours show is one label each.
"""

from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis, YAxis
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator
from matplotlib.transforms import ScaledTranslation


class _Ticks(NamedTuple):
    places: Any
    labels: list[str]
    style: dict[str, Any]


class _LazyAxis(Axis):
    """It draws the labels that `set_ticks` was given. Asked for anything more, it becomes a plain axis."""

    axes: "LazyAxes"
    axis_name: str
    _is_lazy = True
    _given: _Ticks | None = None

    def make_ticks(self) -> None:
        if self._is_lazy:
            self._is_lazy = False
            self.reset_ticks()
            if self._given:
                self.set_ticks(self._given.places, self._given.labels, **self._given.style)

    def reset_ticks(self) -> None:
        if self._is_lazy:
            self.majorTicks, self.minorTicks = [], []
        else:
            super().reset_ticks()

    def get_major_ticks(self, numticks: int | None = None) -> Any:
        self.make_ticks()
        return super().get_major_ticks(numticks)

    def get_minor_ticks(self, numticks: int | None = None) -> Any:
        self.make_ticks()
        return super().get_minor_ticks(numticks)

    def set_tick_params(self, *arguments: Any, **options: Any) -> None:
        if self.axes.is_built:
            self.make_ticks()
        super().set_tick_params(*arguments, **options)

    def set_major_locator(self, locator: Any) -> None:
        if self._given:  # A new scale comes this way too.
            self.make_ticks()
        super().set_major_locator(locator)

    def set_major_formatter(self, formatter: Any) -> None:
        if self._given:
            self.make_ticks()
        super().set_major_formatter(formatter)

    def set_ticks(self, ticks: Any, labels: Any = None, **style: Any) -> Any:
        labels = [] if labels is None else list(labels)
        if not self._is_lazy or len(labels) != len(ticks) or "minor" in style:
            self.make_ticks()
            return super().set_ticks(ticks, labels or None, **(style if labels or len(ticks) else {}))
        self._given = _Ticks(ticks, labels, style)
        super().set_major_locator(FixedLocator(ticks))
        if labels:
            self.set_view_interval(min(ticks), max(ticks))
        return []

    def draw(self, renderer: RendererBase) -> None:
        if not (self._is_lazy and self._given and self.get_visible()):
            super().draw(renderer)
            return
        renderer.open_group("axis", self.get_gid())
        if self._given.labels:
            text = self._tick_label()
            text.update(self._given.style)
            low, high = sorted(self.get_view_interval())
            for place, label in zip(np.asarray(self._given.places).tolist(), self._given.labels, strict=True):
                if max(low - place, place - high) <= 1e-10 * (high - low):
                    text.set_position((place, 0) if self.axis_name == "x" else (0, place))
                    text.set_text(label)
                    text.draw(renderer)
        self.label.draw(renderer)
        renderer.close_group("axis")

    def _tick_label(self) -> Text:
        """As a Tick would make it."""
        settings: Any = rcParams
        tick = f"{self.axis_name}tick"
        away, inches = -settings[f"{tick}.major.pad"] / 72, self.figure.dpi_scale_trans
        if self.axis_name == "x":
            text = Text(ha="center", transform=self.axes.get_xaxis_transform() + ScaledTranslation(0, away, inches))
            text.set_verticalalignment("top")
        else:
            text = Text(ha="right", transform=self.axes.get_yaxis_transform() + ScaledTranslation(away, 0, inches))
            text.set_verticalalignment("center_baseline")
        text.update(
            {"figure": self.figure, "size": settings[f"{tick}.labelsize"], "color": settings[f"{tick}.labelcolor"]}
        )
        return text


class _LazyXAxis(_LazyAxis, XAxis):
    pass


class _LazyYAxis(_LazyAxis, YAxis):
    pass


class LazyAxes(Axes):
    xaxis: _LazyXAxis
    yaxis: _LazyYAxis
    is_built = False

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.is_built = True

    def _init_axis(self) -> None:
        """The hook that matplotlib's guide to custom projections overrides."""
        self.xaxis, self.yaxis = _LazyXAxis(self, clear=False), _LazyYAxis(self, clear=False)
        for side, spine in self.spines.items():
            spine.register_axis(self.xaxis if side in ("bottom", "top") else self.yaxis)

    def draw(self, renderer: RendererBase) -> None:
        for spine in self.spines.values():
            if spine.get_visible():  # Otherwise it is the first tick that puts a spine in its place.
                spine.set_transform(spine.get_spine_transform())
        super().draw(renderer)

    def make_ticks(self) -> None:
        self.xaxis.make_ticks()
        self.yaxis.make_ticks()
