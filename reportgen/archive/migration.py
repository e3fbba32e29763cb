"""From the record of each released format to that of the next, as plain JSON values.

What an old record leaves unsaid is written out here as it was then. Nothing may come from today's tasks or defaults.
"""

from typing import Any

import msgspec

from reportgen.record.codec import decode
from reportgen.record.decision import candidate_of, decide
from reportgen.record.schema import Record
from reportgen.settings import changed_settings

Stored = dict[str, Any]


def migrated(record: Stored, version: int) -> Stored:
    if record.get("format", 1) != version:
        raise ValueError(f"it is not of format {version}")
    for step in MIGRATIONS[version - 1 :]:
        record = step(record)
    return record if "decision" in record else record | _as_judged_then(record)


def _as_judged_then(stored: Stored) -> Stored:
    """Format 1 knew no candidate, so a finding about any model blocked."""
    record = decode(msgspec.json.encode(stored | {"tables": {}}), Record)
    decision = msgspec.json.decode(msgspec.json.encode(decide(record)))
    return {"candidate": candidate_of(record.settings, record.ranking), "decision": decision}


def _from_format_1(record: Stored) -> Stored:
    for source in record["provenance"]["sources"]:  # The earliest records lack these, and what the next lines add.
        source |= {"parts": [], "people": None, "events": None, "mlflow": {}} | source
    record["settings"] = _LATER_SETTINGS | record["settings"]
    record["settings"]["limits"] |= _LATER_LIMITS
    record["settings"]["about"] |= {"extra": {}, "conclusion": None, "conditions": []}
    record["settings"]["require"] |= {"each_group": []}
    record["gates"] = [gate | {"model": None, "value": None, "evidence": None} for gate in record["gates"]]
    record["models"] = [{"only_ranks": False, "sign": 1, "has_own_rule": False} | model for model in record["models"]]
    for (table, name), source in _LATER_COLUMNS.items():
        columns = {column["name"]: column for column in record["tables"].get(table, ())}
        if columns and name not in columns:
            first = next(iter(columns.values()))
            blank = first | {"type": source, "values": [None] * len(first["values"])}
            place = len(columns) - ("label" in columns)
            record["tables"][table].insert(place, columns.get(source, blank) | {"name": name})
    return record | {
        "format": 2,
        "changed_settings": changed_settings(record["settings"], _DEFAULTS),
        "task": record["task"] | _described(**record["task"]),
        "method": {"resamples": 2000, "confidence": 0.95, "fewest_people": 5, "interaction_features": 5},
        "findings": [each | {"measures": _measures(each), "cost": None, "cause": None} for each in record["findings"]],
        "analyses": [each | {"relevant": True} for each in record["analyses"]],
    }


def _measures(finding: Stored) -> list[Stored]:
    """A finding's value is the worst of all that it names, so it is a measure only where it can be of just one."""
    quantity, *of = _QUANTITIES.get(finding["code"], "unknown").split()
    if quantity == "unknown" or finding["value"] is None or any(len(finding[each]) != 1 for each in of):
        return []
    keys = {"model": finding["models"][0]} if "models" in of else {}
    keys |= {"features": finding["features"]} if "features" in of else {}
    return [{"quantity": quantity, "value": finding["value"]} | keys]


def _metric(title: str, better: str | None, least: Any = None, most: Any = None, when: str = "") -> Stored:
    bounds = {"ideal": 0.0, "least": least, "most": most, "needs": None}
    return {"title": title, "better": better, "is_share": False, "undefined_when": when, "given": ""} | bounds


def _rate(title: str, better: str | None = "higher", when: str = "") -> Stored:
    return _metric(title, better, 0, 1, when) | {"is_share": True, "needs": "decisions"}


