"""Defects to plant in a clean problem, each with the check that must find it."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import joblib
import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.simulation.problems import TASKS, Problem, design


class Defect(NamedTuple):
    code: str
    plant: Callable
    """Changes the problem. Its docstring says how."""
    analyses: tuple
    feature: str | None = None
    """The finding counts only if it names this feature."""
    is_note: bool = False
    tasks: tuple = TASKS


def correlated(p):
    """A second feature has correlation 0.85 with one"""
    p.add_feature("twin", lambda rows: rows["a"] + 0.62 * p.rng.normal(size=len(rows)))


def identity(p):
    """A feature is a sum of three others"""
    p.add_feature("total", lambda rows: 20 * rows["a"] + rows["b"] + 10 * rows["d"])


def ordering(p):
    """A feature never exceeds another"""
    p.add_feature("part", lambda rows: rows["b"] * p.rng.random(len(rows)))
    p.redraw_outcomes(lambda rows: p.signal(rows) + rows["part"] / 30)
    p.models = {"model": p.fit(terms=lambda rows: np.column_stack([design(rows), rows["part"] / 30]))}


def cancelling(p):
    """A feature's effect changes sign with another"""

    def signal(rows):
        return p.signal(rows) + rows["a"] * (np.where(rows["b"] > 50, 1.5, -1.5) - p.slopes[0])

    p.redraw_outcomes(signal)
    p.models = {"model": p.model_of(signal)}


def no_skill(p):
    """The test outcomes are shuffled"""
    p.test["y"] = p.rng.permutation(p.test["y"])


def overfit(p):
    """The model is an unpruned tree"""
    tree = DecisionTreeRegressor if p.task == "regression" else DecisionTreeClassifier
    p.models = {"model": p.fit(tree(random_state=0))}


def leak(p):
    """A feature is the target with slight noise"""
    p.add_feature("after", lambda rows: rows["y"] + 0.05 * rows["y"].std() * p.rng.normal(size=len(rows)))


def identifier(p):
    """A row number is a feature"""
    p.add_feature("serial", lambda rows: 3 * rows["id"] + 1000)


