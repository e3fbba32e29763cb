import numpy as np
import pandas as pd
import pytest

from tests.problems import audit, interacting, problem, rows_of
from tests.topics.drawn import bars, row_labels


def drift(test, train, **options):
    options["features"] = [name for name in test if name not in ("y", *options.values())]
    report = audit(
        lambda rows: np.zeros(len(rows)), test, "y", train=train, task="regression", only=["drift"], **options
    )
    return report.tables, [finding for finding in report.findings if finding.code == "train-test-overlap"]


def test_psi_is_the_textbook_sum_less_what_chance_gives():
    before, after = np.array([0.5, 0.3, 0.2]), np.array([0.2, 0.3, 0.5])
    train, test = (
        pd.DataFrame({"kind": np.repeat(list("abc"), (shares * 4000).astype(int)), "y": np.arange(4000.0)})
        for shares in (before, after)
    )
    found = rows_of(drift(test, train)[0]["drift"], name="kind").iloc[0]
    assert found["chance"] == pytest.approx(2 * (1 / 4000 + 1 / 4000))
    assert found["psi"] + found["chance"] == pytest.approx((after - before) @ np.log(after / before), rel=0.005)


def test_small_samples_of_one_population_do_not_drift():
    for seed in range(0, 20, 2):
        table = drift(problem("regression", 40, seed)[1], problem("regression", 60, seed + 100)[1])[0]["drift"]
        assert (table["p_value"] > 0.002).all()


def test_new_values_new_levels_gaps_ids_and_dates_are_counted():
    train, test = (problem("regression", 400, seed)[1] for seed in (0, 2))
    test.loc[:19, "z"], test.loc[:39, "shade"], test.loc[:199, "idle"] = 9, "pink", np.nan
    test["z"] = test["z"].clip(lower=train["z"].min()).mask(test["z"].between(train["z"].max(), 2), 0)
    train, test = train.assign(id=range(400), day=range(400)), test.assign(id=range(393, 793), day=range(299, 699))
    tables, _ = drift(test, train, id="id", time="day")
    found = tables["drift"].set_index("name")
    assert (found.loc["z", "outside"], found.loc["shade", "unseen"]) == (0.05, 0.1)
    assert found.index[0] == "idle"
    assert tables["overlap"].iloc[0][["shared_ids", "equal_rows", "later"]].tolist() == [7, 0, 0.25]


def test_coarse_rows_that_repeat_by_chance_are_no_overlap_unless_the_tables_are_the_same():
    rng = np.random.default_rng(0)
    train, test = (pd.get_dummies(pd.DataFrame(rng.choice(list("abc"), (n, 5))).add_prefix("x")) for n in (900, 300))
    train, test = (rows.assign(y=rng.integers(0, 3, len(rows))) for rows in (train, test))
    tables, findings = drift(test, train)
    assert tables["overlap"]["equal_rows"].iloc[0] == len(test.merge(train.drop_duplicates())) > 150
    assert not findings
    assert [finding.severity for finding in drift(train[::-1], train)[1]] == ["critical"]


def test_copies_within_training_do_not_excuse_copies_across_the_split(shared):
    wines = pd.read_csv(shared / "data" / "wine_quality_white.csv").rename(columns={"quality": "y"})
    test = wines.sample(frac=0.25, random_state=0)
    train = wines.drop(test.index)
    (finding,) = drift(test, train)[1]
    assert finding.severity == "warning"
    assert finding.headline.startswith(f"{len(test.merge(train.drop_duplicates()))} test rows are also in training")


def test_the_shares_drawn_are_those_of_the_table():
    (model, train), (_, test) = (problem("regression", 600, seed) for seed in (0, 2))
    test.loc[:299, "shade"], test["idle"] = "red", test["idle"] + 2
    report = audit(model, test, "y", train=train, features=list(test)[:5], only=["drift"])
    idle, shade = report.figure("drift").axes[:2]
    assert row_labels(shade) == ["blue", "green", "red"]
    assert bars(shade.patches[1])[:, 1] == pytest.approx(test["shade"].value_counts().sort_index() / 600, abs=1e-4)
    for name, ax in (("idle", idle), ("shade", shade)):
        assert ax.get_title("left") == f"{name}, PSI {rows_of(report.tables['drift'], name=name)['psi'].item():.2f}"
        for split, patch in zip(["train", "test"], ax.patches, strict=True):
            assert bars(patch).tolist() == [
                [0, each] for each in rows_of(report.tables["drift_bins"], name=name)[split]
            ]


def judged(test, train, code, **options):
    """A model that is right for the three known shades, and for `z` up to 2."""

    def model(rows):
        return interacting(rows.assign(z=rows["z"].clip(upper=2), shade=rows["shade"].replace("pink", "blue")))

    report = audit(model, test, "y", train=train, features=list(test)[:5], only=["drift"], **options)
    return max((each for each in report.findings if each.code == code), key=lambda each: each.severity), model


def test_a_shift_is_a_warning_only_where_the_loss_shows_it():
    train, test = (problem("regression", 2000, seed)[1] for seed in (0, 2))
    noise = test["y"] - interacting(test)
    assert judged(test.assign(idle=test["idle"] + 2), train, "drift")[0].severity == "note"

    is_far = test.index < 700
    beyond = test.assign(z=test["z"].mask(is_far, 3 + test["z"] / 4)).pipe(lambda r: r.assign(y=interacting(r) + noise))
    finding, model = judged(beyond, train, "drift")
    errors = (beyond["y"] - model(beyond)) ** 2
    assert (finding.severity, finding.features) == ("warning", ("z",))
    assert finding.cost == pytest.approx(1 - np.sqrt(errors[~is_far].mean() / errors.mean()), abs=0.15)

    finding, _ = judged(test.assign(y=test["y"] + 4), train, "drift")
    assert finding.severity == "warning" and finding.cost == pytest.approx(1 - 1 / np.sqrt(17), abs=0.02)


@pytest.mark.parametrize(("step", "severity"), [(0, "note"), (3, "warning")])
def test_unseen_levels_are_a_warning_only_where_their_rows_do_worse(step, severity):
    train, test = (problem("regression", 1000, seed)[1] for seed in (0, 2))
    is_new = (test["shade"] == "blue") & (test.index < 300)
    test = test.assign(shade=test["shade"].mask(is_new, "pink"), y=test["y"] + step * is_new)
    finding, model = judged(test, train, "unseen-levels")
    errors = (test["y"] - model(test)) ** 2
    assert finding.severity == severity
    assert finding.cost == (pytest.approx(1 - np.sqrt(errors[~is_new].mean() / errors.mean())) if step else None)


def test_shorter_exposures_are_no_shift_in_the_target():
    rng = np.random.default_rng(0)
    train, test = (
        pd.DataFrame({"x": rng.normal(size=4000), "years": rng.uniform(most / 10, most, 4000)}) for most in (1, 0.2)
    )
    train, test = (rows.assign(y=rng.poisson(rows["years"] * np.exp(rows["x"] / 2))) for rows in (train, test))
    options = {"exposure": "years", "objective": "poisson", "features": ["x"], "only": ["drift"]}
    report = audit(lambda rows: np.exp(rows["x"] / 2), test, "y", train=train, **options)
    assert not [each for each in report.findings if each.code == "drift"]
