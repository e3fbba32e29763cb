"""Steps with hundreds of inputs are not remembered part by part, and must be found out all the same."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from reportgen.engines.base import Change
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
