"""Reading calibrated, voting, stacked, bagged, boosted and one-against-rest models as functions of their members."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial, wraps
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from reportgen.arrays import Floats, Ints
from reportgen.engines.base import Composition, Predictor
from reportgen.engines.links import of_classes
from reportgen.engines.structure import Chain
from reportgen.models.libraries.scikit.pipelines import is_pipeline, kind_of, working_steps, wrapped_estimators
from reportgen.models.libraries.scikit.structure import linear_reader
from reportgen.runtime.pickling import for_threads

_AVERAGING = ("VotingClassifier", "VotingRegressor", "BaggingClassifier", "BaggingRegressor")
_OTHERS = ("CalibratedClassifierCV", "OneVsRestClassifier", "AdaBoostRegressor")
_METHODS = ("predict", "predict_proba", "decision_function")


def members_reader(model: Any) -> Callable[[Chain], Composition] | None:
    if kind_of(model) in ("StackingClassifier", "StackingRegressor"):
        return _read_stack
    return read_members if kind_of(model) in _AVERAGING + _OTHERS else None


class _StandIn:
    """Passes for a member, except that `answer`, given the name of the method and its input, does the predicting."""

    def __init__(self, member: Any, answer: Callable[[str, Any], Any]) -> None:
        self._member, self._answer = member, answer

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._member, name)
        return wraps(found)(partial(self._answer, name)) if name in _METHODS else found


def _members_of(model: Any) -> list[Any]:
    return wrapped_estimators(model) or list(model.estimators_)


def _answered_by(model: Any, answers: Sequence[Callable[[str, Any], Any]]) -> Any:
    """A copy of the model that hands any input to stand-ins, and does its own arithmetic on their answers."""
    model, stand_ins = copy(model), list(map(_StandIn, _members_of(model), answers))
    vars(model).pop("n_features_in_", None)
    vars(model).pop("feature_names_in_", None)
    if hasattr(model, "calibrated_classifiers_"):
        model.calibrated_classifiers_ = list(map(copy, model.calibrated_classifiers_))
        for calibrated, stand_in in zip(model.calibrated_classifiers_, stand_ins, strict=True):
            calibrated.estimator = stand_in
    else:
        model.estimators_, model.estimators_features_ = stand_ins, [slice(None)] * len(stand_ins)
    return model


def read_members(chain: Chain) -> Composition:
    model, rows = chain.model, chain.sample[:2]
    is_linear, estimators = kind_of(model) in _AVERAGING, _members_of(model)
    tables = [chain.table] * len(estimators)
    if hasattr(model, "estimators_features_"):
        tables = [partial(_as_array, chain.table, features) for features in model.estimators_features_]
    elif hasattr(model, "_check_X"):  # AdaBoost refuses missing values, whether its members do or not.
        tables = [partial(_checked_by, model, chain.table)] * len(estimators)
    inputs = {table: table(rows) for table in set(tables)}
    heard: dict[int, tuple[str, Any]] = {}

    def listen(place: int, method: str, _: Any) -> Any:
        # Which method a member is asked for differs between releases, and with the methods that it has.
        heard[place] = method, getattr(estimators[place], method)(copy(inputs[tables[place]]))
        return heard[place][1]

    listening = _answered_by(model, [partial(listen, place) for place in range(len(estimators))])
    _ask(listening, chain.predictor.classes, rows)
    methods, seen = zip(*(heard[place] for place in range(len(estimators))), strict=True)
    # A mean is taken of the class that is reported, since 1 − 0.7 is not 0.3 to the last bit, and ties would part.
    is_first = is_linear and chain.predictor.classes == (0,)
    members = list(map(partial(_member, chain, lone=0 if is_first else 1), estimators, methods, tables))
    widths = _widths(members, seen)
    spans = (slice(*ends) for ends in pairwise(np.cumsum([0, *widths])))
    # A linear function also combines Shapley values, which float32 would lose beside the constant.
    likes = [like.astype(float) for like in seen] if is_linear else seen
    echoes = [partial(_echo, *each, (1, 0) if is_first else (0, 1)) for each in zip(spans, likes, strict=True)]
    combine = partial(_ask, _answered_by(model, echoes), chain.predictor.classes)
    return Composition(members, widths, combine, is_linear, any(like.dtype == np.float32 for like in seen))


def _widths(members: Sequence[Predictor], answers: Sequence[Any]) -> list[int]:
    return [len(member.classes) or np.size(own[0]) for member, own in zip(members, answers, strict=True)]


def _echo(span: slice, like: Floats, order: tuple[int, int], _: str, answers: Floats) -> Floats:
    """One member's part of all the answers, in the shape and type that its own have."""
    own = answers[:, span]
    whole = own if like[0].size == own.shape[1] else of_classes(own, order)
    return whole.reshape(-1, *like.shape[1:]).astype(like.dtype, copy=False)


