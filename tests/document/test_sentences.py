"""Each computed sentence, read back from the page and held against the data that it describes."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.ensemble import RandomForestRegressor

from tests.document.reading import captions, prose, words
from tests.problems import SHADE, audit, blurred, problem, rows_of

NUMBER = r"(−?[\d,]*\.?\d+%?)"


def agrees(text, pattern, *truths):
    """Each # in `pattern` is a number in `text`, which must be its truth rounded to the digits shown."""
    found = re.search(re.escape(pattern).replace(r"\#", NUMBER), text)
    assert found, pattern
    for said, truth in zip(found.groups(), truths, strict=True):
        scale, digits = (100, said[:-1]) if said.endswith("%") else (1, said)
        last_place = 10.0 ** -len(digits.partition(".")[2])
        assert float(digits.replace("−", "-").replace(",", "")) == pytest.approx(scale * truth, abs=0.501 * last_place)


@pytest.fixture
def page(tmp_path):
    def page(*arguments, **options):
        report = audit(*arguments, "y", **options)
        report.save(tmp_path / "audit.html")
        return report.tables, prose(tmp_path / "audit.html")

    return page


def test_those_of_a_regression(page):
    model, data = problem("regression", 200)
    options = {"features": list(data)[:5], "groups": ["shade"], "cases": [3], "background": 200}
    tables, text = page({"true": model, "blind": blurred(model)}, data, **options)
    predicted, blind = model(data), blurred(model)(data)
    errors = data["y"] - predicted

    agrees(text, "true accounts for # of the variance", metrics.r2_score(data["y"], predicted))
    agrees(text, "Half of its errors are at most #.", errors.abs().median())
    worst = [(data["y"] - each).abs().quantile(0.95) for each in (predicted, blind)]
    agrees(text, "true misses by at most #, and blind by at most #.", *worst)
    agrees(text, "calibration slope of true is # (", np.polyfit(predicted, data["y"], 1)[0])
    by_group = (errors**2).groupby(data["shade"]).mean() ** 0.5
    low, high = by_group.idxmin(), by_group.idxmax()
    ends = by_group[low], by_group[high], by_group[low] / by_group[high]
    agrees(text, f"runs from # in the group {low} to # in the group {high}: a ratio of #", *ends)

    shuffled = rows_of(tables["importance"], model="true", feature="x")["loss"].item()
    agrees(text, "Shuffling x raises its RMSE on the sampled rows from # to #;", (errors**2).mean() ** 0.5, shuffled)
    assert "Of 5 features, 4 clearly help true." in text
    pairs = data[["x", "z", "count", "idle"]].corr("spearman").to_numpy()[np.triu_indices(4, 1)]
    assert float(re.search(r"the closest pair has −?(0\.\d+)", text)[1]) >= np.abs(pairs).max() - 0.005

    at_count = [model(data.assign(count=value)).mean() for value in (0, 5)]
    agrees(text, "lowest at count = 0 (#), and highest at 5 (#). Every row follows this shape.", *at_count)
    at_shade = [model(data.assign(shade=level)).mean() for level in (min(SHADE, key=SHADE.get), "red")]
    agrees(text, "lowest at shade = blue (#), and highest at red (#).", *at_shade)
    assert "Changing idle moves no prediction" in text
    product = 2 * (data["x"] - data["x"].mean()) * (data["z"] - data["z"].mean())
    agrees(text, "prediction by #, where predictions as a whole vary by #", product.std(ddof=0), predicted.std(ddof=0))
    assert "In blind, the effects of the leading features simply add" in text
    agrees(text, "For the real rows it stays between # and #.", np.floor(predicted.min()), np.ceil(predicted.max()))
    agrees(text, "For row 3, true predicts #; # was observed.", predicted[3], data["y"][3])


def test_a_bound_on_the_errors_keeps_its_whole_digits(page):
    model, data = problem("regression")
    errors = 570 * (data["y"] - model(data))
    text = page(model, data.assign(y=model(data) + errors), only=["comparison"])[1]
    agrees(text, "misses by at most #.", errors.abs().quantile(0.95))


