"""Where an axis has its ticks, and what they say."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from reportgen.arrays import Floats
from reportgen.drawing import typeset
from reportgen.drawing.theme import SMALL_SIZE
from reportgen.formatting import decimals_for, fixed, number
from reportgen.stats.ranking import Stretch
from reportgen.views.units import Amounts, Changes

Extent = tuple[float, float]
PLAIN, AS_IS = Stretch(), Amounts()
LINE = 0.16
"""The least distance between the ticks of a vertical axis, in inches."""
MANTISSAS = (1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,)
MOST_TICKS = 9
WORTHWHILE = 0.04
"""The share of an axis by which later, and so less natural, ticks must narrow its widest gap."""


class Logarithm(NamedTuple):
    """A stretch for amounts of many sizes. An `offset` gives 0 a place."""

    offset: float = 0.0

    def forward(self, values: Floats) -> Floats:
        return np.log(np.maximum(values + self.offset, 1e-30))

    def inverse(self, places: Floats) -> Floats:
        return np.exp(places) - self.offset


AnyStretch = Stretch | Logarithm


def tick_labels(ticks: Floats, *, percent: bool = False, plain: bool = False) -> list[str]:
    """With the same decimals, and thousands or millions named where that is shorter. `plain` suits years and codes."""
    ticks = ticks * 100 if percent else ticks
    step = float(np.diff(ticks).min()) if len(ticks) > 1 else abs(float(ticks[0])) if len(ticks) else 1.0
    largest = np.abs(ticks).max(initial=0)
    units = [(1e12, "T"), (1e9, "bn"), (1e6, "M"), (1e3, "k")]
    fitting = ((size, name) for size, name in units if largest >= max(size, 2e4) and step >= max(size / 10, 1e3))
    unit, suffix = next(fitting, (1, ""))
    decimals = max(decimals_for(step / unit, 1), 0)
    decimals += not np.allclose(np.round(ticks / unit, decimals), ticks / unit, rtol=0, atol=step / unit / 100)
    texts = [fixed(tick / unit, decimals) + suffix if abs(tick) > step / 100 else "0" for tick in ticks]
    return [(text.replace(",", "") if plain else text) + "%" * percent for text in texts]


def nice_ticks(
    limits: Extent, room: float, *, whole: bool = False, vertical: bool = False, most: int = 7, **style: Any
) -> tuple[Floats, list[str]]:
    """Round values within the limits, as many as fit in `room` inches."""
    low, high = sorted(limits)
    for steps in range(int(np.clip(room / (0.2 if vertical else 0.28), 2, most)), 0, -1):
        ticks = np.asarray(MaxNLocator(steps, steps=[1, 2, 2.5, 5, 10], integer=whole).tick_values(low, high))
        ticks = ticks[(ticks >= low - 1e-9 * (high - low)) & (ticks <= high + 1e-9 * (high - low))]
        labels = tick_labels(ticks, **style)
        pitch = room * (ticks[1] - ticks[0]) / (high - low) if len(ticks) > 1 else room
        if vertical or max((typeset.width(label, SMALL_SIZE) for label in labels), default=0) + 0.06 < pitch:
            break
    return ticks, labels


def log_ticks(
    limits: Extent, room: float, unit: Amounts = AS_IS, stretch: AnyStretch = PLAIN, *, vertical: bool = True
) -> tuple[Floats, list[str]]:
    """For an axis that the `unit` or the `stretch` makes logarithmic: round values that leave least of it bare."""
    ends, (low, high) = stretch.forward(np.array(limits)), unit.own(limits).clip(-1e30, 1e30)
    is_ratio, widest = isinstance(unit, Changes), math.inf
    best: tuple[Floats, list[str]] = np.zeros(0), []
    shift = unit.transform.shift if unit.transform and not is_ratio else getattr(stretch, "offset", 0)
    for every, is_even in _round_values(low, high, shift):
        ticks = every[(every >= low) & (every <= high) & ((every > 0) | (low < 0))]
        gaps = np.diff([ends[0], *stretch.forward(unit.modelled(ticks)), ends[1]]) / np.ptp(ends)
        gaps[[0, -1]] *= 1.5  # Beyond the last tick, the eye has nothing to interpolate to.
        lacks_zero = is_ratio and low <= 1 <= high and not np.isclose(ticks, 1).any()
        if lacks_zero or len(ticks) > MOST_TICKS or gaps.max() > widest - WORTHWHILE:
            continue
        parts = [ticks] if is_even else ticks[:, None]
        labels = list(map(_change, ticks)) if is_ratio else [text for part in parts for text in tick_labels(part)]
        pitch = LINE if vertical else max((typeset.width(text, SMALL_SIZE) for text in labels), default=0) + 0.09
        if (gaps[1:-1] * room >= pitch).all():
            widest, best = gaps.max(), (unit.modelled(ticks), labels)
    return best


def _round_values(low: float, high: float, shift: float) -> Iterator[tuple[Floats, bool]]:
    """Series that step by multiples, and then even ones, each marked so. Under its `shift`, an axis is nearly even."""
    least = max(low, shift, 1e-30)
    powers = np.arange(math.floor(math.log10(least)), math.log10(max(high, least)) + 1)
    for mantissas in reversed(MANTISSAS):
        multiples = np.outer(10**powers, mantissas)
        yield np.append(0, multiples[multiples >= least]), False
    for step, phase in (2, 0), (2, 1), (3, 0), (5, 0):
        yield np.append(0, 10 ** powers[(powers % step == phase) & (10**powers >= least)]), False
    for steps in (2, 3, 5, 8):
        yield np.asarray(MaxNLocator(steps, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)), True


def _change(ratio: float) -> str:
    change = round(100 * float(ratio) - 100, 10)
    return f"{'+' * (change > 0)}{number(change, 6)}%" if change else "0"


def share_ticks(limits: Extent, most: float, stretch: Stretch) -> tuple[Floats, list[str]]:
    """Powers of ten and then their multiples, counted from the crowded end, as far as `most` ticks could fit."""
    steps = np.append(0, np.outer([1, 3, 5, 2], 10.0 ** -np.arange(7)))
    wanted, kept = np.abs(round(stretch.prevalence or 0) - steps[steps <= 1]), np.zeros(0)
    pitch = np.ptp(stretch.forward(np.array(limits))) / most
    for tick in wanted[(wanted >= limits[0]) & (wanted <= limits[1])]:
        if (np.abs(stretch.forward(kept) - stretch.forward(tick)) >= pitch).all():
            kept = np.sort(np.append(kept, tick))
    return kept, [f"{number(100 * tick, 7)}%" for tick in kept]
