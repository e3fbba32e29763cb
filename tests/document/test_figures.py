"""What figures draw, and where."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from reportgen.drawing import typeset
from tests.problems import audit, problem, rows_of


@given(st.lists(st.sampled_from(["Low", "High", "Medium", "Very_Low"]), min_size=2, unique=True), st.floats(0.8, 3))
def test_labels_that_differ_only_in_the_middle_stay_apart(middles, room):
    fitted = typeset.fit_apart([f"Residential_Zone_{middle}_Density_Housing" for middle in middles], room)
    assert len(set(fitted)) == len(middles)
    assert max(map(typeset.width, fitted)) <= room


def test_a_far_value_is_not_drawn_in_the_place_of_the_gaps():
    data = problem("regression", 600)[1].assign(x=lambda rows: np.exp(2 * rows["x"]))
    data.loc[::10, "x"] = np.nan
    report = audit(lambda rows: rows["x"].fillna(0), data, "y", only=["profiles"], profile_features=["x"])
    for panel in report.figure("profile:x").axes:
        *_, last_number, missing = panel.get_xticks()
        edge = 2 * missing - panel.get_xlim()[1]
        drawn = np.concatenate([line.get_xdata() for line in panel.lines if line.get_transform() == panel.transData])
        assert last_number <= edge
        assert set(drawn[drawn > edge + 1e-9]) <= {missing}


def test_the_levels_that_a_caption_names_are_drawn():
    data = problem("regression", 900)[1]
    data["town"] = ["tiny"] * 6 + ["small"] * 7 + [f"t{at % 15}" for at in range(887)]
    model = lambda rows: rows["x"] + 5 * (rows["town"] == "tiny") - 5 * (rows["town"] == "small")  # noqa: E731
    report = audit(model, data, "y", only=["profiles"], profile_features=["town"])
    assert {"tiny", "small"} <= {label.get_text() for label in report.figure("profile:town").axes[0].get_xticklabels()}


def test_a_surface_stops_short_of_a_lone_extreme():
    model, data = problem("regression", 600)
    data.loc[0, "x"] = 40
    tried = rows_of(audit(model, data, "y", only=["interactions"], pairs=[("x", "z")]).tables["surfaces"])["value"]
    assert tried.max() == np.quantile(data["x"], 0.975, method="inverted_cdf")
