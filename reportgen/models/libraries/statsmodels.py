"""The results of statsmodels, fitted with a formula or on a design matrix."""

import re
from collections.abc import Callable, Sequence
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.arrays import Floats
from reportgen.data.values.levels import are_numbers, is_flag
from reportgen.engines.base import Unsuited
from reportgen.engines.links import Link, link_named, logistic
from reportgen.engines.structure import Linear
from reportgen.errors import InputError
from reportgen.models.fitted import NUMBER, Fitted, InputSpec, Offset
from reportgen.models.libraries.base import VARIANCE_POWERS, main_parameters, objective_of
from reportgen.models.libraries.formulas import Design, words_of
from reportgen.subject.equation import Equation
from reportgen.subject.memory import Imprint, Memory, StoredRows

_FIXED_EFFECTS = "Like its own predict method, the report uses its fixed effects alone."
_LINKS = dict.fromkeys(("OLS", "WLS", "GLS", "RLM", "QuantReg", "MixedLM"), "identity")
_LINKS |= dict.fromkeys(("Poisson", "NegativeBinomial", "NegativeBinomialP", "GeneralizedPoisson"), "log")
_CONSTANTS = ("const", "constant", "intercept")


def describe_statsmodels(results: Any) -> Fitted:
    if not hasattr(results, "params"):
        raise InputError("is not fitted. Give the results that its fit() returns.")
    model = results.model
    kind = type(model).__name__
    if type(model).__module__.startswith("statsmodels.tsa"):
        raise InputError(
            f"needs more than a table's rows to predict, as any {kind} does. Give a function that calls it."
        )
    formula, family = _formula(model), type(getattr(model, "family", None)).__name__
    names: tuple[str, ...] | None
    specs: tuple[InputSpec, ...] | None
    design, memories = None, list[Memory]()
    if hasattr(model, "smoother"):
        names, specs = _of_smoothed(model, formula)
    elif formula is None:
        design = _Design.of(model.data.orig_exog, model.exog_names, len(results.params))
        names, specs = design.names, (NUMBER,) * len(design.inputs)
        if names is None and model.exog is not None:
            seen = model.exog[:, design.inputs]
            memories = Memory.of_columns("moments", seen.mean(axis=0), seen.std(axis=0))
    else:
        names, specs = _of_formula(model, str(formula))
    classes = _classes(model)

    def predict(rows: Any, **more: Any) -> Floats:
        if hasattr(model, "smoother"):
            rows, more = _design_matrix(results, rows), {"transform": False}
        answers = np.asarray(results.predict(rows if design is None else design.matrix(rows), **more))
        # A formula turns a text outcome into two columns, and the model predicts the first of them.
        return 1 - answers if classes and family == "Binomial" else answers

    def imprint(rows: Any, trees: int) -> Imprint:
        if model.exog is None:  # Its data were removed.
            return ()
        outcomes = np.reshape(model.endog, (len(model.exog), -1))[:, 0]
        return StoredRows(_design_matrix(results, rows), model.exog, outcomes)

    ask: Callable[[Any], Floats] = predict
    if not getattr(model, "_no_exog_infl", True):
        names, specs, ask = _with_inflation(model, names, specs, predict)
    classifies = kind in ("Logit", "Probit", "MNLogit", "OrderedModel")
    return Fitted(
        results,
        ask,
        kind,
        names=names,
        specs=specs,
        task="classification" if classifies or classes else None if family == "Binomial" else "regression",
        objective=None if classifies or family == "Binomial" else _objective(results, family),
        offset=_offset(model),
        classes=classes,
        parameters=main_parameters({"family": family} if family != "NoneType" else {}),
        notes=(_FIXED_EFFECTS,) if kind == "MixedLM" else (),
        equation=partial(_equation, results),
        memories=lambda: memories,
        imprint=imprint,
        hash_state=lambda: (kind, family, formula, list(model.exog_names), np.asarray(results.params)),
    )


