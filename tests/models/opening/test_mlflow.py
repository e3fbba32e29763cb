"""MLflow's addresses on a real store in a temporary folder, and models that answer with several columns."""

import contextlib
import os
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import recall_score, roc_auc_score

import reportgen
from reportgen import InputError
from tests.command import reportgen_in
from tests.document.reading import prose
from tests.problems import audit, interacting, problem, rows_of, three_classes, two_classes

pytestmark = pytest.mark.filterwarnings("ignore")
DATA = problem("regression")[1].drop(columns="shade")
CASES = problem("binary")[1]
FITTED = [Ridge(alpha).fit(DATA.drop(columns="y"), DATA["y"]) for alpha in (1, 300)]


def score(report, metric):
    return rows_of(report.tables["metrics"], metric=metric)["value"].item()


def measured(model, data=CASES, **options):
    return audit(model, data, "y", only=["performance"], **options)


@pytest.fixture(scope="module")
def logged(tmp_path_factory):
    """What MLflow says of the two versions of `price`, whose `champion` is the first, and of a pyfunc."""
    folder = tmp_path_factory.mktemp("store")
    settings = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_TRACKING_URI": f"sqlite:///{folder / 'mlflow.db'}"}
    with mock.patch.dict(os.environ, settings), contextlib.chdir(folder):
        import mlflow

        class Served(mlflow.pyfunc.PythonModel):
            def predict(self, context, model_input):
                risk = two_classes(model_input)
                return pd.DataFrame({"label": np.where(risk > 0.3, "yes", "no"), "probability": risk})

        def log(flavor, **options):
            with mlflow.start_run(experiment_id="0"):
                return flavor.log_model(name="fit", pip_requirements=[], **options)

        versions = [log(mlflow.sklearn, sk_model=each, registered_model_name="price") for each in FITTED]
        mlflow.MlflowClient().set_registered_model_alias("price", "champion", 1)
        signature = mlflow.models.infer_signature(CASES.drop(columns="y"))
        yield *versions, log(mlflow.pyfunc, python_model=Served(), signature=signature)


@pytest.mark.parametrize(
    ("address", "which", "label", "version"),
    [
        ("models:/price/2", 1, "price", "2"),
        ("models:/price/latest", 1, "price", "2"),
        ("models:/price@champion", 0, "champion", "1"),
        ("runs:/{0.run_id}/fit", 0, "fit", None),
        ("models:/{0.model_id}", 1, "{0.model_id}", None),
    ],
)
def test_an_address_gives_that_model_and_its_ids(logged, address, which, label, version):
    info = logged[which]
    report = measured(address.format(info), DATA)
    assert score(report, "mae") == pytest.approx((DATA["y"] - FITTED[which].predict(DATA.iloc[:, :-1])).abs().mean())
    source = report.record.provenance.sources[0]
    assert (source.label, source.name) == (label.format(info), address.format(info))
    assert source.mlflow == {"run_id": info.run_id, "model_id": info.model_id} | (
        {"version": version} if version else {}
    )


def test_a_settings_file_takes_addresses_and_verify_takes_them_or_the_folder(logged, tmp_path):
    import mlflow

    (tmp_path / "policy").mkdir()
    DATA.to_csv(tmp_path / "policy/test.csv", index=False)
    settings = 'models = ["models:/price@champion"]\ndata = "test.csv"\ntarget = "y"\nonly = ["performance"]'
    (tmp_path / "policy/audit.toml").write_text(settings)
    reportgen_in(tmp_path, "audit", "policy/audit.toml", "-o", "a.html", "--jobs", 1)
    assert f"MLflow version 1, run {logged[0].run_id}, model {logged[0].model_id}" in prose(tmp_path / "a.html")
    folder = mlflow.artifacts.download_artifacts("models:/price/1", dst_path=tmp_path / "downloaded")
    reportgen_in(tmp_path, "verify", "a.html", folder, "models:/price/1", f"runs:/{logged[0].run_id}/fit")
    assert "none of the files" in reportgen_in(tmp_path, "verify", "a.html", "models:/price/2", status=1)
    reportgen_in(tmp_path, "audit", "policy/audit.toml", "-m", "new=models:/price/2", "-o", "b.json")
    assert reportgen.load(tmp_path / "b.json").record.provenance.sources[0].mlflow["version"] == "2"


