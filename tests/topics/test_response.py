import numpy as np
import pandas as pd
import pytest

import reportgen
from tests.problems import audit, problem, rows_of, three_classes
from tests.topics.drawn import boxes, draws


def response(model, data, **options):
    return audit(model, data, "y", only=["response"], **options).tables


def flow_rows(tables):
    """Each flow as a row of feature values."""
    steps = tables["flow_paths"].merge(tables["flow_values"])
    steps["cell"] = steps["value"].astype(object).where(steps["level"].isna(), steps["level"])
    return steps.pivot(index="flow", columns="feature", values="cell").infer_objects()


def test_four_features_at_five_values_make_625_flows_of_true_predictions():
    data = problem("regression", 303)[1].assign(a=lambda rows: rows["z"] ** 3)

    def model(rows):
        return 3 * rows["x"] * rows["z"] + rows["count"] + rows["a"] + 0.01 * rows["idle"]

    tables = response(model, data)
    thirds = np.array_split(np.sort(data["x"]), 3)
    assert rows_of(tables["flow_values"], feature="x")["value"].tolist() == [
        data["x"].min(),
        *map(np.median, thirds),
        data["x"].max(),
    ]
    assert len(tables["flows"]) == 625
    assert tables["flows"]["prediction"].to_numpy() == pytest.approx(
        model(flow_rows(tables).assign(idle=data["idle"].median())).to_numpy()
    )
    assert tables["flow_bins"]["start"][1:].to_numpy() == pytest.approx(
        model(data).quantile([0.2, 0.4, 0.6, 0.8]).to_numpy(), abs=0.06
    )


def test_the_users_cuts_labels_and_features_with_averaging():
    model, data = problem("regression", 200)
    options = {
        "features": ["x", "shade"],
        "values": 3,
        "cuts": [0, 5],
        "labels": ["low", "fair", "high"],
        "average": True,
    }
    tables = response(model, data, alluvial=options)
    rows = flow_rows(tables)
    expected = np.array([model(data.assign(**row)).mean() for row in rows.to_dict("records")])
    assert tables["flows"]["prediction"].to_numpy() == pytest.approx(expected)
    assert tables["flows"]["bin"].tolist() == np.digitize(expected, [0, 5]).tolist()
    assert tables["flow_bins"]["name"].tolist() == ["low", "fair", "high"]
    shares = pd.crosstab(rows["shade"], np.digitize(expected, [0, 5]), normalize="columns")
    assert rows_of(tables["flow_shares"], feature="shade")["share"].tolist() == pytest.approx(shares.to_numpy().ravel())


def test_many_classes_are_coloured_by_the_likeliest():
    tables = response(*problem("multiclass"), alluvial={"features": ["x", "z", "count"]})
    assert tables["flows"]["bin"].tolist() == three_classes(flow_rows(tables)).argmax(axis=1).tolist()


def test_curves_pass_through_the_median_and_mode():
    model, data = problem("regression", 301)
    curve = rows_of(response(model, data)["response_curves"], feature="x")
    typical = pd.DataFrame({"x": curve["value"], **data[["z", "count"]].median(), "shade": data["shade"].mode()[0]})
    assert curve["prediction"].to_numpy() == pytest.approx(model(typical).to_numpy())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": 5}, "3,125 flows, and the most is 1,500"),
        ({"cuts": [2, 1]}, "must rise"),
        ({"labels": ["a"]}, "1 labels for 5 bins"),
    ],
)
def test_impossible_settings_are_refused(options, message):
    with pytest.raises(reportgen.InputError, match=message):
        response(*problem("regression"), alluvial=options)


def test_the_curves_are_drawn_with_a_rule_at_the_typical_value():
    report = audit(*problem("regression"), "y", only=["response"], effort="quick")
    panel = next(panel for panel in report.figure("response").axes if panel.get_title("left") == "x")
    curve, typical = (rows_of(report.tables[name], feature="x") for name in ("response_curves", "response_base"))
    assert draws(panel, curve["value"], curve["prediction"])
    assert [line.get_xdata()[0] for line in panel.lines if line.get_linestyle() == "--"] == typical["value"].tolist()


def test_the_alluvial_plot_draws_the_flows_shares_the_importance_and_the_ranges():
    report = audit(*problem("regression"), "y", only=["response", "importance"], effort="quick")
    tables, (*_, plot, importance, ranges) = report.tables, report.figure("alluvial").axes
    features, bins = list(tables["flow_values"]["feature"].unique()), tables["flows"]["bin"].value_counts().sort_index()
    by_bin = [boxes(patch) for patch in plot.patches[len(bins) :]]
    wholes = np.array([blocks[0, 3] - blocks[0, 1] for blocks in by_bin])
    assert wholes / wholes.sum() == pytest.approx(bins.to_numpy() / bins.sum())
    for number, blocks, whole in zip(bins.index, by_bin, wholes, strict=True):
        shares = rows_of(tables["flow_shares"], bin=number)["share"]
        assert (blocks[1:, 3] - blocks[1:, 1]) / whole == pytest.approx(shares[shares > 0].to_numpy())
    assert boxes(importance.patches[0])[:, 2] == pytest.approx(
        tables["importance"].set_index("feature")["share"][features].to_numpy()
    )
    assert boxes(ranges.patches[-1])[:, [0, 2]] == pytest.approx(tables["flow_ranges"][["lower", "upper"]].to_numpy())
