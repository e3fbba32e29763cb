"""The scores of each class, and the decision curve."""

import numpy as np

from reportgen.drawing import marks
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.theme import FAINT, INK, MUTED, Pen, model_pens, pens
from reportgen.stats.ranking import Stretch
from reportgen.topics.effects import of_models
from reportgen.topics.gains.tables import NetBenefit, ScoreBin
from reportgen.topics.gains.view import GainsView

FLAG_ALL, FLAG_NONE = Pen(MUTED, (1, 1.5)), Pen(FAINT)
NOTABLE = 0.05
"""The curve is drawn as far as some model keeps this part of the largest advantage."""


def scores_by_class(view: GainsView, models: list[str]) -> Canvas:
    canvas, looks = Canvas(abreast=len(models)), pens(list(view.task.classes))
    canvas.legend({view.words.outcome(label): pen for label, pen in looks.items()})
    shared = of_models(view.tables[ScoreBin], [model for model in models if model in view.valued])
    for ax, model in zip(canvas.panels(models, 0.9, left=0.2, gap=0.4), models, strict=True):
        info, bins = view.models[model], view.tables.select(ScoreBin, model=model)
        stretch, held = (Stretch(None), bins) if info.only_ranks else (Stretch(view.task.prevalence), shared)
        limits = held.start.min(), held.end.max()
        if info.only_ranks:
            marks.scale(canvas, ax, "x", marks.extent(limits, pad=0.02), "score", grid=False)
        else:
            marks.share_scale(canvas, ax, "x", limits, "probability", stretch, grid=False)
        density = bins["share"] / (stretch.forward(bins["end"].to_numpy()) - stretch.forward(bins["start"].to_numpy()))
        for label, own in bins.groupby("label", sort=False):
            x, y = own[["start", "end"]].to_numpy().ravel(), density[own.index].repeat(2)
            marks.boxes(ax, own["start"], own["end"], 0, density[own.index], looks[str(label)].colour, alpha=0.15)
            marks.line(ax, x, y, **looks[str(label)].line)
        marks.rules(ax, "x", [] if info.cutoff is None else [info.cutoff], color=INK)
        ax.set_ylim(0, 1.05 * density.max())
        ax.set_yticks([])
    return canvas


def decision_curve(view: GainsView, models: list[str]) -> Canvas:
    canvas, looks = Canvas(abreast=1), model_pens(view, models)
    canvas.legend(looks, {"flag all": FLAG_ALL, "flag none": FLAG_NONE})
    (ax,) = canvas.panels([""], 1.4)
    thresholds, gains = view.advantage(models[0])[0], np.max([view.advantage(model)[1] for model in looks], axis=0)
    notable = thresholds[gains > NOTABLE * gains.max(initial=1e-9)]
    _, useful = view.useful_range(models[0]) or (0.0, 0.0)
    reach = float(np.clip(1.1 * notable.max(initial=0), max(2 * view.prevalence, useful), thresholds[-1]))
    read_x = marks.share_scale(
        canvas, ax, "x", (0, reach), "threshold probability", Stretch(view.task.prevalence), grid=False
    )
    read_y = marks.scale(canvas, ax, "y", (-0.15 * view.prevalence, 1.05 * view.prevalence), "net benefit")
    drawn = thresholds <= reach
    curves = {model: view.tables.select(NetBenefit, model=model)["net_benefit"].to_numpy()[drawn] for model in looks}
    marks.line(ax, [0, reach], [0, 0], **FLAG_NONE.line)
    marks.line(ax, thresholds[drawn], view.flagging_all(thresholds[drawn]), **FLAG_ALL.line)
    for model, pen in looks.items():
        marks.line(ax, thresholds[drawn], curves[model], **pen.line)
    steps = range(0, np.count_nonzero(drawn), np.count_nonzero(drawn) // 12 + 1)
    said = (
        "\n".join([f"at {read_x(thresholds[at])}", *(f"{model}: {read_y(curves[model][at])}" for model in looks)])
        for at in steps
    )
    canvas.tip_columns(ax, list(thresholds[steps]), said)
    return canvas
