"""interpret's explainable boosting machines: a sum of terms, each a table of scores by the bins of a few features."""

import re
from copy import copy
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from reportgen.arrays import Floats
from reportgen.engines.links import link_named
from reportgen.engines.structure import Chain, Ensemble, Tree
from reportgen.errors import InputError
from reportgen.models.fitted import NUMBER, Fitted, InputSpec, Offset
from reportgen.models.libraries.base import NOT_FITTED, is_from, main_parameters, objective_of, real_names


def is_ebm(model: Any) -> bool:
    return hasattr(model, "eval_terms") and any(is_from(kind, "interpret") for kind in type(model).__mro__)


def describe(model: Any) -> Fitted:
    if not hasattr(model, "term_scores_"):
        raise InputError(NOT_FITTED)
    classifies, loss = hasattr(model, "classes_"), str(model.objective)
    power = re.search(r"variance_power\s*=\s*([\d.]+)", loss)
    levels = (bins if isinstance(bins, dict) else None for bins, *_ in model.bins_)
    return Fitted(
        model,
        model.predict_proba if classifies else model.predict,
        type(model).__name__,
        names=real_names(model.feature_names_in_, "feature_{:04}"),
        specs=tuple(InputSpec("levels", tuple(each), "object") if each else NUMBER for each in levels),
        task="classification" if classifies else "regression",
        objective=None if classifies else objective_of(loss.partition("_")[0], power=power[1] if power else 1.5),
        offset=Offset() if model.link_ == "log" else None,
        classes=tuple(model.classes_.tolist()) if classifies else None,
        decide=model.predict if classifies else None,
        parameters=main_parameters({"objective": loss, "terms": len(model.term_scores_)}),
    )


def as_trees(chain: Chain) -> Chain:
    """The inputs are the numbers of bins, and each term is a tree that searches its table.

    By default there are several pairs for each feature. As sums of columns, each would be made anew for every row.
    """
    model = chain.model
    # A feature is binned more coarsely in a pair than alone.
    sizes = {
        (len(term), feature): size
        for term, scores in zip(model.term_features_, model.term_scores_, strict=True)
        for feature, size in zip(term, scores.shape, strict=False)
    }
    inputs = sorted(sizes)

    @cache
    def binner(order: int) -> Any:
        """A copy of the model whose terms give the numbers of their bins."""
        own = copy(model)
        own.bins_, own.intercept_ = [levels[:order][-1:] for levels in model.bins_], 0.0
        own.term_features_ = [(feature,) for each, feature in inputs if each == order]
        own.term_scores_ = [np.arange(sizes[order, feature], dtype=float) for (feature,) in own.term_features_]
        return own

    def bins(rows: Floats) -> Floats:
        table = chain.table(rows)
        return np.hstack([binner(order).eval_terms(table) for order in sorted({order for order, _ in inputs})])

    def read(_: Chain) -> Ensemble:
        terms = zip(model.term_features_, model.term_scores_, strict=True)
        trees = [_tree([inputs.index((len(term), feature)) for feature in term], scores) for term, scores in terms]
        link = link_named(model.link_, bool(chain.predictor.classes), None)  # A classifier's margins have none.
        return Ensemble(trees, np.atleast_1d(model.intercept_), link)

    sources = chain.sources and [chain.sources[feature] for _, feature in inputs]
    return replace(chain, table=bins, sources=sources, read_trees=read)


def _tree(inputs: list[int], scores: Floats) -> Tree:
    """Each level halves the table along one axis, until what is left of it is flat."""
    bits = [(size - 1).bit_length() for size in scores.shape[: len(inputs)]]
    scores = scores.reshape(*scores.shape[: len(inputs)], -1)
    padding = [(0, 2**count - size) for count, size in zip(bits, scores.shape, strict=False)]
    cells = np.pad(scores, [*padding, (0, 0)], mode="edge")
    halvings = [(axis, done, count) for axis, count in zip(inputs, bits, strict=True) for done in range(count)]
    levels = []
    for depth, (position, done, count) in enumerate([*halvings, (0, 0, 0)]):
        nodes, blocks = np.arange(2**depth), cells.reshape(2**depth, -1, cells.shape[-1])
        left = np.where((blocks == blocks[:, :1]).all(axis=(1, 2)), -1, 2 * (nodes + 2**depth) - 1)
        thresholds = (nodes % 2**done + 0.5) * 2 ** (count - done) - 0.5
        levels.append((np.full(len(nodes), position), left, left + 1, thresholds, nodes < 0, blocks[:, 0]))
    return Tree(*map(np.concatenate, zip(*levels, strict=True)))  # type: ignore[arg-type]
