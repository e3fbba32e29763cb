"""ONNX graphs: weights in other files, fixed batches, and what their outputs mean."""

import hashlib
import json

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler

import reportgen
from reportgen.errors import InputError
from reportgen.models.opening.files import open_model
from tests.samples import loans, predicted, read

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


def exported(path, nodes, outputs, weights=()):
    """A graph of the form that skl2onnx writes."""
    rows = helper.make_tensor_value_info("rows", TensorProto.FLOAT, [None, 2])
    outputs = [helper.make_empty_tensor_value_info(name) for name in outputs]
    graph = helper.make_graph(nodes, "model", [rows], outputs, weights)
    sets = [helper.make_opsetid("", 13), helper.make_opsetid("ai.onnx.ml", 1)]
    onnx.save(helper.make_model(graph, opset_imports=sets, ir_version=8, producer_name="skl2onnx"), path)
    return path


def ml_node(kind, inputs, outputs, **attributes):
    return helper.make_node(kind, inputs, outputs, domain="ai.onnx.ml", **attributes)


SCALER = StandardScaler().fit(SINGLE)
SCALING = ml_node("Scaler", ["rows"], ["scaled"], offset=SCALER.mean_.tolist(), scale=(1 / SCALER.scale_).tolist())


def linear_node(model, output):
    terms = {"coefficients": model.coef_.ravel().tolist(), "intercepts": np.ravel(model.intercept_).tolist()}
    return ml_node("LinearRegressor", ["scaled"], [output], targets=np.size(model.intercept_), **terms)


def test_a_classifier_keeps_its_labels_and_decisions(tmp_path):
    target = np.array([7, -1, 3])[VALUE.argsort().argsort() // 40]
    model = LogisticRegression().fit(scaled := SCALER.transform(SINGLE), target)
    nodes = [
        SCALING,
        linear_node(model, "raw"),
        helper.make_node("Softmax", ["raw"], ["shares"]),
        helper.make_node("ArgMax", ["shares"], ["likeliest"], axis=1),
        ml_node("ArrayFeatureExtractor", ["classes", "likeliest"], ["picked"]),
        helper.make_node("Identity", ["picked"], ["label"]),
    ]
    classes = [numpy_helper.from_array(model.classes_, "classes")]
    path = exported(tmp_path / "model.onnx", nodes, ["label", "shares"], classes)
    fitted, _ = open_model("m", path, trust=False)
    assert fitted.classes == (-1, 3, 7)
    np.testing.assert_array_equal(fitted.decide(SINGLE), model.predict(scaled))
    np.testing.assert_allclose(predicted(read(path, ROWS, target)), model.predict_proba(scaled), atol=1e-5)
    with pytest.raises(InputError, match="labels but no probabilities"):
        read(exported(path, nodes, ["label"], classes), ROWS, target)


def test_a_graph_remembers_its_order_of_columns(tmp_path):
    nodes = [SCALING, linear_node(Ridge().fit(SCALER.transform(SINGLE), VALUE), "variable")]
    with pytest.raises(InputError, match="another order"):
        read(exported(tmp_path / "model.onnx", nodes, ["variable"]), ROWS.iloc[:, ::-1], VALUE)


def test_an_outlier_detector_is_no_classifier(tmp_path):
    nodes = [
        helper.make_node("ReduceMean", ["rows"], ["scores"], axes=[1]),
        helper.make_node("Sign", ["scores"], ["sign"]),
        helper.make_node("Cast", ["sign"], ["label"], to=TensorProto.INT64),
    ]
    with pytest.raises(InputError, match="outlier detection"):
        read(exported(tmp_path / "model.onnx", nodes, ["label", "scores"]), ROWS, VALUE > 8)
