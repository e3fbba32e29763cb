"""How the prediction moves with each feature: three views of a leading one, and small multiples of the rest."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox, TransformedBbox

from reportgen.arrays import Flags
from reportgen.drawing import marks
from reportgen.drawing.canvas import SCALE_ROOM, WIDTH, Canvas
from reportgen.drawing.feature_axis import FeatureAxis, above_density, in_view
from reportgen.drawing.reflow import OVERHANG
from reportgen.drawing.theme import FAINT, INK, MUTED, Pen, model_pens
from reportgen.record.tables import select
from reportgen.topics.profiles.view import ProfilesView
from reportgen.views.view import View

OFF_DATA = 0.5
"""A curve fades where at least this share of the rows behind it lie off the data."""
GAP = 0.2
OBSERVED = Pen(INK, None, "o")
OBSERVED_KEY = {"observed mean": OBSERVED}


def panel_width(columns: int) -> float:
    return (WIDTH - SCALE_ROOM - OVERHANG - GAP * (columns - 1)) / columns


def three_views(view: ProfilesView, feature: str) -> Canvas:
    effects = _shared_limits(view)
    canvas = Canvas()
    curves, observed = view.tables.select("profiles", feature=feature), view.tables.select("observed", feature=feature)
    partials, width = select(curves, kind="partial"), panel_width(3) - (SCALE_ROOM - GAP) / 3
    axis = FeatureAxis(view, feature, partials, width, _extreme_levels(view, partials))
    do_part = feature in view.heterogeneous_ice
    canvas.legend(model_pens(view), {"single rows": Pen(FAINT)} if do_part else {}, OBSERVED_KEY)
    means = _observed_limits(observed[observed["label"].isin(view.shown_classes)] if "label" in observed else observed)
    for label in view.shown_classes:
        is_first, is_last = label == view.shown_classes[0], label == view.shown_classes[-1]
        titles = ["Partial dependence", "Local effects (ALE)", "Real rows"] if is_first else [""] * 3
        below = axis.room_below + 0.17 if is_last else 0.1
        height = 1.3 if label is None else 0.75
        row = canvas.panels(titles, height, gap=(GAP, SCALE_ROOM), below=below, own_scales=[2])
        name = label or view.words.scale()
        for ax, limits in zip(row, (effects, effects, means), strict=True):
            marks.scale(canvas, ax, "y", limits, name * (ax is not row[1]), ticks=ax is not row[1])
            axis.dress(canvas, ax, label=is_last, ticks=is_last)
        if do_part:
            _individual_curves(view, row[0], axis, label)
        for ax, kind in zip(row, ("partial", "accumulated"), strict=False):
            table = select(curves, kind=kind, label=label)
            draw_models(view, ax, axis, table, fade=kind == "partial")
            axis.tips(canvas, ax, table, "model")
        _observed_means(view, canvas, row[2], axis, select(observed, label=label))
    return canvas


def sheet(view: ProfilesView, features: Sequence[str]) -> Canvas:
    """Partial dependence, or observed means where there is no model to question. Many classes show the first."""
    label = view.shown_classes[0]
    if view.tables.has("profiles"):
        table = view.tables.select("profiles", kind="partial", label=label)
    else:
        table = view.tables.select("observed", label=label)
    table = table[table["feature"].isin(features)]
    canvas = Canvas()
    has_curves = "prediction" in table
    canvas.legend(model_pens(view, table["model"].unique()), {} if has_curves else OBSERVED_KEY)
    limits = above_density(marks.extent(in_view(table)["prediction"])) if has_curves else _observed_limits(table)
    for ax, axis in small_multiples(view, canvas, table, features, limits, view.words.scale(label)):
        rows = select(table, feature=axis.feature)
        if has_curves:
            draw_models(view, ax, axis, rows, fade=True)
            axis.tips(canvas, ax, rows, "model")
        else:
            _observed_means(view, canvas, ax, axis, rows)
    return canvas


def small_multiples(
    view: View,
    canvas: Canvas,
    table: pd.DataFrame,
    features: Sequence[str],
    limits: marks.Extent,
    scale: str,
    include: pd.DataFrame | None = None,
) -> Iterator[tuple[Axes, FeatureAxis]]:
    """A dressed panel for each feature, all on one vertical scale."""
    abreast = max(marks.evenly(len(features)), 3)
    for first in range(0, len(features), abreast):
        names = features[first : first + abreast]
        axes = [
            FeatureAxis(
                view,
                name,
                select(table, feature=name),
                panel_width(abreast),
                None if include is None else select(include, feature=name),
            )
            for name in names
        ]
        below = max(axis.room_below for axis in axes) + 0.08
        titles = [view.words.with_unit(name) for name in names]
        row = canvas.panels(titles, 1.1 if abreast < 4 else 0.85, gap=GAP, below=below, columns=abreast)
        for ax, axis in zip(row, axes, strict=True):
            marks.scale(canvas, ax, "y", limits, scale * (ax is row[0]), ticks=ax is row[0])
            axis.dress(canvas, ax, label=False)
            yield ax, axis


def draw_models(
    view: View,
    ax: Axes,
    axis: FeatureAxis,
    table: pd.DataFrame,
    *,
    column: str = "prediction",
    fade: bool = False,
) -> None:
    looks = model_pens(view, table["model"].unique())
    faded = _off_data(view, axis.feature) if fade else None
    for (model, pen), shift in zip(looks.items(), marks.offsets(len(looks), min(0.2 * len(looks), 0.7)), strict=True):
        axis.curve(ax, select(table, model=model), column, pen, shift=shift, faded=faded)


def _extreme_levels(view: ProfilesView, partials: pd.DataFrame) -> pd.DataFrame:
    """Where the best model is lowest and highest. The caption names them, so they must be drawn."""
    levels = select(partials[partials["value"].isna()], model=view.explained[0])
    ranked = [select(levels, label=label).sort_values("prediction", kind="stable") for label in view.shown_classes]
    return pd.concat([end for each in ranked for end in (each[:1], each[-1:])])


def _off_data(view: View, feature: str) -> Flags | None:
    shares = view.tables.select("off_data", feature=feature)["share"].to_numpy() if view.tables.has("off_data") else []
    return shares >= OFF_DATA if isinstance(shares, np.ndarray) and len(shares) else None


def _shared_limits(view: ProfilesView) -> marks.Extent:
    """One scale for every leading feature, so that a weak one looks weak."""
    bands, curves = in_view(view.tables["curve_bands"]), view.tables["profiles"]
    curves = in_view(curves[curves["feature"].isin(bands["feature"])], view.tables["curve_bands"])
    if "label" in curves:
        bands, curves = (table[table["label"].isin(view.shown_classes)] for table in (bands, curves))
    ends = bands[["p25", "p75"]].clip(*(0, 1) if view.record.task.classes else ())
    return above_density(marks.extent(ends, curves["prediction"]))


def _observed_limits(table: pd.DataFrame) -> marks.Extent:
    """The interval of a small bin may run off the panel, rather than flatten everything else."""
    reach = (table["high"] - table["low"]).median() / 2
    ends = np.clip(
        table[["low", "high"]].to_numpy().T, *(table["observed"].to_numpy() + side * reach for side in (-1, 1))
    )
    return above_density(marks.extent(table[["observed", "predicted"]], ends))


def _individual_curves(view: ProfilesView, ax: Axes, axis: FeatureAxis, label: Any) -> None:
    curves = view.tables.select("curves", feature=axis.feature, label=label)
    if not axis.is_categorical:
        curves = curves[curves["value"].notna()]
    number, (left, right), (bottom, top) = curves["curve"].nunique(), ax.get_xlim(), ax.get_ylim()
    if view.record.task.classes:  # Shifted to one level, a curve can pass the ends of what is a probability.
        bottom, top = max(bottom, 0), min(top, 1)
    if number and not axis.is_categorical:
        bands = view.tables.select("curve_bands", model=curves["model"].iloc[0], feature=axis.feature, label=label)
        bands = bands.dropna(subset="value").sort_values("value")
        marks.band(ax, axis.places(bands), bands["p10"].clip(bottom, top), bands["p90"].clip(bottom, top), FAINT, 0.22)
    if number:
        x, y = axis.places(curves).reshape(number, -1), curves["prediction"].to_numpy().reshape(number, -1)
        order = np.argsort(x[0])
        marks.strokes(ax, x[:, order], y[:, order], color=FAINT, linewidth=0.45, alpha=0.8, zorder=1)
        # A box, since older matplotlib names a clipping path by its address in memory, which differs from run to run.
        ax.lines[-1].set_clip_box(TransformedBbox(Bbox([[left, bottom], [right, top]]), ax.transData))


def _observed_means(view: ProfilesView, canvas: Canvas, ax: Axes, axis: FeatureAxis, table: pd.DataFrame) -> None:
    if table.empty:
        return
    draw_models(view, ax, axis, table, column="predicted")
    truth = select(table, model=table["model"].iloc[0])
    x = axis.places(truth)
    marks.strokes(ax, np.c_[x, x], truth[["low", "high"]].to_numpy(), color=MUTED, linewidth=0.5, zorder=1.8)
    marks.line(ax, x, truth["observed"], markersize=2.8, zorder=3, **OBSERVED.dots)
    said = pd.concat([truth.assign(model="observed", predicted=truth["observed"]), table])
    axis.tips(canvas, ax, said, "model", "predicted")
