"""Models whose answers look like a regression's or a classifier's, but mean something else."""

from typing import Any

from reportgen.errors import InputError

_WHY_NOT = {
    "ranking": "Its scores only order the rows of one query",
    "survival": "Its answers are risks or times under censoring",
    "clustering": "Its answers number clusters",
    "outlier detection": "Its answers mark or score unusual rows",
}
_SURVIVAL_MODULES = ("sksurv.", "lifelines.", "pycox.", "xgbse.", "statsmodels.duration.")
_SURVIVAL_METHODS = ("predict_survival_function", "predict_cumulative_hazard_function", "predict_partial_hazard")


def other_job(job: str, sign: str) -> InputError:
    """`sign` is the class or the objective that shows the job."""
    return InputError(
        f"is a model for {job} ({sign}). {_WHY_NOT[job]}, so the metrics of regression and classification would "
        "mislead. To audit a value or a probability that follows from it, give a function that returns that."
    )


def refuse_other_jobs(model: Any) -> None:
    kinds, name = type(model).__mro__, type(model).__name__
    is_classifier = hasattr(model, "predict_proba")
    if any(f"{kind.__module__}.".startswith(_SURVIVAL_MODULES) for kind in kinds) or any(
        method in vars(kind) for kind in kinds for method in _SURVIVAL_METHODS
    ):
        raise other_job("survival", name)
    if any(kind.__name__ in ("LGBMRanker", "XGBRanker", "CatBoostRanker") for kind in kinds):
        raise other_job("ranking", name)
    for mixin, job in ("ClusterMixin", "clustering"), ("OutlierMixin", "outlier detection"):
        if not is_classifier and any(kind.__name__ == mixin for kind in kinds):
            raise other_job(job, name)
