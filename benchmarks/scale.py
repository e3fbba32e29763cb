"""Times reportgen on long tables, wide tables and many classes. docs/performance.md has the method.

uv run --with tabulate python -m benchmarks.scale [rows] [width] [classes] [cores] [opaque]

The last two run only when named.
"""

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import reportgen
from benchmarks.timing import command, run_parts, save, seconds, show


def numbers(length, width):
    rng = np.random.default_rng(width)
    table = pd.DataFrame(rng.normal(size=(length, width))).add_prefix("x")
    signal = table.to_numpy() @ np.geomspace(1, 0.01, width) + table["x0"] * table["x1"]
    return table.assign(y=signal + rng.normal(size=length))


def fitted(model, table):
    return model.fit(table.drop(columns="y"), table["y"])


def as_parquet(folder, **tables):
    for name, table in tables.items():
        table.to_parquet(folder / f"{name}.parquet")
    return [*(f"--{name}={name}.parquet" for name in tables), "--target=y"]


def measured(folder, models, *arguments):
    taken, peak = command(folder, *save(folder, models), *arguments, watch=True)
    return {"Seconds": taken, "Peak GB": peak / 1e9, "HTML, MB": (folder / "audit.html").stat().st_size / 1e6}


def many_rows(folder):
    def row(length, width):
        table = numbers(length, width)
        model, size = fitted(LGBMRegressor(verbose=-1), table[:20_000]), table.memory_usage().sum()
        job = as_parquet(folder, data=table)
        del table
        least = seconds(lambda: model.predict(pd.read_parquet(folder / "data.parquet").drop(columns="y")))
        allowed = {"Allowed, s": 2 * least + 45, "Allowed, GB": (3 * size + 1e9) / 1e9}
        return {"Table": f"{length:,} × {width}"} | measured(folder, {"model": model}, *job) | allowed

    show("Rows", [row(5_000_000, 20), row(20_000, 500)])


def many_cores(folder):
    table = numbers(1_000_000, 20)
    models, job = {"model": fitted(LGBMRegressor(verbose=-1), table[:20_000])}, as_parquet(folder, data=table)
    show(
        "A million rows", [{"--jobs": jobs} | measured(folder, models, *job, f"--jobs={jobs}") for jobs in (2, 16, 64)]
    )


def many_columns(folder):
    models = {
        "LightGBM": LGBMRegressor(max_bin=31, colsample_bytree=0.3, verbose=-1),
        "forest": RandomForestRegressor(min_samples_leaf=3, max_features="sqrt", random_state=0, n_jobs=-1),
        "scaler and ridge": make_pipeline(StandardScaler(), Ridge(100)),
    }
    found = {}
    for width in 500, 5000:
        table = numbers(2000, width)
        job = as_parquet(folder, train=table[:1000], data=table[1000:])
        found[width] = pd.DataFrame(
            {name: measured(folder, {"model": fitted(model, table[:1000])}, *job) for name, model in models.items()}
        ).T
    table = found[5000].assign(**{"Times as long as 500": found[5000]["Seconds"] / found[500]["Seconds"]})
    show("1,000 rows by 5,000 columns, with as many training rows", table.rename_axis("Model").reset_index())


def opaque_columns(folder):
    def taken(width):
        table, slopes = numbers(1000, width), np.geomspace(1, 0.01, width)
        return seconds(lambda: reportgen.audit(lambda rows: rows.to_numpy() @ slopes, table, "y"))

    show("A function of 1,000 rows, in Python", [{"Columns": width, "Seconds": taken(width)} for width in (500, 5000)])


def many_classes(folder):
    def rows_of(classes):
        rng = np.random.default_rng(classes)
        y = rng.integers(classes, size=15_000)
        table = pd.DataFrame(rng.normal(size=(classes, 20))[y] + 1.3 * rng.normal(size=(len(y), 20))).add_prefix("x")
        table["y"] = y
        models = {
            "logistic": LogisticRegression(),
            "forest": RandomForestClassifier(30, min_samples_leaf=10, random_state=0, n_jobs=-1),
            "LightGBM": LGBMClassifier(n_estimators=10, num_leaves=8, max_bin=31, verbose=-1),
        }
        job = as_parquet(folder, train=table[:10_000], data=table[10_000:])
        for count in (1, 3) if classes == 100 else (1,):
            chosen = {name: fitted(model, table[:10_000]) for name, model in [*models.items()][:count]}
            yield {"Classes": classes, "Models": ", ".join(chosen)} | measured(folder, chosen, *job)

    show("5,000 rows by 20 columns", [*rows_of(3), *rows_of(100)])


if __name__ == "__main__":
    run_parts({"cores": many_cores, "opaque": opaque_columns}, rows=many_rows, width=many_columns, classes=many_classes)
