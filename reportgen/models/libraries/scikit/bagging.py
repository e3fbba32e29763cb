"""Reading bagged and AdaBoost models whose members are all trees, or all linear, as one such model."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines import links
from reportgen.engines.structure import Chain, Ensemble, Linear, Tree, in_float32
from reportgen.models.libraries.base import as_known
from reportgen.models.libraries.scikit.members import class_count, read_members
from reportgen.models.libraries.scikit.pipelines import is_pipeline, kind_of, working_steps
from reportgen.models.libraries.scikit.structure import linear_reader, read_tree

_TREES = ("DecisionTreeClassifier", "DecisionTreeRegressor", "ExtraTreeClassifier", "ExtraTreeRegressor")
_BAGGING = ("BaggingClassifier", "BaggingRegressor")


def merged_tree_reader(model: Any) -> Callable[[Chain], Ensemble] | None:
    readers = dict.fromkeys(_BAGGING, _read_bagged_trees)
    readers |= {"AdaBoostClassifier": _read_votes, "AdaBoostRegressor": _read_median}
    read = readers.get(str(kind_of(model)))
    return read if read and all(kind_of(member) in _TREES for member in _members(model)) else None


def merged_linear_reader(model: Any, *, margins: bool) -> Callable[[Any], Linear] | None:
    if kind_of(model) not in _BAGGING:
        return None

    def suits(member: Any) -> bool:
        is_whole = class_count(member) == class_count(model)
        answers_alike = margins or hasattr(member, "predict_proba")  # Others vote with their labels.
        return is_whole and answers_alike and bool(linear_reader(member, margins=margins))

    return partial(_read_bagged_lines, margins=margins) if all(map(suits, _members(model))) else None


def _members(model: Any) -> list[Any]:
    """Without the pipelines in which imbalanced-learn puts a sampler before each."""
    steps = (working_steps(member) if is_pipeline(member) else [member] for member in model.estimators_)
    return [as_known(each[0]) if len(each) == 1 else None for each in steps]


def _read_bagged_trees(chain: Chain) -> Ensemble:
    model, scores = chain.model, list(chain.predictor.classes) or [0]

    def tree(member: Any, inputs: Any) -> Tree:
        values = np.zeros((member.tree_.node_count, getattr(model, "n_classes_", 1)))
        known = np.asarray(getattr(member, "classes_", [0]), dtype=int)  # Its rows may have lacked a class.
        values[:, known] = member.tree_.value[:, 0]
        own = read_tree(member.tree_, values[:, scores], 0)
        return replace(own, inputs=inputs[own.inputs.clip(0)])

    trees = list(map(tree, _members(model), model.estimators_features_))
    return Ensemble(trees, np.zeros(len(scores)), see=in_float32, divisor=len(trees))


def _read_votes(chain: Chain) -> Ensemble:
    """SAMME: a leaf adds its tree's weight to the class that it chooses, and takes as much from the others together."""
    model, count = chain.model, chain.model.n_classes_
    scale = model.estimator_weights_.sum() * (count - 1 if chain.predictor.classes else 1)

    def tree(member: Any, weight: float) -> Tree:
        chosen = member.classes_[member.tree_.value[:, 0].argmax(axis=1), None] == model.classes_
        votes = np.where(chosen, 1, -1 / (count - 1)) * weight / scale
        return read_tree(member.tree_, np.diff(votes) if count == 2 else votes, 0)

    trees = list(map(tree, _members(model), model.estimator_weights_))
    return Ensemble(trees, np.zeros(trees[0].values.shape[1]), links.logistic, see=in_float32)


def _read_median(chain: Chain) -> Ensemble:
    """Each tree has a raw score of its own."""
    trees = [read_tree(each.tree_, each.tree_.value[:, 0], place) for place, each in enumerate(_members(chain.model))]
    combine = read_members(chain).combine

    def median(raw: Floats) -> Floats:
        # Sorting is the cost, and neighbouring variants of a row often reach the same leaves.
        answers = raw.reshape(-1, len(trees))
        is_new = np.append(True, (answers[1:] != answers[:-1]).any(axis=1))
        return combine(answers[is_new])[np.cumsum(is_new) - 1].reshape(*raw.shape[:-1], 1)

    return Ensemble(trees, np.zeros(len(trees)), median, see=in_float32)


def _read_bagged_lines(model: Any, margins: bool) -> Linear:
    lines = [read(member) for member in _members(model) if (read := linear_reader(member, margins=margins))]
    slopes = np.zeros((len(lines), len(lines[0].coefficients), model.n_features_in_))
    for own, line, inputs in zip(slopes, lines, model.estimators_features_, strict=True):
        np.add.at(own.T, inputs, line.coefficients.T)  # An input may be drawn twice.
    intercepts, link = np.array([line.intercept for line in lines]), lines[0].link
    if link is None:
        return Linear(slopes.mean(axis=0), intercepts.mean(axis=0), None)

    def mean(raw: Floats) -> Floats:
        return link(raw.reshape(*raw.shape[:-1], len(lines), -1)).mean(axis=-2)

    return Linear(np.concatenate(slopes), intercepts.ravel(), mean)
