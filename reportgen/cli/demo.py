"""The demo's data and models."""

from typing import Any

from sklearn.datasets import load_diabetes
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

COLUMNS = {
    "bp": "blood_pressure",
    "s1": "cholesterol",
    "s2": "ldl",
    "s3": "hdl",
    "s4": "cholesterol_ratio",
    "s5": "log_triglycerides",
    "s6": "glucose",
    "target": "progression",
}


def demo_keywords() -> dict[str, Any]:
    patients = load_diabetes(as_frame=True, scaled=False).frame.rename(columns=COLUMNS)
    train, test = train_test_split(patients, test_size=0.4, random_state=0)
    features, target = train.drop(columns="progression"), train["progression"]
    models = {
        "ridge": make_pipeline(StandardScaler(), Ridge(alpha=10)).fit(features, target),
        "forest": RandomForestRegressor(100, min_samples_leaf=5, max_features=4, random_state=0).fit(features, target),
    }
    about = {
        "title": "Diabetes progression after one year",
        "purpose": "A demonstration. The models predict how far diabetes progresses in a year from ten measurements "
        "taken at the start. The data are from Efron, Hastie, Johnstone and Tibshirani (2004), through scikit-learn.",
        "known_limits": "There are 442 patients in all, so the intervals are wide. Not for clinical use.",
        "sign_off": ["Model owner", "Independent reviewer"],
    }
    return {"models": models, "data": test, "target": "progression", "train": train, "groups": ["sex"], "about": about}
