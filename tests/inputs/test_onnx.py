"""ONNX graphs: weights in other files, fixed batches, and what their outputs mean."""

import hashlib
import json

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from skl2onnx import to_onnx
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import reportgen
from reportgen.errors import InputError
from reportgen.inputs.models.files import open_model
from tests.inputs.samples import loans, predicted, read

TABLE = loans()
ROWS, VALUE = TABLE[["loan amount", "rate"]], TABLE["y"].to_numpy()
SINGLE = ROWS.to_numpy(np.float32)


def linear(folder, slopes, batch=None, banded=False):
    """Saves a graph with its weights beside it, and gives its path and what it should answer."""
    nodes = [helper.make_node("MatMul", ["rows", "slopes"], ["value"])]
    outputs = [helper.make_tensor_value_info("value", TensorProto.FLOAT, [batch, 1])]
    if banded:
        nodes.append(helper.make_node("Cast", ["value"], ["label"], to=TensorProto.INT64))
        outputs.insert(0, helper.make_tensor_value_info("label", TensorProto.INT64, [batch, 1]))
    rows = helper.make_tensor_value_info("rows", TensorProto.FLOAT, [batch, 2])
    weights = numpy_helper.from_array(np.float32(slopes)[:, None], "slopes")
    graph = helper.make_graph(nodes, "linear", [rows], outputs, [weights])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    folder.mkdir(exist_ok=True)
    (folder / "weights.bin").unlink(missing_ok=True)
    onnx.save(model, folder / "model.onnx", save_as_external_data=True, location="weights.bin", size_threshold=0)
    return folder / "model.onnx", ROWS.to_numpy() @ slopes


def test_weights_are_read_and_hashed_with_their_graph(tmp_path, monkeypatch):
    (old, _), (new, expected) = linear(tmp_path / "old", [1e-4, 0.5]), linear(tmp_path / "new", [5e-5, 1.2])
    assert old.read_bytes() == new.read_bytes()
    monkeypatch.chdir(old.parent)
    (new.parent / "MLmodel").write_text(json.dumps({"flavors": {"onnx": {"data": new.name}}}))
    sessions = [onnxruntime.InferenceSession(path) for path in (old, new)]
    subject = read({"file": new, "folder": new.parent, "new": sessions[1], "old": sessions[0]}, ROWS, VALUE)
    for label in "file", "folder", "new":
        np.testing.assert_allclose(predicted(subject, label), expected, rtol=1e-5)
    assert len({source.sha256 for source in subject.sources[:4]}) == 4
    files = new, new.with_name("weights.bin")
    lines = "".join(f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in files)
    assert subject.sources[0].sha256 == hashlib.sha256(lines.encode()).hexdigest()

    reportgen.audit(new, ROWS, VALUE, only=["data"], jobs=1).save(tmp_path / "audit.json")
    assert [each.passed for each in reportgen.verify(tmp_path / "audit.json", new, old)] == [True, True, False]


def test_weights_that_are_gone_or_replaced(tmp_path):
    path, _ = linear(tmp_path, [1e-4, 0.5])
    session = onnxruntime.InferenceSession(path)
    linear(tmp_path, [5e-5, 1.2])
    with pytest.raises(InputError, match="changed since it was opened"):
        read(session, ROWS, VALUE)
    (tmp_path / "weights.bin").unlink()
    with pytest.raises(InputError, match=r"^model\.onnx cannot be opened"):
        read(path, ROWS, VALUE)


@pytest.mark.parametrize(("batch", "banded"), [(1, False), (32, False), (500, False), (None, True)])
def test_a_fixed_batch_and_a_label_beside_a_value(tmp_path, batch, banded):
    path, expected = linear(tmp_path, [5e-5, 1.2], batch, banded)
    subject = read(path, ROWS, VALUE)
    np.testing.assert_allclose(predicted(subject), expected, rtol=1e-5)


def exported(model, path, **options):
    graph = to_onnx(model, SINGLE[:1], options=options or None, target_opset={"": 17, "ai.onnx.ml": 3})
    path.write_bytes(graph.SerializeToString())
    return path


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize("labels", [("paid", "late"), (7, -1, 3)])
@pytest.mark.parametrize("final", [LogisticRegression(), MLPClassifier(3, max_iter=50, learning_rate_init=0.1, random_state=0)])
def test_a_classifier_keeps_its_labels_and_decisions(tmp_path, final, labels, zipmap):
    target = np.array(labels)[VALUE.argsort().argsort() * len(labels) // len(VALUE)]
    model = make_pipeline(StandardScaler(), final).fit(SINGLE, target)
    path = exported(model, tmp_path / "model.onnx", zipmap=zipmap)
    fitted, _ = open_model("m", path, trust=False)
    assert fitted.classes == tuple(model.classes_)
    np.testing.assert_array_equal(fitted.decide(SINGLE), model.predict(SINGLE))
    found = read(path, ROWS, target).test.predictions["model"]
    np.testing.assert_allclose(found, model.predict_proba(SINGLE)[:, -found.shape[1] :], atol=1e-5)


def test_a_graph_remembers_its_order_of_columns(tmp_path):
    scaled = make_pipeline(StandardScaler(), Ridge()).fit(SINGLE, VALUE)
    forest = RandomForestClassifier(3, random_state=0).fit(SINGLE, (VALUE > 8) * 1)
    for model, target in (scaled, VALUE), (forest, VALUE > 8):
        with pytest.raises(InputError, match="another order"):
            read(exported(model, tmp_path / "model.onnx"), ROWS.iloc[:, ::-1], target)


def test_an_isolation_forest_is_no_classifier(tmp_path):
    path = exported(IsolationForest(n_estimators=2, random_state=0).fit(SINGLE), tmp_path / "model.onnx")
    with pytest.raises(InputError, match="outlier detection"):
        read(path, ROWS, VALUE > 8)
