"""Effects that add on the scale of a link are no interaction."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr, softmax
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from tests.document.reading import prose
from tests.problems import audit, rows_of

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(600, 3)), columns=["a", "b", "c"])


def total(rows):
    return 1.5 * rows["a"] - rows["b"] + 0.5 * rows["c"]


TWO = (RNG.random(600) < expit(total(X) - 1)).astype(int)
THREE = np.argmax(X.to_numpy() + RNG.gumbel(size=(600, 3)), axis=1)
COUNTS = RNG.poisson(np.exp(total(X)))

ADDITIVE = {
    "logistic": (LogisticRegression(), TWO, "log-odds"),
    "separable, hidden": (
        make_pipeline(FunctionTransformer(lambda rows: 20 * rows), LogisticRegression()),
        (total(X) > 0).astype(int),
        "log-odds",
    ),
    "stumps": (HistGradientBoostingClassifier(max_depth=1, max_iter=30), TWO, "log-odds"),
    "float32": (lambda rows: expit(total(rows).to_numpy(np.float32)), TWO, "log-odds"),
    "probit": (lambda rows: ndtr(total(rows) / 2), TWO, "probits"),
    "multinomial": (LogisticRegression(), THREE, "log-odds"),
    "softmax": (lambda rows: softmax(rows[["a", "b", "c"]].to_numpy(), axis=1), THREE, "log-odds"),
    "poisson": (PoissonRegressor(alpha=0), COUNTS, "logarithms"),
    "poisson stumps": (HistGradientBoostingRegressor(loss="poisson", max_depth=1), COUNTS, "logarithms"),
    "inverse": (lambda rows: 1 / (2 + total(rows) / 10), COUNTS, "reciprocals"),
    "rate": (lambda rows: np.exp(total(rows)), COUNTS, "logarithms"),
}


def explained(model, target, **options):
    model = model.fit(X, target) if hasattr(model, "fit") else model
    return audit(model, X, target, effort="quick", **{"only": ["interactions", "profiles"], **options})


@pytest.mark.parametrize("name", ADDITIVE)
def test_a_model_that_adds_on_its_links_scale_neither_interacts_nor_hides_anything(name):
    model, target, link = ADDITIVE[name]
    report = explained(model, target)
    pairs = report.tables["interactions"]
    assert (pairs["link_size"] == 0).all()
    assert set(pairs["link"]) == {link}
    assert pairs["size"].max() > 1e-3
    assert next(each.status for each in report.record.checks if each.code == "hidden-heterogeneity") == "passed"


def test_the_size_of_a_product_in_log_odds_and_its_rank(tmp_path):
    few = X[:80]  # All of them are sampled.
    report = audit(
        lambda rows: expit(3 * total(rows) / 2 + 0.2 * rows["b"] * rows["c"]),
        few,
        TWO[:80],
        only=["interactions"],
        effort="quick",
    )
    pairs, b, c = report.tables["interactions"], *(few[name] - few[name].mean() for name in "bc")
    assert set(pairs.loc[0, ["feature", "other"]]) == {"b", "c"}
    assert pairs["link_size"].tolist() == pytest.approx([0.2 * np.std(b * c), 0, 0])
    assert pairs["size"].idxmax() != 0
    report.save(tmp_path / "report.html")
    assert f"by {pairs['link_size'][0]:.2f} in log-odds" in prose(tmp_path / "report.html")


@pytest.mark.parametrize("model", [RandomForestClassifier(10, random_state=0), KNeighborsClassifier()])
def test_shares_of_votes_have_no_link(model):
    pairs = explained(model, TWO, only=["interactions"]).tables["interactions"]
    assert pairs["link"].isna().all()
    assert (pairs["link_size"] == pairs["size"]).all()
    assert pairs["size"].min() > 0


def test_opposite_effects_behind_a_link_are_still_found():
    report = explained(lambda rows: expit(3 * rows["a"] * rows["b"]), TWO)
    assert rows_of(report.tables["profile_shapes"], feature="a")["link_ratio"].item() > 1
    assert [each.severity for each in report.findings if each.code == "hidden-heterogeneity"] == ["note"]


def test_a_product_of_either_sign_is_not_taken_for_a_sum_of_logarithms():
    def product(rows):
        return rows["a"] * np.sign(rows["b"])

    report = audit(product, X.assign(y=product(X) + 0.1 * X["c"]), "y", only=["profiles", "interactions"])
    assert report.tables["interactions"]["link"].isna().all()
    assert "hidden-heterogeneity" in {finding.code for finding in report.findings}