def _formula(model: Any) -> Any:
    return getattr(model, "formula", None) or getattr(model, "formula_linear", None)


def _design_matrix(results: Any, inputs: Any) -> Any:
    if hasattr(model := results.model, "smoother"):
        linear = inputs if model.k_exog_linear else None
        if model.k_exog_linear and _formula(model) is None:
            design = _Design.of(model.data_linear.orig_exog)
            linear = design.matrix(inputs[list(design.names or ())])
        return results._tranform_predict_exog(linear, inputs[model.smoother.variable_names].astype(float))[0]
    if _formula(model) is None:
        return _Design.of(model.data.orig_exog, model.exog_names, len(results.params)).matrix(inputs)
    return results._transform_predict_exog(inputs)[0]


def _equation(results: Any) -> Equation:
    """A fit with a penalty may have no standard errors."""
    model, size = results.model, len(results.params)
    parts = [np.asarray(results.params).reshape(size, -1)]
    if hasattr(results, "conf_int") and getattr(results, "normalized_cov_params", 0) is not None:
        bounds = np.asarray(results.conf_int()).reshape(-1, size, 2)
        parts += [np.asarray(results.bse).reshape(size, -1), *bounds.transpose(2, 1, 0)]
    if parts[0].shape[1] > 1:  # The first class is the reference, and has no parameters.
        parts = [np.insert(each, 0, np.nan if at else 0, axis=1) for at, each in enumerate(parts)]
    coefficients, *rest = (_coefficients(results, each) for each in parts)
    converged = getattr(results, "converged", getattr(results, "mle_retvals", {}).get("converged"))
    stated = Equation(partial(_design_matrix, results), coefficients, model.exog_names, converged=converged)
    return stated._replace(errors=rest[0], bounds=np.stack(rest[1:])) if rest else stated


def refit_statsmodels(results: Any, inputs: Any, target: Any, weights: Floats | None) -> Fitted:
    """The same design with other coefficients, so a formula's knots and levels stay those of all rows."""
    model, classes = results.model, _classes(results.model)
    matrix = _design_matrix(results, inputs)
    if classes:
        target = pd.Index(classes).get_indexer(target)
        target = 1 - target if hasattr(model, "family") else target
    options = {name: each for name, each in model._get_init_kwds().items() if each is not None and not np.ndim(each)}
    if weights is not None and (offset := _offset(model)) and offset.was_used:
        target, options = target * weights, options | {"exposure": weights}
    elif weights is not None:
        options["var_weights" if hasattr(model, "family") else "weights"] = weights
    if hasattr(options.get("family"), "n"):  # A binomial family keeps each row's number of trials.
        options["family"] = type(model.family)(model.family.link)
    if hasattr(model, "smoother"):
        matrix, basis = np.hsplit(matrix, [model.k_exog_linear])
        options |= {"smoother": (smoother := copy(model.smoother)), "alpha": model.alpha}
        matrix, smoother.basis = matrix if matrix.size else None, basis
    fit = type(model)(target, matrix, **options).fit
    quiet = {"disp": 0} if type(model).__module__.startswith(("statsmodels.discrete", "statsmodels.misc")) else {}
    refitted = copy(getattr(results, "_results", results))
    refitted.params = np.asarray((fit(q=results.q) if hasattr(results, "q") else fit(**quiet)).params)
    return describe_statsmodels(refitted)


def _objective(results: Any, family: str) -> str:
    """Every model of counts predicts their mean, which the Poisson deviance rewards however they are dispersed."""
    if type(results.model).__name__ == "QuantReg":
        return objective_of("quantile", levels=results.q)
    if _counts(results.model):
        return "poisson"
    power = getattr(results.model.family, "var_power", None) if family == "Tweedie" else None
    return objective_of("tweedie", power=VARIANCE_POWERS.get(family, power or 0))