def _read_stack(chain: Chain) -> Composition:
    model, final, classes = chain.model, chain.model.final_estimator_, chain.predictor.classes
    methods = [method for method in model.stack_method_ if method != "drop"]
    members = [_member(chain, *each, chain.table) for each in zip(model.estimators_, methods, strict=True)]
    table = chain.table(chain.sample[:2])
    seen = [
        getattr(estimator, method)(copy(table)) for estimator, method in zip(model.estimators_, methods, strict=True)
    ]
    widths, coarse = _widths(members, seen), any(each.dtype == np.float32 for each in seen)
    if not (read := linear_reader(final, margins=not classes)):
        members = [replace(each, estimator=None) if _is_on_grid(each(chain.sample)) else each for each in members]
        if model.passthrough:
            members.append(replace(chain.predictor, estimator=None, to_input=chain.table, call=_dense, classes=()))
            widths.append(table.shape[1])
        last = replace(chain.predictor, estimator=final, to_input=np.asarray, call=partial(_ask, final, classes))
        return Composition(members, widths, for_threads(last) or last, False, coarse)
    coefficients, intercept, link = read(final)
    if model.passthrough:  # What the inputs add to the raw scores is one more member.
        from sklearn.linear_model import LinearRegression

        passed, (coefficients, slopes) = LinearRegression(), np.hsplit(coefficients, [sum(widths)])
        passed.coef_, passed.intercept_ = slopes, np.zeros(len(slopes))
        members.append(_member(chain, passed, "predict", partial(_as_array, chain.table, slice(None))))
        widths.append(len(slopes))
        coefficients = np.hstack([coefficients, np.eye(len(slopes))])
    weights = sparse.csr_array(coefficients)  # In a dense product, a row's place can move its last bit.

    def combine(answers: Floats) -> Floats:
        raw = (weights @ answers.T).T + intercept
        linked = link(raw) if link else raw
        return of_classes(linked, classes) if classes else linked

    return Composition(members, widths, combine, link is None, coarse)


def _is_on_grid(answers: Floats) -> bool:
    """As shares of votes are. They fall on the thresholds of a final tree, where their last bit decides the way."""
    size, gaps = np.abs(answers).max(), np.diff(np.sort(answers, axis=0), axis=0).T
    return any((np.diff(np.sort(each[each > 1e-9 * size])) < 1e-14 * size).any() for each in gaps)


def _member(chain: Chain, estimator: Any, method: str, table: Callable[[Floats], Any], lone: int = 1) -> Predictor:
    """Of two classes, only the `lone` one's probability is an output. Labels are no sum of anything, and hide it."""
    count = class_count(estimator)
    classes = () if method != "predict_proba" else (lone,) if count <= 2 else tuple(range(count))
    call = partial(_outputs, getattr(estimator, method), classes)
    shown = None if count and method == "predict" else estimator
    name = type(working_steps(estimator)[-1] if is_pipeline(estimator) else estimator).__name__
    return replace(chain.predictor, name=name, estimator=shown, to_input=table, call=call, classes=classes)


def class_count(model: Any) -> int:
    """0 for a regressor, which in CatBoost has an empty list."""
    return int(np.size(getattr(model, "classes_", ())))


def _ask(model: Any, classes: tuple[int, ...], table: Any) -> Floats:
    """What the report takes from a model."""
    method = "predict_proba" if classes else "decision_function" if class_count(model) else "predict"
    return _outputs(getattr(model, method), classes, table)


def _outputs(method: Callable[[Any], Any], classes: tuple[int, ...], table: Any) -> Floats:
    answers = np.asarray(method(table), dtype=float)
    answers = answers.reshape(len(answers), -1)
    return of_classes(answers, classes) if classes else answers


def _checked_by(model: Any, table: Callable[[Floats], Any], rows: Floats) -> Any:
    return model._check_X(table(rows))


def _as_array(table: Callable[[Floats], Any], columns: Ints | slice, rows: Floats) -> Any:
    inputs = table(rows)
    return (inputs.tocsr() if sparse.issparse(inputs) else np.asarray(inputs))[:, columns]


def _dense(table: Any) -> Floats:
    return np.asarray(table.toarray() if sparse.issparse(table) else table, dtype=float)
