"""The three ONNX operators for tree ensembles, as the tree engine takes them."""

from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.arrays import Flags, Floats, Ints
from reportgen.engines.base import Unsuited
from reportgen.engines.links import Link
from reportgen.engines.structure import Ensemble, Tree
from reportgen.models.libraries.onnx.graphs import attributes_of

_MODES = (
    b"BRANCH_LEQ",
    b"BRANCH_LT",
    b"BRANCH_GTE",
    b"BRANCH_GT",
    b"BRANCH_EQ",
    b"BRANCH_NEQ",
    b"BRANCH_MEMBER",
    b"LEAF",
)
_LEQ, _LT, _GTE, _GT, _EQ, _NEQ, _MEMBER, _LEAF = range(len(_MODES))
_AVERAGE, _SUM = (0, b"AVERAGE"), (1, b"SUM")


class Nodes(NamedTuple):
    """The nodes of all trees in one list."""

    roots: Ints
    modes: Ints
    inputs: Ints
    values: Floats
    missing_is_true: Flags
    children: Ints
    """Shaped (nodes, 2): where a row goes if the test holds, and if it does not."""
    members: dict[int, list[float]]
    weights: Any
    """Shaped (nodes, scores), and perhaps sparse."""
    base: Floats

    @staticmethod
    def of(node: Any) -> "Nodes":
        stated = _arrays(node)
        nodes = _of_opset_5(stated) if node.op_type == "TreeEnsemble" else _of_earlier_opsets(stated)
        aggregate = stated.get("aggregate_function", _SUM[0])
        if aggregate not in (*_AVERAGE, *_SUM):
            raise Unsuited("the graph takes the least or the greatest of its trees' leaves")
        return nodes._replace(weights=nodes.weights / len(nodes.roots)) if aggregate in _AVERAGE else nodes


def _arrays(node: Any) -> dict[str, Any]:
    from onnx import TensorProto, numpy_helper

    def plain(value: Any) -> Any:
        if isinstance(value, TensorProto):
            return numpy_helper.to_array(value)
        return np.array(value) if isinstance(value, list) else value

    return {name.removesuffix("_as_tensor"): plain(value) for name, value in attributes_of(node).items()}


def _of_earlier_opsets(stated: dict[str, Any]) -> Nodes:
    """A node is known by its tree and its number there, and each tree's root is listed first."""
    trees, prefix = stated["nodes_treeids"], "class" if "class_ids" in stated else "target"
    modes, index = pd.Index(_MODES).get_indexer(stated["nodes_modes"]), pd.Index(trees << 32 | stated["nodes_nodeids"])
    children = [index.get_indexer(trees << 32 | stated[f"nodes_{way}nodeids"]) for way in ("true", "false")]
    leaves = index.get_indexer(stated[f"{prefix}_treeids"] << 32 | stated[f"{prefix}_nodeids"])
    scores = stated[f"{prefix}_ids"]
    width = stated.get("n_targets") or sum(len(each) for name, each in stated.items() if "classlabels" in name)
    if prefix == "class" and width == 2 and np.ptp(scores) == 0:  # The one score is that of the second class.
        scores, width = 0 * scores, 1
    weights = sparse.csr_array((stated[f"{prefix}_weights"], (leaves, scores)), (len(trees), width), np.float64)
    base = np.zeros(width) + stated.get("base_values", np.zeros(1))[-width:]
    missing = np.resize(stated.get("nodes_missing_value_tracks_true", 0), len(trees)) > 0
    roots = np.flatnonzero(np.diff(trees, prepend=trees[0] - 1))
    tests = stated["nodes_featureids"], stated["nodes_values"], missing
    return Nodes(roots, modes, *tests, np.column_stack(children), {}, weights, base)


def _of_opset_5(stated: dict[str, Any]) -> Nodes:
    """The leaves are listed apart, and may be shared. So each branch gets a leaf of its own, behind the splits."""
    count, modes = len(stated["nodes_modes"]), stated["nodes_modes"]
    places, at_leaf = (
        np.column_stack([stated[f"nodes_{way}{key}"] for way in ("true", "false")]) for key in ("nodeids", "leafs")
    )
    leaves = places[at_leaf > 0]
    own = places[at_leaf > 0] = count + np.arange(len(leaves))
    cells = stated["leaf_weights"][leaves], (own, stated["leaf_targetids"][leaves])
    weights = sparse.csr_array(cells, (count + len(leaves), stated["n_targets"]), np.float64)
    listed = stated.get("membership_values", np.empty(0))
    sets = (each[~np.isnan(each)].tolist() for each in np.split(listed, np.flatnonzero(np.isnan(listed))))
    members = dict(zip(np.flatnonzero(modes == _MEMBER).tolist(), sets, strict=False))
    missing = np.resize(stated.get("nodes_missing_value_tracks_true", 0), count) > 0
    pad = partial(np.pad, pad_width=(0, len(leaves)))
    tests = pad(stated["nodes_featureids"]), pad(stated["nodes_splits"]), pad(missing)
    modes, children = np.append(modes, [_LEAF] * len(leaves)), np.pad(places, ((0, len(leaves)), (0, 0)))
    return Nodes(stated["tree_roots"], modes, *tests, children, members, weights, np.zeros(stated["n_targets"]))


