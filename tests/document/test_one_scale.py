"""Every section speaks of the class that `positive` names, and shows all models on its probability."""

import html
import re

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.metrics import recall_score

from tests.problems import audit, problem, rows_of

DATA = problem("binary", 300)[1][["x", "z", "y"]].replace({"y": {"yes": "repaid", "no": "lapsed"}})
DATA["g"], X = np.resize(["f", "m"], len(DATA)), DATA[["x", "z"]]
# The forest adds up probabilities and the booster log-odds. Both list "lapsed" first, where a positive class is last.
MODELS = {
    "forest": RandomForestClassifier(8, max_depth=3, random_state=0).fit(X, DATA["y"]),
    "booster": HistGradientBoostingClassifier(max_iter=10).fit(X, DATA["y"]),
}


@pytest.fixture(scope="module")
def report():
    only = ["performance", "calibration", "groups", "shapley", "profiles", "cases"]
    return audit(MODELS, DATA, "y", positive="lapsed", groups=["g"], cases=[0], only=only, effort="quick")


@pytest.fixture(scope="module")
def sections(report):
    """The text of each section, with that of its figures."""
    page = re.sub(r"(?s)<(script|style)\b.*?</\1>", "", report.document.as_bytes(".html").decode())
    parts = re.split(r'<section[^>]* id="([^"]+)"[^>]*>', page)[1:]
    texts = (" ".join(html.unescape(re.sub("<[^>]+>", " ", part)).split()) for part in parts[1::2])
    return dict(zip(parts[::2], texts, strict=True))


def test_the_positive_class_is_printed_and_is_the_same_in_every_section(sections):
    assert "the probability of lapsed against repaid" in sections["summary"]
    assert "rows with lapsed" in sections["performance"]
    for name in ("groups", "shapley", "profiles", "cases"):
        assert "lapsed" in sections[name] and "repaid" not in sections[name], name
    assert not re.search(r"probabilit(y|ies) of repaid", " ".join(sections.values()))


@pytest.mark.parametrize("label", MODELS)
def test_the_numbers_are_those_of_that_class(report, label):
    decisions, lapses = MODELS[label].predict(X), MODELS[label].predict_proba(X)[:, 0]
    recall = rows_of(report.tables["metrics"], model=label, metric="recall")["value"].item()
    assert recall == pytest.approx(recall_score(DATA["y"], decisions, pos_label="lapsed"))
    bins = rows_of(report.tables["reliability"], model=label)
    assert bins["predicted"] @ bins["share"] == pytest.approx(lapses.mean())


@pytest.mark.parametrize("label", MODELS)
def test_a_forest_and_a_booster_are_both_explained_in_probabilities(report, label):
    case = rows_of(report.tables["cases"], model=label).iloc[0]
    for table, start in (("case_shapley", "shapley_start"), ("break_down", "break_down_start")):
        total = case[start] + rows_of(report.tables[table], model=label)["contribution"].sum()
        assert total == pytest.approx(MODELS[label].predict_proba(X[:1])[0, 0], abs=1e-4)
    curve = rows_of(report.tables["profiles"], model=label, feature="x", kind="partial")
    means = [MODELS[label].predict_proba(X.assign(x=value))[:, 0].mean() for value in curve["value"]]
    assert curve["prediction"].tolist() == pytest.approx(means, abs=0.04)  # The profile rests on a sample.


def test_that_scale_is_named_where_the_two_are_drawn_together(sections):
    for name in ("shapley", "profiles", "cases"):
        assert all(words in sections[name] for words in ("forest", "booster", "probability of lapsed")), name
        assert "log-odds" not in sections[name], name
