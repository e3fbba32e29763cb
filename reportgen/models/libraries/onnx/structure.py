"""Reading the trees or the linear model in an ONNX graph. What comes before and after that node is run as it is."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines import links
from reportgen.engines.base import Predictor, Unsuited
from reportgen.engines.structure import Chain, Ensemble, Linear
from reportgen.models.libraries.onnx.graphs import (
    PASSING_ON,
    attributes_of,
    dtype_of,
    maker_of,
    nodes_behind,
    piece_of,
    run,
    scores_among,
)
from reportgen.models.libraries.onnx.trees import Nodes, ensemble_of

_TRANSFORMS = ("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT")
_LINKS: dict[str, links.Link] = {"SOFTMAX": links.softmax, "LOGISTIC": links.sigmoid}
_LINKS |= {"Softmax": links.softmax, "Sigmoid": links.sigmoid, "Exp": np.exp}
_LONG_STEP = 2.0**20
"""An affine map is measured over this, so that float32 does not lose its slope beside its offset."""


class _Scale(NamedTuple):
    """From a node's raw scores to predictions: a link, or else a matrix and an offset."""

    link: links.Link | None
    matrix: Floats | None = None
    offset: Floats | float = 0.0

    def applied(self, raw: Floats) -> Floats:
        return raw if self.matrix is None else raw @ self.matrix + self.offset


def take_apart(predictor: Predictor, rows: Floats) -> Chain | None:
    import onnx

    stored = onnx.load_from_string(predictor.estimator.content)
    scores = scores_among(predictor.estimator.session.get_outputs()).name
    behind = nodes_behind(stored.graph, scores)
    trees = [node for node in behind if node.op_type.startswith("TreeEnsemble")]
    models = trees or [node for node in behind if node.op_type in ("LinearRegressor", "LinearClassifier")]
    if not models:
        return None
    node = models[-1]
    head = cache(lambda: piece_of(stored, nodes_behind(stored.graph, node.input[0]), stored.graph.input, node.input[0]))

    def scale(width: int) -> _Scale:
        is_double = node.op_type == "TreeEnsemble" and dtype_of(head().session.get_outputs()[0]) == np.float64
        kind = onnx.TensorProto.DOUBLE if is_double else onnx.TensorProto.FLOAT
        return _scale(stored, node, scores, kind, width, predictor.classes)

    return Chain(
        predictor,
        rows,
        node,
        lambda rows: run(head(), None, predictor.to_input(rows)).reshape(len(rows), -1),
        None,
        inverses=(),
        read_trees=(lambda chain: _read_trees(node, scale)) if trees else None,
        read_linear=None if trees else partial(_read_linear, scale=scale),
    )


def _read_trees(node: Any, scale: Callable[[int], _Scale]) -> Ensemble:
    nodes = Nodes.of(node)
    found = scale(len(nodes.base))
    if found.matrix is not None:
        nodes = nodes._replace(weights=nodes.weights @ found.matrix, base=found.applied(nodes.base))
    return ensemble_of(nodes, found.link)


def _read_linear(node: Any, scale: Callable[[int], _Scale]) -> Linear:
    stated = attributes_of(node)
    intercepts = np.array(stated.get("intercepts") or [0.0] * stated.get("targets", 1))
    coefficients, found = np.reshape(stated["coefficients"], (len(intercepts), -1)), scale(len(intercepts))
    if found.matrix is not None:
        coefficients = found.matrix.T @ coefficients
    return Linear(coefficients.astype(np.float32), found.applied(intercepts), found.link)


def _scale(stored: Any, node: Any, scores: str, kind: int, width: int, classes: tuple[int, ...]) -> _Scale:
    from onnx import helper

    given, order, last = node.output[-1], None, maker_of(stored.graph, scores)
    if last.op_type == "ZipMap":  # It is slow, and all that it does is sort the classes.
        scores, order = last.input[0], np.argsort(next(iter(attributes_of(last).values())))
        order = order if (np.diff(order) < 0).any() else None
    tail = nodes_behind(stored.graph, scores, given)
    constants = {each.name for each in stored.graph.initializer}
    known = constants | {"", given} | {name for each in tail for name in each.output}
    if any(name not in known for each in tail for name in each.input):
        raise Unsuited("the graph's answer does not rest on one ensemble or linear model alone")
    transform = attributes_of(node).get("post_transform", 0)
    transform = _TRANSFORMS[transform] if isinstance(transform, int) else transform.decode()
    is_lone = width == 1 and node.op_type.endswith("Classifier")
    source = helper.make_tensor_value_info(given, kind, [None, width + is_lone])
    after = partial(run, piece_of(stored, tail, [source], scores), None)
    before = _transform(stored, transform, width)

    def finish(raw: Floats) -> Floats:
        each = before(raw.reshape(-1, width))
        each = after(links.of_classes(each, (0, 1)) if is_lone else each).reshape(len(each), -1).astype(np.float64)
        return (each if order is None else each[:, order]).reshape(*raw.shape[:-1], -1)

    working = [each for each in tail if not _passes_on(each)]
    if transform == "NONE" and all(_is_affine(each, constants) for each in working):
        ends = finish(_LONG_STEP * np.eye(width + 1, width))
        ends = links.of_classes(ends, classes) if classes else ends
        return _Scale(None, (ends[:-1] - ends[-1]) / _LONG_STEP, ends[-1])
    steps = [transform] * (transform != "NONE") + [each.op_type for each in working]
    return _Scale(_LINKS.get(steps[0], finish) if len(steps) == 1 and order is None else finish)


def _transform(stored: Any, name: str, width: int) -> links.Link:
    """onnxruntime has its own approximation of the probit, so the rarer transforms are left to it."""
    from onnx import TensorProto, helper

    if name == "NONE" or name in _LINKS:
        return _LINKS.get(name, np.asarray)
    terms: Any = {"coefficients": np.eye(width).ravel().tolist(), "targets": width, "post_transform": name}
    node = helper.make_node("LinearRegressor", ["raw"], ["scores"], domain="ai.onnx.ml", **terms)
    source = helper.make_tensor_value_info("raw", TensorProto.FLOAT, [None, width])
    return partial(run, piece_of(stored, [node], [source], "scores"), None)


def _passes_on(node: Any) -> bool:
    from onnx import TensorProto

    kind = attributes_of(node).get("to", TensorProto.FLOAT)
    return node.op_type in PASSING_ON and kind in (TensorProto.FLOAT, TensorProto.DOUBLE)


def _is_affine(node: Any, constants: set[str]) -> bool:
    if node.op_type in ("Mul", "Div"):
        return bool(constants.intersection(node.input[node.op_type == "Div" :]))
    return node.op_type in ("Add", "Sub", "Concat", "Scaler")
