"""Times each kind of audit against a plain one, and the commands that read reports. docs/performance.md has the method.

uv run --with tabulate python -m benchmarks.operations [tasks] [archive]
"""

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.svm import LinearSVC

import reportgen
from benchmarks.timing import command, run_parts, save, seconds, show, timed_audit

FEATURES = [f"x{number}" for number in range(12)]
SMALL, LARGE = 2000, 300_000


def policies(length, seed=0):
    """One risk, with an outcome of each kind."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(length, len(FEATURES))), columns=FEATURES)
    risk = table.to_numpy() @ np.geomspace(0.5, 0.02, len(FEATURES)) + 0.2 * table["x0"] * table["x1"]
    years = rng.uniform(0.1, 1, length)
    claims = rng.poisson(0.4 * years * np.exp(risk))
    outcomes = {"size": risk + rng.normal(size=length), "claims": claims, "paid": rng.gamma(2 * claims, 500)}
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.sort(rng.integers(730, size=length)), "D")
    return table.assign(**outcomes, claimed=(claims > 0).astype(int), years=years, day=days)


def jobs():
    """By name: a fitted model, its target and the settings."""
    train = policies(SMALL, seed=1)

    def job(model, target, **settings):
        outcome = train[target] / train["years"] if "exposure" in settings else train[target]
        return model.fit(train[FEATURES], outcome), target, settings

    def booster(**parameters):
        return LGBMRegressor(num_leaves=8, verbose=-1, **parameters)

    return {
        "regression": job(booster(), "size"),
        "5 folds": job(booster(), "size", cv=5),
        "Poisson": job(booster(objective="poisson"), "claims", exposure="years"),
        "Tweedie": job(booster(objective="tweedie"), "paid", exposure="years"),
        "quantile": job(booster(objective="quantile", alpha=0.9), "size"),
        "rows in time": job(booster(), "size", time="day"),
        "costs": job(
            LGBMClassifier(num_leaves=8, verbose=-1), "claimed", costs={"false_positive": 1, "false_negative": 5}
        ),
        "scores that rank": job(LinearSVC(), "claimed"),
    }


def as_options(settings, prefix=""):
    for key, value in settings.items():
        yield from as_options(value, f"{key}.") if isinstance(value, dict) else [f"--set={prefix}{key}={value}"]


def every_task(folder):
    tables, rows = {length: policies(length) for length in (SMALL, LARGE)}, []
    for name, (model, target, settings) in jobs().items():
        row = {"Audit": name}
        for length, table in tables.items():
            if "cv" in settings:
                model.fit(table[FEATURES], table[target])
            if length == SMALL:
                files = save(folder, {"model": model}, data=table)
                row["Command"] = command(folder, *files, f"--target={target}", *as_options(settings))[0]
                timed_audit(model, table, target, effort="quick", **settings)  # Imports stay off the clock.
            steps = timed_audit(model, table, target, **settings)[1]
            row[f"Library, {length:,} rows"] = sum(steps.values())
        rows.append(row | {"Its slowest step": max(steps, key=steps.get)})
    table = pd.DataFrame(rows).set_index("Audit")
    ratios = (table.iloc[:, :3] / table.iloc[0, :3]).astype(float).round(1).astype(str).agg(", ".join, axis=1)
    show("Seconds for each kind of audit", table.assign(**{"Times the first row": ratios}).reset_index())


def archive(folder):
    def row(models, releases):
        train, paths = policies(SMALL, seed=1), [folder / f"{number}.json" for number in range(releases)]
        fitted = {
            f"model {at}": LGBMRegressor(num_leaves=8 + at, verbose=-1).fit(train[FEATURES], train["size"])
            for at in range(models)
        }
        audits = [
            seconds(lambda: reportgen.audit(fitted, policies(SMALL, seed), "size", output=path))  # noqa: B023
            for seed, path in enumerate(paths, 2)
        ]
        html, found = folder / "out.html", {"Reports": f"{releases} of {models} models", "One audit": min(audits)}
        calls = {"render": (reportgen.load, 1), "diff": (reportgen.diff, 2), "history": (reportgen.history, releases)}
        for verb, (call, count) in calls.items():
            found[f"{verb}, command"] = command(folder, *map(str, paths[:count]), f"-o{html}", verb=verb)[0]
            found[f"{verb}, library"] = seconds(lambda: call(*paths[:count]).save(html), 2)  # noqa: B023
        return found

    show("Seconds to read reports and write HTML", [row(1, 3), row(4, 12)])


if __name__ == "__main__":
    run_parts(tasks=every_task, archive=archive)
