"""Every model's residuals on one axis."""

import numpy as np

from reportgen.drawing import marks
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.theme import INK, model_pens
from reportgen.formatting import percent
from reportgen.record.tables import select
from reportgen.topics.comparison.tables import ResidualBin, ResidualBox
from reportgen.topics.comparison.view import ComparisonView


def residuals(view: ComparisonView) -> Canvas:
    canvas, looks = Canvas(), model_pens(view, view.valued)
    histogram, boxes = view.tables[ResidualBin], view.tables[ResidualBox]
    titles = ("Residuals", "Size of the residuals")
    left, right = canvas.rows(view.valued, titles, pitch=float(np.clip(1.3 / len(looks), 0.3, 0.9)), gap=0.4)
    meaning = "1 − probability of the true class" if view.task.outputs else view.words.residual()
    ends = marks.extent(histogram["start"], histogram["end"], pad=0.01)
    sizes, unit = marks.extent(0, boxes["p95"], boxes["rms"], pad=0.03), view.words.change
    read = marks.scale(canvas, left, "x", ends, meaning, unit=unit)
    read_size = marks.scale(canvas, right, "x", sizes, view.words.miss(), unit=unit)
    marks.rules(left, "x", [0])
    said = []
    for at, (model, pen) in enumerate(looks.items()):
        bins = select(histogram, model=model)
        heights = 0.88 * bins["share"] / (histogram["share"].max() or 1)
        marks.boxes(left, bins["start"], bins["end"], at + 0.46, at + 0.46 - heights, pen.colour, alpha=0.85)
        box = view.tables.rows(ResidualBox).first(model=model)
        marks.line(right, [box.p05, box.p95], [at, at], color=pen.colour, linewidth=1.1)
        marks.boxes(right, box.p25, box.p75, at - 0.18, at + 0.18, pen.colour, zorder=2.1)
        marks.line(right, [box.p50] * 2, [at - 0.18, at + 0.18], color="white", linewidth=1.3, zorder=2.2)
        marks.line(right, [box.rms], [at], color=INK, marker="D", markersize=5, mec="white", mew=0.5, zorder=2.3)
        said.append(f"{model}\nmedian {read_size(box.p50)}, 95% under {read_size(box.p95)}")
    canvas.tip_rows(right, said)
    bars = histogram.groupby(["start", "end"], sort=True)
    texts = [
        f"{read(start)} to {read(end)}" + "".join(f"\n{row.model}: {percent(row.share)}" for row in rows.itertuples())
        for (start, end), rows in bars
    ]
    canvas.tip_columns(left, [(start + end) / 2 for start, end in sorted(bars.groups)], texts)
    return canvas
