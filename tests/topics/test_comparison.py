import numpy as np
import pytest
from scipy import stats

from tests.problems import TASKS, audit, blurred, problem, rows_of


def test_a_paired_difference_has_the_interval_of_a_paired_t_test():
    model, data = problem("regression", 2000)

    def near(rows):
        return model(rows) + 0.2 * rows["idle"]

    tables = audit({"true": model, "near": near}, data, "y", only=["comparison"], effort="quick").tables
    found = rows_of(tables["comparison"], model="near", other="true", metric="mae").iloc[0]
    errors = [(data["y"] - each(data)).abs() for each in (near, model)]
    low, high = stats.ttest_rel(*errors).confidence_interval()
    assert found["difference"] == pytest.approx((low + high) / 2)
    assert [found["low"], found["high"]] == pytest.approx([low, high], abs=0.1 * (high - low))


@pytest.mark.parametrize("task", TASKS)
def test_the_true_model_clearly_beats_one_that_is_blind_to_a_feature(task):
    model, data = problem(task, 1500)
    report = audit(
        {"blind": blurred(model), "true": model}, data, "y", only=["performance", "comparison"], effort="quick"
    )
    assert report.tables["ranking"][["model", "tied"]].to_numpy().tolist() == [["true", True], ["blind", False]]
    assert report.verdict.startswith(("true is the more accurate model", "true is the better model"))
    assert report.tables["disagreement"]["feature"][0] == "z"


def test_among_many_equal_models_a_winner_is_seldom_named():
    winners = 0
    for seed in range(12):
        rng, (model, data) = np.random.default_rng(seed), problem("regression", 200, seed)
        scores = {f"m{at}": model(data).to_numpy() + rng.normal(size=200) for at in range(6)}
        ranking = audit(None, data, "y", predictions=scores, only=["comparison"]).tables["ranking"]
        winners += not ranking["tied"].all()
    assert winners <= 2


def test_twins_have_no_clear_winner():
    model, data = problem("regression")
    report = audit({"one": model, "two": model}, data, "y", only=["performance", "comparison"], effort="quick")
    assert report.verdict.startswith("There is no clear winner between one and two on RMSE.")
    assert report.tables["rank_agreement"]["correlation"].item() == pytest.approx(1)


def test_the_residuals_drawn_are_those_of_the_tables():
    model, data = problem("regression")
    report = audit({"blind": blurred(model), "true": model}, data, "y", only=["comparison"], effort="quick")
    left, right = report.figure("comparison").axes
    histogram = report.tables["residual_histogram"]
    for at, name in enumerate(["true", "blind"]):
        assert left.get_yticklabels()[at].get_text() == name
        bins, corners = rows_of(histogram, model=name), left.patches[at].get_path().vertices.reshape(-1, 5, 2)
        assert corners[:, :2, 0] == pytest.approx(bins[["start", "end"]].to_numpy())
        heights = np.ptp(corners[:, :4, 1], axis=1)
        assert heights == pytest.approx(0.88 * bins["share"].to_numpy() / histogram["share"].max())
        box = rows_of(report.tables["residual_boxes"], model=name).iloc[0]
        whisker, median, diamond = (line.get_xdata() for line in right.lines[-6:][3 * at : 3 * at + 3])
        drawn = [*whisker, median[0], *diamond, *right.patches[at].get_path().vertices[:2, 0]]
        assert drawn == pytest.approx(box[["p05", "p95", "p50", "rms", "p25", "p75"]].tolist())