def ensemble_of(nodes: Nodes, link: Link | None) -> Ensemble:
    """A test of equality reads an input in its own way, as a place among all the values that such tests name."""
    modes, values, width = nodes.modes, nodes.values.astype(np.float64), int(nodes.inputs.max()) + 1
    children, members = _with_chains_as_sets(nodes)
    levels = pd.Index(sorted({each for own in members.values() for each in own}), dtype=np.float64)
    inputs = nodes.inputs + width * np.isin(modes, (_EQ, _NEQ, _MEMBER))
    thresholds = np.where(np.isin(modes, (_LT, _GTE)), np.nextafter(values, -np.inf), values)
    true_is_right = np.isin(modes, (_GTE, _GT, _EQ, _MEMBER))
    missing_go_right = (nodes.missing_is_true | (modes == _NEQ)) == true_is_right
    children = np.where(true_is_right[:, None], children[:, ::-1], children)

    order, bounds = _tree_by_tree(nodes.roots, children, modes != _LEAF)
    places = np.zeros(len(modes), dtype=np.int64)
    places[order] = np.arange(len(order)) - bounds[:-1].repeat(np.diff(bounds))
    left, right = np.where(modes[:, None] == _LEAF, -1, places[children]).T
    leaves, outputs = _leaves(nodes.weights[order], bounds)
    codes = {level: code for code, level in enumerate(levels)}
    trees = []
    for (start, stop), output in zip(pairwise(bounds), outputs, strict=True):
        own = order[start:stop]
        tested = np.flatnonzero(inputs[own] >= width)
        sets = {int(at): np.array([codes[each] for each in members[own[at]]], dtype=np.int64) for at in tested}
        arrays = inputs[own], left[own], right[own], thresholds[own], missing_go_right[own]
        trees.append(Tree(*arrays, leaves[start:stop], output, sets))

    def see(numbers: Floats, reading: int) -> Floats:
        return numbers if reading < width else np.where(np.isnan(numbers), np.nan, levels.get_indexer(numbers))

    return Ensemble(trees, nodes.base, link, see=see, coarse=True, sources=[*range(width)] * 2)


def _with_chains_as_sets(nodes: Nodes) -> tuple[Ints, dict[int, list[float]]]:
    """Before opset 5, a split on several levels is a chain of tests of equality, which lead to the same node."""
    children, inputs, is_equality = nodes.children.copy(), nodes.inputs, nodes.modes == _EQ
    singles = np.flatnonzero(is_equality | (nodes.modes == _NEQ)).tolist()
    members = nodes.members | {at: [nodes.values[at]] for at in singles}
    following = children[:, 1]
    goes_on = is_equality & is_equality[following] & (inputs == inputs[following])
    goes_on &= (children[:, 0] == children[following, 0]) & (nodes.missing_is_true >= nodes.missing_is_true[following])
    for first in np.setdiff1d(np.flatnonzero(goes_on), following[goes_on]):
        last = first
        while goes_on[last] and len(members[first]) <= len(members):
            last = nodes.children[last, 1]
            members[first].append(nodes.values[last])
        children[first, 1] = nodes.children[last, 1]
    return children, members


def _tree_by_tree(roots: Ints, children: Ints, is_split: Flags) -> tuple[Ints, Ints]:
    """The nodes that the roots lead to, each tree's together and its root first; and where each tree starts."""
    fronts, owners, is_reached = [roots], [np.arange(len(roots))], np.zeros(len(children), dtype=bool)
    while len(front := fronts[-1]):
        if is_reached[front].any() or len(np.unique(front)) < len(front):
            raise Unsuited("the graph's trees share some of their nodes")
        is_reached[front] = True
        fronts.append(children[front[is_split[front]]].ravel())
        owners.append(owners[-1][is_split[front]].repeat(2))
    trees = np.concatenate(owners)
    return np.concatenate(fronts)[np.argsort(trees, kind="stable")], np.append(0, np.cumsum(np.bincount(trees)))


def _leaves(weights: Any, bounds: Ints) -> tuple[Floats, list[int]]:
    """What each node adds, and from which score on each tree does. A booster's tree adds to one class alone."""
    cells = sparse.coo_array(weights)
    trees, outputs = np.searchsorted(bounds, cells.row, side="right") - 1, np.zeros(len(bounds) - 1, dtype=np.int64)
    outputs[trees] = cells.col
    if (outputs[trees] == cells.col).all():
        return cells.sum(axis=1).reshape(-1, 1), outputs.tolist()
    return cells.toarray(), [0] * len(outputs)
