"""How often the 95% intervals of a cross-validation in 10 folds hold the truth.

The truth is the score, on 50,000 new rows, of the model that was fitted on all rows.

python -m benchmarks.cross_validation [--runs N] [--seed N]
"""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import clone, is_classifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

import reportgen

FOREST = RandomForestClassifier(20, min_samples_leaf=5, random_state=0)
JOBS = [
    ("Logistic regression", LogisticRegression(), 200, 8),
    ("Logistic regression", LogisticRegression(), 1000, 8),
    ("Logistic regression", LogisticRegression(), 100, 30),
    ("Forest", FOREST, 200, 8),
    ("Least squares", LinearRegression(), 200, 8),
]


def draw(model, rows, columns, rng):
    X = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    signal = (X["x0"] + 0.7 * X["x1"] - 0.5 * X["x2"] * X["x3"] - 1).to_numpy()
    return X, (rng.random(rows) < expit(signal)) * 1 if is_classifier(model) else signal + rng.normal(size=rows)


def truth(model, X, y):
    if not is_classifier(model):
        return {"rmse": root_mean_squared_error(y, model.predict(X))}
    predicted = model.predict_proba(X)[:, 1]
    return {"auc": roc_auc_score(y, predicted), "log_loss": log_loss(y, predicted)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print("| Model | Rows × features | Held |\n|---|---|---|")
    for name, unfitted, rows, columns in JOBS:
        rng, held = np.random.default_rng(options.seed), []
        new = draw(unfitted, 50_000, columns, rng)
        for run in range(options.runs):
            X, y = draw(unfitted, rows, columns, rng)
            model = clone(unfitted).fit(X, y)
            table = reportgen.audit(model, X, y, cv=10, only=["performance"], seed=run, jobs=1).tables["metrics"]
            found = table[table["split"] == "test"].set_index("metric")
            held.append({key: found.low[key] <= each <= found.high[key] for key, each in truth(model, *new).items()})
        shares = ", ".join(f"{metric} {share:.0%}" for metric, share in pd.DataFrame(held).mean().items())
        print(f"| {name} | {rows:,} × {columns} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