def _described(kind: str, classes: list[str], transform: str | None, **_: Any) -> Stored:
    is_binary, bias = kind == "binary", _metric("mean residual", "nearer")
    shared: Stored = {"positive": classes[1] if is_binary else None, "outputs": [] if is_binary else classes}
    shared |= {"objective": None if classes else "squared", "level": "bias", "prevalence": None}
    shared |= {"predicts_mean": True, "predicts_probabilities": bool(classes), "has_classes": bool(classes)}
    if classes:
        metrics = {
            "auc": _metric("AUC", "higher", 0, 1, "the rows hold one class"),
            "log_loss": _metric("log loss", "lower", 0) | {"needs": "probabilities"},
            "brier": _metric("Brier score", "lower", 0, 2) | {"needs": "probabilities"},
            "accuracy": _rate("accuracy"),
            "precision": _rate("precision", when="a class is never predicted"),
            "recall": _rate("recall", when="no row is positive"),
            "f1": _rate("F1"),
            "selection_rate": _rate("selection rate", None),
            "true_positive_rate": _rate("true positive rate"),
            "false_positive_rate": _rate("false positive rate", "lower"),
            "bias": bias | {"is_share": True, "needs": "probabilities"},
        }
        words = {
            "metrics": "AUC is 1 for a perfect ranking and 0.5 for guessing. Log loss judges the probabilities, and "
            "lower is better.",
            "residual": "the outcome, 0 or 1, less the predicted probability"
            if is_binary
            else "1 − the probability given to the true class",
        } | {"constant": "the share of each class", "better": "better", "best": "best"}
        roles = {"runner_up": "log_loss", "loss": "log_loss", "skill": "auc"}
        main, more = ["auc", "log_loss", "accuracy"], ["f1"]
    else:
        metrics = {name: _metric(name.upper(), "lower", 0) for name in ("rmse", "mse", "mae")} | {
            "mad": _metric("median absolute error", "lower", 0),
            "r2": _metric("R²", "higher", None, 1, "the target does not vary"),
            "bias": bias,
            "mape": _metric("mean relative error", "lower", 0, None, "the target is 0 in some rows"),
        }
        for name in ("rmse", "mae", "bias") if transform else ():
            metrics[f"{name}_original"] = metrics[name] | {"title": f"{metrics[name]['title']} in original units"}
        words = {
            "metrics": "RMSE and MAE are sizes of error, so lower is better. R² is the share of variance accounted "
            "for.",
            "residual": "observed − predicted, so that a positive one is an underestimate",
        } | {"constant": "the mean of the target", "better": "more accurate", "best": "most accurate"}
        roles = {"runner_up": "mae", "loss": "rmse", "skill": "r2"}
        main, more = ["rmse", "mae", "r2"], ["mae_original"] if transform else []
    return shared | roles | {"metrics": metrics, "main_metrics": main, "more_metrics": more, "words": words}


# By code: the quantity that a finding's value is, and whether it is that of its models or its features.
_QUANTITIES = {
    "overfit": "loss_ratio models", "fragile": "skill_lost models", "unstable-predictions": "instability models",
    "one-decision": "other_decisions models", "time-overlap": "later", "linear-identity": "identities",
    "target-leak": "determination features", "unused-feature": "skill_lost features",
    "not-monotone": "broken_curves models features", "hidden-heterogeneity": "heterogeneity models features",
    "unseen-levels": "unseen models features",
}  # fmt: skip
# By table and column: the column that said the same, or else the type of its blank cells.
_LATER_COLUMNS = {
    **{("unseen_levels", name): "float" for name in ("cost", "low", "high")},
    ("target_distribution", "people"): "rows",
    ("interactions", "link"): "text",
    ("interactions", "link_h"): "h",
    ("interactions", "link_size"): "size",
    ("interactions", "link_spread"): "spread",
    ("periods", "bias_low"): "float",
    ("periods", "bias_high"): "float",
    ("segments", "cost"): "float",
    ("segments", "cost_low"): "float",
    ("calibration", "error"): "float",
    ("calibration", "cost"): "float",
    ("flow_bins", "model"): "text",
    ("profile_shapes", "link_ratio"): "float",
}
_LATER_SETTINGS: Stored = {
    "encoding": None,
    "percent": None,
    "categorical": [],
    "objective": None,
    "exposure": None,
    "offset": [],
    "lower_is_positive": [],
    "higher_is_positive": [],
    "costs": None,
    "grades": [],
    "profile_classes": [],
    "cv": None,
    "candidate": None,
}
_LATER_LIMITS = {
    "prior_shift": 1.5,
    "decay": 1.1,
    "proxy": 0.5,
    "broken_input": 0.002,
    "drift_cost": 0.0,
    "min_d2": 0.0,
    "actual_to_expected": 1.1,
    "coverage_odds": 1.2,
    "segment_cost": 0.0,
}
_DEFAULTS = {
    "effort": "standard", "seed": 0, "ale_intervals": 20, "require": {"confident": False},
    "alluvial": {"features": 4, "values": 5, "bins": 5, "average": False},
    "limits": {
        "significance": 0.01, "min_r2": 0.05, "min_auc": 0.55, "overfit": 1.3, "target_leak": 0.95,
        "shared_rows": 0.005, "time_overlap": 0.0, "min_rows": 100, "imbalance": 0.1, "calibration_slope": 1.25,
        "calibration_intercept": 0.25, "segment_loss": 1.2, "segment_bias": 0.4, "selection_ratio": 0.8,
        "error_rate_gap": 0.1, "drift": 0.25, "drift_note": 0.1, "unseen_levels": 0.01, "fragile": 0.2,
        "not_monotone": 0.0, "instability": 0.0001, "correlation": 0.7, "impossible_rows": 0.2, "unseen_rows": 0.5,
        "heterogeneity": 1.0, "unused_feature": 0.01, "disagreement": 0.3, **_LATER_LIMITS,
    },
}  # fmt: skip

MIGRATIONS = (_from_format_1,)
