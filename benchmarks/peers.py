"""The five analyses as scikit-learn, dalex and shap compute them, at the sample sizes of `--effort standard`.

Where a peer has no way of its own to use several cores, its separate calls are spread over processes.
"""

import warnings
from copy import deepcopy

import dalex
import pandas as pd
import shap
from joblib import Parallel, delayed
from sklearn.base import is_classifier
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.pipeline import Pipeline

from reportgen.settings import EFFORTS

SIZES = EFFORTS["standard"]
CASES = 3
SURFACES = 3


def contenders(model, rows, target, pairs):
    """For each analysis, every peer's way of computing it. `model` uses all cores where it can."""
    rows = rows.astype(dict.fromkeys(rows.select_dtypes(["integer", "bool"]), float)).reset_index(drop=True)
    explainer = dalex.Explainer(model, rows, target, verbose=False)
    small = dalex.Explainer(model, rows[: SIZES.break_down_rows], target[: SIZES.break_down_rows], verbose=False)
    levels = list(rows.select_dtypes(exclude="number"))
    numbers = list(rows.columns.drop(levels))
    categorical = {"categorical_features": levels} if levels else {}

    alone = deepcopy(model)  # In a process of its own, a model's threads would only get in each other's way.
    if limits := {name: 1 for name in alone.get_params() if name.endswith("n_jobs")}:
        alone.set_params(**limits)
    models = {1: model, -1: alone}

    def sklearn_curves(size, feature_sets, resolution, jobs):
        options = {"method": "brute", "grid_resolution": resolution, "percentiles": (0, 1), **categorical}
        calls = (delayed(partial_dependence)(models[jobs], rows[:size], each, **options) for each in feature_sets)
        return lambda: Parallel(jobs)(calls)

    def sklearn_importance(jobs):
        size, rounds = SIZES.importance_rows, SIZES.importance_rounds
        scoring = "roc_auc" if is_classifier(model) else "neg_root_mean_squared_error"
        return lambda: permutation_importance(
            models[jobs], rows[:size], target[:size], scoring=scoring, n_repeats=rounds, n_jobs=jobs
        )

    def dalex_profiles():
        for kind, names in {"numerical": numbers, "categorical": levels}.items():
            if names:
                explainer.model_profile(
                    N=SIZES.profile_rows,
                    variables=names,
                    variable_type=kind,
                    grid_points=SIZES.grid_values,
                    variable_splits_type="quantiles",
                    verbose=False,
                )

    def cases():
        small.predict_profile(
            rows[:CASES], grid_points=SIZES.grid_values, variable_splits_type="quantiles", verbose=False
        )
        for at in range(CASES):
            small.predict_parts(rows.iloc[[at]], type="break_down")
        shapley(model, rows, CASES)

    singles = [[name] for name in rows]
    return {
        "importance": {
            "scikit-learn": sklearn_importance(1),
            "scikit-learn, processes": sklearn_importance(-1),
            "dalex": lambda: explainer.model_parts(N=SIZES.importance_rows, B=SIZES.importance_rounds),
        },
        "profiles": {
            "scikit-learn": sklearn_curves(SIZES.profile_rows, singles, SIZES.grid_values, 1),
            "scikit-learn, processes": sklearn_curves(SIZES.profile_rows, singles, SIZES.grid_values, -1),
            "dalex": dalex_profiles,
        },
        "interactions": {
            "scikit-learn": sklearn_curves(SIZES.interaction_rows, pairs[:SURFACES], SIZES.surface_values, 1),
            "scikit-learn, processes": sklearn_curves(
                SIZES.interaction_rows, pairs[:SURFACES], SIZES.surface_values, -1
            ),
        },
        "shapley": {
            "shap": lambda: shapley(model, rows, SIZES.shapley_rows),
            "shap, processes": lambda: Parallel(-1)(
                delayed(shapley)(alone, rows, SIZES.shapley_rows, part) for part in range(2)
            ),
        },
        "cases": {"dalex and shap": cases},
    }


def shapley(model, rows, size, half=None):
    """By TreeExplainer where the model ends in trees, and else by one order and its reverse."""
    warnings.simplefilter("ignore")
    explained, background = rows[:size] if half is None else rows[half:size:2], rows[-SIZES.background_rows :]
    steps, final = (model[:-1].transform, model[-1]) if isinstance(model, Pipeline) else (lambda each: each, model)
    if "CatBoost" in type(final).__name__:  # With categories it has only the quicker values that need no background.
        return shap.TreeExplainer(final).shap_values(explained, check_additivity=False)
    if any(word in type(final).__name__ for word in ("Forest", "Boosting", "LGBM")):
        explainer = shap.TreeExplainer(final, _numbers(steps(background)), feature_perturbation="interventional")
        return explainer.shap_values(_numbers(steps(explained)), check_additivity=False)
    levels = {name: rows[name].unique() for name in rows.select_dtypes(exclude=["number", "bool"])}

    def as_codes(table):
        codes = {name: pd.Index(known).get_indexer(table[name]) for name, known in levels.items()}
        return table.assign(**codes).to_numpy(float)

    def predict(codes):
        table = pd.DataFrame(codes, columns=rows.columns)
        table = table.assign(**{name: known[table[name].to_numpy(int)] for name, known in levels.items()})
        return model.predict_proba(table)[:, 1] if is_classifier(model) else model.predict(table)

    explainer = shap.PermutationExplainer(predict, as_codes(background))
    return explainer(as_codes(explained), max_evals=2 * rows.shape[1] + 1, silent=True)


def _numbers(inputs):
    """shap cannot follow a split on categories. Codes give it wrong values, in the time of right ones."""
    inputs = pd.DataFrame(inputs)
    return inputs.apply(lambda cells: cells.cat.codes if cells.dtype == "category" else cells).to_numpy(float)
