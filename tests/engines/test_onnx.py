"""Trees and linear models in ONNX get the fast engines, and answer as onnxruntime does."""

import itertools

import catboost
import lightgbm
import numpy as np
import onnx
import pytest
import xgboost
from onnx import TensorProto, helper, numpy_helper

from reportgen.engines.base import Change
from reportgen.engines.choice import choose_engine
from reportgen.models.libraries.onnx import describe_onnx
from reportgen.models.libraries.onnx.graphs import Graph
from reportgen.models.predictor import LibraryPredictor
from tests.engines.models import LEVELS, NAMES, assert_answers_like_the_model, brute_vary, frame_of, make_rows
from tests.problems import audit
from tests.samples import predicted, read

READ = ["kind", "size", "town", "age", "rooms"]
POOL = make_rows(seed=1, missing=True)[0]
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER"]
MARKS = np.array([-0.5, 0, 0.3, 1, 1.1, 2, 3])


def predictor_of(model, classes=(), text="codes"):
    fitted = describe_onnx(Graph(model.SerializeToString()))
    names = list(fitted.names or READ)

    def call(table):
        answers = np.asarray(fitted.predict(table), dtype=float).reshape(len(table), -1)
        return answers[:, list(classes)] if classes else answers

    def to_input(rows):
        return frame_of(rows, names, text).fillna({"town": ""} if text == "text" else {})

    columns, levels = tuple(map(NAMES.index, names)), tuple(len(LEVELS.get(name, ())) for name in NAMES)
    return LibraryPredictor("model", fitted.estimator, columns, levels, to_input, call, classes)


def hold(workers, predictor, name="trees", pool=POOL):
    engine = choose_engine(predictor, pool, workers)
    assert engine.name == name, engine.note
    assert_answers_like_the_model(engine, predictor, pool, tolerance=1e-5)
    assert not engine.note
    return engine


def ml_node(kind, inputs, outputs, **attributes):
    return helper.make_node(kind, inputs, outputs, domain="ai.onnx.ml", **attributes)


def graph_of(nodes, outputs=("value",), kind=TensorProto.FLOAT, inputs=None, version=3, **weights):
    inputs = inputs or [helper.make_tensor_value_info("rows", kind, [None, len(READ)])]
    weights = [numpy_helper.from_array(value, name) for name, value in weights.items()]
    graph = helper.make_graph(nodes, "model", inputs, list(map(helper.make_empty_tensor_value_info, outputs)), weights)
    sets = [helper.make_opsetid("", 13), helper.make_opsetid("ai.onnx.ml", version)]
    return helper.make_model(graph, opset_imports=sets, ir_version=8)


def random_trees(scores=1, prefix="target", double=False, width=5, trees=12):
    """Attributes of full trees with seven splits each, of every mode, whose nodes are numbered from 3."""
    rng, nodes = np.random.default_rng(0), np.tile(np.arange(15), trees)
    owners, at_leaf = np.arange(trees).repeat(15), nodes >= 7
    stated = {
        "nodes_treeids": owners,
        "nodes_nodeids": nodes + 3,
        "nodes_modes": np.where(at_leaf, "LEAF", rng.choice(MODES[:6], len(nodes))),
        "nodes_featureids": rng.integers(width, size=len(nodes)),
        "nodes_values": rng.choice(MARKS, len(nodes)),
        "nodes_missing_value_tracks_true": rng.integers(2, size=len(nodes)),
        "nodes_truenodeids": np.where(at_leaf, 0, 2 * nodes + 5),
        "nodes_falsenodeids": np.where(at_leaf, 0, 2 * nodes + 4),
        f"{prefix}_treeids": owners[at_leaf].repeat(scores),
        f"{prefix}_nodeids": nodes[at_leaf].repeat(scores) + 3,
        f"{prefix}_ids": np.tile(np.arange(scores), at_leaf.sum()),
        f"{prefix}_weights": rng.normal(0, 0.3, at_leaf.sum() * scores),
    }
    precise = ["nodes_values", f"{prefix}_weights"] * double
    tensors = {f"{name}_as_tensor": numpy_helper.from_array(stated.pop(name)) for name in precise}
    return {name: each.tolist() for name, each in stated.items()} | tensors


def regressor(source="rows", output="value", **stated):
    return ml_node("TreeEnsembleRegressor", [source], [output], **{"n_targets": 1, **random_trees()} | stated)