def _offset(model: Any) -> Offset | None:
    """Given new rows alone, its predict method takes the offset as 0. It keeps an exposure as its logarithm."""
    parts = [np.asarray(each) for term in ("offset", "exposure") if np.any(each := getattr(model, term, None))]
    link = getattr(getattr(model, "family", None), "link", None)
    is_log_linked = type(link).__name__.lower() == "log" or _counts(model)
    if not parts:
        is_stripped = model.exog is None  # remove_data() may have taken the offset too.
        return Offset(was_used=None if is_stripped else False) if is_log_linked else None
    if not is_log_linked:
        raise InputError(
            "was fitted with an offset, which its predictions would silently lack, and has no logarithmic link. "
            "Give a function that passes that column to its predict method."
        )
    frame, exposures = getattr(model.data, "frame", None), np.exp(sum(parts))

    def may_be_log_of(column: str) -> bool:
        if not isinstance(frame, pd.DataFrame) or column not in frame:
            return True
        # It may have dropped rows, so each exposure is looked for in the whole column.
        own = np.unique(pd.to_numeric(frame[column], errors="coerce").to_numpy(float, na_value=np.nan))
        nearest = own[np.searchsorted(own, exposures * (1 - 1e-5)).clip(max=len(own) - 1)]
        return np.allclose(nearest, exposures, rtol=2e-5, atol=0)

    return Offset(was_used=True, may_be_log_of=may_be_log_of)


def _counts(model: Any) -> bool:
    return any(kind.__name__ == "CountModel" for kind in type(model).__mro__)


def read_design(results: Any, classifies: bool) -> Design:
    model, kind = results.model, type(results.model).__name__
    slopes = _coefficients(results, np.asarray(results.params).reshape(len(results.params), -1)).T
    link: Link | None
    if kind in ("GLM", "GEE", "GLMGam"):
        link = link_named(type(model.family.link).__name__, classifies, model.family.link.inverse)
        if _classes(model):  # It predicts the first of two. Only the logistic curve is known to be symmetric.
            slopes, link = -slopes, link if link is logistic else lambda raw: 1 - model.family.link.inverse(-raw)
    elif kind in ("Logit", "Probit"):
        link = link_named(kind, classifies, model.cdf)
    elif kind == "MNLogit":
        slopes, link = np.insert(slopes, 0, 0, axis=0), logistic
    elif kind == "OrderedModel":
        cuts = model.transform_threshold_params(np.asarray(results.params))
        link = lambda raw: model.prob(cuts[:-1] - raw, cuts[1:] - raw)  # noqa: E731
    elif kind in _LINKS:
        link = link_named(_LINKS[kind], False, None)
    else:
        raise Unsuited("its predictions are not known to follow from one design matrix")
    return Design(partial(_design_matrix, results), Linear(slopes, np.zeros(len(slopes)), link))


def _coefficients(results: Any, parameters: Floats) -> Floats:
    """Dispersions, thresholds and variances follow the coefficients."""
    return parameters[: getattr(results.model, "k_fe", len(parameters) - getattr(results.model, "k_extra", 0))]


def _classes(model: Any) -> tuple[Any, ...] | None:
    if hasattr(model, "labels") and type(model).__name__ == "OrderedModel":
        return tuple(np.asarray(model.labels).tolist())
    if type(model).__name__ == "MNLogit":
        return tuple(re.sub(r"^[^\[]+\[(.*)\]$", r"\1", name) for name in model._ynames_map.values())
    dummies = [re.fullmatch(r"[^\[]+\[(.*)\]", name) for name in np.atleast_1d(model.endog_names)]
    return tuple(each[1] for each in dummies if each) if len(dummies) == 2 and all(dummies) else None


