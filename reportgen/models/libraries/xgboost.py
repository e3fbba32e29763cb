"""XGBoost's wrappers and boosters."""

import json
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np
import scipy

from reportgen.arrays import Floats, Ints
from reportgen.engines import links
from reportgen.engines.base import Unsuited
from reportgen.engines.structure import Chain, Ensemble, InputLevels, Tree, declared_levels, in_float32
from reportgen.errors import InputError
from reportgen.models.evidence import CLEAR, Evidence
from reportgen.models.fitted import NUMBER, REMEMBERING_TREES, Fitted, InputSpec, Offset
from reportgen.models.libraries.base import (
    copied,
    exercise,
    gain_importance,
    main_parameters,
    objective_of,
    other_job,
    real_names,
    require_sound,
    stopped_early,
)
from reportgen.subject.memory import Leaves, Memory

FILE_START = rb'\{\s*"learner"|\{L\0'
BOOSTER_CLASS, OPTIONAL_IMPORTS = "Booster", "sklearn pandas pyarrow"
_LOG_LINKED = ("count:poisson", "reg:gamma", "reg:tweedie")
_MARKERS = (0, -1, -9, -99, -999, -9999, -99999, 999, 9999, 99999)
_ROUNDS_READ = 50
_ROUNDS_COMPARED = 8
"""In later rounds a classifier's leaves weigh their rows too unevenly to count them."""
_CLEAR_DIVERGENCE = 8
_NOISE_GAIN = 25
"""In variances of the residuals, about the most that the best of a tree's splits gains from noise alone."""
_JUMP = 8
"""How many times larger than any other a step must be, not to be part of one run."""

_Stored = dict[str, Any]
"""A tree, or another part of the model, as its JSON has it."""


def load(path: Path) -> Any:
    from xgboost import Booster

    return Booster(model_file=bytearray(path.read_bytes()))


def check(booster: Any) -> None:
    """No node is a child twice, nor is the root one. Pruning leaves nodes that are nobody's child."""
    for tree in _stored(booster)[1].get("trees", ()):
        features, left, right = _splits([tree], "split_indices", "left_children", "right_children")
        children = [*left.tolist(), *right.tolist()]
        possible = sorted({child for child in children if 0 < child < len(tree["left_children"])})
        require_sound(features, booster.num_features(), children, possible)
    exercise(partial(booster.inplace_predict, validate_features=False), booster.num_features())


def on_one_thread(model: Any) -> Any:
    model = copied(model)
    if hasattr(model, "n_jobs"):
        model.n_jobs = 1  # set_params would hand the booster every parameter, and it refuses constraints by name.
    if not hasattr(model, "get_booster") or model.__sklearn_is_fitted__():
        _booster_of(model).set_param("nthread", 1)
    return model


def unfitted(model: Any) -> Any:
    parameters = model.get_params() | {"n_jobs": 1, "verbosity": 0}
    if hasattr(model, "best_iteration"):
        parameters |= {"n_estimators": model.best_iteration + 1, "early_stopping_rounds": None, "callbacks": None}
    return type(model)(**parameters)


def _booster_of(model: Any) -> Any:
    return model.get_booster() if hasattr(model, "get_booster") else model


def _stored(booster: Any) -> tuple[_Stored, _Stored]:
    """The learner, and the part of it that holds any trees."""
    learner = json.loads(booster.save_raw("json"))["learner"]
    return learner, learner["gradient_booster"].get("gbtree", learner["gradient_booster"])["model"]


def _rounds(booster: Any, most: float = np.inf) -> list[list[_Stored]]:
    """The trees of each of the first rounds."""
    stored = _stored(booster[:most] if most < booster.num_boosted_rounds() else booster)[1]
    return [stored["trees"][start:end] for start, end in pairwise(stored["iteration_indptr"])]


def _splits(trees: list[_Stored], *keys: str) -> list[np.ndarray]:
    """Those fields of every node that is no leaf."""
    left, *fields = (np.concatenate([tree[key] for tree in trees]) for key in ("left_children", *keys))
    return [field[left != -1] for field in fields]


