"""How the prediction moves with each feature: three views of a leading one, and small multiples of the rest."""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox, TransformedBbox

from reportgen.drawing import marks
from reportgen.drawing.canvas import SCALE_ROOM, Canvas
from reportgen.drawing.feature_axis import PANEL_GAP, FeatureAxis, Predictions, panel_width, small_multiples
from reportgen.drawing.theme import FAINT, INK, MUTED, OTHER_COLOURS, Pen, model_pens
from reportgen.record.tables import select
from reportgen.topics.effects import of_models
from reportgen.topics.profiles.tables import CurveBand, IcePoint, ObservedBin, OffData, ProfilePoint, SidePoint
from reportgen.topics.profiles.view import ProfilesView
from reportgen.views.view import in_view

OFF_DATA = 0.5
"""A curve fades where at least this share of the rows behind it lie off the data."""
OBSERVED = Pen(INK, None, "o")
SIDES = Pen(OTHER_COLOURS[0], (1, 1), "v"), Pen(OTHER_COLOURS[3], (3, 1, 1, 1), "^")


def three_views(view: ProfilesView, feature: str, drawn: list[str]) -> Canvas:
    canvas, has_ice = Canvas(), feature in view.heterogeneous_ice and view.best in drawn
    curves, observed = (view.select_shown(row, feature=feature) for row in (ProfilePoint, ObservedBin))
    observed, by_scale = of_models(observed, drawn), view.by_scale(each for each in drawn if each in view.explained)
    partials, width = select(curves, kind="partial"), panel_width(3) - (SCALE_ROOM - PANEL_GAP) / 3
    axis = FeatureAxis(view, feature, partials, width, _extreme_levels(view, partials))
    sides = view.sides(feature, drawn)
    side_pens = dict(zip((view.words.renamed(each.condition, [each.other]) for each in sides), SIDES, strict=False))
    ice_key = {"single rows": Pen(FAINT)} if has_ice else {}
    canvas.legend(model_pens(view, drawn), ice_key, side_pens, _observed_key(view))
    # The outcome stands beside the predictions that are on its scale, and once in any case.
    with_outcome = next((models for models in by_scale if models[0] in view.valued), by_scale[0])
    lines = list(product(view.shown_classes, by_scale))
    for at, (label, models) in enumerate(lines, 1):
        is_last, shows_outcome = at == len(lines), models == with_outcome
        titles = ["Partial dependence", "Local effects (ALE)", "Real rows"] if at == 1 else [""] * 3
        height, below = 0.75 if lines[1:] or label else 1.3, axis.room_below + 0.17 if is_last else 0.1
        row = canvas.panels(titles, height, gap=(PANEL_GAP, SCALE_ROOM), below=below, own_scales=[2])
        real = _beside_outcome(view, observed) if shows_outcome else of_models(observed, models)
        effects = Predictions.holding(
            view, view.shared_scales[next(each[0] for each in view.scales if models[0] in each)]
        )
        names = view.words.scale(None, models[0]), "", _real_scale(view, None, models[0], shows_outcome)
        scales = effects, effects, _real_limits(view, real, shows_outcome)
        for ax, upwards, name in zip(row, scales, names, strict=True):
            upwards.dress(view, canvas, ax, name and (label or name))
            axis.dress(canvas, ax, label=is_last, ticks=is_last)
        if has_ice and view.best in models:
            _individual_curves(view, row[0], axis, label)
        for side, pen in zip(sides, SIDES, strict=False):
            if side.model in models:
                of = {"model": side.model, "feature": feature, "condition": side.condition, "label": label}
                axis.curve(row[0], view.tables.select(SidePoint, **of), "prediction", pen)
        own = select(of_models(curves, models), label=label)
        _partial_dependence(view, canvas, row[0], axis, select(own, kind="partial"))
        axis.models(row[1], local := select(own, kind="accumulated"))
        axis.tips(canvas, row[1], local, "model")
        _real_means(view, canvas, row[2], axis, select(real, label=label), shows_outcome)
    return canvas


