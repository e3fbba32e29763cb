"""Steps with hundreds of inputs are not remembered part by part, and must be found out all the same."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from reportgen.engines.base import Change
from reportgen.engines.choice import choose_engine
from reportgen.engines.trees import engine as trees
from reportgen.models.predictor import LibraryPredictor
from tests.samples import read


def switched(table):
    """Only a value beyond all real ones shows that the first input depends on the last feature."""
    return table.assign(x0=table["x0"].where(table["x299"] < 50, 7.0))


@pytest.mark.parametrize("step", [StandardScaler(), FunctionTransformer(switched)], ids=["scaler", "hidden switch"])
def test_wide_steps_answer_as_the_model_does(step):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 300))).add_prefix("x").assign(x5=1.0)
    model = make_pipeline(step, Ridge()).fit(table, table["x0"] + table["x299"])
    subject = read(model, table.assign(y=table["x0"]))
    (engine,) = subject.engines().values()
    assert engine.name == "additive"
    for name, value in ("x0", 0.5), ("x5", 3.0), ("x299", 100.0):
        (found,) = engine.vary(subject.test.rows, [Change((subject.column(name),), np.array([[value]]))])
        assert found.ravel() == pytest.approx(model.predict(table.assign(**{name: value})))


def test_memory_is_bounded_when_each_row_gets_its_own_levels_of_a_wide_encoding(workers, monkeypatch):
    monkeypatch.setattr(trees, "CODES_AT_ONCE", 2**20)
    rng, rows = np.random.default_rng(0), np.arange(200.0)[:, None]
    target, levels = rng.normal(size=200), rng.integers(200, size=(20, 100, 64, 1))
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), DecisionTreeRegressor()).fit(rows, target)
    predictor = LibraryPredictor("model", model, (0,), (200,), np.asarray, lambda rows: model.predict(rows)[:, None])
    engine = choose_engine(predictor, rows, workers)
    tracemalloc.start()
    try:
        found = list(engine.vary(rows[:100], [Change((0,), 1.0 * each) for each in levels]))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (engine.name, engine.note) == ("trees", "")
    np.testing.assert_allclose(found, target[levels], atol=1e-12)
    assert peak < 100e6  # The codes of all the changes take that much, and are copied several times.
