"""ONNX graphs, through onnxruntime."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.inputs.models.fitted import NUMBER, Fitted, Need

_DTYPES = {
    "float": np.float32,
    "double": np.float64,
    "string": object,
    "bool": bool,
    "int64": np.int64,
    "int32": np.int32,
}


@dataclass
class Graph:
    """A graph as a function. It travels to a worker as its bytes, since a session cannot."""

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

    @cached_property
    def output(self) -> Any:
        """A classifier's graph gives labels first and then probabilities."""
        outputs = self.session.get_outputs()
        return next((each for each in outputs if "prob" in each.name or "map" in each.type), outputs[0])

    def __call__(self, rows: Any) -> Any:
        inputs = self.session.get_inputs()
        parts = [rows] if isinstance(rows, np.ndarray) else [cells.to_numpy() for _, cells in rows.items()]
        feed = {each.name: _tensor(part, each) for each, part in zip(inputs, parts, strict=True)}
        [answer] = self.session.run([self.output.name], feed)
        return pd.DataFrame(answer) if isinstance(answer, list) else answer  # A list maps labels to probabilities.


def _tensor(values: np.ndarray, slot: Any) -> np.ndarray:
    dtype = _DTYPES[slot.type.removeprefix("tensor(").removesuffix(")")]
    if dtype in (bool, np.int64, np.int32) and not (values.astype(float) % 1 == 0).all():
        raise ValueError(f"its input {slot.name!r} takes whole numbers only, and no gaps")
    tensor = np.ascontiguousarray(values, dtype=dtype)
    return tensor.reshape(len(values), -1) if len(slot.shape) == 2 else tensor.reshape(-1)


def describe_onnx(model: Any) -> Fitted:
    if not isinstance(model, Graph):
        model = Graph(model._model_bytes or Path(model._model_path).read_bytes())
    inputs = model.session.get_inputs()
    widths = [each.shape[1] if len(each.shape) == 2 else 1 if len(each.shape) == 1 else 0 for each in inputs]
    if not all(isinstance(width, int) and width for width in widths) or (len(inputs) > 1 and set(widths) != {1}):
        raise InputError("must take one matrix of fixed width, or one input for each column. Wrap it in a function.")
    kinds = [Need("levels", holder="text", gap="") if "string" in each.type else NUMBER for each in inputs]
    classifies = len(model.session.get_outputs()) > 1 and model.output.name != model.session.get_outputs()[0].name
    return Fitted(
        None,
        model,
        "ONNX graph",
        names=tuple(each.name for each in inputs) if len(inputs) > 1 else None,
        needs=tuple(kinds * widths[0]),
        task="classification" if classifies else None,
        essence=model.content,
    )
