"""LightGBM's wrappers and boosters."""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import pairwise, starmap
from pathlib import Path
from typing import Any, Literal

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines import links
from reportgen.engines.base import Unsuited
from reportgen.engines.structure import Chain, Ensemble, Tree, codes_in, declared_levels
from reportgen.errors import InputError
from reportgen.models.fitted import NUMBER, Fitted, InputSpec, Offset
from reportgen.models.libraries.base import (
    exercise,
    gain_importance,
    is_from,
    main_parameters,
    objective_of,
    other_job,
    own_method,
    real_names,
    require_sound,
    stopped_early,
)
from reportgen.subject.memory import Leaves, Memory

FILE_START = rb"tree\r?\n"
BOOSTER_CLASS, OPTIONAL_IMPORTS = "Booster", "sklearn pandas dask pyarrow matplotlib polars"
_OF_ROUNDS = r"early_stopping|n_iter|max_iter|nrounds|num_(iteration|tree|round|boost_round)"
_OF_VALUES = ("regression", "huber", "fair", "poisson", "quantile", "mape", "gamma", "tweedie")
_OF_TREES = ("num_leaves", "split_feature", "threshold", "decision_type", "left_child", "right_child", "leaf_value")
_TINY = float(np.float32(1e-35))
"""LightGBM counts anything this small as zero."""
_ON_LEVELS, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8
"""The bits of a split's `decision_type`."""


def load(path: Path) -> Any:
    from lightgbm import Booster

    text = path.read_text(encoding="utf-8")
    # LightGBM would take the trees that are left for the whole model, and miss the levels that come last.
    if "\nend of trees" not in text or ("\nparameters:" in text and "\nend of parameters" not in text):
        raise ValueError("the file is cut short")
    return Booster(model_str=text)


def check(booster: Any) -> None:
    """Each leaf and each split but the root is a child once. Leaves count down from -1."""
    for block in _blocks(booster)[1:]:
        if (leaves := int(block["num_leaves"])) > 1:
            children = list(map(int, f"{block['left_child']} {block['right_child']}".split()))
            features = np.array(block["split_feature"].split(), dtype=int)
            require_sound(features, booster.num_feature(), children, [*range(-leaves, 0), *range(1, leaves - 1)])
    exercise(booster.predict, booster.num_feature())


def on_one_thread(model: Any) -> Any:
    """Only a wrapper keeps a number of threads, so the trees, which are slow to copy, are shared."""
    trees = getattr(model, "_Booster", None)
    return deepcopy(model, {id(trees): trees}).set_params(n_jobs=1) if hasattr(model, "n_jobs") else model


def unfitted(model: Any) -> Any:
    parameters = {name: each for name, each in model.get_params().items() if not name.startswith("verbos")}
    if model.__sklearn_is_fitted__() and model.best_iteration_:
        parameters = {name: each for name, each in parameters.items() if not re.match(_OF_ROUNDS, name)}
        parameters["n_estimators"] = model.best_iteration_
    return type(model)(**parameters | {"n_jobs": 1, "verbose": -1})


def fit_arguments(model: Any) -> dict[str, Any]:
    """What a wrapper's fit was told that no parameter can say."""
    declared = model.booster_.params.get("categorical_column")
    return {"categorical_feature": declared} if declared else {}


def _blocks(booster: Any, rounds: int | None = None) -> list[dict[str, str]]:
    """The header and each tree, from its text form, which is written and parsed far faster than its JSON."""
    text = booster.model_to_string(num_iteration=rounds).partition("\nend of trees")[0]
    return [dict(line.partition("=")[::2] for line in part.splitlines()) for part in text.split("\nTree=")]


def _numbers(block: dict[str, str], key: str, kind: type = np.int64) -> Any:
    return np.fromstring(block.get(key, "").strip(), dtype=kind, sep=" ")


