"""skops files. Those of ordinary models hold no code, and open without the user's trust."""

import importlib
import io
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.data.names import quoted
from reportgen.errors import InputError
from reportgen.models.libraries import BOOSTERS
from reportgen.models.opening.damage import try_apart

_ORDINARY = frozenset(
    """
    builtins.object builtins.range collections.OrderedDict functools.partial
    numpy.dtype numpy.number numpy.clip numpy.mean numpy.median numpy.nan_to_num scipy.sparse._csr.csr_matrix
    sklearn.utils.validation.check_array sklearn.utils._bunch.Bunch
    sklearn.compose._column_transformer.make_column_selector sklearn.compose._column_transformer._RemainderColsList
    sklearn.tree._tree.Tree sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor
    sklearn.ensemble._hist_gradient_boosting.binning._BinMapper
    sklearn.calibration._CalibratedClassifier sklearn.calibration._SigmoidCalibration
    sklearn.calibration._TemperatureScaling
    sklearn.neural_network._stochastic_optimizers.AdamOptimizer
    sklearn.neural_network._stochastic_optimizers.SGDOptimizer
    sklearn.metrics._scorer._PassthroughScorer sklearn.metrics._scorer._Scorer sklearn.metrics._scorer._CurveScorer
    sklearn.model_selection._classification_threshold._CurveScorer
    sklearn.model_selection._search_successive_halving.HalvingGridSearchCV
    sklearn.model_selection._search_successive_halving.HalvingRandomSearchCV
    sklearn.utils._metadata_requests.MetadataRequest sklearn.utils._metadata_requests.MethodMetadataRequest
    sklearn.metrics._scorer._MultimetricScorer sklearn.multiclass._ConstantPredictor
    sklearn.impute._iterative.IterativeImputer sklearn.impute._iterative._ImputerTriplet
    sklearn.gaussian_process._gpc._BinaryGaussianProcessClassifierLaplace
    sklearn.cluster._bisect_k_means._BisectingTree sklearn.cluster._kmeans._kmeans_single_lloyd
    sklearn.neighbors._kd_tree.KDTree sklearn.neighbors._ball_tree.BallTree
    sklearn.metrics._dist_metrics.EuclideanDistance64 sklearn.metrics._dist_metrics.ManhattanDistance64
    sklearn.metrics._dist_metrics.ChebyshevDistance64 sklearn.metrics._dist_metrics.MinkowskiDistance64
    sklearn.metrics._dist_metrics.CanberraDistance64 sklearn.metrics._dist_metrics.HaversineDistance64
    scipy.interpolate._bsplines.BSpline scipy.interpolate._bsplines._BSpline
    lightgbm.basic.Booster lightgbm.sklearn.LGBMClassifier lightgbm.sklearn.LGBMRegressor
    xgboost.core.Booster xgboost.sklearn.XGBClassifier xgboost.sklearn.XGBRegressor
    lightgbm.sklearn.LGBMModel lightgbm.sklearn.LGBMRanker
    xgboost.sklearn.XGBRFClassifier xgboost.sklearn.XGBRFRegressor xgboost.sklearn.XGBRanker
    xgboost.callback.EarlyStopping xgboost.callback.EvaluationMonitor xgboost.collective.communicator_print
    catboost.core.CatBoost catboost.core.CatBoostClassifier catboost.core.CatBoostRegressor catboost.core.CatBoostRanker
    """.split()  # noqa: SIM905
)
"""Parts of ordinary models that skops does not trust unasked. None of them runs what a file says."""

_ORDINARY_MODULES = frozenset(
    """
    sklearn._loss.link sklearn._loss.loss sklearn._loss._loss sklearn.gaussian_process.kernels
    sklearn.metrics._classification sklearn.metrics._ranking sklearn.metrics._regression sklearn.model_selection._split
    sklearn.feature_selection._univariate_selection sklearn.feature_selection._mutual_info
    """.split()  # noqa: SIM905
)
"""Modules that hold nothing but arithmetic."""

_NONE = {"__class__": "str", "__module__": "builtins", "__loader__": "JsonNode", "content": "null", "is_json": True}
"""None, as skops writes it."""


