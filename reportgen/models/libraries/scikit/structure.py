"""Reading scikit-learn's linear models, trees, forests and both boosters for the fast engines."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.engines import links
from reportgen.engines.base import Unsuited
from reportgen.engines.structure import Chain, Ensemble, InputLevels, Linear, Tree, codes_in, in_float32
from reportgen.models.libraries.scikit.dense import linear_kernel_reader
from reportgen.models.libraries.scikit.pipelines import kind_of

_BITSET, _HASHED = 1, 2


def tree_reader(model: Any) -> Callable[[Chain], Ensemble] | None:
    readers = dict.fromkeys(("DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees"), _read_forest)
    readers |= {"GradientBoosting": _read_gradient_boosting, "HistGradientBoosting": _read_histogram_boosting}
    return readers.get(str(kind_of(model)).removesuffix("Regressor").removesuffix("Classifier"))


def linear_reader(model: Any, *, margins: bool = False) -> Callable[[Any], Linear] | None:
    """With `margins`, a classifier is read for its decision_function."""
    if read := linear_kernel_reader(model, margins=margins):
        return read
    is_linear = kind_of(model) in ("LinearSVR", "LinearSVC", "LinearDiscriminantAnalysis")
    is_linear |= type(model).__module__.startswith("sklearn.linear_model")
    return partial(_read_linear, margins=margins) if is_linear and hasattr(model, "coef_") else None


def coefficients_of(model: Any) -> Floats:
    return np.atleast_2d(model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_)


def _read_linear(model: Any, margins: bool) -> Linear:
    link: links.Link | None
    if not hasattr(model, "classes_"):
        link = _link(model._base_loss) if hasattr(model, "_base_loss") else None
    elif margins:
        link = None
    else:
        is_ovr = getattr(model, "multi_class", None) == "ovr" or getattr(model, "solver", None) == "liblinear"
        link = links.one_against_rest if is_ovr or kind_of(model) == "SGDClassifier" else links.logistic
    return Linear(coefficients_of(model), np.asarray(model.intercept_, dtype=np.float64).ravel(), link)


def _read_forest(chain: Chain) -> Ensemble:
    """A forest, or a lone tree. A classifier's leaves hold probabilities, so it needs no link."""
    model = chain.model
    fitted = [each.tree_ for each in getattr(model, "estimators_", [model])]
    scores = list(chain.predictor.classes) or [0]
    trees = [read_tree(tree, tree.value[:, 0, scores], 0) for tree in fitted]
    levels = _levels(model, getattr(model, "_categorical_encoder", None))
    return Ensemble(trees, np.zeros(len(scores)), None, levels, in_float32, divisor=len(trees))


def _read_gradient_boosting(chain: Chain) -> Ensemble:
    model = chain.model
    if model.init_ != "zero" and kind_of(model.init_) not in {"DummyRegressor", "DummyClassifier"}:
        raise Unsuited("the trees start from the predictions of another model")
    trees = [
        read_tree(each.tree_, each.tree_.value[:, 0] * model.learning_rate, output)
        for stage in model.estimators_
        for output, each in enumerate(stage)
    ]
    base = model._raw_predict_init(np.zeros((1, model.n_features_in_), dtype=np.float32))[0]
    return Ensemble(trees, base, _link(model._loss), {}, in_float32)


def _read_histogram_boosting(chain: Chain) -> Ensemble:
    model = chain.model
    inputs = np.arange(model.n_features_in_)
    levels: InputLevels = {}
    if model._preprocessor is not None:
        # Its trees count the categorical inputs first.
        inputs = np.argsort(~model.is_categorical_, kind="stable")
        levels = _levels(model, model._preprocessor.named_transformers_["encoder"])

    def tree(predictor: Any, output: int) -> Tree:
        nodes = predictor.nodes
        at_leaf = nodes["is_leaf"].astype(bool)
        on_levels = np.flatnonzero(nodes["is_categorical"].astype(bool) & ~at_leaf).tolist()
        return Tree(
            inputs=inputs[nodes["feature_idx"]],
            left=np.where(at_leaf, -1, nodes["left"].astype(np.int64)),
            right=nodes["right"].astype(np.int64),
            thresholds=nodes["num_threshold"],
            missing_go_right=nodes["missing_go_to_left"] == 0,
            values=nodes["value"][:, None],
            output=output,
            sets={node: codes_in(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]]) for node in on_levels},
        ).mirrored_at_sets()

    trees = [tree(each, output) for stage in model._predictors for output, each in enumerate(stage)]
    return Ensemble(trees, model._baseline_prediction.ravel(), _link(model._loss), levels)


def read_tree(tree: Any, values: Floats, output: int) -> Tree:
    sets = {}
    if hasattr(tree, "split_kind") and (tree.split_kind > 0).any():
        bitsets = tree.__getstate__()["nodes"]["left_cat_bitset"]
        sets = {node: codes_in(bitsets[node]) for node in np.flatnonzero(tree.split_kind == _BITSET).tolist()}
        for node in np.flatnonzero(tree.split_kind == _HASHED).tolist():
            sets[node] = _hashed_codes(bitsets[node, 0], tree._n_categories[tree.feature[node]])
    # Each is a field of wide records. Copied while those are in the cache, they are read from memory once.
    inputs, left, right = (each.astype(np.int32) for each in (tree.feature, tree.children_left, tree.children_right))
    arrays = inputs, left, right, tree.threshold.copy(), tree.missing_go_to_left == 0
    return Tree(*arrays, values, output, sets).mirrored_at_sets()


def _hashed_codes(seed: np.uint32, levels: int) -> Ints:
    """The levels that an extremely randomised split sends left: those with an odd lowbias32 hash."""
    bits = np.arange(levels, dtype=np.uint32) ^ seed
    bits = (bits ^ (bits >> 16)) * np.uint32(0x7FEB352D)
    bits = (bits ^ (bits >> 15)) * np.uint32(0x846CA68B)
    return np.flatnonzero((bits ^ (bits >> 16)) & 1)


def _levels(model: Any, encoder: Any) -> InputLevels:
    if encoder is None:
        return {}
    return dict(zip(np.flatnonzero(model.is_categorical_).tolist(), encoder.categories_, strict=True))


def _link(loss: Any) -> links.Link | None:
    known: dict[str | None, links.Link | None] = {
        "IdentityLink": None,
        "LogLink": np.exp,
        "LogitLink": links.sigmoid,
        "HalfLogitLink": partial(links.sigmoid, slope=2),
        "MultinomialLogit": links.softmax,
    }
    return known[kind_of(loss.link)]