def describe(model: Any) -> Fitted:
    wrapped = hasattr(model, "get_params")
    booster = model.booster_ if wrapped else model
    keys = "objective|feature_infos|categorical_feature|shrinkage|alpha|tweedie_variance_power|bagging_fr\\w+"
    pattern = rf"^\[?({keys})(?:=|: )(.*?)\]?$"
    stated = dict(re.findall(pattern, booster.model_to_string(num_iteration=1), re.MULTILINE)[::-1])
    objective = stated.get("objective", "custom").split()[0]
    if objective in ("lambdarank", "rank_xendcg"):
        raise other_job("ranking", objective)
    is_classifier = hasattr(model, "predict_proba")
    if is_classifier and objective == "custom" and is_from(model.predict_proba, "lightgbm"):
        raise InputError(
            "gives raw scores and no probabilities, since it has a custom objective. "
            "Give a function that turns them into probabilities."
        )
    declared = [int(place) for place in re.findall(r"\d+", stated.get("categorical_feature", ""))]
    ranges, categories = stated["feature_infos"].split(), booster.pandas_categorical
    specs = tuple(
        InputSpec("levels") if place in declared or re.fullmatch(r"[-\d:]+", span) else NUMBER
        for place, span in enumerate(ranges)
    )
    # The mean goes into the first tree, which is then marked as unshrunk, only where there is no init_score.
    starts_at_mean = stated.get("shrinkage") == "1"
    sampled = float(stated["bagging_fraction"]) if int(stated.get("bagging_freq", 0)) else 1.0
    best = booster.best_iteration  # LightGBM's own predict stops there, and its files end there.
    return Fitted(
        model,
        own_method(model, "predict_proba" if is_classifier else "predict", "lightgbm", num_threads=1),
        type(model).__name__ if wrapped else "LightGBM Booster",
        names=real_names(booster.feature_name(), "Column_{}"),
        specs=specs,
        task="classification" if is_classifier else _task(objective),
        objective=_objective(objective, stated),
        offset=Offset(False if starts_at_mean else None) if _link(objective) is np.exp else None,
        classes=tuple(model.classes_.tolist()) if is_classifier and hasattr(model, "classes_") else None,
        decide=own_method(model, "predict", "lightgbm", num_threads=1) if is_classifier else None,
        parameters=main_parameters(
            {"objective": objective, "rounds": best if best > 0 else booster.current_iteration()}
            | {name: booster.params.get(name) for name in ("boosting", "learning_rate", "num_leaves", "max_depth")}
        ),
        notes=(stopped_early(best),) if best > 0 else (),
        importance=gain_importance(booster.feature_importance("gain")),
        place_levels=partial(_place_levels, specs, ranges, categories) if categories else None,
        hash_state=lambda: (booster.model_to_string().partition("\nparameters:")[0], categories),
        memories=lambda: [Memory(place, "range", _ends(span)) for place, span in enumerate(ranges) if span[0] == "["],
        imprint=partial(_imprint, booster, sampled),
    )


