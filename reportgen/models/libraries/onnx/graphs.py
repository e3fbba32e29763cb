"""Running an ONNX graph, finding one's way in it, and cutting a piece out of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

_DTYPES = {"float": np.float32, "double": np.float64, "string": object}
"""Where ONNX's name for a type is not NumPy's."""
PASSING_ON = ("Identity", "Cast", "Reshape", "Squeeze", "Unsqueeze", "Flatten")


@dataclass
class Graph:
    """A graph with all its weights. It travels to a worker as its bytes, since a session cannot."""

    content: bytes

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self.content,)

    @cached_property
    def session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        return onnxruntime.InferenceSession(self.content, options, providers=["CPUExecutionProvider"])


def run(graph: Graph, output: str | None, rows: Any) -> Any:
    """A named output, or else the first."""
    output = output or graph.session.get_outputs()[0].name
    inputs = graph.session.get_inputs()
    parts = [np.asarray(rows)] if len(inputs) == 1 else [cells.to_numpy() for _, cells in rows.items()]
    tensors = {each.name: _tensor(part, each) for each, part in zip(inputs, parts, strict=True)}
    size = next((each.shape[0] for each in inputs if isinstance(each.shape[0], int) and each.shape[0] > 0), None)
    if size is None:
        [answer] = graph.session.run([output], tensors)
    else:  # It takes just so many rows at once, so the last batch is filled up with its last row.
        batches = np.minimum(np.arange(-(-len(rows) // size) * size), len(rows) - 1).reshape(-1, size)
        answers = [graph.session.run([output], {name: tensors[name][at] for name in tensors})[0] for at in batches]
        if isinstance(answers[0], list):
            answer = [row for each in answers for row in each][: len(rows)]
        else:
            answer = np.concatenate([each.reshape(size, -1) for each in answers])[: len(rows)]
    return pd.DataFrame(answer) if isinstance(answer, list) else answer  # A list maps labels to probabilities by row.


def dtype_of(slot: Any) -> np.dtype:
    name = slot.type.removeprefix("tensor(").removesuffix(")")
    return np.dtype(_DTYPES.get(name, name))


def _tensor(values: np.ndarray, slot: Any) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        tensor = np.ascontiguousarray(values, dtype=dtype_of(slot))
    if tensor.dtype.kind in "iub" and not (tensor == values).all():
        raise ValueError(f"its input {slot.name!r} takes only values of type {tensor.dtype}, and no missing values")
    return tensor.reshape(len(values), -1) if len(slot.shape) == 2 else tensor.reshape(-1)


def maker_of(graph: Any, name: str) -> Any:
    """The node that works out a value, behind those that only pass it on."""
    node = next((node for node in graph.node if name in node.output), None)
    return maker_of(graph, node.input[0]) if node is not None and node.op_type in PASSING_ON else node


def attributes_of(node: Any) -> dict[str, Any]:
    from onnx.helper import get_attribute_value

    return {each.name: get_attribute_value(each) for each in node.attribute}


def is_label(output: Any) -> bool:
    return not any(kind in output.type for kind in ("float", "double"))


def scores_among(outputs: list[Any]) -> Any:
    """The output to audit: probabilities, or else the first that is no label."""
    scores = [each for each in outputs if not is_label(each)] or outputs
    return next((each for each in scores if "prob" in each.name.lower() or "map" in each.type), scores[0])


def nodes_behind(graph: Any, name: str, given: str = "") -> list[Any]:
    """The nodes that a value is worked out by, in their order, if another value is given."""
    wanted, found = {name} - {given}, []
    for node in reversed(graph.node):
        if wanted.intersection(node.output):
            found.append(node)
            wanted |= set(node.input) - {given}
    return found[::-1]


def piece_of(stored: Any, nodes: list[Any], inputs: Any, output: str) -> Graph:
    """Some nodes of a model as a graph of their own."""
    from onnx import helper

    read = {name for node in nodes for name in node.input}
    weights = [each for each in stored.graph.initializer if each.name in read]
    last = helper.make_node("Identity", [output], [f"{output} as cut"])
    outputs = [helper.make_empty_tensor_value_info(last.output[0])]
    graph = helper.make_graph([*nodes, last], "piece", inputs, outputs, weights)
    versions = {
        "opset_imports": {each.domain: each for each in [helper.make_opsetid("", 13), *stored.opset_import]}.values()
    }
    model = helper.make_model(graph, **versions, ir_version=max(stored.ir_version, 4), functions=stored.functions)
    return Graph(model.SerializeToString())
