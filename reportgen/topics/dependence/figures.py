"""The association between each two features, as a triangle of numbers."""

import numpy as np

from reportgen.drawing import marks, typeset
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.theme import LABEL_SIZE, ink_on
from reportgen.formatting import fixed
from reportgen.topics.dependence.view import DependenceView
from reportgen.views.view import DISPLAY_LIMITS

SHADES = {0.0: "#f4f6f8", 0.3: "#d3e3f0", 0.5: "#9cc2e0", 0.7: "#2f6fa3", 0.9: "#143a5c"}
"""The colour from each strength up."""
FAINTEST_NUMBER = 0.1
LABEL_ROOM = 1.7


def matrix(view: DependenceView) -> Canvas:
    """Each name stands on the diagonal, where it heads both its row and its column, so no label is turned."""
    order = list(view.tables["association_order"]["feature"])
    canvas = Canvas(abreast=1 if len(order) <= DISPLAY_LIMITS.numbered_features else 2)
    place = {name: at for at, name in enumerate(order)}
    pairs = view.tables["associations"].dropna(subset="association")
    pairs = pairs[pairs["feature"].isin(place) & pairs["other"].isin(place)]
    ends = np.sort([[place[name] for name in pairs[side]] for side in ("feature", "other")], axis=0)
    x, y, strength = ends[0], ends[1], pairs["association"].to_numpy()

    labels = min(max(typeset.width(view.words.name(name), LABEL_SIZE) for name in order[-6:]), LABEL_ROOM)
    cell = min((canvas.width - 0.1 - labels) / (len(order) - 1), 0.7)
    height = 0.165 if len(order) > 10 else 0.22
    ax = canvas.axes(0.04, canvas.top, cell * len(order), height * len(order))
    ax.set(xlim=(0, len(order)), ylim=(len(order), 0))
    ax.set_axis_off()
    shade, colours = np.searchsorted(list(SHADES), np.abs(strength), side="right") - 1, list(SHADES.values())
    for at, colour in enumerate(colours):
        marks.boxes(
            ax, x[shade == at] + 0.03, x[shade == at] + 0.97, y[shade == at] + 0.04, y[shade == at] + 0.96, colour
        )
    for column, row, value, at in zip(x, y, strength, shade, strict=True):
        if abs(value) >= FAINTEST_NUMBER or len(order) <= DISPLAY_LIMITS.numbered_features:
            text = fixed(value, 2).replace("0.", ".") if cell < 0.34 else fixed(value, 2)
            size = 6.5 if cell > 0.24 else 5.5
            ax.text(
                column + 0.5, row + 0.5, text, size=size, ha="center", va="center_baseline", color=ink_on(colours[at])
            )
    for at, name in enumerate(order):
        label = typeset.fit(view.words.name(name), canvas.width - 0.1 - at * cell, LABEL_SIZE)
        ax.text(at + 0.04 / cell, at + 0.5, label, size=LABEL_SIZE, va="center_baseline")
    canvas.top += height * len(order)
    return canvas
