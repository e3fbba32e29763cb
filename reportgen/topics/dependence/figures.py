"""The association between each two features, as a triangle of numbers."""

import numpy as np

from reportgen.drawing import marks, typeset
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.theme import LABEL_SIZE, ink_on
from reportgen.formatting import fixed
from reportgen.topics.dependence.tables import Association
from reportgen.topics.dependence.view import DependenceView

SHADES = {0.0: "#f4f6f8", 0.3: "#d3e3f0", 0.5: "#9cc2e0", 0.7: "#2f6fa3", 0.9: "#143a5c"}
"""The colour from each strength up."""
FAINTEST_NUMBER = 0.1
LABEL_ROOM = 1.7


def matrix(view: DependenceView) -> Canvas:
    """Each name stands on the diagonal, where it heads both its row and its column, so no label is turned."""
    canvas, order = Canvas(abreast=2 if view.is_large else 1), view.drawn
    pairs = [row for row in view.tables.rows(Association) if row.feature in order and row.other in order]
    x, y = np.sort([(order.index(row.feature), order.index(row.other)) for row in pairs]).T
    strength = [row.association for row in pairs]

    labels = min(max(typeset.width(view.words.name(name), LABEL_SIZE) for name in order[-6:]), LABEL_ROOM)
    cell = min((canvas.width - 0.1 - labels) / (len(order) - 1), 0.7)
    height = 0.165 if view.is_large else 0.22
    ax = canvas.axes(0.04, canvas.top, cell * len(order), height * len(order))
    ax.set(xlim=(0, len(order)), ylim=(len(order), 0))
    ax.set_axis_off()
    shade, colours = np.searchsorted(list(SHADES), np.abs(strength), side="right") - 1, list(SHADES.values())
    for at, colour in enumerate(colours):
        left, top = x[shade == at], y[shade == at]
        marks.boxes(ax, left + 0.03, left + 0.97, top + 0.04, top + 0.96, colour)
    for column, row, value, at in zip(x, y, strength, shade, strict=True):
        if abs(value) >= FAINTEST_NUMBER or not view.is_large:
            text = fixed(value, 2).replace("0.", ".") if cell < 0.34 else fixed(value, 2)
            size, ink = 6.5 if cell > 0.24 else 5.5, ink_on(colours[at])
            ax.text(column + 0.5, row + 0.5, text, size=size, ha="center", va="center_baseline", color=ink)
    for at, name in enumerate(order):
        label = typeset.fit(view.words.name(name), canvas.width - 0.1 - at * cell, LABEL_SIZE)
        ax.text(at + 0.04 / cell, at + 0.5, label, size=LABEL_SIZE, va="center_baseline")
    canvas.top += height * len(order)
    return canvas
