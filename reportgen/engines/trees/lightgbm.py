"""Reading LightGBM's trees from its text form, which is written and parsed far faster than its JSON."""

from functools import partial
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines import links
from reportgen.engines.base import Unsuited
from reportgen.engines.steps import Chain
from reportgen.engines.trees.ensemble import Ensemble, Tree, codes_in, declared_levels

_TINY = float(np.float32(1e-35))
"""LightGBM counts anything this small as zero."""
_ON_LEVELS, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8
"""The bits of a split's `decision_type`."""


def read(chain: Chain) -> Ensemble:
    booster = getattr(chain.model, "booster_", chain.model)
    text = booster.model_to_string().partition("\nend of trees")[0]
    header, *blocks = (dict(line.partition("=")[::2] for line in part.splitlines()) for part in text.split("\nTree="))
    outputs = int(header["num_tree_per_iteration"])
    scale = outputs / len(blocks) if "average_output" in header else 1.0
    trees = [_tree(block, scale, position % outputs) for position, block in enumerate(blocks)]
    zero_is_missing = {
        int(position)
        for block in blocks
        for position, kind in zip(block["split_feature"].split(), block["decision_type"].split(), strict=True)
        if int(kind) & (_ZERO_IS_MISSING | _ON_LEVELS) == _ZERO_IS_MISSING
    }

    def see(values: Floats, position: int) -> Floats:
        return np.where(np.abs(values) <= _TINY, np.nan if position in zero_is_missing else 0.0, values)

    declared = declared_levels(chain.table(chain.sample))
    levels = dict(zip(declared, booster.pandas_categorical or declared.values(), strict=False))
    return Ensemble(trees, np.zeros(outputs), _link(*header.get("objective", "custom").split()), levels, see)


def _tree(block: dict[str, str], scale: float, output: int) -> Tree:
    if block.get("is_linear") == "1":
        raise Unsuited("the leaves hold linear models")

    def numbers(key: str, kind: type = np.int64) -> Any:
        return np.array(block.get(key, "").split(), dtype=kind)

    leaves, thresholds, kinds = numbers("leaf_value", float), numbers("threshold", float), numbers("decision_type")
    on_levels = kinds & _ON_LEVELS > 0
    # Where a split has no rule for missing values, they count as zero.
    missing_go_right = np.where(
        kinds & (_ZERO_IS_MISSING | _NAN_IS_MISSING), kinds & _DEFAULT_LEFT == 0, thresholds < 0
    )
    sets = {}
    if on_levels.any():
        stored = np.split(numbers("cat_threshold"), numbers("cat_boundaries")[1:-1])
        sets = {node: codes_in(stored[int(thresholds[node])]) for node in np.flatnonzero(on_levels).tolist()}

    def then_leaves(at_splits: Any, filler: int = 0) -> Any:
        return np.concatenate([at_splits, np.full(len(leaves), filler, dtype=at_splits.dtype)])

    left, right = (np.where(side < 0, len(kinds) + ~side, side) for side in map(numbers, ("left_child", "right_child")))
    return Tree(
        inputs=then_leaves(numbers("split_feature")),
        left=then_leaves(left, -1),
        right=then_leaves(right, -1),
        thresholds=then_leaves(thresholds),
        missing_go_right=then_leaves(missing_go_right | on_levels),
        values=np.concatenate([np.zeros(len(kinds)), leaves * scale])[:, None],
        output=output,
        sets=sets,
    ).mirrored_at_sets()


def _link(objective: str, *options: str) -> links.Link | None:
    if "sqrt" in options:
        return lambda raw: raw * np.abs(raw)
    slope = float(dict(option.partition(":")[::2] for option in options).get("sigmoid", 1))
    match objective:
        case "binary" | "multiclassova" | "cross_entropy":
            return partial(links.sigmoid, slope=slope)
        case "multiclass":
            return links.softmax
        case "poisson" | "gamma" | "tweedie":
            return np.exp
        case "cross_entropy_lambda":
            return partial(np.logaddexp, 0)
    return None
