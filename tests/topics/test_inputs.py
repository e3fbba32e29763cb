import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss, mean_poisson_deviance, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from tests.problems import audit, rows_of

KIND = {"flat": 0.0, "house": 2.0, "villa": 5.0, "barn": -1.0}
FEATURES = ["area", "age", "heat", "score", "rank", "kind", "idle"]


def truth(rows):
    """It takes a missing value for 0, and an unknown level for a flat."""
    known = rows.drop(columns="kind").fillna(0)
    numbers = known["area"] / 20 - known["age"] / 10 + known["heat"] / 4 + 2 * known["score"] - known["rank"]
    return numbers + rows["kind"].map(KIND).astype(float).fillna(0)


def homes(size, seed, **changed):
    """`changed` alters the population, so that the outcomes follow."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "area": rng.lognormal(4.5, 0.3, size),
            "age": rng.integers(18, 80, size).astype(float),
            "heat": rng.normal(15, 6, size).round(1),
            "score": rng.normal(size=size),
            "rank": rng.normal(size=size),
            "kind": rng.choice(list(KIND), size, p=[0.45, 0.3, 0.15, 0.1]),
            "idle": rng.integers(1, 50, size).astype(float),
        }
    ).assign(**changed)
    return rows.assign(y=truth(rows) + rng.normal(size=size))


TRAIN, TEST = homes(1500, 0), homes(600, 1)
SOME = np.arange(600) % 10 == 0


def inputs(test, train=TRAIN, models=truth, **options):
    report = audit(models, test, "y", train=train, **{"features": FEATURES, "only": ["inputs"], **options})
    return report, [each for each in report.findings if each.code == "broken-input"]


def written(report, path):
    report.save(path)
    return path.read_text()


def rmse(rows, weights=None):
    return np.sqrt(np.average((rows["y"] - truth(rows)) ** 2, weights=weights))


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        ({"age": TEST["age"] * 12}, "age looks multiplied by 12;"),
        ({"age": TEST["age"] * 1.15}, "age looks multiplied by 1.15;"),
        ({"age": TEST["age"] * 1.0737}, "age looks multiplied by 1.07;"),
        ({"area": TEST["area"] * 10.7639}, "area looks multiplied by about 10.8;"),
        ({"area": TEST["area"] / 100}, "area looks divided by about 100;"),
        ({"area": TEST["area"] * 1.45}, "area looks multiplied by about 1.4"),
        ({"heat": TEST["heat"] * 1.8 + 32}, "heat looks multiplied by 1.8 and raised by 32;"),
        ({"score": TEST["score"] + 3}, "score looks raised by about 3"),
        ({"score": -TEST["score"]}, "score looks reversed in sign;"),
        ({"age": TEST["age"].mask(SOME, TEST["age"] * 12)}, "age looks multiplied by 12 in 10% of test rows;"),
        ({"age": TEST["heat"], "heat": TEST["age"]}, "age seems to hold the values of heat;"),
        ({"score": TEST["rank"], "rank": TEST["score"]}, "score seems to hold the values of rank;"),
        ({"area": TEST["heat"], "age": TEST["area"], "heat": TEST["age"]}, "seems to hold the values of"),
        ({"kind": TEST["kind"].replace("villa", "mansion")}, "kind has “mansion” where training has “villa”;"),
        (
            {"kind": TEST["kind"].map(dict(zip(KIND, "ABCD", strict=True)))},
            "kind has “A” where training has “flat”, and likewise 3",
        ),
        ({"kind": TEST["kind"].replace({"flat": "villa", "villa": "flat"})}, "the wrong way round;"),
    ],
)
def test_a_fault_that_can_be_undone_is_named_with_what_undoing_it_gains(changed, said):
    broken = TEST.assign(**changed)
    report, (finding,) = inputs(broken)
    assert finding.severity == "warning" and said in finding.headline
    assert set(finding.features) == set(changed)
    (cost,) = report.tables["input_costs"].itertuples()
    assert cost.before == pytest.approx(rmse(broken))
    assert finding.cost == cost.cost == pytest.approx(1 - rmse(TEST) / rmse(broken), abs=0.02)


@pytest.mark.parametrize(
    ("changed", "said", "basis"),
    [
        ({"area": TEST["area"].mask(SOME)}, "area is missing in 10% of test rows (none in training)", "left out"),
        ({"area": TEST["area"].mask(SOME, 0)}, "area is 0 in 10% of test rows", "left out"),
        ({"area": TEST["area"].mask(SOME, 90)}, "area is 90 in 10% of test rows", "left out"),
        ({"age": TEST["age"].mask(TEST.index < 2, -999)}, "age is −999 in 0.3% of test rows", None),
        ({"area": np.nan}, "area is missing in every test row", "train"),
        ({"age": 0.0}, "age is 0 in every test row", "train"),
        ({"kind": TEST["kind"].replace("villa", "house")}, "lost “villa”, which looks merged into “house”", "train"),
    ],
)
def test_lost_values_are_priced_without_a_repair(changed, said, basis):
    broken = TEST.assign(**changed)
    report, (finding,) = inputs(broken)
    assert finding.severity == "warning" and said in finding.headline
    assert basis in (None, report.tables["input_costs"]["basis"].item())
    assert finding.cost == pytest.approx(1 - rmse(TEST) / rmse(broken), abs=0.05)


@pytest.mark.parametrize(
    "changed",
    [
        {},
        {"area": lambda rows: rows["area"] * 1.3},
        {"area": lambda rows: rows["area"] * 3},
        {"score": lambda rows: rows["score"] + 1},
        {"area": lambda rows: rows["area"].mask(rows.index % 5 == 0, 0)},
        {"kind": lambda rows: rows["kind"].replace({"flat": "villa", "villa": "flat"})},
        {"kind": "house"},
    ],
)
def test_a_change_that_the_outcomes_follow_is_no_broken_input(changed):
    for seed in range(2, 5):
        assert not inputs(homes(500, seed, **changed))[1]


def test_values_in_another_unit_that_begin_where_the_others_end_are_no_clock():
    train, test = (homes(size, size, heat=np.resize(np.arange(10.0, 51), size)) for size in (1500, 600))
    (finding,) = inputs(test.assign(heat=1.8 * test["heat"] + 32), train)[1]
    assert "multiplied by 1.8 and raised by 32" in finding.headline


def test_a_gradual_move_is_no_broken_input_but_the_same_move_at_once_is():
    whole = homes(2100, 7).assign(day=np.arange(2100))
    for drift, is_broken in [(whole["day"] / 600, False), ((whole["day"] >= 1500) * 1.75, True)]:
        moved = whole.assign(score=whole["score"] + drift).sample(frac=1, random_state=0)
        train, test = moved[moved["day"] < 1500], moved[moved["day"] >= 1500]
        assert bool(inputs(test, train, time="day")[1]) == is_broken
        assert bool(inputs(test, train, features=[*FEATURES, "day"])[1]) == is_broken


def test_a_broken_input_that_no_model_relies_on_is_a_note():
    model = HistGradientBoostingRegressor(max_iter=20, max_depth=2).fit(TRAIN[["area", "score", "idle"]], TRAIN["y"])
    (finding,) = inputs(TEST.assign(idle=TEST["idle"] * 100), models=model, features=())[1]
    assert (finding.severity, finding.cost) == ("note", None)
    assert finding.headline == "idle looks multiplied by 100; that has no measurable cost"


def test_only_the_models_that_feel_it_are_named_and_their_symptoms_fold_under_it():
    models = {"linear": truth, "capped": lambda rows: truth(rows.assign(age=rows["age"].mask(rows["age"] < 0, 49)))}
    models["blind"] = lambda rows: truth(rows.assign(age=49))
    report, (finding,) = inputs(TEST.assign(age=TEST["age"].mask(SOME, -999)), models=models, only=())
    assert finding.models == ("linear", "capped") and report.findings[0] == finding
    assert {each.cause for each in report.findings if each.code == "overfit"} <= {"broken-input", None}


def test_weights_and_other_losses_price_the_repair():
    rng, broken = np.random.default_rng(0), TEST.assign(age=TEST["age"] * 2.2)
    weights = rng.uniform(0.2, 3, 600)
    (finding,) = inputs(broken.assign(w=weights), TRAIN.assign(w=1), weight="w")[1]
    assert finding.cost == pytest.approx(1 - rmse(TEST, weights) / rmse(broken, weights))

    def rate(rows):
        return np.exp(truth(rows) / 6)

    def chance(rows):
        return 1 / (1 + np.exp(2 - truth(rows) / 2))

    for model, draw, loss, options in [
        (rate, lambda rows: rng.poisson(rate(rows)), mean_poisson_deviance, {"objective": "poisson"}),
        (chance, lambda rows: rng.binomial(1, chance(rows)), log_loss, {}),
        (
            truth,
            lambda rows: rng.binomial(1, chance(rows)),
            lambda y, s: 1 - roc_auc_score(y, s),
            {"task": "classification"},
        ),
    ]:
        y = draw(TEST)
        (finding,) = inputs(broken.assign(y=y), TRAIN.assign(y=draw(TRAIN)), model, **options)[1]
        assert finding.cost == pytest.approx(1 - loss(y, model(TEST)) / loss(y, model(broken)))


def test_with_scores_alone_the_other_rows_tell_the_cost():
    broken = TEST.assign(age=TEST["age"].mask(SOME, -999))
    (finding,) = inputs(broken.assign(p=truth(broken)), models=None, predictions="p")[1]
    assert finding.cost == pytest.approx(1 - rmse(TEST[~SOME]) / rmse(broken))
    (finding,) = inputs(TEST.assign(age=TEST["age"] * 12, p=0.0 + truth(TEST)), models=None, predictions="p")[1]
    assert finding.severity == "note" and "cannot be measured from scores alone" in finding.headline


def test_no_single_person_s_value_or_level_is_told(tmp_path):
    ids = {"id": np.where(SOME, -1, np.arange(600))}
    test = TEST.assign(area=TEST["area"].mask(SOME, 87654.0), kind=TEST["kind"].mask(SOME, "villa of Smith"), **ids)
    report, (finding,) = inputs(test, TRAIN.assign(id=np.arange(1000, 2500)), id="id")
    assert "area is one and the same value" in finding.message
    assert not any(secret in written(report, tmp_path / "audit.json") for secret in ("87654", "87,654", "Smith"))


def test_the_section_appears_only_with_a_fault_and_the_check_needs_training_rows(tmp_path):
    clean, broken = (inputs(rows)[0] for rows in (TEST, TEST.assign(age=TEST["age"] * 12)))
    assert 'id="failures"' not in written(clean, tmp_path / "clean.html")
    cost = rows_of(broken.tables["input_costs"], feature="age").iloc[0]
    cells = f'<td class="n">{cost["before"]:.2f}</td><td class="n">{cost["after"]:.2f}</td>'
    assert cells in written(broken, tmp_path / "broken.html")
    outcomes = [
        next(each.status for each in report.record.checks if each.code == "broken-input")
        for report in (clean, broken, inputs(TEST, None)[0])
    ]
    assert outcomes == ["passed", "fired", "skipped"]


def test_without_training_rows_a_marker_and_a_unit_that_the_model_contradicts_are_found():
    numbers = ["area", "age", "heat", "score", "rank"]
    models = make_pipeline(StandardScaler(), LinearRegression()), DecisionTreeRegressor(max_depth=8, random_state=0)
    marked = TRAIN.assign(age=TRAIN["age"].mask(TRAIN.index % 10 == 0, -999))
    for model in models:
        model.fit(TRAIN[numbers], TRAIN["y"])
        assert not inputs(TEST, None, model, features=())[1]
        assert not inputs(homes(600, 3, area=lambda rows: rows["area"] * 2), None, model, features=())[1]
        (finding,) = inputs(TEST.assign(age=TEST["age"] * 100), None, model, features=())[1]
        assert finding.headline.startswith("age looks multiplied by about 100; undoing")
        (finding,) = inputs(TEST.assign(age=TEST["age"].mask(SOME, -999)), None, model, features=())[1]
        assert finding.headline.startswith("age is −999 in 10% of test rows; ")
        model.fit(marked[numbers], marked["y"])
        assert not inputs(TEST.assign(age=TEST["age"].mask(SOME, -999)), None, model, features=())[1]