def describe(model: Any) -> Fitted:
    booster, wrapped = _booster_of(model), hasattr(model, "get_params")
    learner = json.loads(booster.save_config())["learner"]
    objective, is_linear = learner["objective"]["name"], learner["gradient_booster"]["name"] == "gblinear"
    if job := {"rank": "ranking", "survival": "survival"}.get(objective.partition(":")[0]):
        raise other_job(job, objective)
    if objective == "binary:hinge":
        raise InputError("gives no probabilities under the objective binary:hinge. Fit it with binary:logistic.")
    best = None if is_linear else booster.attr("best_iteration")
    every = booster.num_boosted_rounds()
    rounds = every if best is None else min(int(best) + 1, every)
    fitted = replace(_with_rounds(model, objective, rounds, is_linear), objective=_objective(model, learner))
    if objective in _LOG_LINKED:
        at_zero = partial(described_at_zero_offset, model, describe)
        fitted = replace(fitted, offset=Offset(None, _base_scores(learner)[0], at_zero))
    if is_linear or not every:
        return fitted
    # A wrapper stops at its best round whatever came after it, and so does the file that it saves, once loaded again.
    is_exception = rounds < every and not wrapped and booster.attr("scikit_learn") is None
    uncut = _with_rounds(booster[:every], objective, every, is_linear) if is_exception else None

    def reconcile(outer: Fitted, evidence: Evidence) -> Fitted:
        _refuse_lost_marker(fitted.estimator, evidence)
        return outer if uncut is None else _with_right_rounds(outer, uncut, evidence)

    notes = () if best is None else (stopped_early(rounds),)
    memories, imprint = partial(_memories, fitted.estimator), partial(_imprint, fitted.estimator, learner)
    return replace(fitted, notes=notes, memories=memories, imprint=imprint, reconcile=reconcile)


def described_at_zero_offset(model: Any, describe: Callable[[Any], Fitted], inner: Any = None) -> Fitted:
    """A base_margin takes the place of the base score, so a margin of 0 gives what a base score of 1 does.

    `inner` is the booster within a model that wraps it. The user's own objects stay as they are.
    """
    model, inner = deepcopy((model, model if inner is None else inner))
    _booster_of(inner).set_param("base_score", 1)
    if hasattr(inner, "base_score"):
        inner.base_score = 1.0
    return describe(model)


def _base_scores(learner: _Stored) -> Floats:
    return in_float32(np.array(learner["learner_model_param"]["base_score"].strip("[]").split(","), dtype=float))


def _with_rounds(model: Any, objective: str, rounds: int, is_linear: bool) -> Fitted:
    booster, wrapped, is_classifier = _booster_of(model), hasattr(model, "get_params"), hasattr(model, "predict_proba")
    used = booster if rounds == booster.num_boosted_rounds() else booster[:rounds]
    labels = booster.feature_names or [f"f{place}" for place in range(booster.num_features())]
    scores = {} if is_linear else used.get_score(importance_type="total_gain")
    own = model.get_params() if wrapped else {}
    if wrapped:
        predict = model.predict_proba if is_classifier else model.predict
    else:
        predict = partial(_predict, used, objective)
    return Fitted(
        model if wrapped else used,
        predict,
        type(model).__name__ if wrapped else "XGBoost Booster",
        names=real_names(booster.feature_names, "{}"),
        specs=_specs(booster),
        task="classification" if is_classifier else _task(objective, is_stated=isinstance(own.get("objective"), str)),
        decide=model.predict if is_classifier else None,
        parameters=main_parameters(
            {"objective": objective, "rounds": rounds}
            | {name: own.get(name) for name in ("booster", "learning_rate", "max_depth", "missing", "subsample")}
        ),
        importance=gain_importance([np.sum(scores.get(label, 0)) for label in labels]) if scores else None,
        hash_state=lambda: (bytes(booster.save_raw()), own.get("missing")),
    )


def _task(objective: str, *, is_stated: bool) -> Literal["regression", "classification"] | None:
    """XGBoost names each objective after its task. But it records a custom one as its default, reg:squarederror."""
    if objective.startswith(("binary:", "multi:")):
        return "classification"
    if objective == "reg:logistic" or (objective == "reg:squarederror" and not is_stated):
        return None
    return "regression" if objective.startswith(("reg:", "count:")) else None


