"""Three releases under one policy. Each candidate is audited against the champion, and ships only if it passes.

It runs the commands that a CI job would, and ends in a history of the three. The data ship with scikit-learn.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import skops.io
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split

POLICY = Path(__file__).with_suffix(".toml")
FEATURES = {
    "1.0": ["age", "sex", "bmi", "bp", "s3"],
    "1.1": ["age", "sex", "bp", "s3"],  # It has lost bmi.
    "1.2": ["age", "sex", "bmi", "bp", "s3", "s5"],
}


def reportgen(*arguments):
    """Whether the answer is yes. Status 1 is a no, and anything else ends the job."""
    print("$ reportgen", *arguments, flush=True)
    status = subprocess.run([sys.executable, "-m", "reportgen", *arguments]).returncode
    if status not in (0, 1):
        sys.exit(status)
    return status == 0


patients = load_diabetes(as_frame=True, scaled=False).frame.rename(columns={"target": "progression"})
train, test = train_test_split(patients, test_size=0.4, random_state=1)
train.to_csv("train.csv", index=False)
test.to_csv("test.csv", index=False)

champion = None
for version, features in FEATURES.items():
    model, report = f"v{version}.skops", f"v{version}.html"
    skops.io.dump(Ridge().fit(train[features], train["progression"]), model)

    models = ["-m", f"candidate={model}", *(["-m", f"champion=v{champion}.skops"] if champion else [])]
    rows = ["--data", "test.csv", "--train", "train.csv"]
    outputs = ["-o", report, "-o", f"v{version}.md", "--quiet"]
    may_ship = reportgen("audit", POLICY, *models, *rows, "--set", f"about.model_version={version}", *outputs)
    if champion:
        changes = ["-o", f"changes-{version}.html", "-o", f"changes-{version}.md"]
        may_ship &= reportgen("diff", f"v{champion}.html", report, "--fail-on", "critical", *changes)

    if may_ship and reportgen("verify", report, model, "--passed"):
        shutil.copy(model, "production.skops")
        champion = version
    print(f"Version {version} is {'released' if champion == version else 'blocked'}.")

reportgen("history", *(f"v{version}.html" for version in FEATURES), "-o", "history.html")
