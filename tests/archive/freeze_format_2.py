"""Writes the small reports in format_2/, once, at that format's release: `python -m tests.archive.freeze_format_2`.

Between them they hold every table, each kind of task, each kind of file, a diff and a history.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from optbinning import BinningProcess, Scorecard
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor

import reportgen
from tests.problems import audit, blurred, interacting, problem, table, three_classes

FROZEN = Path(__file__).parent / "format_2"
NUMBERS = ["x", "z", "count"]
SMALL = {"effort": "quick", "profile_features": ["x"], "alluvial": {"features": 2, "values": 3}}


def regression():
    """Every analysis, on rows in time, with a candidate that passes."""
    train, test = (problem("regression", 300, seed)[1].drop(columns="idle") for seed in (1, 2))
    train["when"], test["when"] = (pd.date_range(year, periods=300) for year in ("2023", "2024"))
    for rows in train, test:
        rows["y"] = np.exp(rows["y"] / 5)
    models = {"new": lambda rows: interacting(rows) / 5, "old": fitted(LinearRegression(), train, np.log(train["y"]))}
    policy = {"no_worse_than": [{"model": "old", "margin": 0.01}], "max": {"rmse": 1}}
    about = {"title": "Frozen", "model_version": "2", "extra": {"commit": "3f2a9c1"}, "conditions": ["Review it."]}
    rest = {"time": "when", "monotone": {"count": "increasing"}, "cases": [0], "features": [*NUMBERS, "shade"]}
    return audit(models, test, "y", train=train, target_transform="log", require=policy, about=about, **rest, **SMALL)


def faults():
    """A blocked release: a broken input, a leak, an identity, an ordering, copied rows and a proxy."""
    train, test = (problem("regression", 400, seed)[1].drop(columns="idle") for seed in (1, 2))
    test = pd.concat([test, train[:60]], ignore_index=True)
    for rows in train, test:
        rows["total"], rows["above"] = rows["x"] + rows["count"], rows["x"] + rows["z"].abs() / 4
        rows["leak"], rows["side"] = rows["y"] + rows["z"] / 20, np.where(rows["x"] > 0, "left", "right")
    columns = [*NUMBERS, "total", "above", "leak"]
    tree = DecisionTreeRegressor(max_depth=6, random_state=0).fit(train[columns], train["y"])
    test.loc[:99, "z"] = -999
    only = ["performance", "inputs", "groups", "drift", "training", "dependence", "importance", "profiles"]
    policy = {"fail_on": "warning", "accept": [{"code": "few-rows", "reason": "Known."}]}
    return audit({"tree": tree}, test, "y", train=train, groups=["side"], only=only, **policy, **SMALL)


def uneven():
    """An effect that changes sign, a group that is treated worse, one that is too small, and an unseen level."""
    train, test = (table(400, seed).assign(y=lambda rows: rows["x"] * rows["z"] + rows["idle"] / 9) for seed in (1, 2))
    products = make_column_transformer(
        (PolynomialFeatures(), ["x", "z"]), (OneHotEncoder(handle_unknown="ignore"), ["shade"])
    )
    model = make_pipeline(products, LinearRegression()).fit(train[["x", "z", "shade"]], train["y"])
    test.loc[:2, "shade"] = "pink"
    test["y"] += test["shade"] == "red"
    only = ["performance", "groups", "robustness", "profiles"]
    return audit(model, test, "y", groups=["shade"], only=only, **SMALL)


def two_classes():
    """A scorecard's probabilities and points beside a logistic regression, with weights, ids, grades and costs."""
    train, test = (problem("binary", 400, seed)[1].assign(y=lambda rows: (rows["y"] == "yes") * 1) for seed in (1, 2))
    test = test.assign(id=np.arange(400) // 2, weight=1 + np.arange(400) % 3)
    train = train.assign(id=1000 + np.arange(400), weight=1)
    scaling = {"scaling_method": "min_max", "scaling_method_params": {"min": 300, "max": 850}}
    card = fitted(Scorecard(BinningProcess(NUMBERS), LogisticRegression(), **scaling), train)
    models = {"card": card, "points": card.score, "logistic": fitted(LogisticRegression(), train)}
    rest = {"costs": {"false_positive": 1, "false_negative": 5}, "grades": [0.3, 0.6], "cutoff": {"points": 560}}
    rest |= {"groups": ["shade"], "cases": [0], "skip": ["response", "interactions", "shapley", "profiles"]}
    roles = {"id": "id", "weight": "weight", "features": NUMBERS, "lower_is_positive": ["points"]}
    return audit(models, test, "y", train=train, **roles, **rest, **SMALL)


def many_classes():
    only = ["performance", "comparison", "calibration", "importance", "shapley", "profiles"]
    models = {"true": three_classes, "blind": blurred(three_classes)}
    return audit(models, problem("multiclass", 200)[1], "y", only=only, **SMALL)


def rates():
    """Cross-validated, with an exposure."""
    rows, rng = table(400)[NUMBERS], np.random.default_rng(0)
    rows["years"] = rng.uniform(0.5, 2, 400)
    rows["y"] = rng.poisson(rows["years"] * np.exp(rows["x"] / 2))
    models = {
        label: PoissonRegressor(alpha=alpha).fit(rows[NUMBERS], rows["y"] / rows["years"], sample_weight=rows["years"])
        for label, alpha in (("loose", 0.01), ("tight", 1))
    }
    only = ["performance", "comparison", "calibration", "lorenz", "coefficients"]
    return audit(models, rows, "y", exposure="years", cv=3, only=only, effort="quick")


def quantile(version, shift):
    """One release, known by its scores."""
    rows = problem("regression", 200)[1]
    return audit(
        data=rows,
        target="y",
        predictions={"forecast": interacting(rows).to_numpy() + shift},
        objective="quantile:0.9",
        only=["performance", "calibration"],
        require={"min": {"coverage": 0.8}},
        about={"model_version": version},
    )


def fitted(model, rows, target=None):
    return model.fit(rows[NUMBERS], rows["y"] if target is None else target)


def freeze(folder):
    for make in regression, faults, uneven, two_classes, many_classes, rates:
        make().save(folder / f"{make.__name__}.json")
    releases = folder / "quantile.html", folder / "quantile.pdf"
    quantile("1", 1.28).save(releases[0])
    quantile("2", 0).save(releases[1])
    reportgen.diff(*releases).save(folder / "diff.json")
    reportgen.history(*releases).save(folder / "history.json")


if __name__ == "__main__":
    if FROZEN.exists():
        sys.exit(f"{FROZEN} is frozen. Never write it again.")
    freeze(FROZEN)
