"""Each group's error or rates, with intervals."""

from reportgen.drawing import marks
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.theme import model_pens
from reportgen.formatting import count, number
from reportgen.record.tables import select
from reportgen.topics.groups.view import GroupsView
from reportgen.views.view import DISPLAY_LIMITS

ERRORS = {"rmse": "RMSE", "mae": "MAE", "bias": "Mean residual"}
RATES = {
    "selection_rate": "Selected",
    "true_positive_rate": "True positive rate",
    "false_positive_rate": "False positive rate",
    "bias": "Observed − predicted",
}


def compare(view: GroupsView, column: str) -> Canvas:
    canvas, looks = Canvas(), model_pens(view)
    table, are_rates = view.tables.select("groups", group=column), bool(view.record.task.classes)
    sizes = table.drop_duplicates("level").set_index("level")["rows"]
    sizes = sizes[sizes.index.isin(sizes.nlargest(DISPLAY_LIMITS.groups).index)]
    measures, places = RATES if are_rates else ERRORS, {level: at for at, level in enumerate(sizes.index)}
    canvas.legend(looks, lines=False)
    labels = [f"{level} ({count(rows, 'row')})" for level, rows in sizes.items()]
    row = canvas.rows(labels, list(measures.values()), pitch=0.14 + 0.06 * len(looks), room=1.6, gap=0.3, below=0.24)
    for ax, measure in zip(row, measures, strict=True):
        found = select(table, metric=measure, label=view.group_class(measure))
        found = found[found["level"].isin(places)]
        marks.scale(canvas, ax, "x", marks.extent(0, found[["value", "low", "high"]]), percent=are_rates)
        marks.dividers(ax, [1] * len(places))
        marks.rules(ax, "x", [0] * (measure == "bias"))
        for (model, pen), shift in zip(looks.items(), marks.offsets(len(looks)), strict=True):
            own = select(found, model=model)
            marks.whiskers(
                ax, own["level"].map(places).to_numpy(float) + shift, own["value"], own["low"], own["high"], pen
            )
        said = (
            "\n".join(f"{each.model}: {number(each.value)}" for each in select(found, level=level).itertuples())
            for level in places
        )
        canvas.tip_rows(ax, said)
    return canvas
