import numpy as np
import pandas as pd
import pytest
from dcurves import dca
from scipy import special, stats
from sklearn import metrics

from reportgen import InputError
from tests.document.reading import words
from tests.problems import audit, problem, rows_of
from tests.simulation.two_classes import BACK_TESTS, is_marked
from tests.topics import drawn

COSTS = {"false_positive": 1, "false_negative": 4}


def scored(rows=1000, intercept=-1.0, seed=0):
    """`p` is each row's true probability."""
    rng = np.random.default_rng(seed)
    p = special.expit(intercept + 1.2 * rng.normal(size=rows))
    return pd.DataFrame({"p": p, "y": (rng.random(rows) < p) * 1, "w": rng.integers(1, 5, rows)})


def gains(data, predictions="p", **options):
    return audit(None, data, "y", predictions=predictions, only=["gains"], **options)


def test_deciles_are_those_of_pandas_and_their_back_test_is_jeffreys():
    data = scored()
    found = gains(data).tables["gains"]
    truth = data.groupby(pd.qcut(data["p"], 10)).agg(rows=("y", "size"), events=("y", "sum"), p=("p", "mean"))[::-1]
    assert found[["band", "rows", "events"]].to_numpy().tolist() == np.c_[1:11, truth[["rows", "events"]]].tolist()
    rate = truth["events"] / truth["rows"]
    expected = {
        "predicted": truth["p"],
        "observed": rate,
        "lift": rate / data["y"].mean(),
        "captured": truth["events"].cumsum() / data["y"].sum(),
        "p_value": stats.beta.cdf(truth["p"], truth["events"] + 0.5, truth["rows"] - truth["events"] + 0.5),
    }
    for name, values in expected.items():
        assert found[name].to_numpy() == pytest.approx(np.asarray(values))
    assert found["fault"].isna().all()


@pytest.mark.parametrize("levels", [1, 2, 4, 25])
def test_equal_scores_share_a_band(levels):
    data = scored()
    data["p"] = data["p"].groupby(pd.cut(data["p"], levels)).transform("mean")
    found = gains(data).tables["gains"].fillna({"start": 0, "end": 1})
    assert found["rows"].tolist() == [
        data["p"].between(*ends, "left").sum() for ends in found[["start", "end"]].to_numpy()
    ]
    assert min(levels, 8) <= len(found) <= min(levels, 10) and found["rows"].sum() == 1000


def test_grades_give_the_edges_and_rates_are_weighted():
    data = scored().assign(p=lambda rows: rows["p"].round(2))
    found = gains(data, grades=[0.1, 0.25, 0.5], weight="w").tables["gains"]
    repeated = data.loc[data.index.repeat(data["w"])]
    truth = repeated.groupby(pd.cut(repeated["p"], [0, 0.1, 0.25, 0.5, 1.1], right=False)).mean()[::-1]
    assert found[["predicted", "observed"]].to_numpy() == pytest.approx(truth[["p", "y"]].to_numpy())


def test_a_grade_of_few_people_joins_its_neighbour():
    data = scored().assign(p=lambda rows: rows["p"].clip(upper=0.8), who=np.arange(1000))
    data.loc[:19, ["p", "who"]] = 0.95, 0
    assert gains(data, grades=[0.5, 0.9]).tables["gains"]["rows"][0] == 20
    tables = gains(data, grades=[0.5, 0.9], id="who").tables
    assert tables["gains"]["start"].dropna().tolist() == [0.5]
    assert "joins a neighbour" in tables["notes"]["note"].item()


def test_the_back_test_marks_the_band_that_is_wrong():
    data = scored(5000)
    data["p"] = data["p"].where(data["p"] > data["p"].quantile(0.1), data["p"] / 4)
    report = gains(data)
    assert report.tables["gains"].set_index("band")["fault"].dropna().to_dict() == {10: "too low"}
    assert "fails the back-test in 1 of 10 bands" in words(report.document.as_bytes(".html").decode())


def test_a_trifle_is_not_marked_however_clear():
    data = scored(400_000)
    found = gains(data.assign(p=special.expit(special.logit(data["p"]) + 0.05))).tables["gains"]
    assert found["p_value"].max() > 0.9999 and found["fault"].isna().all()


def test_copies_of_one_id_are_no_further_evidence():
    data = scored(600).assign(who=np.arange(600))
    once, copied = (gains(each, id="who", grades=[0.2, 0.4]) for each in (data, data.loc[data.index.repeat(9)]))
    assert copied.tables["gains"]["p_value"].to_numpy() == pytest.approx(once.tables["gains"]["p_value"].to_numpy())


def test_net_benefit_is_that_of_dcurves_and_is_drawn():
    data = scored().assign(p=lambda rows: rows["p"].round(2))
    report = gains(data)
    table = report.tables["net_benefit"]
    truth = dca(data, "y", ["p"], thresholds=table["threshold"].tolist()[1:])
    assert table["net_benefit"].to_numpy()[1:] == pytest.approx(rows_of(truth, model="p")["net_benefit"].to_numpy())
    none, every, curve = drawn.lines(report.figure("decision_curve").axes[0])
    assert curve == pytest.approx(table[["threshold", "net_benefit"]].to_numpy()[: len(curve)]) and len(curve) > 50
    assert every[1:, 1] == pytest.approx(rows_of(truth, model="all")["net_benefit"].to_numpy()[: len(every) - 1])
    assert not none[:, 1].any()


