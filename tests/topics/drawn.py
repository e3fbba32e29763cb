"""Reading the marks of a figure back as numbers."""

from itertools import pairwise

import numpy as np


def row_labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def whiskers(ax):
    """For each series: the row, the value and the two ends of each estimate."""
    return [
        np.c_[dots.get_ydata().round(), dots.get_xdata(), strokes.get_xdata().reshape(-1, 3)[:, :2]]
        for strokes, dots in pairwise(ax.lines)
        if dots.get_linestyle() == "None"
    ]


def bars(patch):
    """Where each bar starts and ends along x."""
    return patch.get_path().vertices.reshape(-1, 5, 2)[:, :2, 0]


def lines(panel):
    """The points of each line or set of dots, without the grid and the rules."""
    return [line.get_xydata() for line in panel.lines if line.get_transform() == panel.transData]


def draws(panel, x, y):
    wanted = np.c_[x, y].astype(float)
    return len(wanted) > 0 and any(
        line.shape == wanted.shape and np.allclose(line, wanted, equal_nan=True) for line in lines(panel)
    )


def boxes(patch):
    """The left, bottom, right and top of each rectangle in a patch."""
    corners = patch.get_path().vertices.reshape(-1, 5, 2)[:, :4]
    return np.c_[corners.min(axis=1), corners.max(axis=1)]


def texts(labels):
    return [label.get_text() for label in labels]
