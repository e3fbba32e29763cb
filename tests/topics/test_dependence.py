import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.problems import audit, rows_of


def tables_for(data, only="dependence", **options):
    outcome = np.random.default_rng(9).normal(size=len(data))
    numbers = data.select_dtypes("number").columns.drop("w", errors="ignore")
    options["features"] = list(data.columns.drop("w", errors="ignore"))
    return audit(lambda rows: rows[numbers].sum(axis=1), data.assign(y=outcome), "y", only=[only], **options).tables


def mixed(rows=400):
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    return pd.DataFrame(
        {
            "x": x,
            "falls": np.round(-np.exp(x + 0.5 * rng.normal(size=rows))),
            "size": np.array(["s", "m", "l"])[np.digitize(x + 0.3 * rng.normal(size=rows), [-0.5, 0.5])],
            "sign": np.where(x + rng.normal(size=rows) > 0, "up", "down"),
            "apart": rng.normal(size=rows),
        }
    )


def by_pair(tables):
    return {frozenset((row.feature, row.other)): row.association for row in tables["associations"].itertuples()}


@pytest.mark.parametrize("gaps", [0, 0.2])
def test_associations_equal_scipys_on_pairwise_complete_rows(gaps):
    data = mixed()
    data = data.mask(np.random.default_rng(1).random(data.shape) < gaps)
    found = by_pair(tables_for(data))

    assert found[frozenset(("x", "falls"))] == pytest.approx(stats.spearmanr(data[["x", "falls"]].dropna())[0])
    cramers_v = stats.contingency.association(pd.crosstab(data["size"], data["sign"]).to_numpy())
    assert found[frozenset(("size", "sign"))] == pytest.approx(cramers_v)
    both = data[["size", "x"]].dropna()
    assert found[frozenset(("size", "x"))] == pytest.approx(both.groupby("size")["x"].transform("mean").corr(both["x"]))


def test_whole_weights_give_the_associations_of_repeated_rows():
    data, times = mixed(), np.random.default_rng(2).integers(1, 4, 400)
    repeated = by_pair(tables_for(data.loc[data.index.repeat(times)]))
    assert by_pair(tables_for(data.assign(w=times), weight="w")) == pytest.approx(repeated)


def test_clusters_join_strong_pairs_but_not_a_column_of_unique_labels():
    tables = tables_for(mixed().assign(label=[f"row {at}" for at in range(400)]))
    assert set(tables["clusters"]["feature"]) == {"x", "falls", "size"}
    assert rows_of(tables["leaks"], identifier=True)["feature"].tolist() == ["label"]


@given(st.integers(0, 999), st.integers(-6, 6), st.booleans())
def test_an_identity_is_found_in_any_units_order_and_precision(seed, power, is_single):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(120, 5)) * 10.0**power, columns=list("abcde"))
    data["total"] = data["a"] + 2.5 * data["b"] + data["c"] + 3 * 10.0**power
    data.loc[:9, "b"] = np.nan
    data = data[rng.permutation(data.columns)].astype(np.float32 if is_single else float)

    found = tables_for(data)["identities"]
    assert set(found["feature"]) == {"total"}
    assert dict(zip(found["other"], found["coefficient"], strict=True)) == pytest.approx(
        {"a": 1, "b": 2.5, "c": 1}, 1e-4
    )
    assert (found["constant"].iloc[0], found["rows"].iloc[0]) == (pytest.approx(3 * 10.0**power, 1e-4), 110)


def test_a_term_that_is_tiny_beside_the_others_is_not_taken_for_rounding():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"took": rng.integers(0, 200, 300), "start": rng.integers(16e8, 17e8, 300)})
    data["end"] = data["start"] + data["took"]
    assert set(tables_for(data)["identities"]["other"]) == {"start", "took"}
    assert tables_for(data[["start", "end"]])["identities"].empty


def test_dummy_columns_without_a_prefix_add_up_to_one():
    found = tables_for(pd.get_dummies(mixed()[["x", "size"]], prefix="", prefix_sep=""))["identities"]
    assert {*found["feature"], *found["other"]} == {"s", "m", "l"}
    assert (found["coefficient"].tolist(), found["constant"].iloc[0]) == ([-1, -1], 1)


def test_a_rule_that_one_row_outside_the_sample_breaks_is_no_rule():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.random((200_000, 2)), columns=["a", "b"]).eval("total = a + b")
    assert len(tables_for(data)["identities"]) == 2
    data.loc[7, "total"] = -1
    tables = tables_for(data)
    assert tables["identities"].empty and tables["orderings"].empty


def test_more_columns_than_rows_give_no_identity_and_small_tables():
    tables = tables_for(pd.DataFrame(np.random.default_rng(0).normal(size=(40, 120))).add_prefix("x"))
    assert tables["identities"].empty and tables["clusters"].empty
    assert len(tables["association_order"]) == 25 and len(tables["associations"]) <= 600
    assert tables["notes"]["note"].str.contains("complete rows suffice").any()