def opset_5(dtype):
    rng, splits = np.random.default_rng(0), np.tile(np.arange(7), 12)
    modes, firsts, at_leaf = rng.integers(7, size=84, dtype=np.uint8), np.arange(84) - splits, splits >= 3
    members = [each for _ in modes[modes == 6] for each in (*rng.choice(5, 2, replace=False), np.nan)]
    lists = {
        "tree_roots": firsts[::7],
        "nodes_featureids": rng.integers(5, size=84),
        "leaf_targetids": np.zeros(9, int),
    }
    lists["nodes_missing_value_tracks_true"] = rng.integers(2, size=84)
    for way, step in ("true", 1), ("false", 2):
        lists[f"nodes_{way}leafs"] = at_leaf.astype(int)
        lists[f"nodes_{way}nodeids"] = np.where(at_leaf, rng.integers(9, size=84), firsts + 2 * splits + step)
    numbers = {"nodes_splits": rng.choice(MARKS, 84), "leaf_weights": rng.normal(size=9), "membership_values": members}
    stated = {name: numpy_helper.from_array(np.array(each, dtype)) for name, each in numbers.items()}
    stated |= {name: each.tolist() for name, each in lists.items()}
    node = ml_node(
        "TreeEnsemble", ["rows"], ["value"], n_targets=1, nodes_modes=numpy_helper.from_array(modes), **stated
    )
    return graph_of([node], kind=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), version=5)


@pytest.mark.parametrize(("version", "dtype"), list(itertools.product([3, 5], [np.float32, np.float64])))
def test_every_mode_on_and_beside_every_threshold(workers, version, dtype):
    if version == 5:
        pytest.importorskip("onnxruntime", minversion="1.22")
        model = opset_5(dtype)
    else:
        stated = random_trees(double=dtype is np.float64)
        node = ml_node("TreeEnsembleRegressor", ["rows"], ["value"], n_targets=1, **stated)
        model = graph_of([node], kind=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))
    engine = hold(workers, predictor := predictor_of(model))
    beside = [np.nextafter(MARKS.astype(kind), kind(way)) for kind in (np.float32, np.float64) for way in (-9, 9)]
    values = np.concatenate([MARKS, *beside, [np.nan]])[:, None]
    changes = [Change((NAMES.index(name),), values) for name in ("size", "age", "rooms")]
    for found, truth in zip(engine.vary(POOL[:40], changes), brute_vary(predictor, POOL[:40], changes), strict=True):
        np.testing.assert_allclose(found, truth, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("after", "has_link"), [("Div", False), ("Add", False), ("Exp", True), ("Relu", None), ("Max", None)]
)
def test_what_follows_the_trees(workers, after, has_link):
    trees = regressor(output="raw", aggregate_function="AVERAGE", base_values=[0.125])
    last = helper.make_node(after, ["raw"] if after in ("Exp", "Relu") else ["raw", "some"], ["value"])
    assert hold(workers, predictor_of(graph_of([trees, last], some=np.float32([0.2])))).has_link is has_link


@pytest.mark.parametrize(
    ("labels", "scores", "transform", "classes"),
    [
        (["no", "yes"], 1, "LOGISTIC", (1,)),
        (["yes", "no"], 1, "LOGISTIC", (1,)),
        (["no", "yes"], 1, "NONE", (0,)),
        (["b", "c", "a"], 3, "NONE", (2, 0, 1)),
        (["b", "c", "a"], 3, "SOFTMAX", (0, 1, 2)),
        (["a", "b", "c"], 3, "SOFTMAX_ZERO", (0, 1, 2)),
        (["a", "b", "c"], 3, "PROBIT", (0, 1, 2)),
    ],
)
def test_classifiers_behind_a_map_of_labels(workers, labels, scores, transform, classes):
    stated = random_trees(scores, "class") | {"classlabels_strings": labels, "post_transform": transform}
    if transform in ("NONE", "PROBIT"):
        stated["class_weights"] = (np.abs(stated["class_weights"]) / 30).tolist()
    trees = ml_node("TreeEnsembleClassifier", ["rows"], ["label", "shares"], base_values=[0.125] * scores, **stated)
    zipped = ml_node("ZipMap", ["shares"], ["probabilities"], classlabels_strings=labels)
    hold(workers, predictor_of(graph_of([trees, zipped], ["label", "probabilities"]), classes))


