"""Reading scikit-learn's neural networks, kernel machines and nearest neighbours for the fast engines."""

from collections.abc import Callable
from copy import copy
from functools import partial
from itertools import combinations, pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from reportgen.arrays import Floats
from reportgen.engines import links
from reportgen.engines.base import Unsuited, pieces
from reportgen.engines.dense.layers import Activation, Network, RadialBasis, at_least, written_out
from reportgen.engines.structure import Chain, Dense, Linear
from reportgen.models.libraries.scikit.pipelines import kind_of

SUPPORT_VECTOR_MACHINES = ("SVR", "NuSVR", "SVC", "NuSVC")
TREE_ROWS = 8192
"""A k-d tree pays beyond so many rows, doubled for each input."""
MOST_CLASSES = 20
"""Every support vector is weighed for every pair of classes, where libsvm weighs it for its own class's pairs."""


class _Machine(NamedTuple):
    stored: Any
    coefficients: Floats
    """Shaped (stored rows, raw scores)."""
    intercept: Floats
    gamma: Any
    link: links.Link | None = None


def dense_reader(model: Any, *, margins: bool) -> Callable[[Chain], Dense] | None:
    kind = str(kind_of(model))
    if kind in (*SUPPORT_VECTOR_MACHINES, "KernelRidge", "GaussianProcessRegressor"):
        return partial(_read_kernel_machine, margins=margins)
    readers = {"MLP": _read_network, "KNeighbors": _read_neighbours}
    return readers.get(kind.removesuffix("Regressor").removesuffix("Classifier"))


def linear_kernel_reader(model: Any, *, margins: bool) -> Callable[[Any], Linear] | None:
    def read(model: Any) -> Linear:
        stored, coefficients, intercept, _, link = _machine(model, margins)
        return Linear((stored.T @ coefficients).T, intercept, link)

    return read if kind_of(model) in (*SUPPORT_VECTOR_MACHINES, "KernelRidge") and model.kernel == "linear" else None


def _read_network(chain: Chain) -> Dense:
    model = chain.model
    if len(model.coefs_) < 2:
        raise Unsuited("the network has no hidden layer")
    activations: dict[str, Activation] = {"relu": at_least(0), "tanh": np.tanh, "identity": np.asarray}
    activations["logistic"] = lambda sums: (1 + np.tanh(sums / 2)) / 2  # NumPy's tanh outruns SciPy's expit.
    weights, biases = ([each.astype(np.float64) for each in layers] for layers in (model.coefs_, model.intercepts_))
    network = Network(weights, biases, activations[model.activation])
    link = {"identity": None, "exp": np.exp, "logistic": links.sigmoid, "softmax": links.softmax}[model.out_activation_]
    return Dense(network.scores, network.crossed, link, model.coefs_[0].dtype == np.float32, is_quick=True)


def _read_kernel_machine(chain: Chain, margins: bool) -> Dense:
    model = chain.model
    stored, coefficients, intercept, gamma, link = _machine(model, margins)
    kernel = "rbf" if kind_of(model) == "GaussianProcessRegressor" else model.kernel
    network: Network
    if kernel == "rbf":
        network = RadialBasis.of(written_out(stored), gamma, coefficients, intercept)
    elif kernel in ("poly", "polynomial", "sigmoid"):
        weights = np.ascontiguousarray(gamma * written_out(stored).T), coefficients
        activate = np.tanh if kernel == "sigmoid" else partial(_power, degree=model.degree)
        network = Network(weights, (np.full(len(coefficients), float(model.coef0)), intercept), activate)
    else:
        raise Unsuited("its kernel is not linear, polynomial, sigmoid or RBF")
    return Dense(network.scores, network.crossed, link, coarse=stored.dtype == np.float32)


def _power(sums: Floats, degree: float) -> Floats:
    """NumPy's own is ten times as slow for a negative number."""
    return _power(sums, degree - 1) * sums if degree > 2 and degree % 1 == 0 else sums**degree


def _machine(model: Any, margins: bool) -> _Machine:
    if kind_of(model) == "KernelRidge":
        gamma = 1 / model.X_fit_.shape[1] if model.gamma is None else model.gamma
        return _Machine(model.X_fit_, model.dual_coef_.reshape(-1, 1), np.zeros(1), gamma)
    if kind_of(model) == "GaussianProcessRegressor":
        height, lengths = _radial(model.kernel_)
        coefficients = (height * model._y_train_std * model.alpha_).reshape(-1, 1)
        return _Machine(model.X_train_, coefficients, np.ravel(model._y_train_mean), 0.5 / np.square(lengths))
    # Unlike the public ones, these have libsvm's signs for any number of classes.
    dual = written_out(model._dual_coef_)
    machine = _Machine(model.support_vectors_, dual.T, model._intercept_, model._gamma)
    if not (classes := len(getattr(model, "classes_", ()))):
        return machine
    if classes == 2 and margins:
        return machine._replace(coefficients=-dual.T, intercept=-model._intercept_)
    if classes > MOST_CLASSES:
        raise Unsuited(f"it has more than {MOST_CLASSES} classes")
    spans = [slice(*ends) for ends in pairwise(np.cumsum([0, *model._n_support]))]
    by_pair = np.zeros((dual.shape[1], len(model._intercept_)))
    for pair, (first, second) in enumerate(combinations(range(classes), 2)):
        by_pair[spans[first], pair], by_pair[spans[second], pair] = (
            dual[second - 1, spans[first]],
            dual[first, spans[second]],
        )
    if not margins:
        link = partial(_coupled, classes=classes, slopes=model._probA, offsets=model._probB)
        return machine._replace(coefficients=by_pair, link=link)
    is_ovr = model.decision_function_shape == "ovr"
    return machine._replace(coefficients=by_pair, link=partial(_votes, classes=classes) if is_ovr else None)


