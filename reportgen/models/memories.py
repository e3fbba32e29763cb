"""What scalers, imputers and trees remember of the columns on which they were fitted."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reportgen.engines.steps import kind_of
from reportgen.models.boosters import booster_library
from reportgen.models.fitted import Memory
from reportgen.models.lightgbm import stated_in
from reportgen.models.pipelines import is_pipeline, working_steps, wrapped_estimators
from reportgen.models.xgboost import booster_of, stored_trees

_TREES_READ = 20
"""The first trees of an ensemble show well enough where a column's values lie."""


def memories_of(step: Any) -> Iterator[Memory]:
    """By the places of the step's own inputs."""
    if is_pipeline(step):
        for each in working_steps(step):
            yield from memories_of(each)
            if kind_of(each) != "SimpleImputer" or (each.statistics_ != each.statistics_).any():
                break  # What comes next sees other values, or other columns.
    elif kind_of(step) == "ColumnTransformer":
        for name, inner, _ in step.transformers_:
            if len(places := step._transformer_to_input_indices[name]):
                kept = (memory for memory in memories_of(inner) if memory.place < len(places))
                yield from (memory._replace(place=places[memory.place]) for memory in kept)
    elif inner := wrapped_estimators(step) or [each for _, each in getattr(step, "transformer_list", ())]:
        for each in inner:
            yield from memories_of(each)
    elif library := booster_library(step):
        yield from _of_booster(step, library)
    elif kind := kind_of(step):
        yield from _of_statistics(step, kind)
        yield from _of_trees(step, kind)


def _of_statistics(step: Any, kind: str) -> Iterator[Memory]:
    match kind:
        case "StandardScaler" if step.var_ is not None:
            yield from Memory.of_columns("moments", step.mean_, np.sqrt(step.var_))
        case "RobustScaler" if step.center_ is not None:
            yield from Memory.of_columns("centre", step.center_)
        case "MinMaxScaler":
            yield from Memory.of_columns("range", step.data_min_, step.data_max_)
        case "QuantileTransformer":
            yield from Memory.of_columns("range", step.quantiles_[0], step.quantiles_[-1])
        case "SimpleImputer" if step.strategy in ("mean", "median"):
            yield from Memory.of_columns("centre", step.statistics_)
        case "PCA":
            yield from Memory.of_columns("centre", step.mean_)
        case "KBinsDiscretizer":
            yield from (Memory(place, "thresholds", edges[1:-1]) for place, edges in enumerate(step.bin_edges_))


def _of_trees(model: Any, kind: str) -> Iterator[Memory]:
    if kind.startswith("HistGradientBoosting"):
        if model._preprocessor is None:  # It would move the categories to the front.
            edges = model._bin_mapper.bin_thresholds_
            yield from (Memory(place, "thresholds", each) for place, each in enumerate(edges))
    elif not hasattr(model, "estimators_features_"):  # Bagging gives each tree columns of its own.
        members = getattr(model, "estimators_", [model])
        members = members.ravel() if isinstance(members, np.ndarray) else members
        if trees := [each.tree_ for each in members[:_TREES_READ] if hasattr(each, "tree_")]:
            yield from Memory.of_splits(*np.hstack([(tree.feature, tree.threshold) for tree in trees]))


def _of_booster(model: Any, library: str) -> Iterator[Memory]:
    if library == "catboost":
        yield from (Memory(place, "thresholds", np.array(each)) for place, each in model.get_borders().items())
    elif library == "lightgbm":
        for place, span in enumerate(stated_in(getattr(model, "booster_", model))["feature_infos"].split()):
            if span.startswith("["):
                yield Memory(place, "range", np.array(span.strip("[]").split(":"), dtype=float))
    elif trees := [tree for each in stored_trees(booster_of(model), _TREES_READ) for tree in each]:
        keys = "split_indices", "split_conditions", "left_children", "split_type"
        places, thresholds, left, on_levels = (np.concatenate([tree[key] for tree in trees]) for key in keys)
        yield from Memory.of_splits(np.where((left < 0) | (on_levels > 0), -1, places), thresholds)
