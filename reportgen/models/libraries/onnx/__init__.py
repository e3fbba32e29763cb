"""ONNX graphs, through onnxruntime."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError, describe
from reportgen.models.fitted import NUMBER, Fitted, InputSpec
from reportgen.models.libraries.base import other_job
from reportgen.models.libraries.onnx.graphs import (
    PASSING_ON,
    Graph,
    attributes_of,
    dtype_of,
    is_label,
    maker_of,
    run,
    scores_among,
)
from reportgen.subject.memory import Memory

_NUMBERING = ("ArgMax", "Greater", "GreaterOrEqual")
"""Operators that give a class's number from 0."""


def read_graph(path: Path) -> Graph:
    """With the weights that it keeps in other files, which onnxruntime would look for in the current folder."""
    import onnx

    graph = Graph(onnx.load(path, format="protobuf").SerializeToString())
    graph.session.get_inputs()  # A damaged file fails here, where the message can name it.
    return graph


def _graph_of(session: Any) -> Graph:
    """A session does not give up its weights, so they are read again from where it found them."""
    import onnx

    advice = "Give the path of its .onnx file, or a function that runs the session."
    try:
        if session._model_path:
            graph = read_graph(Path(session._model_path))
        else:
            stored, folder = onnx.load_from_string(session._model_bytes), "."
            with suppress(RuntimeError):  # The option is not set.
                option = "session.model_external_initializers_file_folder_path"
                folder = session.get_session_options().get_session_config_entry(option)
            onnx.load_external_data_for_model(stored, folder)
            graph = Graph(stored.SerializeToString())
        is_same = _answer_alike(graph.session, session)
    except Exception as error:
        raise InputError(f"is a session whose files cannot be read again: {describe(error)} {advice}") from error
    if not is_same:
        raise InputError(f"is a session whose files have changed since it was opened. {advice}")
    return graph


def _answer_alike(first: Any, second: Any) -> bool:
    """Whether two sessions answer alike, on made-up rows that lie over several orders of magnitude."""
    for scale in 1, 30, 1000:
        tensors = {}
        for slot in second.get_inputs():
            shape = [size if isinstance(size, int) and size > 0 else 8 for size in slot.shape]
            numbers = np.random.default_rng(0).random(shape) * (scale if dtype_of(slot).kind == "f" else 1)
            tensors[slot.name] = (numbers.astype(str) if "string" in slot.type else numbers).astype(dtype_of(slot))
        name = scores_among(second.get_outputs()).name
        try:
            expected = pd.DataFrame(second.run([name], tensors)[0])
        except Exception:  # It takes no such rows, as where an encoder insists on its levels.
            continue
        if not np.allclose(pd.DataFrame(first.run([name], tensors)[0]), expected, 1e-3, 1e-4, equal_nan=True):
            return False
    return True


def describe_onnx(model: Any) -> Fitted:
    import onnx

    graph = model if isinstance(model, Graph) else _graph_of(model)
    inputs, outputs = graph.session.get_inputs(), graph.session.get_outputs()
    widths = [each.shape[1] if len(each.shape) == 2 else 1 if len(each.shape) == 1 else 0 for each in inputs]
    if not all(isinstance(width, int) and width for width in widths) or (len(inputs) > 1 and set(widths) != {1}):
        raise InputError("must take one matrix of fixed width, or one input for each column. Wrap it in a function.")
    stored, scores = onnx.load_from_string(graph.content), scores_among(outputs)
    # skl2onnx gives a classifier probabilities, and keeps these names for models without a target.
    if stored.producer_name == "skl2onnx" and [each.name for each in outputs] == ["label", "scores"]:
        job = "outlier detection" if outputs[1].shape[1:] in ([], [1]) else "clustering"
        raise other_job(job, "its outputs are label and scores")
    makers = {each.name: maker_of(stored.graph, each.name) for each in outputs}
    # A label that no operator ties to classes may be anything, such as a band of a regression's value.
    label = next((each for each in filter(is_label, outputs) if _gives_class(stored.graph, makers[each.name])), None)
    if scores is label:
        raise InputError("gives labels but no probabilities. Export it again with its probabilities.")
    classes = _classes(stored.graph, makers[scores.name]) or (label and _classes(stored.graph, makers[label.name]))
    if classes and "map" in scores.type:
        classes = tuple(sorted(classes))  # As onnxruntime orders a map
    kinds = [InputSpec("levels", holder="text", missing="") if "string" in each.type else NUMBER for each in inputs]
    rivals = [each for each in outputs if not is_label(each)]
    return Fitted(
        graph,
        partial(run, graph, scores.name),
        "ONNX graph",
        names=tuple(each.name for each in inputs) if len(inputs) > 1 else None,
        specs=tuple(kinds * widths[0]),
        task="classification" if classes else None,
        classes=classes or None,
        decide=(lambda rows: np.ravel(run(graph, label.name, rows))) if label else None,
        notes=(f"Of its outputs, {scores.name} is audited.",) if len(rivals) > 1 else (),
        memories=partial(_memories, stored.graph, inputs[0].name) if len(inputs) == 1 else tuple,
        hash_state=lambda: graph.content,
    )


def _gives_class(graph: Any, node: Any) -> bool:
    return node is not None and (node.op_type in _NUMBERING or bool(_classes(graph, node)))


def _classes(graph: Any, node: Any) -> tuple[Any, ...]:
    """The labels that a classifier's or a ZipMap's node lists, or among which a node picks the likeliest."""
    from onnx.numpy_helper import to_array

    if node is None:
        return ()
    labels: Any = next((value for name, value in attributes_of(node).items() if name.startswith("classlabels_")), ())
    if node.op_type in ("ArrayFeatureExtractor", "Gather"):
        picker = maker_of(graph, node.input[1])
        lists = (each for each in graph.initializer if each.name == node.input[0])
        if picker is not None and picker.op_type == "ArgMax":
            labels = next((to_array(each).ravel().tolist() for each in lists), [])
    return tuple(label.decode() if isinstance(label, bytes) else label for label in labels)


def _memories(graph: Any, name: str) -> Iterator[Memory]:
    """From the scalers and trees that read the input as it comes."""
    for node in (node for node in graph.node if node.input[:1] == [name]):
        stated = attributes_of(node)
        if node.op_type in (*PASSING_ON[:2], "Imputer"):
            yield from _memories(graph, node.output[0])
        elif node.op_type == "Scaler" and len(stated.get("offset", ())) == len(stated.get("scale", ())) > 1:
            if any(stated["offset"]) and all(stated["scale"]):
                yield from Memory.of_columns("moments", stated["offset"], 1 / np.array(stated["scale"]))
        elif node.op_type.startswith("TreeEnsemble") and "nodes_values" in stated:
            splits = ~np.isin(stated["nodes_modes"], [b"LEAF", b"BRANCH_EQ", b"BRANCH_NEQ"])
            yield from Memory.of_splits(*(np.array(stated[f"nodes_{key}"])[splits] for key in ("featureids", "values")))
