"""Opening model files: damage, the user's own modules, ordinary skops files and MLflow's signatures."""

import pickle
import re
import subprocess
import sys
import warnings

import catboost
import cloudpickle
import lightgbm
import numpy as np
import pytest
import skops.io
import xgboost
from scipy import stats
from sklearn import model_selection
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, SplineTransformer

from reportgen.errors import InputError
from reportgen.models.opening.files import open_model
from tests.samples import loans, predicted, read, save

TABLE = loans()
ROWS, VALUE = TABLE[["loan amount", "rate"]], TABLE["y"]


@pytest.fixture(scope="module")
def light():
    return lightgbm.LGBMRegressor(n_estimators=3, verbose=-1).fit(ROWS, VALUE)


@pytest.mark.parametrize(
    ("found", "put"),
    [(r"leaf_value=.*\n", ""), (r"split_feature=\d", "split_feature=7"), (r"left_child=\d", "left_child=0")],
    ids=["a line lost", "a column that is not there", "a loop"],
)
def test_a_damaged_lightgbm_file(tmp_path, light, found, put):
    (tmp_path / "model.txt").write_text(re.sub(found, put, light.booster_.model_to_string(), count=1))
    with pytest.raises(InputError, match=r"^model\.txt cannot be opened"):
        read(tmp_path / "model.txt", TABLE)


def test_a_damaged_booster_inside_a_pickle(tmp_path, light):
    (tmp_path / "model.pkl").write_bytes(pickle.dumps(light).replace(b"leaf_value=", b"leaf_valve=", 1))
    with pytest.raises(InputError, match=r"^model\.pkl cannot be opened: lightgbm crashes"):
        read(tmp_path / "model.pkl", TABLE, trust=True)


def test_damaged_xgboost_and_catboost_files(tmp_path):
    text = xgboost.train({}, xgboost.DMatrix(ROWS, VALUE), 2).save_raw("json")
    (tmp_path / "model.json").write_bytes(text.replace(b'"left_children":[1,', b'"left_children":[9999,', 1))
    model = catboost.CatBoostRegressor(3, verbose=False, allow_writing_files=False).fit(ROWS, VALUE)
    model.save_model(str(cut := tmp_path / "model.cbm"))
    cut.write_bytes(cut.read_bytes()[:-200])
    for name in "model.json", "model.cbm":
        with pytest.raises(InputError, match=f"^{name} cannot be opened"):
            read(tmp_path / name, TABLE)


def test_a_file_that_exits_or_changes_the_warning_filters(tmp_path):
    (tmp_path / "score.py").write_text("import sys, warnings\nwarnings.simplefilter('error')\nsys.exit(0)\n")
    before = list(warnings.filters)
    with pytest.raises(InputError, match=r"score\.py cannot be opened: its code calls sys\.exit\(0\)"):
        read(f"{tmp_path / 'score.py'}:predict", TABLE, trust=True)
    assert warnings.filters == before


