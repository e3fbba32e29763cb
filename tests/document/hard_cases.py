"""Audits that strain the layout, each as the keywords of one call."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from tests.problems import additive, blurred, problem

LONG = "the_total_amount_that_the_applicant_has_borrowed_from_all_lenders_in_the_last_twelve_months"
AWKWARD_LEVELS = [
    "$$",
    "$10-$20",
    "<5",
    "_total",
    "<script>alert(1)</script>",
    "a & b\x1b[31m",
    "@everyone [x](http://x.example)",
]


def three_models():
    (model, test), (_, train) = problem("regression", 900), problem("regression", 900, seed=3)
    test = test.assign(
        x=test["x"] + 0.8, day=pd.date_range("2024-01-01", periods=900), twin=test["z"] + 0.1 * test["idle"]
    )
    test["y"] = 1000 * (model(test) + np.random.default_rng(0).normal(size=900) + 4 * (test["count"] == 5))
    train = train.assign(y=1000 * train["y"], day=pd.date_range("2021-01-01", periods=900), twin=train["z"])
    test.loc[::4, "idle"] = np.nan
    models = {
        label: lambda rows, f=f: 1000 * f(rows)
        for label, f in {"full": model, "additive": additive, "blind": blurred(model)}.items()
    }
    about = {
        "title": "Three models",
        "owner": "Pricing",
        "purpose": "To price.",
        "known_limits": "Not abroad.",
        "paper": "Letter",
        "accent": "#7a1f5c",
    }
    words = {
        "names": {"x": "Floor area"},
        "units": {"x": "m²", "y": "EUR"},
        "about": about,
        "require": {"max": {"rmse": 10}},
    }
    return {
        "models": models,
        "data": test,
        "train": train,
        "time": "day",
        "groups": ["shade"],
        "cases": [3, "worst:1"],
        **words,
    }


def eight_models():
    model, data = problem("binary", 400)
    models = {
        f"gradient boosting, trial number {at}": lambda rows, at=at: model(rows.assign(x=rows["x"] * (1 - at / 6)))
        for at in range(8)
    }
    return {"models": models, "data": data, "groups": ["shade"]}


def twelve_classes():
    data, rng = problem("regression", 900)[1], np.random.default_rng(0)
    slopes = rng.normal(size=(3, 12))

    def model(rows):
        return softmax(
            rows[["x", "z", "count"]].to_numpy(float) @ (slopes * [[1], [1], [0.3]])
            + np.outer(rows["shade"] == "red", slopes[0]),
            axis=1,
        )

    drawn = (rng.random((900, 1)) > model(data).cumsum(axis=1)).sum(axis=1)
    classes = np.array([f"class {letter} of the scheme" for letter in "ABCDEFGHIJKL"])
    return {
        "models": {"true": model, "blind": blurred(model)},
        "data": data.assign(y=classes[drawn]),
        "groups": ["shade"],
    }


def tiny():
    model, data = problem("regression", 32)
    return {"models": model, "data": data}


def wide():
    values, slopes = np.random.default_rng(0).normal(size=(300, 500)), np.geomspace(1, 1e-9, 500)
    data = pd.DataFrame(values).add_prefix("sensor_").assign(y=values @ slopes + values[:, -1])
    return {"models": lambda rows: rows.to_numpy() @ slopes, "data": data}


def awkward_names():
    data, rng = problem("regression", 400)[1], np.random.default_rng(0)
    data = data.assign(shade=rng.choice([*AWKWARD_LEVELS, LONG], 400), day=pd.date_range("2024-01-01", periods=400))
    data = data.rename(columns={"x": LONG, "z": "年齢", "count": "<b>$a$</b>", "idle": "収入"})

    def model(rows):
        days = (rows["day"] - pd.Timestamp("2024-01-01")).dt.days
        return (
            rows[LONG] * (2 + rows["年齢"])
            + rows["<b>$a$</b>"]
            + rows["shade"].str.len() ** 0.5
            + 0.3 * rows["収入"]
            + days / 90
        )

    about = {
        "title": "</title><script>alert(1)</script> & {{ 7 * 7 }}",
        "purpose": "<img src=x onerror=alert(1)>",
        "owner": '"><a href="x">',
    }
    models = {"_<i>one</i> $x$": model, LONG[:60]: lambda rows: 0.8 * model(rows)}
    return {
        "models": models,
        "data": data.assign(y=model(data) + rng.normal(size=400)),
        "groups": ["shade"],
        "about": about,
    }


def right_to_left():
    data = problem("regression", 200)[1].rename(columns={"x": "العمر", "z": "הכנסה"})
    return {
        "models": lambda rows: 3 * rows["العمر"] + rows["הכנסה"],
        "data": data,
        "only": ["performance", "importance", "shapley"],
    }


def scores_only():
    model, data = problem("binary", 600)
    return {
        "predictions": {"vendor": model(data).to_numpy(), "in R": blurred(model)(data).to_numpy() ** 2},
        "data": data,
        "groups": ["count"],
    }


def constant_model():
    return {"models": lambda rows: np.full(len(rows), 0.3), "data": problem("binary", 150)[1]}


def large_amounts(seed=0):
    """Long numbers beside long names, in the widest tables."""
    model, data = problem("regression", 300, seed)
    models = {
        "boosting_release_candidate": lambda rows: 3e7 * model(rows.assign(x=rows["x"] / (1 + seed))),
        "regression in production": lambda rows: 3e7 * additive(rows),
    }
    only = ["performance", "comparison", "groups", "importance"]
    return {"models": models, "data": data.assign(y=3e7 * data["y"]), "groups": ["shade", "count"], "only": only}


def next_release():
    return large_amounts(seed=1)


def of_a_kind(objective):
    """Counts, whose tasks have figures of their own."""
    data, rng = problem("regression", 400)[1], np.random.default_rng(0)

    def mean(rows):
        return np.exp(0.4 * rows["x"] + 0.2 * rows["z"] + 1)

    only = ["performance", "comparison", "calibration", "lorenz", "segments", "groups", "dependence"]
    given = {"objective": objective, "groups": ["shade"], "only": only}
    return {"models": {"true": mean, "blind": blurred(mean)}, "data": data.assign(y=rng.poisson(mean(data))), **given}


def counts():
    return of_a_kind("poisson")


def quantiles():
    return of_a_kind("quantile:0.9")


CASES = (
    three_models,
    eight_models,
    twelve_classes,
    tiny,
    wide,
    awkward_names,
    right_to_left,
    scores_only,
    constant_model,
    large_amounts,
)