def test_a_rare_class_gets_fine_thresholds_and_a_stretched_axis():
    report = gains(scored(30_000, -7))
    assert 0.0005 in set(report.tables["net_benefit"]["threshold"])
    panel = report.figure("decision_curve").axes[0]
    assert "0.1%" in drawn.texts(panel.get_xticklabels())


@pytest.mark.parametrize("intercept", [-1, -4.5, 4.5])
def test_the_scores_of_each_class_are_counted_and_drawn(intercept):
    data = scored(3000, intercept)
    report = gains(data)
    table, lines = report.tables["score_distribution"], drawn.lines(report.figure("scores").axes[0])
    for code, line in enumerate(lines):
        bins, scores = rows_of(table, label=str(code)), rows_of(data, y=code)["p"]
        counts, _ = np.histogram(scores, [0, *bins["start"][1:], 1])
        assert bins["share"].to_numpy() == pytest.approx(counts / len(scores), abs=1e-5) and counts.min() >= 5
        places = report.figure("scores").axes[0].xaxis.get_transform().transform(line[:, 0])
        assert np.diff(places)[::2] * line[::2, 1] == pytest.approx(bins["share"].to_numpy())
    assert len(lines) == 2


def test_cost_is_given_at_the_cutoff_in_use_and_at_break_even():
    data = scored()
    report = gains(data, costs=COSTS, cutoff=0.4, weight="w")
    for row, cutoff in zip(report.tables["costs"].itertuples(), (0.4, 0.2), strict=True):
        _, alarms, misses, _ = metrics.confusion_matrix(data["y"], data["p"] >= cutoff, sample_weight=data["w"]).ravel()
        assert (row.cutoff, row.cost) == pytest.approx((cutoff, (alarms + 4 * misses) / data["w"].sum()))
        assert row.low < row.cost < row.high
    assert "0.2, break-even" in words(report.document.as_bytes(".html").decode())


def test_points_are_banded_on_their_own_scale_and_have_no_back_test():
    data = scored().assign(points=lambda rows: (600 - 40 * special.logit(rows["p"])).round())
    options = {"lower_is_positive": ["points"], "cutoff": {"points": 620}, "costs": COSTS, "grades": [600, 650]}
    report = gains(data, {"points": "points", "p": "p"}, **options)
    found = rows_of(report.tables["gains"], model="points")
    assert found["rows"].tolist() == np.histogram(data["points"], [0, 600, 650, 2000])[0].tolist()
    assert (
        found[["predicted", "p_value"]].isna().all(axis=None) and len(rows_of(report.tables["gains"], model="p")) == 10
    )
    assert set(report.tables["net_benefit"]["model"]) == {"p"}
    cost = rows_of(report.tables["costs"], model="points")
    assert cost[["cutoff", "selected"]].to_numpy().tolist() == [[620, (data["points"] <= 620).mean()]]
    assert "could not be" not in words(report.document.as_bytes(".html").decode())


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_other_tasks_have_no_gains_and_refuse_its_settings(task):
    model, data = problem(task)
    assert "gains" not in audit(model, data, "y", only=["performance", "gains"]).tables
    for setting in ({"costs": COSTS}, {"grades": [0.5]}):
        with pytest.raises(InputError, match="is for two classes"):
            audit(model, data, "y", **setting)


@pytest.mark.parametrize("grades", [[5, 10], [0.5, float("nan")], [0, 1], [-0.1, 0.5]])
def test_grades_must_be_probabilities(grades):
    with pytest.raises(InputError, match="between 0 and 1"):
        gains(scored(), grades=grades)


def test_the_back_test_seldom_marks_the_truth_and_finds_a_fifth_too_little():
    *true, low = ([is_marked(seed, **options) for seed in range(6)] for options in BACK_TESTS.values())
    assert np.sum(true) <= 1 and all(low)


def test_where_most_rows_are_positive_the_words_are_of_the_last_band():
    data = scored(intercept=2)
    found = (data.nsmallest(100, "p")["y"] == 0).sum() / (data["y"] == 0).sum()
    assert f"ranks last hold {found:.0%} of those with y = 0" in words(gains(data).document.as_bytes(".html").decode())


@pytest.mark.parametrize(
    ("factor", "options", "printed"), [(0.99, {}, "a"), (0.99, {"grades": [0.3]}, "ab"), (0.3, {}, "ac")]
)
def test_a_second_table_is_printed_only_for_grades_or_a_failed_back_test(factor, options, printed, tmp_path):
    data = scored()
    scores = {"a": data["p"], "b": data["p"] * 0.995, "c": data["p"] * factor}
    gains(data, {name: each.to_numpy() for name, each in scores.items()}, **options).save(tmp_path / "audit.html")
    text = words((tmp_path / "audit.html").read_text())
    assert "".join(name for name in scores if f"The gains table of {name}" in text) == printed
    assert ("More on gains" in text) == bool(printed[1:])


def test_the_probabilities_of_two_models_share_an_axis():
    data = scored().assign(timid=lambda rows: 0.2 + rows["p"] / 4)
    first, second = gains(data, {"bold": "p", "timid": "timid"}).figure("scores").axes[:2]
    assert first.get_xlim() == second.get_xlim()