def careers(rows=1000):
    rng = np.random.default_rng(0)
    age = rng.integers(18, 61, rows)
    return pd.DataFrame({"age": age, "worked": rng.integers(0, age - 17), "pay": rng.integers(1000, 2000, rows)})


def test_an_ordering_has_its_margin_and_ranges_that_never_meet_have_none():
    data = careers()
    (found,) = tables_for(data)["orderings"].itertuples()
    assert (found.feature, found.other, found.margin) == ("age", "worked", 18)
    assert found.broken == pytest.approx(
        np.less.outer(data["age"].to_numpy(), data["worked"].to_numpy() + 18).mean(), abs=1e-4
    )


def test_a_zero_that_implies_a_zero_is_no_ordering():
    rng = np.random.default_rng(0)
    cars = rng.integers(0, 4, 500)
    assert tables_for(pd.DataFrame({"cars": cars, "area": (cars > 0) * rng.uniform(20, 60, 500)}))["orderings"].empty


def test_the_impossible_share_of_each_grid_value_is_that_counted_directly():
    data = careers(400).assign(w=np.random.default_rng(1).uniform(1, 3, 400))
    off = tables_for(data, "profiles", weight="w")["off_data"]
    ages = rows_of(off, feature="age")
    counted = [np.average(age < data["worked"] + 18, weights=data["w"]) for age in ages["value"]]
    assert ages["impossible"].tolist() == pytest.approx(counted, abs=1e-4)
    assert (ages["share"] >= ages["impossible"]).all()
    assert not rows_of(off, feature="pay")["share"].any()


def test_levels_that_never_meet_are_unseen_but_not_impossible():
    shop = np.repeat(["a", "b", "c", "d"], 100)
    data = pd.DataFrame(
        {"shop": shop, "town": np.where(shop < "b", "north", "south"), "x": np.linspace(0, 99, 400) % 1}
    )
    towns = rows_of(tables_for(data, "profiles")["off_data"], feature="town").set_index("level")
    assert towns["share"].to_dict() == {"north": 0.75, "south": 0.25}
    assert not towns["impossible"].any()


def test_determination_is_the_explained_share_whatever_the_shape_and_repeats():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.uniform(-1, 1, 2000), "idle": rng.normal(size=2000)})
    data["y"] = rng.random(2000) < np.where(data["x"].abs() > 0.5, 0.9, 0.1)
    report = audit(
        lambda rows: np.full(len(rows), 0.5), pd.concat([data] * 10), "y", features=["x", "idle"], only=["dependence"]
    )
    found = report.tables["leaks"].set_index("feature")["determination"].to_dict()
    assert found == pytest.approx({"x": 1 - 0.09 / 0.25, "idle": 0}, abs=0.06)


def test_the_associations_drawn_are_those_of_the_table():
    data = mixed()
    report = audit(
        lambda rows: rows["x"], data.assign(y=np.sin(range(400))), "y", features=list(data), only=["dependence"]
    )
    (ax,) = report.figure("dependence").axes
    texts = {tuple(map(int, text.get_position())): text.get_text() for text in ax.texts}
    names = [texts.pop((at, at)) for at in range(5)]
    drawn = {frozenset((names[x], names[y])): float(text.replace("−", "-")) for (x, y), text in texts.items()}
    assert names == report.tables["association_order"]["feature"].tolist()
    assert drawn == pytest.approx(by_pair(report.tables), abs=0.005)


def test_a_wide_table_hides_no_cluster_identity_or_ordering_behind_its_closest_pairs():
    """A block of 130 near copies has more pairs than are held, and 300 rows are too few to search all columns."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(300, 700))).add_prefix("x")
    data.iloc[:, :130] = rng.normal(size=(300, 1)) + 0.1 * data.iloc[:, :130]
    data["x699"] = data["x200"] + 0.6 * data["x699"]
    data["x698"] = data["x650"] + data["x651"]
    data["x697"] = data["x660"] + rng.exponential(3, 300)
    tables = tables_for(data)
    clusters = [set(each) for _, each in tables["clusters"].groupby("cluster")["feature"]]
    assert clusters[0] == set(data.columns[:130])
    assert {"x200", "x699"} in clusters
    assert tables["identities"][["feature", "other"]].to_numpy().tolist() == [["x698", "x650"], ["x698", "x651"]]
    assert tables["orderings"][["feature", "other"]].to_numpy().tolist() == [["x697", "x660"]]
    drawn, pairs = tables["association_order"]["feature"], tables["associations"]
    pairs = pairs[pairs["feature"].isin(drawn) & pairs["other"].isin(drawn)]
    expected = [stats.spearmanr(data[row.feature], data[row.other]).statistic for row in pairs.itertuples()]
    assert len(pairs) == 25 * 24 / 2
    assert pairs["association"].tolist() == pytest.approx(expected)
