"""Shapley values by bin of each feature: a beeswarm's message, without a dot for any one row."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from reportgen.formatting import number
from reportgen.render.figures import lettering, marks
from reportgen.render.figures.canvas import Canvas
from reportgen.render.figures.theme import MUTED, RULE, ramp
from reportgen.render.scene import MOST, Scene, select
from reportgen.render.studio import Drawing

SHADES = 5


def drawings(scene: Scene) -> Iterator[tuple[str, Drawing]]:
    abreast = MOST.panels if scene.labels == [None] else len(scene.labels)
    for number_, first in enumerate(range(0, len(scene.panels), abreast) if scene.has("shapley_bins") else (), 1):
        yield (
            "shapley" if number_ == 1 else f"shapley:{number_}",
            partial(summary, scene, scene.panels[first : first + abreast]),
        )


def summary(scene: Scene, panels: list[tuple[str, Any]]) -> Canvas:
    canvas, shades = Canvas(), ramp(SHADES)
    table = scene.tables["shapley_bins"]
    features = list(table["feature"].unique()[: MOST.shapley_features])
    table = table[table["feature"].isin(features)]
    key = dict(zip(["lowest", "low", "middle", "high", "highest"], shades, strict=True))
    has_levels = table["level"].notna().any()
    canvas.legend(key | {"a level, as named": MUTED} if has_levels else key, lead="Rows whose value of the feature is")
    titles = [f"{model}: {label}" if label else model for model, label in panels]
    limits = marks.extent(0, table["p10"], table["p90"], pad=0.3 if has_levels else 0.04)
    row = canvas.rows(
        [scene.words.name(name) for name in features], titles, pitch=0.56 if has_levels else 0.33, gap=0.3
    )
    for ax, (model, label) in zip(row, panels, strict=True):
        marks.scale(canvas, ax, "x", limits, "contribution to the prediction")
        marks.rules(ax, "y", np.arange(1, len(features)) - 0.5, color=RULE, linewidth=0.6)
        marks.rules(ax, "x", [0])
        by_colour: dict[str, list[tuple[float, ...]]] = {}
        said = []
        for at, feature in enumerate(features):
            bins = list(select(table, model=model, label=label, feature=feature).itertuples())
            numeric = sum(not isinstance(each.level, str) for each in bins)
            said.append(scene.words.name(feature))
            for rank, (each, y) in enumerate(
                zip(bins, at + marks.offsets(len(bins), min(0.2 * len(bins), 0.92)), strict=True)
            ):
                is_level = isinstance(each.level, str)
                colour = (
                    MUTED
                    if is_level
                    else shades[round(rank * (SHADES - 1) / (numeric - 1)) if numeric > 1 else SHADES // 2]
                )
                by_colour.setdefault(colour, []).append((y, each.p10, each.mean, each.p90))
                said[-1] += f"\n{scene.words.span(feature, each.start, each.end, each.level)}: {number(each.mean, 2)}"
                if is_level:
                    _name_level(canvas, ax, each, y, limits)
        for colour, found in by_colour.items():
            y, low, mean, high = np.array(found).T
            marks.strokes(ax, np.stack([low, high], axis=1), np.stack([y, y], axis=1), color=colour, linewidth=1.5)
            marks.line(ax, mean, y, color=colour, linestyle="none", marker="o", markersize=3.8)
        canvas.tip_rows(ax, said)
    return canvas


def _name_level(canvas: Canvas, ax: Any, bin_: Any, y: float, limits: marks.Limits) -> None:
    """Beside its line, on the side that has more room."""
    per_inch = (limits[1] - limits[0]) / canvas.size(ax)[0]
    before, after = min(bin_.p10, bin_.mean) - limits[0], limits[1] - max(bin_.p90, bin_.mean)
    text = lettering.fit(bin_.level, max(before, after) / per_inch - 0.05, 6)
    x = limits[1] - after + 0.05 * per_inch if after >= before else limits[0] + before - 0.05 * per_inch
    ax.text(x, y, text, size=6, color=MUTED, va="center", ha="left" if after >= before else "right")
