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
