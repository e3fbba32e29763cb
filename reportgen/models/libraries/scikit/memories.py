"""What scikit-learn's scalers, imputers, trees and neighbours remember of their training rows."""

from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np

from reportgen.models.fitted import REMEMBERING_TREES
from reportgen.models.libraries import describe_booster
from reportgen.models.libraries.scikit.pipelines import (
    is_pipeline,
    kind_of,
    transformed,
    working_steps,
    wrapped_estimators,
)
from reportgen.subject.memory import Imprint, Leaves, Memory, StoredRows

_REBALANCING = ("class_weight", "class_weights", "auto_class_weights", "scale_pos_weight", "is_unbalance")
_NEUTRAL = ("none", "false", "1", "1.0")


def rebalancing_of(model: Any) -> str:
    """The parameter or step by which a classifier of any library weighs or resamples its classes, if it tells."""
    if kind_of(model) == "CalibratedClassifierCV":  # It undoes that.
        return ""
    if is_pipeline(model):
        samplers = (type(step).__name__ for _, step in model.steps if hasattr(step, "fit_resample"))
        return next(samplers, "") or rebalancing_of(model.steps[-1][1])
    if members := wrapped_estimators(model):
        return next(filter(None, map(rebalancing_of, members)), "")
    given = dict(getattr(model, "__dict__", {}))
    for name in "params", "kwargs", "_init_params":  # The boosters keep some of their parameters in a dictionary.
        given |= given[name] if isinstance(given.get(name), dict) else {}
    return next((name for name in _REBALANCING if str(given.get(name)).lower() not in _NEUTRAL), "")


def memories_of(model: Any, read: list[int]) -> Iterator[Memory]:
    """By the places among the inputs that the model reads."""
    places = {source: place for place, source in enumerate(read)}
    return (each._replace(place=places[each.place]) for each in _memories(model) if each.place in places)


def _memories(step: Any) -> Iterator[Memory]:
    """What scalers, imputers and trees remember, by the places of the step's own inputs."""
    if is_pipeline(step):
        for each in working_steps(step):
            yield from _memories(each)
            if kind_of(each) != "SimpleImputer" or (each.statistics_ != each.statistics_).any():
                break  # What comes next sees other values, or other columns.
    elif kind_of(step) == "ColumnTransformer":
        for name, inner, _ in step.transformers_:
            if len(places := step._transformer_to_input_indices[name]):
                kept = (memory for memory in _memories(inner) if memory.place < len(places))
                yield from (memory._replace(place=places[memory.place]) for memory in kept)
    elif inner := wrapped_estimators(step) or [each for _, each in getattr(step, "transformer_list", ())]:
        for each in inner:
            yield from _memories(each)
    elif booster := describe_booster(step):
        yield from booster.memories()
    elif kind := kind_of(step):
        rows = float(np.max(getattr(step, "n_samples_seen_", np.nan)))
        yield from (each._replace(step=kind, rows=rows) for each in _of_statistics(step, kind))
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
    elif not hasattr(model, "estimators_features_") and (trees := _first_trees(model, REMEMBERING_TREES)):
        yield from Memory.of_splits(*np.hstack([(each.tree_.feature, each.tree_.threshold) for each in trees]))


def _first_trees(model: Any, most: int) -> list[Any]:
    """Under bagging, each has columns of its own: `estimators_features_`."""
    members = getattr(model, "estimators_", [model])
    members = members.ravel() if isinstance(members, np.ndarray) else members
    return [each for each in members[:most] if hasattr(each, "tree_")]


def imprint_of(model: Any, inputs: Any, trees: int) -> Imprint:
    """That of the final estimator, or of the first member of an ensemble that has one."""
    if is_pipeline(model):
        *steps, final = working_steps(model)
        if is_pipeline(final) or wrapped_estimators(final) or describe_booster(final) or _keeps_rows(final):
            return imprint_of(final, transformed(steps, inputs), trees)
        return ()
    if members := wrapped_estimators(model):
        return next(filter(None, (imprint_of(each, inputs, trees) for each in members)), ())
    if booster := describe_booster(model):
        return booster.imprint(inputs, trees)
    if not _keeps_rows(model):
        return ()
    if hasattr(model, "_fit_X"):
        return StoredRows(inputs, model._fit_X, np.ravel(model._y))
    if hasattr(model, "_predictors"):
        return list(_histogram_leaves(model, model._preprocess_X(inputs, reset=False), trees))
    return list(_leaves(model, inputs, trees))


def _keeps_rows(model: Any) -> bool:
    kind = kind_of(model) or ""
    if kind.startswith(("KNeighbors", "RadiusNeighbors")):
        return bool(model.metric != "precomputed")
    return kind.startswith("HistGradientBoosting") or bool(kind and _first_trees(model, 1))


def _leaves(model: Any, inputs: Any, most: int) -> Iterator[Leaves]:
    is_boosted, rows = "Boost" in type(model).__name__, getattr(model, "_n_samples", None)
    if hasattr(model, "_preprocess_X") and getattr(model, "_categorical_encoder", None) is not None:
        inputs = model._preprocess_X(inputs, reset=False)
    inputs = inputs.tocsr().astype(np.float32) if hasattr(inputs, "tocsr") else np.asarray(inputs, np.float32)
    for at, member in enumerate(_first_trees(model, most)):
        tree, columns = member.tree_, getattr(model, "estimators_features_", None)
        counts = np.where(tree.children_left < 0, tree.n_node_samples, 0).astype(float)
        values = None if is_boosted and at else tree.value[:, 0, 0]
        reached = tree.apply(inputs if columns is None else inputs[:, columns[at]])
        yield Leaves(reached, counts, values, counts.sum() / rows if rows else getattr(model, "subsample", 1))


def _histogram_leaves(model: Any, inputs: Any, most: int) -> Iterator[Leaves]:
    """Its trees do not say which leaf a row reaches, so copies of them predict their leaves' numbers."""
    known = model._bin_mapper.make_known_categories_bitsets()
    for at, tree in enumerate([each for stage in model._predictors for each in stage][:most]):
        nodes, numbered = tree.nodes, copy(tree)
        numbered.nodes = nodes.copy()
        numbered.nodes["value"] = np.arange(len(nodes))
        reached = numbered.predict(inputs, *known, n_threads=1).astype(np.intp)
        yield Leaves(reached, nodes["count"] * (nodes["is_leaf"] > 0.0), None if at else nodes["value"])
