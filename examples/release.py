"""A release from end to end: audit version 1, audit version 2, compare them, and gate on the result.

It runs the commands that a CI job would, and stops at the first that fails. The data ship with scikit-learn.
"""

import subprocess
import sys
from pathlib import Path

import skops.io
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split

POLICY = Path(__file__).with_suffix(".toml")


def reportgen(*arguments):
    print("$ reportgen", *arguments, flush=True)
    if status := subprocess.run([sys.executable, "-m", "reportgen", *arguments]).returncode:
        sys.exit(status)


patients = load_diabetes(as_frame=True, scaled=False).frame.rename(columns={"target": "progression"})
train, test = train_test_split(patients, test_size=0.4, random_state=1)
train.to_csv("train.csv", index=False)
test.to_csv("test.csv", index=False)

for version, features in {"v1": ["age", "sex", "bmi", "bp"], "v2": ["age", "sex", "bmi", "bp", "s3", "s5"]}.items():
    skops.io.dump(Ridge().fit(train[features], train["progression"]), f"{version}.skops")
    files = ["-m", f"ridge={version}.skops", "--data", "test.csv", "--train", "train.csv"]
    reportgen("audit", POLICY, *files, "-o", f"{version}.html", "-o", f"{version}.md")

reportgen("diff", "v1.html", "v2.html", "-o", "changes.html", "-o", "changes.md", "--fail-on", "warning")
reportgen("verify", "v2.html", "v2.skops", "test.csv")
print("Version 2 may be released.")