def load_skops(path: Path, *, trust: bool) -> Any:
    import skops.io

    content, types = _content(path)
    unusual = [name for name in types if name not in _ORDINARY and not _is_arithmetic(name)]
    if unusual and not trust:
        raise InputError(
            f"{path.name} holds {quoted(unusual)}, which could run code. "
            "Pass --trust (in Python, trust=True) if you trust where the file came from."
        )
    if library := next((name.partition(".")[0] for name in types if name.partition(".")[0] in BOOSTERS), None):
        try_apart(path, library, f"{__name__}:load_unchecked")
    model = skops.io.loads(content, trusted=types)
    if not all(_is_sound(part) for part in _parts(model, set())):
        raise InputError(f"{path.name} is damaged: a tree in it points outside itself. Save the model again.")
    return model


def load_unchecked(path: Path) -> Any:
    """For the trial of a file whose types have been checked."""
    import skops.io

    return skops.io.loads(*_content(path))


def _content(path: Path) -> tuple[bytes, list[str]]:
    """The file's bytes, and the types in it that skops does not trust unasked."""
    import skops.io

    content = path.read_bytes()
    types = skops.io.get_untrusted_types(data=content)
    if any(name.startswith("scipy.stats.") for name in types):
        content = _without_distributions(content)
        types = skops.io.get_untrusted_types(data=content)
    return content, types


def _without_distributions(content: bytes) -> bytes:
    """A SciPy distribution runs text from the file as it loads. A search that has been fitted needs none."""

    def emptied(node: dict[str, Any]) -> dict[str, Any]:
        if str(node.get("__module__")).startswith("sklearn.model_selection.") and isinstance(node.get("content"), dict):
            attributes = node["content"].get("content")
            if isinstance(attributes, dict) and "param_distributions" in attributes:
                attributes["param_distributions"] = _NONE
        return node

    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(buffer := io.BytesIO(), "w") as new:
        for name in old.namelist():
            member = old.read(name)
            new.writestr(name, json.dumps(json.loads(member, object_hook=emptied)) if name == "schema.json" else member)
    return buffer.getvalue()


def _is_arithmetic(name: str) -> bool:
    """Whether the name is defined in one of those modules, and not merely imported there."""
    module, _, attribute = name.rpartition(".")
    if module not in _ORDINARY_MODULES:
        return False
    owner = getattr(getattr(importlib.import_module(module), attribute, None), "__module__", None)
    return owner in (module, "_loss")


def _parts(value: Any, seen: set[int]) -> Iterator[Any]:
    """Every object inside a model."""
    if id(value) in seen:
        return
    seen.add(id(value))
    if isinstance(value, np.ndarray):
        inner = list(value.flat) if value.dtype == object else []
    elif isinstance(value, list | tuple | dict):
        inner = list(value.values() if isinstance(value, dict) else value)
    else:
        yield value
        is_model = hasattr(value, "get_params") or type(value).__name__ == "_CalibratedClassifier"
        inner = list(getattr(value, "__dict__", {}).values()) if is_model else []
    for each in inner:
        yield from _parts(each, seen)


def _is_sound(part: Any) -> bool:
    """scikit-learn walks its trees without checking an index, so a damaged one could read any memory."""
    tree: Any = getattr(part, "tree_", None)
    if type(tree).__name__ == "Tree":
        if tree.node_count != tree.capacity or tree.n_features != getattr(part, "n_features_in_", tree.n_features):
            return False
        inner = tree.children_left != -1
        return _points_inside(inner, tree.children_left, tree.children_right, tree.feature, tree.n_features)
    every = (predictor.nodes for step in getattr(part, "_predictors", ()) for predictor in step)
    return all(
        _points_inside(nodes["is_leaf"] == 0, nodes["left"], nodes["right"], nodes["feature_idx"], part.n_features_in_)
        for nodes in every
    )


def _points_inside(inner: np.ndarray, left: np.ndarray, right: np.ndarray, feature: np.ndarray, width: int) -> bool:
    place = np.arange(len(inner))
    onward = (np.minimum(left, right) > place) & (np.maximum(left, right) < len(inner))
    return len(inner) > 0 and bool((onward & (feature >= 0) & (feature < width))[inner].all())
