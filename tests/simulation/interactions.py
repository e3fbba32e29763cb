"""Known functions of three features, whose first two are correlated, and the errors of their sampled H statistics."""

import numpy as np
from scipy.special import expit

from reportgen.stats.sampling import draw_rows
from reportgen.subject.subject import Sample
from reportgen.topics.interactions import pairs

ROWS, SAMPLE = 3000, 200
FUNCTIONS = {
    "product": lambda a, b, c: a * b + a + c,
    "product that varies": lambda a, b, c: a * b * (1 + c) + b,
    "three-way only": lambda a, b, c: a * b * c + a,
    "steps": lambda a, b, c: (a > 0) * (b > 0.5) * (c > -0.5) + 0.3 * a,
    "logistic": lambda a, b, c: expit(a + b + 2 * c - 2),
    "rare event": lambda a, b, c: expit(a + b + 2 * c - 6),
    "exponential": lambda a, b, c: np.exp(0.4 * (a + b + c)),
    "maximum": lambda a, b, c: np.maximum(np.maximum(a, b), c),
    "waves": lambda a, b, c: np.sin(a + b + 2 * c) + a,
}


class Formula:
    """Answers as an engine does, by broadcasting."""

    def __init__(self, function):
        self.function = function

    def vary(self, rows, changes):
        for columns, values in changes:
            cells = [values[..., columns.index(at)] if at in columns else rows[:, at, None] for at in range(3)]
            yield self.function(*cells)[..., None]

    def average(self, rows, weights, changes):
        return (np.tensordot(weights, each, 1) for each in self.vary(rows, changes))


def errors(name, repeats, uneven=0):
    """Root mean squared errors of `size` and H. `uneven` is the standard deviation of the weights' logarithms."""
    rng, function = np.random.default_rng(0), FUNCTIONS[name]
    rows, weights = rng.normal(size=(ROWS, 3)), rng.lognormal(0, uneven, ROWS)
    rows[:, 1] = 0.5 * rows[:, 0] + 0.87 * rows[:, 1]
    a, b, c = rows.T[:, :, None]
    joint, first, second = (weights @ function(x, y, c) / weights.sum() for x, y in ((a.T, b.T), (a.T, b), (a, b.T)))
    size, scale = np.sqrt(np.diag(np.cov([joint - first - second, joint], aweights=weights, ddof=0)))

    def sample(count):
        indices, carried = draw_rows(weights, count, rng)
        return Sample(indices, rows[indices], rows[indices, 0], carried, None)

    designs = {
        "complete": lambda: pairs.Design(sample(SAMPLE)),
        "incomplete": lambda: pairs.incomplete(sample(pairs.MORE_ROWS * SAMPLE), SAMPLE // pairs.FEWER_PARTNERS, rng),
    }
    found = {}
    for kind, draw in designs.items():
        joints, sizes = np.hstack([next(draw().effects(Formula(function), None, [(0, 1)]))[0] for _ in range(repeats)])
        found[f"size, {kind}"] = 100 * np.sqrt(np.mean((sizes - size) ** 2)) / scale
        found[f"H, {kind}"] = 100 * np.sqrt(np.mean((sizes / joints - size / scale) ** 2))
    return found
