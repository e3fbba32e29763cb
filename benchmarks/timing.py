"""What the timed benchmarks share: clocks, the command, and the tables that they print."""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import joblib
import pandas as pd
import psutil
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import reportgen


def seconds(work, repeats=1):
    """The best of several runs."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def timed_audit(*arguments, **options):
    """The report, and the seconds that each step took."""
    marks = []
    report = reportgen.audit(*arguments, progress=lambda step, _: marks.append((step, time.perf_counter())), **options)
    marks.append(("end", time.perf_counter()))
    assert not report.failures
    return report, {step: end - start for (step, start), (_, end) in pairwise(marks)}


def show(title, rows):
    print(f"\n## {title}\n\n{pd.DataFrame(rows).to_markdown(index=False, floatfmt='.2f')}", flush=True)


def encoded(model):
    text = make_column_selector(dtype_exclude=["number", "bool"])
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_pipeline(make_column_transformer((one_hot, text), remainder=StandardScaler()), model)


def command(folder, *arguments, verb="audit", watch=False, **environment):
    """The seconds of one run of the command. With `watch`, also the most bytes that it and its helpers held."""
    start, peak = time.perf_counter(), 0
    line = [sys.executable, "-m", "reportgen", verb, *["--trust", "--quiet"] * (verb == "audit"), *arguments]
    process = psutil.Popen(line, cwd=folder, env={**os.environ, **environment}, stdout=subprocess.DEVNULL)
    while watch and process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        time.sleep(0.02)
    assert not process.wait()
    return time.perf_counter() - start, peak


def save(folder, models, **tables):
    for label, model in models.items():
        joblib.dump(model, folder / f"{label}.joblib")
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    return [*(f"--model={label}.joblib" for label in models), *(f"--{name}={name}.csv" for name in tables)]


def run_parts(on_request=(), /, **parts):
    """Those that the command line names, or all but those `on_request`. Each gets an empty folder."""
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as scratch:
            dict(on_request, **parts)[part](Path(scratch))