def sheet(view: ProfilesView, features: list[str], drawn: list[str]) -> Canvas:
    """Partial dependence, or observed means where there is no model to question. Many classes show the first."""
    canvas, label, has_curves = Canvas(), view.shown_classes[0], view.has_curves
    table = view.tables.select(ProfilePoint, kind="partial") if has_curves else view.tables[ObservedBin]
    table = select(of_models(table[table["feature"].isin(features)], drawn), label=label)
    canvas.legend(model_pens(view, table["model"].unique()), {} if has_curves else _observed_key(view))
    if has_curves:
        for models in view.by_scale(drawn):
            own, scale = of_models(table, models), view.words.scale(label, models[0])
            limits = Predictions.holding(view, in_view(own)["prediction"])
            for ax, axis in small_multiples(view, canvas, own, features, limits, scale):
                _partial_dependence(view, canvas, ax, axis, select(own, feature=axis.feature))
        return canvas
    for model in None, *(model for model in drawn if model not in view.valued):
        own = select(table, model=model) if model else _beside_outcome(view, table)
        limits, scale = _real_limits(view, own, not model), _real_scale(view, label, model, not model)
        for ax, axis in small_multiples(view, canvas, own, features, limits, scale):
            _real_means(view, canvas, ax, axis, select(own, feature=axis.feature), not model)
    return canvas


def _observed_key(view: ProfilesView) -> dict[str, Pen]:
    return {"observed quantile" if view.observes_quantiles else f"observed {view.words.mean}": OBSERVED}


def _beside_outcome(view: ProfilesView, observed: pd.DataFrame) -> pd.DataFrame:
    """The rows of the models whose predictions are on the outcome's scale, or else the outcome alone."""
    if len(valued := of_models(observed, view.valued)):
        return valued
    return observed[observed["model"].isin(observed["model"][:1])].assign(predicted=np.nan)


def _real_scale(view: ProfilesView, label: str | None, model: str | None, shows_outcome: bool) -> str:
    if shows_outcome and not view.valued:
        return f"share of {view.words.outcome(view.task.classes[-1])}"
    return view.words.scale(label, view.valued[0] if shows_outcome else model)


def _extreme_levels(view: ProfilesView, partials: pd.DataFrame) -> pd.DataFrame:
    """Where the best model is lowest and highest. The caption names them, so they must be drawn."""
    levels = select(partials[partials["value"].isna()], model=view.best)
    ranked = [select(levels, label=label).sort_values("prediction", kind="stable") for label in view.shown_classes]
    return pd.concat([end for each in ranked for end in (each[:1], each[-1:])])


def _partial_dependence(view: ProfilesView, canvas: Canvas, ax: Axes, axis: FeatureAxis, table: pd.DataFrame) -> None:
    axis.models(ax, table, faded=view.tables.select(OffData, feature=axis.feature)["share"].to_numpy() >= OFF_DATA)
    axis.tips(canvas, ax, table, "model")


def _real_limits(view: ProfilesView, table: pd.DataFrame, shows_outcome: bool) -> Predictions:
    """The interval of a small bin may run off the panel, rather than flatten everything else."""
    if not shows_outcome:
        return Predictions.holding(view, table["predicted"])
    reach = (table["high"] - table["low"]).median() / 2
    ends = np.clip(
        table[["low", "high"]].to_numpy().T, *(table["observed"].to_numpy() + side * reach for side in (-1, 1))
    )
    return Predictions.holding(view, table[["observed", "predicted"]], ends)


def _individual_curves(view: ProfilesView, ax: Axes, axis: FeatureAxis, label: str | None) -> None:
    curves = view.tables.select(IcePoint, feature=axis.feature, label=label)
    if not axis.is_categorical:
        curves = curves[curves["value"].notna()]
    number, (left, right), (bottom, top) = curves["curve"].nunique(), ax.get_xlim(), ax.get_ylim()
    if view.gives_probabilities(view.best):  # Brought to one level, a curve can pass 0 or 1.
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


def _real_means(
    view: ProfilesView, canvas: Canvas, ax: Axes, axis: FeatureAxis, table: pd.DataFrame, shows_outcome: bool
) -> None:
    if table.empty:
        return
    axis.models(ax, said := table.dropna(subset="predicted"), "predicted")
    if shows_outcome:
        truth = select(table, model=table["model"].iloc[0])
        x = axis.places(truth)
        marks.strokes(ax, np.c_[x, x], truth[["low", "high"]].to_numpy(), color=MUTED, linewidth=0.5, zorder=1.8)
        marks.line(ax, x, truth["observed"], markersize=2.8, zorder=3, **OBSERVED.dots)
        said = pd.concat([truth.assign(model="observed", predicted=truth["observed"]), said])
    axis.tips(canvas, ax, said, "model", "predicted")