def _imprint(booster: Any, sampled: float, inputs: Any, trees: int) -> list[Leaves]:
    rounds = min(-(-trees // booster.num_model_per_iteration()), booster.current_iteration())
    reached = booster.predict(inputs, num_iteration=rounds, pred_leaf=True, num_threads=1)
    reached, blocks = reached.toarray() if hasattr(reached, "toarray") else reached, _blocks(booster, rounds)[1:]
    first = _numbers(blocks[0], "leaf_value", float)
    return [
        Leaves(leaves, _numbers(block, "leaf_count", float), None if at else first, sampled)
        for at, (leaves, block) in enumerate(zip(reached.T, blocks, strict=True))
        if int(block["num_leaves"]) > 1
    ]


def _task(objective: str) -> Literal["regression", "classification"] | None:
    """Any other objective, such as a custom one, leaves the task to the target."""
    if objective.startswith(("binary", "multiclass")):
        return "classification"
    return "regression" if objective.startswith(_OF_VALUES) else None


def _objective(name: str, stated: dict[str, str]) -> str | None:
    """A file may lack the parameters, and with them the power or the level."""
    if _task(name) != "regression" or (name in ("tweedie", "quantile") and "alpha" not in stated):
        return None
    return objective_of(name, power=stated.get("tweedie_variance_power"), levels=stated.get("alpha"))


def _place_levels(
    specs: Sequence[InputSpec], ranges: Sequence[str], lists: Sequence[list[Any]], values: Sequence[Sequence[Any]]
) -> tuple[InputSpec, ...]:
    """LightGBM keeps the levels of its category columns in their order, but not which columns those were.

    Its own mark does not tell: an ordered category lacks it, and whole numbers can have it. But it keeps the range of
    what it saw in each column, which for a category are the codes.
    """
    import pandas as pd

    from reportgen.data.values.levels import LevelIndex
    from reportgen.data.values.numbers import is_missing_text

    typed = [place for place, each in enumerate(values) if isinstance(each, pd.Categorical)]
    filled = [[value for value in each if not is_missing_text(str(value))] for each in values]
    numbers = [pd.to_numeric(pd.Series(each, dtype=object), errors="coerce").to_numpy(float) for each in filled]
    indexes, seen = list(map(LevelIndex, lists)), list(map(_seen, ranges))
    fewest_levels = [np.inf if (each % 1).any() or (each < 0).any() else each.max(initial=-1) + 1 for each in seen]
    as_numbers = list(map(_misfit, numbers, seen))

    def codes(which: int, place: int) -> Floats:
        return np.array(list(map(indexes[which].find, filled[place])), dtype=float)

    def cost(which: int, place: int) -> float:
        """How much worse the column fits what the booster saw as these levels than as plain numbers."""
        if fewest_levels[place] > len(lists[which]):
            return np.inf
        unused_levels = 1 - max(fewest_levels[place], 1) / len(lists[which])
        # Where the values leave it open, the table's own dtype settles it, then the mark, then the number of levels.
        hints = (
            0.05 * isinstance(values[place], pd.Categorical)
            + 0.02 * (specs[place].kind == "levels")
            - 0.01 * unused_levels
        )
        return _misfit(codes(which, place), seen[place]) - as_numbers[place] - float(hints)

    # Of thousands of category columns most share their levels.
    firsts: dict[str, int] = {}
    alike = [firsts.setdefault(repr(levels), which) for which, levels in enumerate(lists)]
    distinct = {which: [cost(which, place) for place in range(len(specs))] for which in firsts.values()}
    costs = np.array([distinct[which] for which in alike])
    if len(typed) == len(lists) and np.isfinite(costs[range(len(lists)), typed]).all():
        costs[range(len(lists)), typed] -= 2
    places, from_the_end = _cheapest_rising(costs), _cheapest_rising(costs[::-1, ::-1])
    rivals = [len(specs) - 1 - place for place in reversed(from_the_end)]

    def as_seen(chosen: list[int], place: int) -> Floats:
        return codes(chosen.index(place), place) if place in chosen else numbers[place]

    in_doubt = [place for place in {*places, *rivals} if ranges[place] != "none"]
    if not places or not all(np.array_equal(as_seen(places, at), as_seen(rivals, at), True) for at in in_doubt):
        raise InputError(
            "was fitted on category columns, and the data do not show which columns those are. "
            "Give a DataFrame or Parquet file in which just those columns have a category dtype."
        )
    placed = {
        place: InputSpec("levels", tuple(levels), "category") for place, levels in zip(places, lists, strict=True)
    }
    return tuple(placed.get(place, spec) for place, spec in enumerate(specs))


def _ends(span: str) -> Floats:
    return np.array(span.strip("[]").split(":") if span != "none" else [], dtype=float)


def _seen(span: str) -> Floats:
    """The ends of "[0:5]", or the codes of "-1:2:0:1" without that of a missing value."""
    seen = _ends(span)
    return np.nan_to_num(seen) if span.startswith("[") else seen[seen >= 0]


def _misfit(values: Floats, seen: Floats) -> float:
    """The fraction of distinct values that lie outside what the booster saw. NaN stands for one that it cannot take."""
    inside = (seen.min() <= values) & (values <= seen.max()) if len(seen) else ~np.isnan(values)
    return 1 - float(inside.mean()) if len(values) else 0.0


def _cheapest_rising(costs: Floats) -> list[int]:
    """A column for each row, each to the right of the one before, at the least total cost; the first of equals."""
    totals = costs.copy()
    for row in range(1, len(costs)):
        totals[row] += np.concatenate([[np.inf], np.minimum.accumulate(totals[row - 1])[:-1]])
    if np.isinf(totals[-1]).all():
        return []
    places = [costs.shape[1]]
    for row in totals.round(9)[::-1]:
        places.insert(0, int(row[: places[0]].argmin()))
    return places[:-1]


def read_trees(chain: Chain) -> Ensemble:
    booster = getattr(chain.model, "booster_", chain.model)
    header, *blocks = _blocks(booster)
    if any(block.get("is_linear") == "1" for block in blocks):
        raise Unsuited("the leaves hold linear models")
    joined = {key: " ".join(block[key] for block in blocks) for key in _OF_TREES}
    takes_zero = _numbers(joined, "decision_type") & (_ZERO_IS_MISSING | _ON_LEVELS) == _ZERO_IS_MISSING
    zero_is_missing = set(_numbers(joined, "split_feature")[takes_zero].tolist())

    def see(values: Floats, position: int) -> Floats:
        return np.where(np.abs(values) <= _TINY, np.nan if position in zero_is_missing else 0.0, values)

    outputs, declared = int(header["num_tree_per_iteration"]), declared_levels(chain.table(chain.sample))
    trees = _trees(blocks, joined, outputs / len(blocks) if "average_output" in header else 1.0, outputs)
    levels = dict(zip(declared, booster.pandas_categorical or declared.values(), strict=False))
    return Ensemble([*trees], np.zeros(outputs), _link(*header.get("objective", "custom").split()), levels, see)


def _trees(blocks: list[dict[str, str]], joined: dict[str, str], scale: float, outputs: int) -> Iterator[Tree]:
    """The numbers of all are read at once. Each tree's nodes are its splits, and then its leaves."""
    numbers = partial(_numbers, joined)
    splits, thresholds, kinds = numbers("num_leaves") - 1, numbers("threshold", float), numbers("decision_type")
    at_leaf = np.tile([False, True], len(blocks)).repeat(np.column_stack([splits, splits + 1]).ravel())
    # Where a split has no rule for missing values, they count as zero.
    missing_go_right = np.where(
        kinds & (_ZERO_IS_MISSING | _NAN_IS_MISSING), kinds & _DEFAULT_LEFT == 0, thresholds < 0
    )

    def by_node(of_splits: Any, of_leaves: Any = 0) -> Any:
        nodes = np.empty(len(at_leaf), dtype=of_splits.dtype)
        nodes[~at_leaf], nodes[at_leaf] = of_splits, of_leaves
        return nodes

    left, right = (
        by_node(np.where(side < 0, splits.repeat(splits) + ~side, side), -1)
        for side in map(numbers, ("left_child", "right_child"))
    )
    inputs, thresholds, on_levels = map(by_node, (numbers("split_feature"), thresholds, kinds & _ON_LEVELS > 0))
    values = by_node(np.zeros(len(kinds)), numbers("leaf_value", float) * scale)[:, None]
    goes_right = by_node(missing_go_right) | on_levels
    for position, nodes in enumerate(starmap(slice, pairwise([0, *np.cumsum(2 * splits + 1).tolist()]))):
        rules = inputs[nodes], left[nodes], right[nodes], thresholds[nodes], goes_right[nodes]
        tree = Tree(*rules, values[nodes], position % outputs)
        if "cat_threshold" in (block := blocks[position]):
            stored = np.split(_numbers(block, "cat_threshold"), _numbers(block, "cat_boundaries")[1:-1])
            sets = {at: codes_in(stored[int(tree.thresholds[at])]) for at in np.flatnonzero(on_levels[nodes]).tolist()}
            tree = replace(tree, sets=sets).mirrored_at_sets()
        yield tree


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