def shared_ids(p):
    """1% of test ids are in training"""
    p.test.loc[: p.rows // 100 - 1, "id"] = p.train["id"][: p.rows // 100]


def copied_rows(p):
    """3% of test rows are copies of training rows"""
    copies = p.rows * 3 // 100
    p.test = pd.concat([p.train[:copies], p.test[copies:]], ignore_index=True)
    p.options |= {"id": None, "time": None}


def time_overlap(p):
    """The test period starts within training"""
    p.test["day"] -= p.rows // 20


def shifted(p):
    """A feature moves by 0.7 standard deviations"""
    p.test["a"] += 0.7
    p.test["y"] = p.outcome(p.signal(p.test))


def other_unit(p):
    """A feature reaches the model multiplied by 2.2"""
    p.test["a"] *= 2.2


def new_level(p):
    """3% of test rows have a new level"""
    p.test.loc[: p.rows * 3 // 100, "region"] = "overseas"


def too_extreme(p):
    """The model's slopes are 1.7 times too steep"""
    p.models = {"model": p.model_of(lambda rows: 1.7 * p.signal(rows))}


def too_high(p):
    """Predictions are shifted by 0.7 RMSEs or log-odds"""
    p.models = {"model": p.model_of(lambda rows: p.signal(rows) + 0.7)}


def noisy_segment(p):
    """In a fifth of the rows, noise is 2.5 times as large"""
    p.test["y"] += (p.test["region"] == "east") * 1.5 * (p.test["y"] - p.expected(p.signal(p.test)))


def reversed_segment(p):
    """In a fifth of the rows, the features work backwards"""
    signal = p.signal(p.test)
    p.test["y"] = p.outcome(np.where(p.test["region"] == "east", -signal, signal))


def biased_segment(p):
    """Where two conditions meet, outcomes are 3 RMSEs or log-odds off"""
    signal, inside = p.signal(p.test), (p.test["b"] > 50) & (p.test["region"] == "north")
    p.test["y"] = p.outcome(signal - 3 * inside * np.sign(signal[inside].mean()))


def unfair(p):
    """The model marks one group down by 1.5 RMSEs or log-odds"""
    p.features.append("team")
    p.models = {"model": p.model_of(lambda rows: p.signal(rows) - 1.5 * (rows["team"] == "green"))}


def fragile(p):
    """The model leans on the difference of two near-equal features"""
    p.add_feature("twin", lambda rows: rows["a"] + 0.001 * p.rng.normal(size=len(rows)))
    p.models = {"model": p.model_of(lambda rows: p.signal(rows) + 25 * (rows["twin"] - rows["a"]))}


def not_monotone(p):
    """A dip breaks a declared direction"""
    sign = np.sign(p.slopes[0])
    p.models = {"model": p.model_of(lambda rows: p.signal(rows) - 0.3 * sign * (rows["a"] > 0.5))}
    p.options["monotone"] = {"a": int(sign)}


def few_rows(p):
    """The test has 60 rows"""
    p.test = p.test[:60]


def imbalance(p):
    """One class has 4% of the rows"""
    common = p.test[p.test["y"] != 1]
    p.test = pd.concat([common, p.test[p.test["y"] == 1][: len(common) // 24]])


def timid(p):
    """No probability of a class but the first passes a quarter"""
    whole = p.model_of(p.signal)

    def model(rows):
        shrunk = np.asarray(whole(rows)) / 4
        return shrunk if shrunk.ndim == 1 else np.column_stack([1 - shrunk[:, 1:].sum(axis=1), shrunk[:, 1:]])

    p.models = {"model": model}


def unused(p):
    """A feature is pure noise"""
    p.add_feature("idle", lambda rows: p.rng.normal(size=len(rows)))
    p.models = {"model": p.fit(terms=lambda rows: np.column_stack([design(rows), rows["idle"]]))}


def tie(p):
    """Two models have equal and independent errors"""
    p.add_feature("u", lambda rows: p.rng.normal(size=len(rows)))
    p.add_feature("v", lambda rows: p.rng.normal(size=len(rows)))
    p.models = {name: p.model_of(lambda rows, name=name: p.signal(rows) + 0.2 * rows[name]) for name in "uv"}


def rivals(p):
    """Two models each use one of two near-equal features"""
    p.slopes[0] = 1.5
    p.redraw_outcomes(p.signal)
    p.add_feature("twin", lambda rows: rows["a"] + 0.05 * p.rng.normal(size=len(rows)))
    p.models = {"first": p.fit(), "second": p.fit(terms=lambda rows: design(rows.assign(a=rows["twin"])))}


def unstable(p):
    """Predictions have a random part"""
    p.models = {"model": p.model_of(lambda rows: p.signal(rows) + 0.01 * p.rng.normal(size=len(rows)))}


def old_file(p):
    """The model was saved under another scikit-learn"""
    p.features = ["a", "b"]
    estimator = (LinearRegression if p.task == "regression" else LogisticRegression)()
    estimator.fit(p.train[p.features], p.train["y"])
    p.models, p.options["trust"] = {"model": p.folder / "old.joblib"}, True
    with mock.patch("sklearn.base.__version__", "1.0.2"):
        joblib.dump(estimator, p.models["model"])


def _fit_tree(p, rows):
    p.features = ["a", "b", "c", "d"]
    tree = DecisionTreeRegressor if p.task == "regression" else DecisionTreeClassifier
    p.models = {"model": tree(min_samples_leaf=30, random_state=0).fit(rows[p.features], rows["y"])}


def saw_the_test(p):
    """A tree was fitted on the test rows too"""
    _fit_tree(p, pd.concat([p.train, p.test]))


def stale(p):
    """Since a tree was fitted, a feature has risen by 1 standard deviation in both tables"""
    p.slopes[0] = 1.5
    p.redraw_outcomes(p.signal)
    _fit_tree(p, p.train)
    for rows in p.train, p.test:
        rows["a"] += 1


def resampled(p):
    """Two in three training rows of one class are dropped"""
    p.train = p.train[(p.train["y"] != 1) | (p.train["id"] % 3 == 0)]
    p.models = {"model": p.fit()}


def decayed(p):
    """In the last quarter of the test, half of the outcomes are shuffled"""
    late = p.test.index[3 * p.rows // 4 :: 2]
    p.test.loc[late, "y"] = p.rng.permutation(p.test.loc[late, "y"])


def proxy(p):
    """The model marks one group down through a feature that gives it away"""
    p.add_feature("area", lambda rows: (rows["team"] == "green") + 0.3 * p.rng.normal(size=len(rows)))
    p.models = {"model": p.model_of(lambda rows: p.signal(rows) - 1.5 * rows["area"])}


DEFECTS = (
    Defect("correlated-features", correlated, ("dependence",), "twin", is_note=True),
    Defect("linear-identity", identity, ("dependence",), "total", is_note=True),
    Defect("extrapolation", ordering, ("profiles",), "part", is_note=True),
    Defect("hidden-heterogeneity", cancelling, ("profiles",), "a", is_note=True),
    Defect("no-skill", no_skill, ("performance",)),
    Defect("overfit", overfit, ("performance",)),
    Defect("target-leak", leak, ("dependence",), "after"),
    Defect("target-leak", identifier, ("dependence",), "serial"),
    Defect("train-test-overlap", shared_ids, ("drift",)),
    Defect("train-test-overlap", copied_rows, ("drift",)),
    Defect("time-overlap", time_overlap, ("drift",)),
    Defect("broken-input", other_unit, ("inputs",), "a"),
    Defect("drift", shifted, ("drift",), "a", is_note=True),
    Defect("unseen-levels", new_level, ("drift",), "region", is_note=True),
    Defect("miscalibrated", too_extreme, ("calibration",)),
    Defect("miscalibrated", too_high, ("calibration",)),
    Defect("weak-segment", noisy_segment, ("segments",), "region", is_note=True, tasks=TASKS[:1]),
    Defect("weak-segment", reversed_segment, ("segments",), "region"),
    Defect("weak-segment", biased_segment, ("segments",), "region"),
    Defect("group-disparity", unfair, ("groups",), "team"),
    Defect("proxy", proxy, ("groups",), "area"),
    Defect("other-training-rows", saw_the_test, ("training",)),
    Defect("other-training-rows", stale, ("training",), "a"),
    Defect("prior-shift", resampled, ("training",), tasks=TASKS[1:]),
    Defect("decay", decayed, ("decay",)),
    Defect("fragile", fragile, ("robustness",)),
    Defect("not-monotone", not_monotone, ("robustness",), "a"),
    Defect("few-rows", few_rows, ("data",)),
    Defect("imbalance", imbalance, ("data",), is_note=True, tasks=TASKS[1:]),
    Defect("one-decision", timid, ("performance",), is_note=True, tasks=TASKS[1:]),
    Defect("unused-feature", unused, ("importance",), "idle", is_note=True),
    Defect("no-clear-winner", tie, ("comparison",), is_note=True),
    Defect("models-disagree", rivals, ("comparison",), is_note=True),
    Defect("version-mismatch", old_file, ("data",)),
    Defect("unstable-predictions", unstable, ("data",)),
)


def planted(defect, seed, task=None, rows=None):
    """The report on a problem with this defect, from the analyses that its check reads."""
    with tempfile.TemporaryDirectory() as folder:
        problem = Problem(seed, task or defect.tasks[seed % len(defect.tasks)], rows, folder=Path(folder))
        defect.plant(problem)
        return complete(problem.audit(only=defect.analyses))


def is_found(defect, report):
    return any(
        finding.code == defect.code
        and (defect.is_note or finding.severity != "note")
        and defect.feature in (None, *finding.features)
        for finding in report.findings
    )


def false_alarms(seed):
    """The codes of the warnings that a clean problem gets."""
    return {finding.code for finding in complete(Problem(seed).audit()).findings if finding.severity != "note"}


def complete(report):
    if report.failures:
        raise RuntimeError(report.failures)
    return report