def _objective(model: Any, learner: _Stored) -> str | None:
    stated = learner["objective"]
    if _task(stated["name"], is_stated=not callable(getattr(model, "objective", None))) != "regression":
        return None
    return objective_of(
        stated["name"].partition(":")[2].removesuffix("error"),
        power=stated.get("tweedie_regression_param", {}).get("tweedie_variance_power"),
        levels=stated.get("quantile_loss_param", {}).get("quantile_alpha", "").strip("[]()").split(","),
    )


def _specs(booster: Any) -> tuple[InputSpec, ...]:
    kinds = booster.feature_types or ["float"] * booster.num_features()
    kept: list[Any] = []
    if "c" in kinds and hasattr(booster, "get_categories"):  # From XGBoost 3.1
        categories = booster.get_categories(export_to_arrow=True)
        kept = [] if categories.empty() else [levels for _, levels in categories.to_arrow()]

    def spec(place: int) -> InputSpec:
        if kept and kept[place] is not None:
            dtype = kept[place].to_pandas().dtype  # XGBoost refuses the same numbers in another width.
            levels = tuple(kept[place].to_pylist())
            return InputSpec("levels", levels, "category", dtype=dtype if dtype.kind in "iufb" else None)
        if kinds[place] != "c":
            return NUMBER
        return InputSpec("levels", holder="category") if booster.feature_names else InputSpec("levels")

    return tuple(map(spec, range(len(kinds))))


def _memories(model: Any) -> Iterator[Memory]:
    trees = [tree for each in _rounds(_booster_of(model), REMEMBERING_TREES) for tree in each]
    places, thresholds, on_levels = _splits(trees, "split_indices", "split_conditions", "split_type")
    return Memory.of_splits(np.where(on_levels > 0, -1, places), thresholds)