class _Design(NamedTuple):
    """The matrix on which a model was fitted."""

    labels: tuple[str, ...]
    inputs: list[int]
    """The places of all columns but the constant."""
    is_named: bool

    @classmethod
    def of(cls, matrix: Any, parameter_names: Sequence[str] = (), parameters: int = 0) -> "_Design":
        """The names of the parameters serve only where the matrix is gone, since they can name more than columns."""
        if matrix is None:
            labels = tuple(parameter_names[:parameters])
        elif isinstance(matrix, pd.DataFrame | pd.Series):
            labels = tuple(map(str, pd.DataFrame(matrix).columns))
        else:
            columns = np.reshape(matrix, (len(matrix), -1)).T
            labels = tuple("const" if (each == 1).all() else f"x{place}" for place, each in enumerate(columns))
        constant = next((place for place, label in enumerate(labels) if label.lower() in _CONSTANTS), None)
        inputs = [place for place in range(len(labels)) if place != constant]
        is_made_up = all(re.fullmatch(r"x\d+", labels[place]) for place in inputs)
        return cls(labels, inputs, isinstance(matrix, pd.DataFrame | pd.Series) or not is_made_up)

    @property
    def names(self) -> tuple[str, ...] | None:
        return tuple(self.labels[place] for place in self.inputs) if self.is_named else None

    def matrix(self, rows: Any) -> Floats:
        matrix = np.ones((len(rows), len(self.labels)))
        matrix[:, self.inputs] = np.asarray(rows, dtype=float)
        return matrix


def _with_inflation(
    model: Any, names: tuple[str, ...] | None, specs: tuple[InputSpec, ...] | None, predict: Callable[..., Floats]
) -> tuple[tuple[str, ...], tuple[InputSpec, ...], Callable[[Any], Floats]]:
    """A zero-inflated model has a second matrix, for the probability of an extra zero."""
    design = _Design.of(model.exog_infl)
    labels = [name.removeprefix("inflate_") for name in model.exog_names[: model.k_inflate]]
    inflating = [labels[place] for place in design.inputs]
    if names is None or specs is None or any(re.fullmatch(r"x\d+", name) for name in inflating):
        raise InputError(
            "does not name the columns of its exog_infl. Fit it on DataFrames, or give a function that passes them."
        )
    every = dict.fromkeys([*names, *inflating], NUMBER) | dict(zip(names, specs, strict=True))

    def ask(rows: pd.DataFrame) -> Floats:
        return predict(rows[list(names)], exog_infl=design.matrix(rows[inflating]))

    return tuple(every), tuple(every.values()), ask


def _of_smoothed(model: Any, formula: Any) -> tuple[tuple[str, ...], tuple[InputSpec, ...]]:
    """A generalised additive model has columns for its linear part, if it has one, and for its splines."""
    names, specs = _of_formula(model, str(formula)) if formula else ((), None)
    if model.k_exog_linear and not formula:
        design = _Design.of(model.data_linear.orig_exog)
        names = design.names if design.inputs else ()
    smoothed = model.smoother.variable_names
    if names is None or smoothed == [f"x{place}" for place in range(len(smoothed))]:
        raise InputError("does not name its columns. Fit it and its smoother on DataFrames, or give a function.")
    every = dict.fromkeys([*names, *smoothed], NUMBER) | dict(zip(names, specs or (), strict=False))
    return tuple(every), tuple(every.values())


def _of_formula(model: Any, formula: str) -> tuple[tuple[str, ...] | None, tuple[InputSpec, ...] | None]:
    """The training table tells which words of the formula are columns, and which levels they had."""
    frame = getattr(model.data, "frame", None)
    if not isinstance(frame, pd.DataFrame):
        return None, None
    used, as_levels = words_of(formula.partition("~")[2])

    def spec(name: str) -> InputSpec:
        levels = frame[name].dropna().unique().tolist() if name in as_levels or frame[name].dtype.kind in "OU" else []
        if not levels or all(map(is_flag, levels)):
            return InputSpec()
        is_category = isinstance(frame[name].dtype, pd.CategoricalDtype)
        is_measured = are_numbers(levels) and not is_category and name not in as_levels
        return InputSpec() if is_measured else InputSpec("levels", tuple(levels))

    names = tuple(name for name in frame.columns if name in used)
    return names, tuple(map(spec, names))