@pytest.mark.parametrize(("name", "batch"), [("trees", None), ("trees", 512), ("additive", None)])
def test_steps_on_named_inputs_are_run(workers, name, batch):
    kinds = {"town": TensorProto.STRING} | dict.fromkeys(["size", "age", "rooms"], TensorProto.FLOAT)
    inputs = [helper.make_tensor_value_info(each, kind, [batch, 1]) for each, kind in kinds.items()]
    weights = np.linspace(-1, 2, 7).tolist()
    nodes = [
        ml_node("OneHotEncoder", ["town"], ["cube"], cats_strings=["m", "x", "q", "f"]),
        helper.make_node("Flatten", ["cube"], ["towns"]),
        ml_node("Imputer", ["size"], ["filled"], imputed_value_floats=[0.3], replaced_value_float=np.nan),
        ml_node("Scaler", ["age"], ["scaled"], offset=[2.0], scale=[0.7]),
        helper.make_node("Mul", ["filled", "rooms"], ["mixed"]),
        helper.make_node("Concat", ["towns", "filled", "scaled", "mixed"], ["all"], axis=1),
        regressor("all", **random_trees(width=7))
        if name == "trees"
        else ml_node("LinearRegressor", ["all"], ["value"], coefficients=weights, intercepts=[3.0]),
    ]
    hold(workers, predictor_of(graph_of(nodes, inputs=inputs), text="text"), name)


def test_a_linear_classifier(workers):
    terms = {"coefficients": np.sin(np.arange(15.0)).tolist(), "intercepts": [0.0, 1.0, -1.0]}
    stated = {"classlabels_ints": [1, 2, 3], "post_transform": "SOFTMAX", **terms}
    model = graph_of([ml_node("LinearClassifier", ["rows"], ["label", "shares"], **stated)], ["label", "shares"])
    assert hold(workers, predictor_of(model, (0, 1, 2)), "additive", make_rows(seed=1)[0]).has_link


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        ([regressor(aggregate_function="MAX")], "the least or the greatest"),
        ([regressor(output="a"), regressor(output="b"), helper.make_node("Mul", ["a", "b"], ["value"])], "alone"),
    ],
)
def test_what_gives_way(workers, nodes, reason):
    engine = choose_engine(predictor_of(graph_of(nodes)), POOL, workers)
    assert engine.name == "batched"
    assert reason in engine.note


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_what_the_converters_write(workers, tmp_path, library, classes):
    rows, target = make_rows(missing=True)
    if classes:
        target = np.searchsorted(np.quantile(target, np.arange(1, classes) / classes), target)
    table, path = frame_of(rows, READ).to_numpy(np.float32), tmp_path / "model.onnx"
    kind = "Classifier" if classes else "Regressor"
    if library == "catboost":
        model = getattr(catboost, f"CatBoost{kind}")(8, verbose=0, allow_writing_files=False, thread_count=1)
        model.fit(table, target).save_model(str(path), format="onnx")
    else:
        tools = pytest.importorskip("onnxmltools")
        if library == "lightgbm":
            options = {"verbose": -1, "min_data_per_group": 5, "cat_smooth": 1, "max_cat_to_onehot": 1}
            model = getattr(lightgbm, f"LGBM{kind}")(n_estimators=8, n_jobs=1, **options)
            model.fit(table, target, categorical_feature=[READ.index("town")])
        else:
            model = getattr(xgboost, f"XGB{kind}")(n_estimators=8, n_jobs=1).fit(table, target)
        types = [("rows", tools.convert.common.data_types.FloatTensorType([None, len(READ)]))]
        onnx.save(getattr(tools, f"convert_{library}")(model, initial_types=types), path)
    own = model.predict_proba(table)[:, 1 if classes == 2 else slice(None)] if classes else model.predict(table)
    subject = read(path, frame_of(rows, READ), target)
    np.testing.assert_allclose(predicted(subject), own, atol=1e-5)
    assert [engine.name for engine in subject.engines().values()] == ["trees"]
    hold(workers, predictor_of(onnx.load(path), {0: (), 2: (1,), 3: (2, 0, 1)}[classes]))


def test_a_tied_vote_in_float32_is_decided_as_the_model_decides_it(tmp_path):
    stated = random_trees(prefix="class", trees=10)
    stated["class_weights"] = np.random.default_rng(0).choice([0, 0.1], len(stated["class_weights"])).tolist()
    node = ml_node("TreeEnsembleClassifier", ["rows"], ["label", "probabilities"], classlabels_int64s=[0, 1], **stated)
    onnx.save(graph := graph_of([node], node.output), tmp_path / "model.onnx")
    table, session = frame_of(POOL[:200], READ).fillna(0), Graph(graph.SerializeToString()).session

    def labels(rows):
        return session.run(["label"], {"rows": rows.to_numpy(np.float32)})[0]

    report = audit(tmp_path / "model.onnx", table.assign(y=labels(table)), "y", only=["robustness"])
    expected = {name: (labels(table.assign(**{name: np.nan})) != labels(table)).mean() for name in READ}
    assert report.tables["missing"].set_index("feature")["flipped"].to_dict() == pytest.approx(expected)
