"""The Gini index, the Lorenz curve and the double lift, against brute force and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import reportgen
from reportgen.stats.lorenz import gini
from reportgen.topics.lorenz.figures import lorenz
from reportgen.topics.lorenz.view import LorenzView
from tests.document.reading import prose
from tests.topics.drawn import draws


def policies(n=3000, seed=0):
    rng = np.random.default_rng(seed)
    rate, years = 0.3 * np.exp(0.7 * rng.normal(size=n)), rng.uniform(0.1, 1, n)
    guesses = {name: rate * np.exp(spread * rng.normal(size=n)) for name, spread in (("good", 0.1), ("poor", 0.5))}
    return pd.DataFrame({"claims": rng.poisson(rate * years), "years": years, "worst": 0.1 / rate, **guesses})


def audit(table, models=("good", "poor", "worst"), **settings):
    settings = {"exposure": "years", "only": ["lorenz"]} | settings
    return reportgen.audit(None, table, "claims", predictions=list(models), jobs=1, **settings)


@pytest.fixture(scope="module")
def report():
    return audit(policies())


@pytest.mark.parametrize("seed", range(3))
def test_gini_and_its_influence_by_brute_force(seed):
    rng = np.random.default_rng(seed)
    predicted, weights = rng.integers(1, 9, 60).astype(float), rng.gamma(2, size=60)
    observed = rng.poisson(predicted / 4).astype(float)

    def by_pairs(w):
        return (w * observed) @ np.sign(predicted[:, None] - predicted) @ w / (w @ observed) / w.sum()

    found = gini(observed, predicted, weights)
    assert found.value == pytest.approx(by_pairs(weights))
    slopes = [(by_pairs(weights * (1 + 1e-6 * row)) - by_pairs(weights)) / 1e-6 for row in np.eye(60)]
    assert found.influence == pytest.approx(slopes, abs=1e-6)
    flags = np.minimum(observed, 1)
    auc = roc_auc_score(flags, predicted, sample_weight=weights)
    assert gini(flags, predicted, weights).value == pytest.approx(
        (2 * auc - 1) * np.average(1 - flags, weights=weights)
    )


def test_the_curve_lies_on_that_of_the_rows(report):
    rows, curve = policies().sort_values("poor"), report.tables["lorenz"].query("model == 'poor'")
    x, y = (rows[name].cumsum() / rows[name].sum() for name in ("years", "claims"))
    assert curve["outcome"].to_numpy() == pytest.approx(np.interp(curve["weight"], x, y))
    assert curve["weight"].to_numpy() == pytest.approx(np.arange(1, 51) / 50, abs=1e-3)
    total = report.tables["totals"].set_index("model").loc["poor"]
    assert total.tolist() == pytest.approx([rows["years"].sum(), rows["claims"].sum(), rows["poor"] @ rows["years"]])


def test_the_double_lift_has_ten_bins_of_equal_exposure(report):
    rows = policies().eval("ratio = good / poor").sort_values("ratio")
    tenth = (10 * (rows["years"].cumsum() - rows["years"] / 2) / rows["years"].sum()).astype(int)
    sums = rows.eval("good = good * years\npoor = poor * years").groupby(tenth).sum()
    bins = report.tables["double_lift"]
    assert {*zip(bins["model"], bins["rival"], strict=True)} == {("good", "poor")}
    for column, name in ("observed", "claims"), ("predicted", "good"), ("rival_predicted", "poor"):
        assert bins[column].to_numpy() == pytest.approx((sums[name] / sums["years"]).to_numpy())


def test_the_candidate_stands_against_the_best_other():
    assert audit(policies(), candidate="worst").tables["double_lift"].iloc[0, :2].tolist() == ["worst", "good"]


def test_the_figure_and_the_words(report, tmp_path):
    curves, lift = lorenz(view := LorenzView(report.record), view.ranked).figure.axes
    curve, bins = report.tables["lorenz"].query("model == 'poor'"), report.tables["double_lift"]
    assert draws(curves, [0, *curve["weight"]], [0, *curve["outcome"]])
    assert all(draws(lift, range(10), bins[name]) for name in ("observed", "predicted", "rival_predicted"))
    assert lift.get_ylabel().replace("\n", " ") == "claims per unit of years"
    report.save(tmp_path / "a.html")
    rows = policies().sort_values("good")
    top = rows["claims"][rows["years"].cumsum() > 0.8 * rows["years"].sum()].sum() / rows["claims"].sum()
    assert f"rates highest holds {top:.0%}" in prose(tmp_path / "a.html")
    assert f"claims comes to {rows['claims'].sum():,}" in prose(tmp_path / "a.html")


def test_ties_stay_together_and_like_models_have_no_double_lift():
    table = policies().assign(good=lambda rows: np.where(rows["good"] > 0.3, 0.6, 0.2)).eval("poor = 1.1 * good")
    found = audit(table, ("good", "poor")).tables
    assert len(found["lorenz"].query("model == 'good'")) == 2
    assert found["double_lift"].empty


def test_no_bin_is_one_persons():
    table = policies(300).assign(holder=np.arange(300) // 10)
    table[["good", "poor"]] = table.groupby("holder")[["good", "poor"]].transform("mean")
    found = audit(table, ("good", "poor"), id="holder").tables
    assert found["double_lift"]["rows"].min() >= 50
    assert len(found["lorenz"].query("model == 'good'")) <= 6


@pytest.mark.parametrize("objective", ["squared", "quantile:0.9"])
def test_other_tasks_have_no_such_section(objective):
    assert not audit(policies(300), objective=objective).record.shows("lorenz")
