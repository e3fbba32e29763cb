"""How rare a dependence between features in a pipeline's step can be, and still be found before any analysis.

    python -m benchmarks.dependences

A step zeroes one feature of King County's test rows where two others meet a condition. Each condition is planted
on 40 random triples of features, and the share of the plantings that were found is printed.
"""

import numpy as np
import pandas as pd

from examples import king_county
from reportgen.engines.base import Predictor
from reportgen.engines.learning import inputs_of
from reportgen.engines.structure import Chain

PLANTINGS = 40


def band(values, share, where):
    """The test for about that share of the values: the highest, or some from the middle."""
    first = 1 - share if where == "tail" else 0.5
    low, high = np.quantile(values, [first, first + share])
    return lambda values: (values >= low) & (values <= high)


def is_found(rows, condition, share, rng):
    rows = rows + rng.uniform(0, 1e-6, rows.shape)  # Without ties, a band holds the share that it is meant to.
    first, second, zeroed = rng.permutation(rows.shape[1])[:3]
    levels, (where, partner) = np.zeros(rows.shape[1], dtype=int), condition
    meets = band(rows[:, first], share, where)
    if partner == "rare level":
        levels[second], rows[:, second] = 21, rng.integers(1, 21, len(rows)) * (rng.random(len(rows)) > share)
        also = np.logical_not
    else:
        also = band(rows[:, second], share, partner)

    def step(rows):
        table = rows.copy()
        table[meets(rows[:, first]) & also(rows[:, second]), zeroed] = 0
        return table

    predictor = Predictor("planted", None, tuple(range(rows.shape[1])), tuple(levels), step, np.asarray)
    sources = inputs_of(Chain(predictor, rows, None, step, None, (), None, None), {}).sources
    return {first, second} <= set(sources[zeroed])


if __name__ == "__main__":
    _, test, features = king_county.load()
    rows, rng = test[features].to_numpy(float), np.random.default_rng(0)
    conditions = [("tail", "rare level"), ("tail", "tail"), ("middle", "rare level"), ("middle", "middle")]
    found = {
        " and ".join(condition): {
            share: np.mean([is_found(rows, condition, share, rng) for _ in range(PLANTINGS)])
            for share in (0.05, 0.02, 0.01, 0.001)
        }
        for condition in conditions
    }
    print(pd.DataFrame(found).rename_axis("share of rows that meets each half").T.to_string())
