"""Model files: trust, advice when one cannot be opened, and hashes."""

import hashlib
import os
import subprocess
import sys

import joblib
import lightgbm
import numpy as np
import pytest
import sklearn
import skops.io
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

from reportgen.data.digests import file_digest
from reportgen.data.object_digests import model_digest, table_digest
from reportgen.errors import InputError
from reportgen.models.opening.names import name_sources
from tests.samples import FEATURES, fitted_on_loans, loans, pipeline, predicted, read

TABLE = loans()


class Touches:
    """Leaves a file behind when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


@pytest.mark.parametrize("name", ["model.joblib", "model.skops", "model.txt"])
def test_a_pickle_runs_nothing_without_trust_whatever_its_suffix(tmp_path, name):
    joblib.dump(Touches(tmp_path / "ran"), tmp_path / name)
    with pytest.raises(InputError, match="--trust"):
        read(tmp_path / name, TABLE)
    assert not (tmp_path / "ran").exists()


def test_a_python_file(tmp_path):
    (tmp_path / "loan_rates.py").write_text("SLOPE = 2\n")
    (tmp_path / "score.py").write_text(
        f"from loan_rates import SLOPE\nopen({str(tmp_path / 'ran')!r}, 'w').close()\n"
        "def double(rows):\n    return SLOPE * rows['rate']\n"
    )
    source, paths = f"{tmp_path / 'score.py'}:double", list(sys.path)
    with pytest.raises(InputError, match="--trust"):
        read(source, TABLE)
    assert not (tmp_path / "ran").exists()
    np.testing.assert_array_equal(predicted(read(source, TABLE, trust=True), "double"), 2 * TABLE["rate"])
    assert sys.path == paths
    with pytest.raises(InputError, match="Did you mean 'double'"):
        read(source[:-1], TABLE, trust=True)
    with pytest.raises(InputError, match=r"score\.py:predict"):
        read(tmp_path / "score.py", TABLE, trust=True)


def unchanged(rows):
    return rows


def test_skops_with_the_users_own_code_needs_trust(tmp_path):
    model = pipeline()
    model.steps.insert(0, ("own", FunctionTransformer(unchanged)))
    skops.io.dump(model.fit(TABLE[FEATURES], TABLE["y"]), tmp_path / "model.skops")
    with pytest.raises(InputError, match=r"unchanged.*--trust"):
        read(tmp_path / "model.skops", TABLE)
    subject = read(tmp_path / "model.skops", TABLE, trust=True)
    np.testing.assert_allclose(predicted(subject), model.predict(TABLE[FEATURES]))


def test_a_tree_that_points_outside_itself_is_refused(tmp_path):
    tree = DecisionTreeRegressor(max_depth=2).fit(TABLE[["rate"]], TABLE["y"])
    tree.tree_.children_right[0] = 99
    skops.io.dump(tree, tmp_path / "model.skops")
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path / "model.skops", TABLE)


def saved_under(version, path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", version)
        joblib.dump(fitted_on_loans(TABLE), path)
    return path


def test_an_old_file_gives_both_versions(tmp_path, monkeypatch):
    path = saved_under("1.0.2", tmp_path / "old.joblib", monkeypatch)
    assert read(path, TABLE, trust=True).models[0].info.saved_under == {"scikit-learn": ("1.0.2", sklearn.__version__)}
    path.write_bytes(path.read_bytes().replace(b"OneHotEncoder", b"OldHotEncoder"))
    with pytest.raises(InputError, match=rf"scikit-learn 1\.0\.2, and {sklearn.__version__} is installed"):
        read(path, TABLE, trust=True)


def test_a_model_saved_before_its_class_gained_a_parameter_is_audited(tmp_path):
    model = LinearRegression(positive=True).fit(TABLE[["rate"]], TABLE["y"])
    expected = model.predict(TABLE[["rate"]])
    del model.copy_X
    joblib.dump(model, tmp_path / "old.joblib")
    subject = read(tmp_path / "old.joblib", TABLE, trust=True)
    assert subject.models[0].info.parameters == {"positive": "True"}
    assert subject.test.predictions["old"][:, 0] == pytest.approx(expected)


def test_a_missing_library_is_named_with_its_command(tmp_path, monkeypatch):
    model = lightgbm.LGBMRegressor(n_estimators=1, verbose=-1).fit(TABLE[["rate"]], TABLE["y"])
    model.booster_.save_model(tmp_path / "model.txt")
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(InputError, match="pip install lightgbm"):
        read(tmp_path / "model.txt", TABLE)


@pytest.mark.parametrize(
    "content",
    [b"tree\nversion=v4\n", b'{"learner": {', b"CBM1\x00\x01", b"PK\x03\x04\x00", b"\x80\x04\x95", b"a,b\n1,2\n"],
)
def test_a_damaged_or_foreign_file_is_refused_by_name(tmp_path, content):
    (tmp_path / "model.bin").write_bytes(content)
    with pytest.raises(InputError, match=r"^model\.bin (cannot be opened|is not a model)"):
        read(tmp_path / "model.bin", TABLE, trust=True)


@pytest.mark.parametrize(
    ("models", "message"),
    [
        (None, "nothing to audit"),
        (LinearRegression(), "not fitted"),
        (pipeline(), "not fitted"),
        (lightgbm.LGBMRegressor(), "not fitted"),
        (LinearRegression, "fitted instance"),
        (3, "cannot predict"),
        ([len, len], "need labels"),
        ({str(label): len for label in range(21)}, "more than 20 models"),
        (VotingClassifier([("svm", SVC())]).fit(TABLE[["rate"]], TABLE["owner"]), "neither probabilities nor"),
    ],
)
def test_what_is_no_model(models, message):
    with pytest.raises(InputError, match=message):
        read(models, TABLE)


def test_labels(tmp_path):
    (folder := tmp_path / "run=3").mkdir()
    (folder / "third.skops").touch()
    specs = ["a/forest.joblib", "mine=b.txt", "code/score.py:risk", str(folder / "third.skops")]
    assert name_sources(specs) == {"forest": specs[0], "mine": "b.txt", "risk": specs[2], "third": specs[3]}
    with pytest.raises(InputError, match="Two models are labelled 'model'"):
        name_sources(["v1/model.skops", "v2/model.skops"])


def test_digests_of_files_and_folders(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in "b", "sub/a", ".DS_Store":
        (tmp_path / name).write_bytes(b"abc")
    abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"  # From FIPS 180-2
    assert file_digest(tmp_path / "b") == abc
    assert file_digest(tmp_path) == hashlib.sha256(f"{abc}  b\n{abc}  sub/a\n".encode()).hexdigest()


def run(code, seed="0"):
    environment = os.environ | {"PYTHONHASHSEED": seed}
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, check=True).stdout


def test_hashing_a_file_imports_no_numeric_library():
    assert run("import sys, reportgen.data.digests; print('numpy' in sys.modules)").strip() == b"False"


def test_content_hashes_are_the_same_in_every_process():
    code = """
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from reportgen.data.object_digests import model_digest, table_digest
table = pd.DataFrame({"x": [1, 5, 2, 8], "region": list("abca")})
forest = RandomForestRegressor(2, random_state=0).fit(table[["x"]], [1, 2, 3, 4])
wanted = {"a", "b", "d"}
print(table_digest(dict(table.items())), model_digest(lambda rows: forest.predict(rows) * rows["region"].isin(wanted)))
"""
    assert run(code, "1") == run(code, "2")


def test_a_function_may_refer_to_a_web_of_objects():
    def web(size):
        nodes = [[] for _ in range(size)]
        for node in nodes:
            node.extend(nodes)
        return lambda rows: len(nodes)

    assert model_digest(web(30)) == model_digest(web(30)) != model_digest(web(31))


def test_a_model_keeps_the_digest_that_the_first_release_gave_it():
    nodes = np.zeros(3, np.dtype([("value", "<f8"), ("leaf", "u1"), ("bits", "<u4", 2)], align=True))
    nodes["value"], nodes["bits"][1] = (1.5, 2, 3), 7
    state = {"nodes": nodes, "depth": 2, "name": "é", "rest": [None, 0.5, True]}
    assert model_digest(state) == "08a1a4290df982ca76cecc01ded26233d4ddede742f656fb42f08924a7d1ecfb"


def test_content_hashes_follow_the_content():
    def scaled(slope):
        return lambda rows: slope * rows["rate"]

    model = fitted_on_loans(TABLE)
    before = model_digest(model)
    read(model, TABLE)
    assert (
        before
        == model_digest(model)
        == model_digest(fitted_on_loans(TABLE))
        != model_digest(fitted_on_loans(TABLE[1:]))
    )
    assert model_digest(scaled(1)) == model_digest(scaled(1)) != model_digest(scaled(2))
    assert model_digest(lambda rows: rows["a"]) != model_digest(lambda rows: rows["b"])
    tables = TABLE, TABLE.convert_dtypes(dtype_backend="pyarrow"), TABLE.replace("North", "north"), TABLE[::-1]
    digests = [table_digest(dict(table.items())) for table in tables]
    assert digests[0] == digests[1]
    assert len(set(digests)) == 3
