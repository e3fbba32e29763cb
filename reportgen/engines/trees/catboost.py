"""Reading CatBoost's trees from its JSON export."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines import links
from reportgen.engines.base import Unsuited
from reportgen.engines.trees.form import Ensemble, Tree, in_float32

_LINKS: dict[str, links.Link] = {
    "Logloss": links.sigmoid,
    "CrossEntropy": links.sigmoid,
    "MultiClass": links.softmax,
    "MultiClassOneVsAll": links.sigmoid,
    "Poisson": np.exp,
    "Tweedie": np.exp,
}

_Split = tuple[int, float, bool]
"""An input, its threshold, and whether gaps go right."""


def read(model: Any, *_: Any) -> Ensemble:
    if model.get_cat_feature_indices() or model.get_text_feature_indices() or model.get_embedding_feature_indices():
        raise Unsuited("CatBoost turns its categorical features into target statistics")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json")
        stored = json.loads(path.read_bytes())
    scale, bias = stored["scale_and_bias"]
    features = stored["features_info"]["float_features"]

    def split(test: dict[str, Any]) -> _Split:
        feature = features[test["float_feature_index"]]
        return feature["flat_feature_index"], test["border"], feature["nan_value_treatment"] == "AsTrue"

    trees = [
        _symmetric(list(map(split, tree["splits"] or [])), np.reshape(tree["leaf_values"], (-1, len(bias))) * scale)
        for tree in stored.get("oblivious_trees", [])
    ]
    for root in stored.get("trees", []):
        nodes, splits, left = [root], [], []
        for node in nodes:
            splits.append(split(node["split"]) if "split" in node else (0, 0.0, False))
            left.append(len(nodes) if "split" in node else -1)
            nodes += [node["left"], node["right"]] if "split" in node else []
        values = np.array([np.broadcast_to(node.get("value", 0.0), len(bias)) for node in nodes])
        trees.append(_tree(np.array(splits), np.array(left), values * scale))
    loss = model.get_all_params()["loss_function"].partition(":")[0]
    return Ensemble(trees, np.array(bias, dtype=float), _LINKS.get(loss), {}, in_float32)


def _symmetric(splits: list[_Split], leaves: Floats) -> Tree:
    """A tree with one split for each level, written out in full. The last split gives a leaf's highest bit."""
    inner = len(leaves) - 1
    tests = np.array([*reversed(splits), (0, 0.0, False)]).repeat(2 ** np.arange(len(splits) + 1), axis=0)
    left = np.concatenate([2 * np.arange(inner) + 1, np.full(len(leaves), -1)])
    return _tree(tests, left, np.concatenate([leaves[:inner], leaves]))


def _tree(splits: Floats, left: Any, values: Floats) -> Tree:
    return Tree(splits[:, 0].astype(np.int64), left, left + 1, in_float32(splits[:, 1]), splits[:, 2] > 0, values)
