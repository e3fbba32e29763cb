"""Audit a registered model against the champion, log the report and its metrics back, and promote it if it passes.

It needs MLflow. The store is a SQLite file in the current folder, and the data ship with scikit-learn.
"""

import os
from pathlib import Path

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["MLFLOW_TRACKING_URI"] = f"sqlite:///{Path('mlflow.db').resolve()}"

import mlflow
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split

import reportgen

patients = load_diabetes(as_frame=True, scaled=False).frame.rename(columns={"target": "progression"})
train, test = train_test_split(patients, test_size=0.4, random_state=1)
client = mlflow.MlflowClient()


def register(features):
    with mlflow.start_run():
        model = Ridge().fit(train[features], train["progression"])
        logged = mlflow.sklearn.log_model(
            model, name="ridge", registered_model_name="progression", pip_requirements=["scikit-learn"]
        )
    return logged.registered_model_version


client.set_registered_model_alias("progression", "champion", register(["age", "sex", "bmi", "bp"]))
version = register(["age", "sex", "bmi", "bp", "s3", "s5"])

report = reportgen.audit(
    {"candidate": f"models:/progression/{version}", "champion": "models:/progression@champion"},
    test,
    train=train,
    config=Path(__file__).with_name("release.toml"),
    output="audit.html",
    trust=True,  # Older versions of MLflow save a pickle, and these models are our own.
)

source = next(each for each in report.record.provenance.sources if each.label == "candidate")
scores = report.tables["metrics"].query("model == 'candidate' and split == 'test'")
with mlflow.start_run(source.mlflow["run_id"]):
    mlflow.log_artifact("audit.html", "audit")
    mlflow.log_metrics({f"audit_{row.metric}": row.value for row in scores.itertuples()})
client.set_model_version_tag("progression", version, "audit_decision", report.decision)

if report.decision == "pass":
    client.set_registered_model_alias("progression", "champion", version)
print(f"The champion is version {client.get_model_version_by_alias('progression', 'champion').version}.")
