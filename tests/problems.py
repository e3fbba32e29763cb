"""Small problems whose truth is known in closed form."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

import reportgen

SHADE = {"blue": 0.0, "green": 1.0, "red": 3.0}


def table(rows=300, seed=0):
    """Independent features. No formula below reads `idle`."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "x": rng.normal(size=rows),
            "z": rng.uniform(-2, 2, rows),
            "count": rng.integers(0, 6, rows),
            "shade": rng.choice(list(SHADE), rows),
            "idle": rng.normal(size=rows),
        }
    )


def additive(rows):
    return 3 * rows["x"] + rows["z"] ** 2 + 0.5 * rows["count"] + rows["shade"].map(SHADE).astype(float)


def interacting(rows):
    return additive(rows) + 2 * rows["x"] * rows["z"]


def two_classes(rows):
    return expit(interacting(rows) / 3 - 1)


def three_classes(rows):
    return softmax(np.stack([2 * rows["x"], rows["z"], 0.4 * rows["count"] - 1], axis=1), axis=1)


def problem(task, rows=300, seed=0):
    """A model that is the truth, and a table with its outcome in `y`."""
    data, rng = table(rows, seed), np.random.default_rng(seed + 1)
    if task == "regression":
        return interacting, data.assign(y=interacting(data) + rng.normal(size=rows))
    if task == "binary":
        return two_classes, data.assign(y=np.where(rng.random(rows) < two_classes(data), "yes", "no"))
    drawn = (rng.random((rows, 1)) > three_classes(data).cumsum(axis=1)).sum(axis=1)
    return three_classes, data.assign(y=np.array(["a", "b", "c"])[drawn])


def blurred(model):
    """The same model, blind to `z`."""
    return lambda rows: model(rows.assign(z=0.5))


def audit(*arguments, **options):
    """An audit in which no part may fail."""
    report = reportgen.audit(*arguments, **{"jobs": 1, **options})
    assert not report.failures
    return report


def rows_of(table, **wanted):
    for column, value in wanted.items():
        table = table[table[column] == value]
    return table


def by_feature(table, column, **wanted):
    return rows_of(table, **wanted).set_index("feature")[column].to_dict()


TASKS = ("regression", "binary", "multiclass")
