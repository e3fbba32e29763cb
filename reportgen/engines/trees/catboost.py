"""Reading CatBoost's trees from its JSON export."""

import json
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.arrays import Floats, Ints
from reportgen.engines import links
from reportgen.engines.base import Unsuited
from reportgen.engines.steps import Chain
from reportgen.engines.trees.ensemble import Ensemble, Tree, in_float32


class _Node(NamedTuple):
    """The test at a split. A leaf keeps the defaults."""

    input: int = 0
    threshold: float = 0.0
    missing_go_right: bool = False
    level: int = -1
    """For a split on one level, its code."""


def read(chain: Chain) -> Ensemble:
    model = chain.model
    table = pd.DataFrame(chain.table(_with_every_level(chain)))
    stored = _export(model, table)
    features, (scale, bias) = stored["features_info"], stored["scale_and_bias"]
    levels = {position: table.iloc[:, position].unique().tolist() for position in model.get_cat_feature_indices()}
    hashes = {each["value"]: each["hash"] % 2**32 for each in features.get("cat_features_hash", [])}
    codes = {(position, hashes[str(level)]): code for position in levels for code, level in enumerate(levels[position])}

    def split(test: dict[str, Any]) -> _Node:
        if test["split_type"] == "FloatFeature" and "float_feature_index" in test:
            feature = features["float_features"][test["float_feature_index"]]
            return _Node(feature["flat_feature_index"], test["border"], feature["nan_value_treatment"] == "AsTrue")
        if test["split_type"] != "OneHotFeature":
            raise Unsuited("the model splits on statistics of its categorical or text features")
        position = features["categorical_features"][test["cat_feature_index"]]["flat_feature_index"]
        if (code := codes.get((position, test["value"] % 2**32))) is None:
            raise Unsuited("the model splits on a level that is not among those seen here")
        return _Node(position, level=code)

    trees = [
        _symmetric(list(map(split, tree["splits"] or [])), np.reshape(tree["leaf_values"], (-1, len(bias))) * scale)
        for tree in stored.get("oblivious_trees", [])
    ]
    for root in stored.get("trees", []):
        nodes, splits, left = [root], [], []
        for node in nodes:
            splits.append(split(node["split"]) if "split" in node else _Node())
            left.append(len(nodes) if "split" in node else -1)
            nodes += [node["left"], node["right"]] if "split" in node else []
        values = np.array([np.broadcast_to(node.get("value", 0.0), len(bias)) for node in nodes])
        trees.append(_tree(np.array(splits), np.array(left), values * scale))
    return Ensemble(
        trees, np.array(bias, dtype=float), _link(model, stored["model_info"], len(bias)), levels, in_float32
    )


def _link(model: Any, info: dict[str, Any], scores: int) -> links.Link | None:
    if hasattr(model, "predict_proba") or len(model.classes_):
        return links.sigmoid if scores == 1 else links.softmax
    # A sum of models has no parameters, and keeps its loss beside them.
    loss = info.get("params", {}).get("loss_function") or json.loads(info.get("loss_function", "{}"))
    return np.exp if loss.get("type") in ("Poisson", "Tweedie") else None


def _with_every_level(chain: Chain) -> Floats:
    """The sample, with each level in turn in the features that CatBoost takes as categorical."""
    counts = np.array(chain.predictor.level_counts)
    columns = [column for column in chain.features[chain.model.get_cat_feature_indices()] if counts[column]]
    more = chain.sample[:1].repeat(counts[columns].max(initial=0), axis=0)
    more[:, columns] = np.arange(len(more))[:, None] % counts[columns]
    return np.concatenate([chain.sample, more])


def _export(model: Any, table: pd.DataFrame) -> Any:
    """The model keeps only hashes of its levels, and its export gives those of the levels in a table."""
    from catboost import Pool

    categorical = model.get_cat_feature_indices()
    pool = Pool(table, cat_features=categorical, thread_count=1) if categorical else None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json", pool=pool)
        return json.loads(path.read_bytes())


def _symmetric(splits: list[_Node], leaves: Floats) -> Tree:
    """A tree with one split for each depth, written out in full. The last split gives a leaf's highest bit."""
    inner = len(leaves) - 1
    tests = np.array([*reversed(splits), _Node()]).repeat(2 ** np.arange(len(splits) + 1), axis=0)
    left = np.concatenate([2 * np.arange(inner) + 1, np.full(len(leaves), -1)])
    return _tree(tests, left, np.concatenate([leaves[:inner], leaves]))


def _tree(splits: Floats, left: Ints, values: Floats) -> Tree:
    inputs, thresholds, missing_go_right, levels = splits.T
    sets = {node: np.array([int(levels[node])]) for node in np.flatnonzero(levels >= 0).tolist()}
    return Tree(inputs.astype(np.int64), left, left + 1, in_float32(thresholds), missing_go_right > 0, values, 0, sets)
