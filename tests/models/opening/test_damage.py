"""The trial of a pickle meets its boosters, whatever holds them."""

import subprocess
import sys

import joblib
import lightgbm
import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from reportgen.models.libraries.base import DamagedFile
from reportgen.models.opening.damage import PICKLE_LOADER, load_boosters, try_apart

ROWS = np.random.default_rng(0).normal(size=(100, 2))


class Rebuilt:
    """Needs a real pipeline while it is being loaded."""

    def __init__(self, pipeline):
        self.pipeline = pipeline

    def __setstate__(self, state):
        self.last = state["pipeline"][-1]


@pytest.fixture
def pipeline():
    return make_pipeline(StandardScaler(), lightgbm.LGBMRegressor(n_estimators=2, verbose=-1)).fit(ROWS, ROWS[:, 1])


def test_damage_inside_a_pipeline_is_found(tmp_path, pipeline):
    joblib.dump(pipeline, path := tmp_path / "model.joblib")
    try_apart(path, "lightgbm", PICKLE_LOADER)
    path.write_bytes(path.read_bytes().replace(b"split_feature=1", b"split_feature=7", 1))
    with pytest.raises(DamagedFile):
        try_apart(path, "lightgbm", PICKLE_LOADER)


def test_an_object_that_needs_its_real_parts_gets_them(tmp_path, pipeline):
    joblib.dump(Rebuilt(pipeline), path := tmp_path / "model.joblib")
    assert load_boosters(path).last.booster_.num_trees() == 2


def test_the_trial_starts_without_the_slow_imports():
    script = "import sys, reportgen.models.opening.damage; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pandas", "sklearn", "joblib", "scipy.special", "lightgbm", "xgboost", "catboost"} & set(loaded)