def _imprint(model: Any, learner: _Stored, inputs: Any, trees: int) -> list[Leaves]:
    """A leaf's cover sums its rows' second derivatives. Their mean among the given rows turns that into a count."""
    booster, objective = _booster_of(model), learner["objective"]["name"]
    outputs, is_squared = max(int(learner["learner_model_param"]["num_class"]), 1), objective == "reg:squarederror"
    link, base = _link(objective, np.broadcast_to(_base_scores(learner), outputs))
    rounds = _rounds(booster, -(-trees // outputs))
    if not (is_squared or link in (links.sigmoid, links.softmax)) or len(rounds[0]) != outputs:
        return []
    matrix = _as_dmatrix(booster, inputs, getattr(model, "missing", np.nan))
    reached = booster.predict(matrix, pred_leaf=True, iteration_range=(0, len(rounds)), validate_features=False)
    reached = reached.reshape(matrix.num_row(), len(rounds), outputs).astype(np.intp)
    sampled = float(learner["gradient_booster"].get("tree_train_param", {}).get("subsample", 1))
    margins, found = np.tile(base, (len(reached), 1)), list[Leaves]()
    for at, members in enumerate(rounds):
        curvatures = (each := link(margins.copy())) * (1 - each) * min(outputs, 2) if link else np.ones(margins.shape)
        for output, tree in enumerate(members):
            leaves, values = reached[:, at, output], np.array(tree["split_conditions"])
            own, covers = curvatures[:, output], np.where(np.array(tree["left_children"]) < 0, tree["sum_hessian"], 0)
            sums, rows = (np.bincount(leaves, each, len(covers)) for each in (own, None))
            counts = covers / np.where(sums > 0, sums / np.maximum(rows, 1), own.mean())
            found.append(Leaves(leaves, counts, None if found else values, sampled))
            margins[:, output] += values[leaves]
    return found


def _as_dmatrix(booster: Any, rows: Any, missing: float = np.nan) -> Any:
    """From a frame, an array or a sparse matrix. Only a frame says by itself which columns are categories."""
    import xgboost

    types = None if hasattr(rows, "columns") else booster.feature_types
    rows = rows.tocsr() if hasattr(rows, "tocsr") else rows
    return xgboost.DMatrix(rows, missing=missing, nthread=1, enable_categorical=True, feature_types=types)


def _predict(booster: Any, objective: str, rows: Any) -> Floats:
    matrix = _as_dmatrix(booster, rows)
    if objective not in ("multi:softmax", "binary:logitraw"):
        return booster.predict(matrix, validate_features=False)
    margins = booster.predict(matrix, output_margin=True, validate_features=False).astype(float)
    return links.sigmoid(margins) if margins.ndim == 1 else links.softmax(margins)


def read_trees(chain: Chain) -> Ensemble:
    booster, table = _booster_of(chain.model), chain.table(chain.sample)
    learner, stored = _stored(booster)
    if "trees" not in stored:
        raise Unsuited("the model holds no trees")
    # After early stopping the booster keeps the later trees, but predictions stop at the best round.
    best = learner["attributes"].get("best_iteration")
    count = len(stored["trees"]) if best is None else stored["iteration_indptr"][: int(best) + 2][-1]
    scales = stored.get("weight_drop") or learner["gradient_booster"].get("weight_drop") or [1.0] * count
    trees = list(map(_tree, stored["trees"][:count], scales, stored["tree_info"]))

    outputs = max(1, int(learner["learner_model_param"]["num_class"]))
    link, base = _link(learner["objective"]["name"], np.broadcast_to(_base_scores(learner), outputs))
    missing = np.float32(getattr(chain.model, "missing", np.nan))

    def see(values: Floats, _: int) -> Floats:
        rounded = in_float32(values)
        return np.where(rounded == missing, np.nan, rounded)

    return Ensemble(trees, base, link, _levels(booster, stored, table), see, absent=np.nan, coarse=True)


def _tree(tree: _Stored, scale: float, output: int) -> Tree:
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
            return links.sigmoid, scipy.special.logit(base)
        case _ if objective in _LOG_LINKED:
            return np.exp, np.log(base)
        case "multi:softprob" | "multi:softmax":
            return links.softmax, base
    return None, base


def _levels(booster: Any, stored: _Stored, table: Any) -> InputLevels:
    """A model that kept its training levels goes by them, and any other by the codes of the table's own dtypes."""
    declared = declared_levels(table)
    if not declared or not stored.get("cats", {}).get("enc"):
        return declared
    kept = booster.get_categories(export_to_arrow=True).to_arrow()
    return {position: kept[position][1].to_pylist() for position in declared}


def _refuse_lost_marker(model: Any, evidence: Evidence) -> None:
    """In a sparse matrix it knew zeros as missing values. And its file does not keep a marker such as missing=-999."""
    import pandas as pd

    booster, rows = _booster_of(model), evidence.inputs
    if hasattr(rows, "tocsr") or not pd.isna(getattr(model, "missing", np.nan)):
        return
    rounds = _rounds(booster, _ROUNDS_READ)
    splits = _splits([tree for each in rounds for tree in each], "split_indices", "split_conditions", "default_left")
    is_number = np.array(booster.feature_types or ["float"] * rows.shape[1]) != "c"
    numbers = np.full(rows.shape, np.nan)
    numbers[:, is_number] = pd.DataFrame(rows).iloc[:, is_number].to_numpy(float, na_value=np.nan)
    for marker in _MARKERS:
        marked = numbers == marker
        if marked.any() and _may_have_been_missing(marker, numbers, *(each[is_number[splits[0]]] for each in splits)):
            blanked = rows.mask(marked) if hasattr(rows, "mask") else np.where(marked, np.nan, rows)
            if _fits_better(booster, rounds[:_ROUNDS_COMPARED], blanked, evidence):
                raise InputError(_message(evidence.model_name, marker))


def _may_have_been_missing(marker: int, numbers: Floats, places: Ints, conditions: Floats, go_left: Ints) -> bool:
    """Whether the trees met missing values where the marker now stands, and never met the marker as a number."""
    met_missing = False
    for place in np.unique(places):
        values, thresholds = numbers[:, place][~np.isnan(numbers[:, place])], conditions[places == place]
        if marker not in values:
            continue
        is_lowest, others = values.min() == marker, values[values != marker]
        # A threshold is a value that it saw, or halfway between two. Only "is it missing?" puts one outside them.
        at_marker = (thresholds == marker) & ((go_left[places == place] == 0) | (not is_lowest))
        just_above = (marker < thresholds) & (thresholds <= marker + 1) & (is_lowest and not (values % 1).any())
        if at_marker.any() or just_above.any():
            return False
        outside = len(others) > 0 and ((thresholds > others.max()) | (thresholds < others.min())).any()
        # Where no value was missing, every split sends missing values the same way.
        met_missing |= bool(outside or go_left.min() < go_left.max())
    return met_missing


def _fits_better(booster: Any, first_rounds: list[list[_Stored]], blanked: Any, evidence: Evidence) -> bool:
    """Whether the rows, with the marker blanked, are predicted better, or fill the leaves as the training rows did."""
    predict = partial(booster.predict, validate_features=False)
    matrices = [_as_dmatrix(booster, each) for each in (evidence.inputs, blanked)]
    better = evidence.gain(*map(predict, matrices))
    trees = [tree for each in first_rounds for tree in each]
    leaves = (predict(each, pred_leaf=True, iteration_range=(0, len(first_rounds))) for each in matrices)
    as_given, as_missing = (_divergence(trees, each.reshape(len(blanked), -1).astype(int)) for each in leaves)
    fills_better = as_given - as_missing > max(_CLEAR_DIVERGENCE, as_missing / 10)
    # The splits already point this way, and blanking a real number makes predictions worse. So a modest gain will do.
    predicts_better = better.standard_errors > CLEAR or (better.fraction > 0.04 and better.standard_errors > 0.5)
    return (predicts_better and as_missing <= as_given) or (fills_better and better.standard_errors > -1)


def _divergence(trees: list[_Stored], leaves: np.ndarray) -> float:
    """The G statistic of the rows in each leaf against its fraction of the training rows, averaged over the trees."""

    def of(tree: _Stored, reached: np.ndarray) -> float:
        cover = np.where(np.array(tree["left_children"]) < 0, np.maximum(tree["sum_hessian"], 1e-9), 0)
        expected = len(reached) * cover / cover.sum()
        return 2 * scipy.special.rel_entr(np.bincount(reached, minlength=len(cover)), expected).sum()

    return float(np.mean([of(tree, reached) for tree, reached in zip(trees, leaves.T, strict=False)]))


def _message(model_name: str, marker: int) -> str:
    cause = "on a sparse matrix, or with missing=0" if marker == 0 else f"with missing={marker}"
    way = "Give the data as a sparse matrix, or leave those cells empty." if marker == 0 else "Leave those cells empty."
    return (
        f"The model {model_name!r} seems to have been fitted {cause}: its trees know {marker} as a missing value, "
        f"but the table gives it as a number, which changes the predictions. {way} "
        "To audit it on the numbers all the same, give a function that calls it."
    )


def _with_right_rounds(fitted: Fitted, uncut: Fitted, evidence: Evidence) -> Fitted:
    """A booster that was trained on after stopping early keeps its old best round, so the later ones must show it."""
    best, rounds = fitted.estimator.num_boosted_rounds(), _rounds(uncut.estimator)
    covers = np.array([sum(tree["sum_hessian"][0] for tree in each) for each in rounds])
    gains = np.array([max(max(tree["loss_changes"]) for tree in each) for each in rounds])
    if not (_has_other_rows(covers, best) or _learned_more(np.median(gains[best:][:5]), fitted, uncut, evidence)):
        return fitted
    total = len(rounds)
    note = f"Its trees show training after its best round, {best:,}, so every number rests on all {total:,} rounds."
    changed = {name: getattr(uncut, name) for name in ("estimator", "predict", "parameters", "importance")}
    return replace(fitted, **changed, notes=(note,))


def _has_other_rows(covers: Floats, best: int) -> bool:
    """Within one run the weight of the training rows changes smoothly from round to round, or by chance alone."""
    first = max(best - 10, 0)
    steps = np.abs(np.diff(np.log(np.maximum(covers[first:], 1e-9))))
    if len(steps) < 6:
        return False
    *_, second, largest = np.sort(steps)
    return bool(first + steps.argmax() + 1 >= best and largest > max(_JUMP * second, 1e-3))


def _learned_more(strongest_split: float, fitted: Fitted, uncut: Fitted, evidence: Evidence) -> bool:
    """The rounds that early stopping waits out do not help on new rows. On training rows they fit noise."""
    cut, whole = (each.predict(evidence.inputs) for each in (fitted, uncut))
    better = evidence.gain(cut, whole)
    is_squared = fitted.parameters["objective"] == "reg:squarederror" and np.ndim(cut) == 1
    # Other objectives divide by the variance themselves, through their second derivatives.
    variance = np.var(cut - evidence.target) if is_squared else 1.0
    return better.standard_errors > CLEAR and better.fraction > 0.02 and strongest_split > _NOISE_GAIN * variance
