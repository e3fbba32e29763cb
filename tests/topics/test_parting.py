"""What parts a feature's individual curves, in the finding and in the figure."""

import numpy as np
import pandas as pd
import pytest

from tests.problems import audit
from tests.topics.drawn import lines

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "a": RNG.uniform(-1, 1, 800),
        "b": RNG.uniform(0, 100, 800),
        "c": RNG.normal(size=800),
        "kind": RNG.choice(list("pqrs"), 800),
        "flag": RNG.integers(0, 2, 800),
        "patchy": np.where(RNG.random(800) < 0.4, np.nan, RNG.normal(size=800)),
    }
)


def audited(slope, rows=ROWS, **options):
    def model(rows):
        return np.asarray(rows["a"] * slope(rows) + 0.2 * rows["c"], dtype=float)

    data = rows.assign(y=model(rows) + 0.05 * np.random.default_rng(1).normal(size=len(rows)))
    return audit(model, data, "y", only=["profiles"], effort="quick", **options)


def finding_of(report):
    return next((each for each in report.findings if each.code == "hidden-heterogeneity"), None)


def sides_of(report):
    return report.tables["curve_sides"].query("feature == 'a'")


@pytest.mark.parametrize(
    ("is_up", "up", "down"),
    [
        (lambda rows: rows["b"] > 60, "b > 60", "b ≤ 60"),
        (lambda rows: rows["kind"].isin(["p", "s"]), "kind is among p and s", "kind is among q and r"),
        (lambda rows: rows["flag"] == 1, "flag = 1", "flag = 0"),
        (lambda rows: rows["patchy"].isna(), "patchy is missing", "patchy is known"),
    ],
)
def test_the_note_names_what_turns_the_effect_round(is_up, up, down):
    report = audited(lambda rows: np.where(is_up(rows), 1, -1))
    assert finding_of(report).severity == "note"
    assert f"a higher a raises the prediction where {up}, and lowers it where {down}" in finding_of(report).message
    assert sides_of(report)["explained"].min() > 0.95


def test_the_figure_draws_the_mean_curve_of_each_side(tmp_path):
    report = audited(lambda rows: np.where(rows["b"] > 60, 2, -1), names={"b": "Bore"})
    figure = report.figure("profile:a")
    curves = [line for line in lines(figure.axes[0]) if len(line) > 5 and not np.isnan(line).any()]
    fits = sorted(np.polyfit(*line.T, 1)[0] for line in curves)
    assert [fits[0], fits[-1]] == pytest.approx([-1, 2], abs=0.05)
    bottom, top = figure.axes[0].get_ylim()
    assert all(bottom <= line[:, 1].min() and line[:, 1].max() <= top for line in curves)
    report.save(tmp_path / "r.html")
    assert ">Bore &gt; 60</text>" in (tmp_path / "r.html").read_text()


def test_shares_follow_the_weights():
    rows = ROWS.assign(w=np.where(ROWS["flag"], 1.0, 2.0))
    report = audited(lambda rows: 2 * rows["flag"] - 1, rows, weight="w")
    assert list(sides_of(report)["share"]) == pytest.approx([2 / 3, 1 / 3], abs=0.07)


def test_curves_that_agree_are_not_parted():
    report = audited(lambda rows: 1 + rows["b"] / 500)
    assert finding_of(report) is None and report.tables["curve_sides"].empty and report.tables["side_curves"].empty


def test_no_side_is_one_persons():
    rows = ROWS.assign(person=np.where(ROWS["b"] > 60, 0, 1 + np.arange(len(ROWS))))
    report = audited(lambda rows: np.where(rows["b"] > 60, 1, -1), rows, id="person")
    assert finding_of(report) and "b" not in set(sides_of(report)["other"])