def test_those_that_rest_on_samples_give_their_tables_numbers(page):
    (model, data), train = problem("regression", 400), problem("regression", 400, seed=3)[1]
    tables, text = page({"true": model, "blind": blurred(model)}, data, train=train.assign(x=train["x"] + 1))

    top = rows_of(tables["shapley"], model="true").nlargest(1, "mean_absolute").iloc[0]
    agrees(text, f"{top['feature']} moves the prediction most: by # up or down", top["mean_absolute"])
    apart = tables["shapley_agreement"].nlargest(1, "gap").iloc[0]
    agrees(text, f"differ most on {apart['feature']}: by #", apart["gap"])
    agrees(text, "x shifts most, with a PSI of #.", rows_of(tables["drift"], name="x")["psi"].item())
    noise = rows_of(tables["noise"], model="true", noise=0.05).iloc[0]
    assert noise["low"] > 0
    agrees(text, "spread costs true # of its skill", noise["lost"])
    swing = rows_of(tables["oscillations"], model="true").nlargest(1, "oscillation").iloc[0]
    said = (
        f"moves the {swing['case']} case most is {swing['feature']}: over the values tried, its prediction moves by #"
    )
    agrees(text, said, swing["oscillation"])

    feature = re.search(r"that true rates highest, \S+ have (\w+) at", text)[1]
    flows = rows_of(tables["flows"], model="true").merge(rows_of(tables["flow_paths"], feature=feature))
    shares = flows.loc[flows["bin"] == flows["bin"].max(), "position"].value_counts(normalize=True)
    agrees(text, f"that true rates highest, # have {feature} at", shares.max())


def test_those_of_two_classes(page):
    model, data = problem("binary", 500)
    text = page({"true": model}, data, groups=["shade"], only=["performance", "groups", "comparison"])[1]
    chance, is_yes = model(data), data["y"] == "yes"
    flagged = chance >= 0.5

    shares = (flagged == is_yes).mean(), max(is_yes.mean(), 1 - is_yes.mean())
    agrees(text, "gives # of the rows their true class, where one answer for all rows gets #.", *shares)
    rates = metrics.recall_score(is_yes, flagged), metrics.precision_score(is_yes, flagged)
    agrees(text, "it finds # of the rows with y = yes, and # of those that it flags are right.", *rates)
    agrees(text, "puts them in the right order # of the time", metrics.roc_auc_score(is_yes, chance))
    agrees(text, "residuals of true lie between # and #.", *(is_yes - chance).quantile([0.1, 0.9]))
    selected = flagged.groupby(data["shade"]).mean()
    ends = selected["blue"], selected["red"], selected["blue"] / selected["red"]
    agrees(text, "predicts y = yes for # of the group blue and for # of the group red: a ratio of #", *ends)


def test_those_of_many_classes(page):
    model, data = problem("multiclass", 600)
    text = page({"true": model}, data, only=["data", "performance", "cases"], cases=[0], effort="quick")[1]
    chances = pd.DataFrame(model(data), columns=list("abc"))
    recalls = (chances.idxmax(axis=1) == data["y"]).groupby(data["y"]).mean()
    agrees(text, f"It finds only # of the rows of {recalls.idxmin()}.", recalls.min())
    agrees(text, "Of the test rows, # are a, # b, # c.", *data["y"].value_counts(normalize=True).sort_index())
    likeliest = chances.loc[0].idxmax()
    agrees(text, f"gives {likeliest}, its likeliest class, a probability of #;", chances.loc[0].max())


def test_a_weak_segment_is_described_by_its_own_rows(page):
    model, data = problem("regression", 900)
    inside = data["count"] == 5
    data["y"] += 4 * inside
    text = page({"true": model}, data, only=["segments"])[1]
    errors = data["y"] - model(data)
    loss, overall = (errors[inside] ** 2).mean() ** 0.5, (errors**2).mean() ** 0.5
    agrees(text, "In the # rows with count = 5, true has RMSE # (", inside.sum(), loss)
    agrees(text, "against # overall, and on average y is # above", overall, errors[inside].mean())
    agrees(text, "the RMSE of true is # times that on all rows", loss / overall)


def test_a_caption_names_no_value_that_is_off_its_axis(page):
    data = problem("regression")[1]
    data.loc[0, "x"] = 500
    text = page(lambda rows: rows["x"], data, only=["profiles"], profile_features=["x"])[1]
    assert float(re.search(rf"and highest at {NUMBER}", text)[1]) < 5


def test_the_first_page_lists_what_was_missed_and_not_what_cannot_arise(page):
    text = page(*problem("regression"), effort="quick")[1]
    missed = text.partition("Not checked")[2].partition("Contents")[0]
    assert all(code in missed for code in ("overfit", "drift", "group-disparity"))
    assert not any(code in missed for code in ("imbalance", "no-clear-winner", "not-monotone"))
    assert "imbalance no bearing The target has no classes." in text


