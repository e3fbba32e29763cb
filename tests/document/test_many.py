"""More models and classes than a figure has room for."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit, softmax

from reportgen.drawing import typeset
from reportgen.drawing.theme import model_pens
from reportgen.views.choice import deal
from reportgen.views.view import View
from tests.document.reading import captions, prose
from tests.problems import audit, problem
from tests.topics.drawn import texts

LABELS = st.lists(st.sampled_from("abcdefghijklmnop"), unique=True)
ACCURACY = ["performance", "comparison", "calibration"]


@given(LABELS, st.integers(1, 6), LABELS, LABELS, st.integers(0, 8))
def test_each_is_on_one_sheet_or_left_out_and_none_that_is_needed_is_left_out(among, most, needed, wanted, in_all):
    sheets, left_out = deal("figure", among, most, needed, wanted, in_all)
    printed = [label for labels in sheets.values() for label in labels]
    assert sorted(printed + left_out) == sorted(among)
    assert not set(needed) & set(left_out)
    assert len(printed) == min(max(most, in_all, len(set(needed) & set(among))), len(among))
    assert all(0 < len(labels) <= most and labels == sorted(labels, key=among.index) for labels in sheets.values())


def titles(report, name):
    return [title for ax in report.figure(name).axes if (title := ax.get_title("left"))]


def saved(report, folder):
    report.save(path := folder / "audit.html")
    assert not report.failures
    return path


@pytest.fixture(scope="module")
def nine(tmp_path_factory):
    """Only the worst is miscalibrated, and the candidate is neither the best nor the first that was given."""
    truth, data = problem("binary", 1500)
    models = {f"m{at}": lambda rows, at=at: truth(rows.assign(x=rows["x"] * (1 - at / 50))) for at in range(8)}
    models["bold"] = lambda rows: expit(4 * logit(truth(rows.assign(x=rows["x"] / 5))))
    only = [*ACCURACY, "importance", "shapley", "cases"]
    report = audit(models, data[["x", "z", "count", "shade", "y"]], "y", candidate="m3", only=only, effort="quick")
    assert [each.models for each in report.findings if each.code == "miscalibrated"] == [("bold",)]
    assert report.record.ranking[-1] == "bold"
    return report, saved(report, tmp_path_factory.mktemp("nine"))


def test_a_model_that_a_finding_concerns_is_drawn_beside_the_candidate(nine):
    drawn = titles(nine[0], "calibration")
    assert (drawn[0], drawn[-1], len(drawn)) == ("m3", "bold", 6)


def test_the_only_model_with_a_warning_has_contributions_waterfalls_and_a_confusion_matrix(nine):
    report, page = nine
    assert "bold" in titles(report, "shapley/2")
    assert "bold" in titles(report, "cases/3")
    assert "What bold predicts (across)" in prose(page)


@pytest.mark.parametrize(("figure", "table"), [("calibration", "reliability"), ("shapley", "shapley_bins")])
def test_a_caption_says_where_each_model_that_is_not_drawn_is(nine, figure, table):
    report, page = nine
    caption = next(each for each in captions(page) if f"table {table}:" in each)
    further, _, stored = caption.partition("Not shown")
    appendix = titles(report, f"{figure}/2") if figure == "shapley" else []
    left_out = set(report.record.ranking) - {*titles(report, figure), *appendix}
    assert set(re.findall(r"m\d|bold", stored)) == left_out <= set(report.tables[table]["model"])
    assert re.findall(r"m\d|bold", further.partition("In the appendix")[2]) == appendix
    for number in re.findall(r"\(Figure (\d+)\)", further):
        assert f"Figure {number}. In {appendix[0]}," in prose(page)


def test_the_candidate_alone_is_solid_and_lies_on_top_in_its_own_colour(nine):
    report = nine[0]
    colour = report.figure("calibration").axes[0].lines[-1].get_color()
    for ax in report.figure("performance").axes:
        *others, top = sorted(ax.lines[-6:], key=lambda line: line.get_zorder())
        assert (top.get_color(), top.get_linestyle()) == (colour, "-")
        assert all(line.get_linestyle() != "-" and line.get_zorder() < top.get_zorder() for line in others)


@pytest.fixture(scope="module")
def twenty(tmp_path_factory):
    """All are miscalibrated."""
    truth, data = problem("regression", 300)
    models = {f"m{at}": lambda rows, at=at: 1e5 * (2 + at / 20) * truth(rows) for at in range(20)}
    report = audit(models, data.assign(y=1e5 * data["y"]), "y", only=["performance", "calibration"], effort="quick")
    return report, saved(report, tmp_path_factory.mktemp("twenty"))


def test_models_with_a_finding_that_the_body_has_no_room_for_are_in_the_appendix(twenty):
    report, page = twenty
    sheets = [titles(report, name) for name in report.figures if name.startswith("calibration")]
    assert sorted(label for sheet in sheets for label in sheet) == sorted(report.record.ranking)
    body = next(each for each in captions(page) if "Rows are grouped by prediction" in each)
    numbers = re.search(r"In the appendix: 14 more models \(Figures (\d+), (\d+), (\d+)\)", body).groups()
    for number, sheet in zip(numbers, sheets[1:], strict=True):
        assert f"Figure {number}. As {body.partition('.')[0]}, for {sheet[0]}" in prose(page)


def test_twenty_models_differ_in_colour_and_in_grey(twenty):
    pens = model_pens(View(twenty[0].record)).values()
    assert len({pen.colour for pen in pens}) == len({(pen.dashes, pen.marker) for pen in pens}) == 20
    assert sum(not pen.dashes for pen in pens) == 1


def test_a_waterfall_calls_a_class_likeliest_only_under_a_model_that_finds_it_so(tmp_path):
    _, data = problem("multiclass", 200)

    def favouring(*scores):
        return lambda rows: softmax(np.array(scores) + np.outer(rows["x"], [0.1, 0, -0.1]), axis=1)

    models = {"first": favouring(2, 0, 0), "second": favouring(3, 0, 0), "odd": favouring(0, 0, 6)}
    report = audit(models, data[["x", "z", "y"]], "y", candidate="first", cases=[0], only=["cases"], effort="quick")
    own, odd = (
        next(each for each in captions(saved(report, tmp_path)) if f" {name} gives" in each)
        for name in ("first", "odd")
    )
    assert re.search(r"first gives (y = )?a, its likeliest class", own)
    assert "its likeliest" not in odd
    assert re.search(r"likeliest under first\. Under odd, the likeliest is (y = )?c\.", odd)


def test_the_class_that_is_miscalibrated_is_drawn_though_it_is_rare(tmp_path):
    data, rng = problem("regression", 4000)[1][["x"]], np.random.default_rng(0)

    def model(rows, rarest=-1.0):
        return softmax(np.outer(rows["x"], [1, -1, 0.5, 0, 0]) + np.array([1, 1, 1, 0, rarest]), axis=1)

    drawn = (rng.random((len(data), 1)) > model(data).cumsum(axis=1)).sum(axis=1)
    models = {"true": model, "off": lambda rows: model(rows, -3.0)}
    report = audit(models, data.assign(y=np.array([*"abcde"])[drawn]), "y", only=ACCURACY, effort="quick")
    panels = titles(report, "calibration")
    assert "off: e" in panels
    assert "true: e" not in panels
    assert re.search(
        r" in (y = )?e, where", next(each for each in report.findings if each.code == "miscalibrated").headline
    )
    assert "table ranking_curves: the classes d and e." in prose(saved(report, tmp_path))


def test_a_poor_model_does_not_shrink_the_bars_of_a_good_one(tmp_path):
    truth, data = problem("regression", 200)
    models = {"good": truth, "near": lambda rows: truth(rows) + 1, "poor": lambda rows: truth(rows) + 500}
    report = audit(models, data, "y", only=["importance"], effort="quick")
    good, near, poor = (ax.get_xlim() for ax in report.figure("importance").axes)
    assert good == near
    assert good[1] < 20 < 400 < poor[0]
    assert "the same for all but poor" in prose(saved(report, tmp_path))


def test_a_finding_names_the_model_whose_curves_differ():
    _, data = problem("regression", 300)
    models = {"plain": lambda rows: 3 * rows["x"], "crossed": lambda rows: rows["x"] * np.sign(rows["z"]) + rows["z"]}
    report = audit(models, data[["x", "z", "y"]], "y", only=["profiles"], effort="quick")
    assert next(each for each in report.findings if each.code == "hidden-heterogeneity").headline.startswith(
        "In crossed,"
    )


def test_a_finding_rounds_a_large_score_as_its_table_does(tmp_path):
    truth, data = problem("regression", 400)
    data["y"] *= 1.8e6
    train = data.assign(x=data["x"] + 1)
    train["y"] = 1.8e6 * truth(train) + (data["y"] - 1.8e6 * truth(data)) / 3
    report = audit(lambda rows: 1.8e6 * truth(rows), data, "y", train=train, only=["performance"], effort="quick")
    headline = next(each for each in report.findings if each.code == "overfit").headline
    in_training, in_test = re.search(r"RMSE (.+) in training, (.+) in test", headline).groups()
    row = re.search(
        r"RMSE ([\d,]+) [\d,]+ to [\d,]+ ([\d,]+) ", prose(saved(report, tmp_path)).split("Every metric")[1]
    )
    assert (in_test, in_training) == row.groups()


def test_a_slanted_level_is_whole_or_cut_between_words():
    roles = ["Healthcare_Representative", "Manufacturing_Director", "Laboratory_Technician", "Research_Scientist"]
    data = problem("regression", 200)[1]
    data["shade"] = np.resize(roles, len(data))
    report = audit(lambda rows: rows["shade"].astype(str).str.len(), data[["shade", "y"]], "y", only=["profiles"])
    assert set(texts(report.figure("profile:shade").axes[0].get_xticklabels())) == set(roles)
    assert typeset.fit(roles[0], 1.1) == "Healthcare…"