def test_a_pickle_finds_its_module_in_the_current_folder(tmp_path, monkeypatch):
    (tmp_path / "model.pkl").write_bytes(b"\x80\x02cpricing_rules\nprice\n.")
    for slope in 2, 3:
        (tmp_path / f"v{slope}").mkdir()
        (tmp_path / f"v{slope}/pricing_rules.py").write_text(f"def price(rows):\n    return {slope} * rows['rate']\n")
        monkeypatch.chdir(tmp_path / f"v{slope}")
        before = list(sys.path)
        fitted, _ = open_model("m", tmp_path / "model.pkl", trust=True)
        assert (fitted.predict({"rate": 5}), sys.path) == (5 * slope, before)
    monkeypatch.chdir(tmp_path)
    worker = [sys.executable, "-c", "import pickle, sys; print(pickle.load(sys.stdin.buffer)({'rate': 5}))"]
    assert int(subprocess.check_output(worker, input=cloudpickle.dumps(fitted.predict))) == 15
    with pytest.raises(InputError, match="needs the module 'pricing_rules'") as raised:
        open_model("m", tmp_path / "model.pkl", trust=True)
    assert "pip install" not in str(raised.value)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(SplineTransformer(), Ridge()),
        model_selection.GridSearchCV(Ridge(), {"alpha": range(1, 3)}, cv=model_selection.ShuffleSplit(2)),
        model_selection.GridSearchCV(Ridge(), {"alpha": [1]}, cv=model_selection.RepeatedKFold(n_repeats=1)),
        model_selection.RandomizedSearchCV(Ridge(), {"alpha": stats.loguniform(0.1, 1)}, n_iter=2, cv=2),
        xgboost.XGBRFRegressor(n_estimators=2, n_jobs=1),
    ],
    ids=["splines", "shuffled splits", "repeated splits", "a distribution", "XGBoost's forest"],
)
def test_ordinary_skops_files_need_no_trust(tmp_path, model):
    skops.io.dump(model.fit(ROWS, VALUE), tmp_path / "model.skops")
    np.testing.assert_allclose(predicted(read(tmp_path / "model.skops", TABLE)), model.predict(ROWS), rtol=1e-6)


def test_a_distribution_that_predictions_rest_on_needs_trust(tmp_path):
    model = make_pipeline(FunctionTransformer(stats.norm(0, 1e5).cdf), Ridge()).fit(ROWS, VALUE)
    skops.io.dump(model, tmp_path / "model.skops")
    with pytest.raises(InputError, match="--trust"):
        read(tmp_path / "model.skops", TABLE)


@pytest.fixture
def mlflow(monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    import mlflow

    return mlflow


@pytest.mark.filterwarnings("ignore")
def test_an_mlflow_signature_gets_its_own_types(tmp_path, mlflow):
    class Rule(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input):
            rows = model_input
            return rows["loan amount"] / 2e4 + rows["rate"] + 3 * (rows["zip"] == "007") - rows["owner"] + rows["floor"]

    rows = TABLE[["loan amount", "rate", "owner"]].astype({"loan amount": "int32", "rate": "float32"})
    rows = rows.assign(zip=np.resize(["007", "120"], 120), floor=np.resize([0.0, 1.0, 2.0], 120))
    signature = mlflow.models.infer_signature(rows)
    mlflow.pyfunc.save_model(tmp_path / "rule", python_model=Rule(), signature=signature, pip_requirements=[])
    loaded = mlflow.pyfunc.load_model(str(tmp_path / "rule"))
    data = save(rows.assign(y=VALUE).iloc[:, ::-1], tmp_path / "test.csv")
    subject = read({"folder": tmp_path / "rule", "loaded": loaded}, data, trust=True)
    for label in "folder", "loaded":
        np.testing.assert_allclose(predicted(subject, label), loaded.predict(rows), rtol=1e-6)


@pytest.mark.filterwarnings("ignore")
def test_a_classifier_that_mlflow_has_loaded_gives_its_probabilities(tmp_path, mlflow):
    model = LogisticRegression().fit(TABLE[["rate"]], VALUE > 8)
    mlflow.sklearn.save_model(model, tmp_path / "saved", pip_requirements=[])
    subject = read(mlflow.pyfunc.load_model(str(tmp_path / "saved")), TABLE.assign(y=VALUE > 8))
    np.testing.assert_allclose(predicted(subject), model.predict_proba(TABLE[["rate"]])[:, 1])


def test_a_model_file_that_changes_the_folder_does_not_redirect_the_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/m.py").write_text("import os\nos.chdir(os.path.dirname(__file__))\nf = lambda rows: rows['x']\n")
    (tmp_path / "lib/a.csv").write_text("x,y\n7,1\n8,2\n9,4\n")
    (tmp_path / "a.csv").write_text("x,y\n1,1\n2,2\n3,4\n")
    assert predicted(read("lib/m.py:f", "a.csv", trust=True)).tolist() == [1, 2, 3]