def test_a_caveat_is_told_once_and_marks_the_figures_that_it_weakens_and_no_others(tmp_path):
    model, data = problem("regression")
    data = data.assign(twin=data["z"] + 0.2 * data["idle"] ** 3, total=data["x"] + data["count"])
    features = list(data.columns.drop("y"))
    audit(model, data, "y", features=features, effort="quick", names={"x": "Floor area"}).save(tmp_path / "audit.html")
    every = captions(tmp_path / "audit.html")
    profiles = {found[1]: each for each in every if (found := re.search(r"is lowest at (.+?) =", each))}
    assert profiles["z"].endswith(" Caveats: associated with others; effect differs between rows.")
    assert profiles["Floor area"].endswith(" Caveat: tied by a formula.")
    assert "moves with" not in profiles["count"]
    assert "Caveat" not in profiles["shade"]
    assert not any("in every row" in caption for caption in every)

    page = (tmp_path / "audit.html").read_text()
    figures = dict(re.findall(r'<figure id="figure-(\d+)">(.*?)</figure>', page, re.DOTALL))
    anchor, told = re.search(r'id="(finding-\d+)">((?:(?!</div>).)*)<code>linear-identity', page, re.DOTALL).groups()
    marked = [number for number, figure in figures.items() if f'href="#{anchor}"' in figure]
    assert len(marked) > 5
    assert re.findall(r"\d+", re.search(r"caveat on Figures (.*?)\.", words(told))[1]) == marked


def test_a_headline_names_every_model_at_fault_and_whose_number_it_gives():
    model, data = problem("binary", 1500)
    models = {"bold": lambda rows: expit(2 * logit(model(rows))), "bolder": lambda rows: expit(4 * logit(model(rows)))}
    report = audit(models, data, "y", groups=["shade"], only=["calibration", "groups"])
    headlines = {finding.code: finding.headline for finding in report.findings}
    slope = rows_of(report.tables["calibration"], model="bolder", term="slope")["value"].item()
    agrees(
        headlines["miscalibrated"],
        "bolder and bold give probabilities that are too extreme: calibration slope # for bolder",
        slope,
    )
    assert re.search(r"\bbold\b.*; also flagged: bolder$", headlines["group-disparity"])


def test_a_transformed_target_is_also_told_in_its_own_name_and_unit(page):
    model, data = problem("regression")
    data["y"] = 10 ** (data["y"] / 20 + 2)
    words = {"names": {"y": "Price"}, "units": {"y": "$", "count": "rooms"}, "target_transform": "log10"}
    text = page(lambda rows: model(rows) / 20 + 2, data, only=["performance", "profiles", "cases"], cases=[0], **words)[
        1
    ]
    predicted = 10 ** (model(data) / 20 + 2)
    agrees(text, "In the units of Price, it misses by $# on average.", (data["y"] - predicted).abs().mean())
    agrees(text, "predicts $#; $# was observed.", predicted[0], data["y"][0])
    assert "lowest at count = 0 rooms" in text


def test_one_row_that_rules_the_error_is_pointed_out(page):
    model, data = problem("regression")
    data.loc[7, "y"] += 20
    squares = (data["y"] - model(data)) ** 2
    agrees(page(model, data, only=["comparison"])[1], "A single row carries # of", squares.max() / squares.sum())


def test_two_class_probabilities_that_lose_to_a_constant_are_a_finding():
    model, data = problem("binary", 1500)
    hits, squared = data["y"] == "yes", model(data) ** 3
    report = audit(None, data, "y", predictions={"timid": squared.to_numpy()}, only=["performance"])
    losses = (metrics.log_loss(hits, each) for each in (squared, np.full(len(data), hits.mean())))
    agrees(report.findings[0].headline, "worse probabilities than a constant: log loss is # against #", *losses)


def test_the_verdict_names_a_finding_that_voids_it():
    model, data = problem("regression")
    verdict = audit(model, data, "y", train=data, only=["performance", "drift"]).verdict
    assert "Above all: the audit ran on training rows: 300 test rows are also in training (100%)." in verdict


def test_a_display_name_does_not_replace_a_word_of_a_finding(tmp_path):
    test, train = (
        problem("regression", 200, seed)[1][["x", "z", "y"]].rename(columns={"x": "usual"}) for seed in (0, 1)
    )
    forest = RandomForestRegressor(10, random_state=0).fit(train[["usual", "z"]], train["y"])
    report = audit(forest, test, "y", train=train, names={"usual": "recent level"}, only=["performance"])
    report.save(tmp_path / "audit.html")
    assert "That is usual for a flexible model" in prose(tmp_path / "audit.html")


@pytest.mark.parametrize("scale", [1, 300, 30_000])
def test_the_first_table_has_the_scores_as_the_verdict_gives_them(scale, tmp_path):
    model, data = problem("regression")
    models = {"first": lambda rows: scale * model(rows), "second": lambda rows: scale * (model(rows) + 0.03)}
    report = audit(models, data.assign(y=scale * data["y"]), "y", only=["performance", "comparison"])
    report.save(tmp_path / "audit.html")
    table = prose(tmp_path / "audit.html").split("with 95% intervals")[1].split("a constant")[0].split()
    assert set(re.search(rf"RMSE {NUMBER} against {NUMBER}", report.verdict).groups()) <= set(table)
