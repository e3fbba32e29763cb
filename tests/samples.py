"""Small tables and models that the tests of the inputs share."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from reportgen.assembly import read_subject
from reportgen.runtime.workers import open_workers
from reportgen.settings import parse_settings

FEATURES = ["loan amount", "rate", "region", "owner"]


def read(models, data, target="y", *, train=None, predictions=None, trust=False, **settings):
    chosen = parse_settings({"target": target if isinstance(target, str) else None, **settings})
    with open_workers(jobs=1) as workers:
        return read_subject(
            models, data, target, train=train, predictions=predictions, settings=chosen, trust=trust, workers=workers
        )


def predicted(subject, label=None):
    """A model's predictions for the test rows; a vector where it has one output."""
    values = subject.test.predictions[label or subject.models[0].label]
    return values[:, 0] if values.shape[1] == 1 else values


def handed(subject):
    """The columns that reach a model, whether or not it reads them."""
    return (*subject.features, *subject.unused)


def values(subject, name):
    return subject.test.rows[:, handed(subject).index(feature(subject, name))]


def feature(subject, name):
    return {each.name: each for each in handed(subject)}[name]


def loans(rows=120, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "loan amount": rng.integers(1000, 90_000, rows),
            "rate": rng.uniform(1, 9, rows).round(2),
            "region": pd.Series(rng.choice(["North", "South", "Île-de-France"], rows), dtype=object),
            "owner": rng.random(rows) < 0.4,
        }
    )
    signal = table["loan amount"] / 20_000 + table["rate"] + 3 * (table["region"] == "South") - table["owner"]
    return table.assign(y=(signal + rng.normal(0, 0.5, rows)).round(3))


def pipeline(final=None, levels=("region",), numbers=("loan amount", "rate", "owner")):
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), list(levels)), (SimpleImputer(), list(numbers))
    )
    return make_pipeline(encode, LinearRegression() if final is None else final)


def fitted_on_loans(table):
    return pipeline().fit(table[FEATURES], table["y"])


def save(table, path, **options):
    table.to_csv(path, index=False, **options)
    return path


class Spy:
    """A function that keeps what it was given."""

    def __init__(self, function=lambda rows: np.zeros(len(rows))):
        self.function, self.given = function, []

    def __call__(self, rows):
        self.given.append(rows.copy())
        return self.function(rows)
