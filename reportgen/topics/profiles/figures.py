"""How the prediction moves with each feature: three views of a leading one, and small multiples of the rest."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox, TransformedBbox

from reportgen.drawing import marks
from reportgen.drawing.canvas import SCALE_ROOM, Canvas
from reportgen.drawing.feature_axis import PANEL_GAP, FeatureAxis, above_density, panel_width, small_multiples
from reportgen.drawing.theme import FAINT, INK, MUTED, Pen, model_pens
from reportgen.record.tables import select
from reportgen.topics.profiles.tables import CurveBand, IcePoint, ObservedBin, OffData, ProfilePoint
from reportgen.topics.profiles.view import ProfilesView
from reportgen.views.view import in_view

OFF_DATA = 0.5
"""A curve fades where at least this share of the rows behind it lie off the data."""
OBSERVED = Pen(INK, None, "o")
OBSERVED_KEY = {"observed mean": OBSERVED}


def three_views(view: ProfilesView, feature: str) -> Canvas:
    canvas, has_ice = Canvas(), feature in view.heterogeneous_ice
    curves, observed = (view.select_shown(row, feature=feature) for row in (ProfilePoint, ObservedBin))
    partials, width = select(curves, kind="partial"), panel_width(3) - (SCALE_ROOM - PANEL_GAP) / 3
    axis = FeatureAxis(view, feature, partials, width, _extreme_levels(view, partials))
    canvas.legend(model_pens(view), {"single rows": Pen(FAINT)} if has_ice else {}, OBSERVED_KEY)
    effects, means = above_density(marks.extent(view.shared_scale)), _observed_limits(observed)
    for label in view.shown_classes:
        is_first, is_last = label == view.shown_classes[0], label == view.shown_classes[-1]
        titles = ["Partial dependence", "Local effects (ALE)", "Real rows"] if is_first else [""] * 3
        height, below = 1.3 if label is None else 0.75, axis.room_below + 0.17 if is_last else 0.1
        row = canvas.panels(titles, height, gap=(PANEL_GAP, SCALE_ROOM), below=below, own_scales=[2])
        name = label or view.words.scale()
        for ax, limits in zip(row, (effects, effects, means), strict=True):
            marks.scale(canvas, ax, "y", limits, name * (ax is not row[1]), ticks=ax is not row[1])
            axis.dress(canvas, ax, label=is_last, ticks=is_last)
        if has_ice:
            _individual_curves(view, row[0], axis, label)
        _partial_dependence(view, canvas, row[0], axis, select(partials, label=label))
        axis.models(row[1], local := select(curves, kind="accumulated", label=label))
        axis.tips(canvas, row[1], local, "model")
        _observed_means(view, canvas, row[2], axis, select(observed, label=label))
    return canvas


def sheet(view: ProfilesView, features: list[str]) -> Canvas:
    """Partial dependence, or observed means where there is no model to question. Many classes show the first."""
    canvas, label, has_curves = Canvas(), view.shown_classes[0], view.has_curves
    table = view.tables.select(ProfilePoint, kind="partial") if has_curves else view.tables[ObservedBin]
    table = select(table[table["feature"].isin(features)], label=label)
    canvas.legend(model_pens(view, table["model"].unique()), {} if has_curves else OBSERVED_KEY)
    limits = above_density(marks.extent(in_view(table)["prediction"])) if has_curves else _observed_limits(table)
    draw = _partial_dependence if has_curves else _observed_means
    for ax, axis in small_multiples(view, canvas, table, features, limits, view.words.scale(label)):
        draw(view, canvas, ax, axis, select(table, feature=axis.feature))
    return canvas


def _extreme_levels(view: ProfilesView, partials: pd.DataFrame) -> pd.DataFrame:
    """Where the best model is lowest and highest. The caption names them, so they must be drawn."""
    levels = select(partials[partials["value"].isna()], model=view.best)
    ranked = [select(levels, label=label).sort_values("prediction", kind="stable") for label in view.shown_classes]
    return pd.concat([end for each in ranked for end in (each[:1], each[-1:])])


def _partial_dependence(view: ProfilesView, canvas: Canvas, ax: Axes, axis: FeatureAxis, table: pd.DataFrame) -> None:
    axis.models(ax, table, faded=view.tables.select(OffData, feature=axis.feature)["share"].to_numpy() >= OFF_DATA)
    axis.tips(canvas, ax, table, "model")


def _observed_limits(table: pd.DataFrame) -> marks.Extent:
    """The interval of a small bin may run off the panel, rather than flatten everything else."""
    reach = (table["high"] - table["low"]).median() / 2
    ends = np.clip(
        table[["low", "high"]].to_numpy().T, *(table["observed"].to_numpy() + side * reach for side in (-1, 1))
    )
    return above_density(marks.extent(table[["observed", "predicted"]], ends))


def _individual_curves(view: ProfilesView, ax: Axes, axis: FeatureAxis, label: str | None) -> None:
    curves = view.tables.select(IcePoint, feature=axis.feature, label=label)
    if not axis.is_categorical:
        curves = curves[curves["value"].notna()]
    number, (left, right), (bottom, top) = curves["curve"].nunique(), ax.get_xlim(), ax.get_ylim()
    if view.task.predicts_probabilities:  # Shifted to one level, a curve can pass 0 or 1.
        bottom, top = max(bottom, 0), min(top, 1)
    if number and not axis.is_categorical:
        bands = view.tables.select(CurveBand, model=curves["model"].iloc[0], feature=axis.feature, label=label)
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
    axis.models(ax, table, "predicted")
    truth = select(table, model=table["model"].iloc[0])
    x = axis.places(truth)
    marks.strokes(ax, np.c_[x, x], truth[["low", "high"]].to_numpy(), color=MUTED, linewidth=0.5, zorder=1.8)
    marks.line(ax, x, truth["observed"], markersize=2.8, zorder=3, **OBSERVED.dots)
    said = pd.concat([truth.assign(model="observed", predicted=truth["observed"]), table])
    axis.tips(canvas, ax, said, "model", "predicted")
