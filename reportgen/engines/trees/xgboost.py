"""Reading XGBoost's trees from its JSON form."""

import json
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines import links
from reportgen.engines.base import Unsuited
from reportgen.engines.steps import Chain
from reportgen.engines.structural import InputLevels
from reportgen.engines.trees.ensemble import Ensemble, Tree, declared_levels, in_float32


def read(chain: Chain) -> Ensemble:
    model, table = chain.model, chain.table(chain.sample)
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    learner = json.loads(booster.save_raw("json"))["learner"]
    gradient_booster = learner["gradient_booster"]
    stored = gradient_booster.get("gbtree", gradient_booster)["model"]
    if "trees" not in stored:
        raise Unsuited("the model holds no trees")
    # After early stopping the booster keeps the later trees, but predictions stop at the best round.
    best = learner["attributes"].get("best_iteration")
    count = len(stored["trees"]) if best is None else stored["iteration_indptr"][: int(best) + 2][-1]
    scales = stored.get("weight_drop") or gradient_booster.get("weight_drop") or [1.0] * count
    trees = list(map(_tree, stored["trees"][:count], scales, stored["tree_info"]))

    parameters = learner["learner_model_param"]
    base = in_float32(np.array(parameters["base_score"].strip("[]").split(","), dtype=float))
    link, base = _link(learner["objective"]["name"], np.broadcast_to(base, max(1, int(parameters["num_class"]))))
    missing = np.float32(getattr(model, "missing", np.nan))

    def see(values: Floats, _: int) -> Floats:
        rounded = in_float32(values)
        return np.where(rounded == missing, np.nan, rounded)

    return Ensemble(trees, base, link, _levels(booster, stored, table), see, absent=np.nan, coarse=True)


def _tree(tree: dict[str, Any], scale: float, output: int) -> Tree:
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    conditions = in_float32(np.array(tree["split_conditions"]))
    width = int(tree["tree_param"]["size_leaf_vector"])
    if width <= 1:
        values = conditions[:, None]
    elif "leaf_weights" in tree:
        values = in_float32(np.reshape(tree["leaf_weights"], (-1, width)))[np.where(left < 0, right, 0)]
    else:
        values = in_float32(np.reshape(tree["base_weights"], (-1, width)))
    spans = zip(tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True)
    return Tree(
        inputs=np.array(tree["split_indices"]),
        left=left,
        right=right,
        # A number equal to the condition goes right too.
        thresholds=np.nextafter(conditions, -np.inf),
        missing_go_right=np.array(tree["default_left"]) == 0,
        values=values * scale,
        output=output,
        sets={node: np.array(tree["categories"][start : start + size]) for node, start, size in spans},
    )


def _link(objective: str, base: Floats) -> tuple[links.Link | None, Floats]:
    """The link, and the base score on the raw scale."""
    match objective:
        case "binary:logistic" | "reg:logistic":
            return links.sigmoid, np.log(base / (1 - base))
        case "count:poisson" | "reg:gamma" | "reg:tweedie":
            return np.exp, np.log(base)
        case "multi:softprob" | "multi:softmax":
            return links.softmax, base
    return None, base


def _levels(booster: Any, stored: dict[str, Any], table: Any) -> InputLevels:
    """A model that kept its training levels goes by them, and any other by the codes of the table's own dtypes."""
    declared = declared_levels(table)
    if not declared or not stored.get("cats", {}).get("enc"):
        return declared
    kept = booster.get_categories(export_to_arrow=True).to_arrow()
    return {position: kept[position][1].to_pylist() for position in declared}
