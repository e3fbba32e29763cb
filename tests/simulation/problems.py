"""Synthetic problems with nothing wrong in them, in many tasks, sizes and units, for defects to be planted in."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.linear_model import LinearRegression, LogisticRegression

import reportgen

TASKS = ("regression", "binary", "multiclass")
SIZES = (500, 1000, 2000, 5000)
UNITS = (1e-6, 1, 1e6)
REGIONS = ("north", "south", "east", "west")
NOISES = (
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: rng.standard_t(4, n) / 2**0.5,
    lambda rng, n: rng.exponential(size=n) - 1,
)


def design(rows):
    """The terms of the true model, each of about unit spread."""
    regions = rows["region"].to_numpy(object)
    numbers = [rows["a"], (rows["b"] - 50) / 29, np.log(rows["c"]), (rows["d"] - 4) / 2]
    return np.column_stack([*numbers, regions == "north", regions == "south"]).astype(float)


@dataclass
class Problem:
    """The seed picks the task, the number of test rows, the units, the noise and whether rows have weights."""

    seed: int
    task: str | None = None
    rows: int | None = None
    features: list = field(default_factory=lambda: ["a", "b", "c", "d", "region"])
    folder: Path | None = None
    """Where a model may be saved."""

    def __post_init__(self):
        self.rng = rng = np.random.default_rng(self.seed)
        self.task = self.task or TASKS[self.seed % 3]
        self.rows = self.rows or SIZES[self.seed // 3 % 4]
        self.unit, self.noise = rng.choice(UNITS), NOISES[rng.integers(3)]
        self.slopes = rng.uniform(0.5, 1, 6) * rng.choice([-1, 1], 6)
        self.train, self.test = self.draw(3 * self.rows, first=0), self.draw(self.rows, first=3 * self.rows)
        self.options = {"id": "id", "time": "day", "groups": ["team"], "weight": "w" if rng.random() < 0.3 else None}
        self.models = {"model": self.fit()}

    def draw(self, n, first):
        rng = self.rng
        rows = pd.DataFrame(
            {
                "id": np.arange(first, first + n),
                "day": np.arange(first, first + n) // 10,
                "a": rng.normal(size=n),
                "b": rng.uniform(0, 100, n),
                "c": rng.lognormal(size=n),
                "d": rng.poisson(4, n),
                "region": rng.choice(REGIONS, n, p=[0.4, 0.3, 0.2, 0.1]),
                "team": rng.choice(["red", "green", "blue"], n, p=[0.5, 0.35, 0.15]),
                "w": rng.uniform(0.5, 2, n),
            }
        )
        return rows.assign(y=self.outcome(self.signal(rows)))

    def signal(self, rows):
        return design(rows) @ self.slopes

    def expected(self, signal):
        """The true mean, or the true probability of each class."""
        if self.task == "regression":
            return (signal + 10) * self.unit
        return softmax(np.outer(signal, [0, 1] if self.task == "binary" else [-1, 0, 1]), axis=1)

    def outcome(self, signal):
        if self.task == "regression":
            return self.expected(signal + self.noise(self.rng, len(signal)))
        return (self.expected(signal).cumsum(axis=1) < self.rng.random((len(signal), 1))).sum(axis=1)

    def model_of(self, signal):
        """A model that takes `signal(rows)` for the truth."""
        return lambda rows: self.expected(np.asarray(signal(rows)))

    def fit(self, estimator=None, terms=design):
        """By default, the right kind of linear model."""
        is_regression = self.task == "regression"
        if estimator is None:
            estimator = LinearRegression() if is_regression else LogisticRegression()
        estimator.fit(terms(self.train), self.train["y"])
        return lambda rows: (estimator.predict if is_regression else estimator.predict_proba)(terms(rows))

    def add_feature(self, name, values):
        """`values(rows)` gives the column for either split."""
        self.features.append(name)
        for rows in (self.train, self.test):
            rows[name] = values(rows)

    def redraw_outcomes(self, signal):
        for rows in (self.train, self.test):
            rows["y"] = self.outcome(np.asarray(signal(rows)))

    def audit(self, **more):
        """The analyses that no check reads are left out, which changes no finding."""
        options = {"train": self.train, "features": self.features, "jobs": 1, **self.options, **more}
        if "only" not in options:
            options["skip"] = ["shapley", "interactions", "response", "cases"]
        task = "regression" if self.task == "regression" else "classification"
        return reportgen.audit(self.models, self.test, "y", task=task, **options)
