"""What each booster's module provides, and the parts that the libraries' descriptions share."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from reportgen.arrays import Floats, Ints
from reportgen.engines.structure import Chain, Ensemble
from reportgen.errors import InputError
from reportgen.models.fitted import Fitted, NativeImportance

NOT_FITTED = "is not fitted. Fit it before the audit."
VARIANCE_POWERS = {"Poisson": 1, "NegativeBinomial": 1, "Gamma": 2, "InverseGaussian": 3}
"""For each family of a GLM, the power of the Tweedie deviance that judges it."""
_WHY_NOT = {
    "ranking": "Its scores only order the rows of one query",
    "survival": "Its answers are risks or times under censoring",
    "clustering": "Its answers number clusters",
    "outlier detection": "Its answers mark or score unusual rows",
}
_SURVIVAL_MODULES = ("sksurv.", "lifelines.", "pycox.", "xgbse.", "statsmodels.duration.")
_SURVIVAL_METHODS = ("predict_survival_function", "predict_cumulative_hazard_function", "predict_partial_hazard")
_READ_LIBRARIES = ("sklearn", "lightgbm", "xgboost", "catboost", "interpret", "pygam")
_PREDICTING = re.compile(r"(?!.*(oob|_request)).*(predict|proba|decision|transform|apply|_X|validate_data|__getattr).*")
"""The methods by which a subclass could change its parent's predictions in rows that no check would try."""
_INCIDENTAL = re.compile("verbos|thread|n_jobs|silent|logging|file|dir|path|device|machine|warm_")


class BoosterLibrary(Protocol):
    """Such a module imports pandas and its library only in functions, so that the trial of a file starts quickly."""

    FILE_START: bytes
    """A pattern for the first bytes of its own formats, which hold no code."""
    BOOSTER_CLASS: str
    """The name of the class that holds the trees."""
    OPTIONAL_IMPORTS: str
    """What it does without when it cannot import it. That takes longer than all the rest of a trial."""

    def load(self, path: Path) -> Any: ...
    def check(self, booster: Any) -> None: ...  # Raises DamagedFile, or crashes, unless the booster is sound.
    def describe(self, model: Any) -> Fitted: ...
    def read_trees(self, chain: Chain) -> Ensemble: ...
    def on_one_thread(self, model: Any) -> Any: ...  # It leaves the model that it is given as it was.
    def unfitted(self, model: Any) -> Any: ...  # A quiet wrapper on one thread, with the rounds that this one uses.


class DamagedFile(Exception):
    """The message says what went wrong in the trial."""


def require_sound(features: Ints, width: int, children: list[int], expected: list[int]) -> None:
    """Of one tree's splits. An index that points outside need not crash: it can as well give wrong predictions."""
    if not ((features >= 0) & (features < width)).all() or sorted(children) != expected:
        raise DamagedFile("A tree in it points outside itself.")


def exercise(predict: Callable[[Floats], Any], width: int) -> None:
    """It may refuse made-up rows, so long as the process lives."""
    rng = np.random.default_rng(0)
    with suppress(Exception):
        predict(rng.normal(size=(256, width)) * 10.0 ** rng.integers(-1, 6, (256, width)))


def other_job(job: str, sign: str) -> InputError:
    """`sign` is the class or the objective that shows the job."""
    return InputError(
        f"is a model for {job} ({sign}). {_WHY_NOT[job]}, so the metrics of regression and classification would "
        "mislead. To audit a value or a probability that follows from it, give a function that returns that."
    )


def refuse_other_jobs(model: Any) -> None:
    """Their answers look like a regression's or a classifier's, but mean something else."""
    kinds, name = type(model).__mro__, type(model).__name__
    is_classifier = hasattr(model, "predict_proba")
    if any(f"{kind.__module__}.".startswith(_SURVIVAL_MODULES) for kind in kinds) or any(
        method in vars(kind) for kind in kinds for method in _SURVIVAL_METHODS
    ):
        raise other_job("survival", name)
    for mixin, job in ("ClusterMixin", "clustering"), ("OutlierMixin", "outlier detection"):
        if not is_classifier and any(kind.__name__ == mixin for kind in kinds):
            raise other_job(job, name)


def objective_of(loss: str, *, power: Any = None, levels: Any = None) -> str:
    """A library's loss, as `--objective` spells it. Robust losses count as "squared"."""
    if loss == "quantile":
        return "quantile:" + ",".join(f"{float(level):g}" for level in np.ravel(levels))
    power = float(power if loss == "tweedie" else {"poisson": 1, "gamma": 2}.get(loss, 0))
    text = f"{power:g}"  # Six digits drop the noise of float32.
    return "squared" if power < 1 else {"1": "poisson", "2": "gamma"}.get(text, f"tweedie:{text}")


def gain_importance(values: Sequence[float] | Floats) -> Callable[[Any, Floats], NativeImportance]:
    importance = NativeImportance("gain", dict(enumerate(map(float, values))))
    return lambda rows, weights: importance


def real_names(names: Sequence[str] | None, made_up: str) -> tuple[str, ...] | None:
    """None for the names that a library invents for an array's columns."""
    if not names or list(names) == [made_up.format(place) for place in range(len(names))]:
        return None
    return tuple(names)


def own_method(model: Any, name: str, library: str, **options: Any) -> Callable[[Any], Any]:
    """The model's method, with the library's `options` unless the user's own code has taken its place."""
    method = getattr(model, name)
    return partial(method, **options) if is_from(method, library) else method


def is_from(definition: Any, library: str) -> bool:
    return str(getattr(definition, "__module__", "")).partition(".")[0] == library


def as_known(model: Any) -> Any:
    """For a subclass that only fits or describes itself differently, the same model as one of its library's class."""
    for kind in type(model).__mro__:
        if any(is_from(kind, library) for library in _READ_LIBRARIES):
            if kind is type(model) or not hasattr(kind, "fit"):
                break
            known: Any = object.__new__(kind)
            vars(known).update(vars(model))
            return known
        if any(map(_PREDICTING.fullmatch, vars(kind))):
            break
    return model


def predicts_by(model: Any, libraries: Sequence[str]) -> bool:
    """Whether those libraries wrote all the methods by which it predicts."""
    others = (kind for kind in type(model).__mro__[:-1] if not any(is_from(kind, each) for each in libraries))
    return not any(_PREDICTING.fullmatch(name) for kind in others for name in vars(kind))


def copied(model: Any) -> Any:
    import cloudpickle

    return cloudpickle.loads(cloudpickle.dumps(model))


def has_converged(model: Any) -> bool | None:
    """A solver that used all its rounds was stopped, unless it was told to use them all."""
    used, allowed = getattr(model, "n_iter_", None), getattr(model, "max_iter", None)
    if used is None or allowed is None or allowed < 0 or getattr(model, "tol", 0) is None:
        return None
    return bool(np.max(used) < allowed)


def stopped_early(rounds: int) -> str:
    return f"It stopped early, and every number rests on its first {rounds:,} rounds."


def main_parameters(parameters: Mapping[str, Any]) -> dict[str, str]:
    """Those that shape the model and are short. Paths, machines and data have no place in a report."""

    def is_short(value: Any) -> bool:
        if isinstance(value, tuple | list):
            return len(value) <= 8 and all(isinstance(item, int | float) for item in value)
        if isinstance(value, str):
            return len(value) <= 40 and "/" not in value and "\\" not in value
        return isinstance(value, int | float | np.number) and value == value

    shown = (name for name in sorted(parameters) if not _INCIDENTAL.search(name) and is_short(parameters[name]))
    return {name: str(parameters[name]) for name in shown}
