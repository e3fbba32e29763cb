import gc
import os
import shutil
from pathlib import Path

import joblib
import pytest
from hypothesis import settings
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression

from reportgen.runtime.collector import tune_allocator
from reportgen.runtime.workers import open_workers
from tests.problems import problem

SHARED = Path(__file__).parents[2] / "shared"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


def pytest_configure():
    """Between them these take a quarter off the suite's time."""
    # The workers inherit this. Each has one core, and the idle threads of a library would spin on another's.
    os.environ.update(OMP_WAIT_POLICY="PASSIVE", OPENBLAS_THREAD_TIMEOUT="4")
    gc.set_threshold(100_000)
    tune_allocator()


@pytest.fixture(scope="session")
def lacking():
    """Call it with what is missing: the test skips on a developer's machine, and fails in CI."""
    return pytest.fail if os.environ.get("CI") == "true" else pytest.skip


@pytest.fixture(scope="session")
def program(lacking):
    return lambda name: shutil.which(name) or lacking(f"This test needs the program {name} on the PATH.")


@pytest.fixture(scope="session")
def shared(lacking):
    """The folder of public data sets and reference values, beside the checkout."""
    if not SHARED.is_dir():
        lacking("The folder ../shared, with public data and reference values, is not here.")
    return SHARED


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """A folder with test.csv, train.csv and two fitted models, for the target `y`."""
    folder = tmp_path_factory.mktemp("saved")
    train, test = (problem("regression", 400, seed)[1].drop(columns="shade") for seed in (1, 2))
    train.to_csv(folder / "train.csv", index=False)
    test.to_csv(folder / "test.csv", index=False)
    models = {
        "linear": LinearRegression(),
        "forest": RandomForestRegressor(20, min_samples_leaf=3, n_jobs=-1, random_state=0),
    }
    for label, model in models.items():
        joblib.dump(model.fit(train.drop(columns="y"), train["y"]), folder / f"{label}.joblib")
    return folder


@pytest.fixture
def folder(saved, tmp_path):
    """A copy of `saved` to write in."""
    return Path(shutil.copytree(saved, tmp_path / "work"))


@pytest.fixture(scope="module")
def workers():
    with open_workers(2) as opened:
        yield opened