def _radial(kernel: Any) -> tuple[float, Any]:
    """The height and the length scales of a Gaussian process's kernel. White noise takes no part in a prediction."""
    if kind_of(kernel) == "RBF":
        return 1.0, kernel.length_scale
    for first, second in ((kernel.k1, kernel.k2), (kernel.k2, kernel.k1)) if hasattr(kernel, "k1") else ():
        if (kind_of(kernel), kind_of(first)) in (("Sum", "WhiteKernel"), ("Product", "ConstantKernel")):
            height, lengths = _radial(second)
            return height * getattr(first, "constant_value", 1.0), lengths
    raise Unsuited("its kernel is not an RBF")


def _votes(margins: Floats, classes: int) -> Floats:
    from sklearn.utils.multiclass import _ovr_decision_function

    flat = margins.reshape(-1, margins.shape[-1])
    return _ovr_decision_function(flat < 0, -flat, classes).reshape(*margins.shape[:-1], classes)


def _coupled(margins: Floats, classes: int, slopes: Floats, offsets: Floats) -> Floats:
    """Platt's probability for each pair, joined by the second method of Wu, Lin and Weng.

    libsvm stops that iteration well short of its limit, so the same steps are taken here, and stopped by the same rule.
    """
    flat = margins.reshape(-1, margins.shape[-1])
    found = np.empty((len(flat), classes))
    firsts, seconds = np.triu_indices(classes, 1)
    for rows in pieces(len(flat), 2**18 // classes**2):
        wins = np.zeros((classes, classes, len(found[rows])))
        wins[firsts, seconds] = links.sigmoid(-(flat[rows] * slopes + offsets)).clip(1e-7, 1 - 1e-7).T
        wins[seconds, firsts] = 1 - wins[firsts, seconds]
        form = -wins * wins.swapaxes(0, 1)
        form[range(classes), range(classes)] = (wins**2).sum(axis=0)
        shares = np.full(wins.shape[1:], 1 / classes)
        for _ in range(max(100, classes)):
            pulls = np.einsum("ijr,jr->ir", form, shares)
            level = np.einsum("ir,ir->r", shares, pulls)
            if not (is_moving := np.abs(pulls - level).max(axis=0) >= 0.005 / classes).any():
                break
            for each in range(classes):
                step = is_moving * (level - pulls[each]) / form[each, each]
                shares[each] += step
                level = (level + step * (step * form[each, each] + 2 * pulls[each])) / (1 + step) ** 2
                pulls, shares = (pulls + step * form[each]) / (1 + step), shares / (1 + step)
        found[rows] = shares.T
    return found.reshape(*margins.shape[:-1], classes)


def _read_neighbours(chain: Chain) -> Dense:
    from sklearn.utils import check_array

    model = chain.model
    power = {"euclidean": 2, "l2": 2, "manhattan": 1, "cityblock": 1, "l1": 1}.get(model.effective_metric_)
    if not power or callable(model.weights):
        raise Unsuited("its metric is not Euclidean or Manhattan, or its weights are a function")
    if model._fit_method != "brute" and model.n_samples_fit_ > TREE_ROWS * 2**model.n_features_in_:
        raise Unsuited("the model's own search tree is quicker")
    classes, alone = len(getattr(model, "classes_", ())), copy(model)
    alone.n_jobs = None
    vars(alone).pop("feature_names_in_", None)
    given = check_array(chain.table(chain.sample), accept_sparse=True)

    def ask(inputs: Floats) -> Floats:
        """In the form that the steps give, where that holds them, since the form decides how ties are broken."""
        with np.errstate(all="ignore"):
            cast = inputs.astype(given.dtype)
        table = cast if (cast == inputs).all() else inputs
        table = sparse.csr_matrix(table) if sparse.issparse(given) else table
        return (alone.predict_proba if classes else alone.predict)(table).reshape(len(inputs), -1)

    from reportgen.engines.dense.neighbours import Neighbours  # numba is slow to import.

    targets = np.asarray(model._y).reshape(model.n_samples_fit_)
    rule = model.n_neighbors, power, model.weights == "distance"
    neighbours = Neighbours(written_out(model._fit_X), targets, classes, *rule, ask)
    return Dense(
        neighbours.scores, None, np.asarray if classes else None, np.float32 in (model._fit_X.dtype, targets.dtype)
    )