@pytest.mark.parametrize("address", ["models:/price@none", "models:/price/7", "models:/", "runs:/0/fit", "runs:/"])
def test_an_address_that_leads_nowhere_is_named(logged, address):
    with pytest.raises(InputError, match=f"MLflow cannot fetch {address}"):
        measured(address, DATA)


def test_without_a_store_none_is_made(logged, tmp_path, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="Set MLFLOW_TRACKING_URI"):
        measured("models:/price/1", DATA)
    assert not list(tmp_path.iterdir())


def test_a_pyfunc_needs_trust_and_is_judged_by_its_own_labels(logged):
    import mlflow

    with pytest.raises(InputError, match="--trust"):
        measured(logged[2].model_uri)
    for model in logged[2].model_uri, mlflow.pyfunc.load_model(logged[2].model_uri):
        report = measured(model, trust=True)
        assert score(report, "auc") == pytest.approx(roc_auc_score(CASES["y"], two_classes(CASES)))
        assert score(report, "recall") == pytest.approx(recall_score(CASES["y"] == "yes", two_classes(CASES) > 0.3))
        assert report.record.provenance.sources[0].mlflow["run_id"] == logged[2].run_id


def flagged(rows):
    return two_classes(rows) > 0.3


def by_shade(rows):
    return two_classes(rows) > np.where(rows["shade"] == "red", 0.9, 0.3)


@pytest.mark.parametrize(
    ("columns", "decides"),
    [
        (lambda rows, p: {"prediction": flagged(rows) * 1.0, "score": p}, flagged),
        (lambda rows, p: {"approved": ~flagged(rows), "risk": p}, flagged),
        (lambda rows, p: {"decision": np.where(flagged(rows), "decline", "approve"), "p": p}, flagged),
        (lambda rows, p: {"class": np.where(by_shade(rows), "yes", "no"), "p_yes": p, "p_no": 1 - p}, by_shade),
        (lambda rows, p: {"is_red": rows["shade"] == "red", "probability": p}, lambda rows: two_classes(rows) >= 0.5),
    ],
)
@pytest.mark.parametrize("form", [dict, pd.DataFrame, lambda columns: pd.DataFrame(columns).to_dict("records")])
def test_a_label_beside_a_probability(columns, decides, form):
    report = measured(lambda rows: form(columns(rows, two_classes(rows))))
    assert score(report, "auc") == pytest.approx(roc_auc_score(CASES["y"], two_classes(CASES)))
    assert score(report, "recall") == pytest.approx(recall_score(CASES["y"] == "yes", decides(CASES)))


def test_classes_named_like_bounds_are_classes():
    names, data = ["low", "medium", "high"], problem("multiclass")[1]
    data["y"] = data["y"].map(dict(zip("abc", names, strict=True)))

    def served(rows):
        probabilities = pd.DataFrame(three_classes(rows), columns=names)
        return probabilities.assign(label=probabilities.idxmax(axis=1))

    assert score(measured(served, data), "accuracy") == pytest.approx((served(data)["label"] == data["y"]).mean())


@pytest.mark.parametrize("names", [("yhat_lower", "yhat", "yhat_upper"), ("q05", "prediction", "q95")])
def test_a_prediction_between_bounds_goes_through_every_analysis(names):
    data = problem("regression")[1]

    def served(rows):
        return pd.DataFrame(interacting(rows).to_numpy()[:, None] + [-2, 0, 2], columns=list(names))

    report = audit(served, data, "y", effort="quick")
    assert score(report, "mae") == pytest.approx((data["y"] - interacting(data)).abs().mean())
    assert f"{names[1]} is audited, and not {names[0]} and {names[2]}" in " ".join(report.record.models[0].notes)


@pytest.mark.parametrize(
    ("columns", "data", "message"),
    [
        (lambda rows, p: {"label": (p > 0.5) * 1, "score": np.maximum(p, 1 - p)}, CASES, "whichever class"),
        (lambda rows, p: {"label": np.where(by_shade(rows), "A", "B"), "score": p}, CASES, "Pass --cutoff"),
        (lambda rows, p: {"q10": p, "q90": p + 1}, problem("regression")[1], "returns the one to audit"),
    ],
)
def test_columns_that_could_be_misread_are_refused(columns, data, message):
    with pytest.raises(InputError, match=message):
        measured(lambda rows: pd.DataFrame(columns(rows, two_classes(rows))), data)
