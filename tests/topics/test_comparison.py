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
