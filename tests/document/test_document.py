"""What the documents say, and how they can be dressed."""

import html
import re

import numpy as np
import pypdf
import pytest
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from PIL import Image

import reportgen
from tests.document import hard_cases
from tests.document.reading import prose
from tests.problems import audit, blurred, problem, rows_of


def test_the_verdict_gives_the_tables_numbers(written):
    report = written(hard_cases.three_models)[0]
    pattern = r"full is the most accurate model: RMSE (\S+) against (\S+) for the next, (\w+), "
    pattern += r"a gain of (\S+) \(95% interval (\S+) to (\S+)\)"
    best, second, rival, *gain = re.match(pattern, report.verdict).groups()
    scores = rows_of(report.tables["metrics"], split="test", metric="rmse").set_index("model")["value"]
    paired = rows_of(report.tables["comparison"], model=rival, other="full", metric="rmse").iloc[0]
    assert rival == scores.drop("full").idxmin()
    said = [float(text.replace(",", "")) for text in (best, second, *gain)]
    assert said == pytest.approx(
        [scores["full"], scores[rival], *paired[["difference", "low", "high"]]],
        abs=(paired["high"] - paired["low"]) / 8,
    )
    assert report.verdict.endswith("The release is blocked.")


def test_a_good_model_keeps_its_digits_beside_poor_ones(tmp_path):
    model, data = problem("regression")
    truth = model(data).to_numpy()
    scores = {"good": truth, "poor": truth + 900 * data["idle"].to_numpy(), "worse": truth - 999 * data["z"].to_numpy()}
    audit(None, data, "y", predictions=scores, task="regression", only=["performance"]).save(tmp_path / "audit.html")
    assert f"good {(data['y'] - truth).pow(2).mean() ** 0.5:.2f}" in prose(tmp_path / "audit.html")


def test_the_best_model_leads_even_without_the_comparison():
    model, data = problem("regression")
    report = audit({"blind": blurred(model), "true": model}, data, "y", only=["importance"], effort="quick")
    assert report.figure("importance").axes[0].get_title("left") == "true"


def test_a_rare_flag_is_not_said_to_have_no_effect(tmp_path):
    data = problem("regression", 5000)[1].assign(flag=np.arange(5000) < 8)
    options = {"only": ["profiles"], "profile_features": ["flag"], "effort": "quick"}
    audit(lambda rows: rows["x"] + 30 * rows["flag"], data, "y", **options).save(tmp_path / "audit.html")
    said = re.search(r"lowest at flag = False \((\S+)\), and highest at True \((\S+)\)", prose(tmp_path / "audit.html"))
    assert float(said[2]) - float(said[1].replace("−", "-")) == pytest.approx(30, abs=0.11)


@pytest.mark.parametrize("case", [hard_cases.awkward_names, hard_cases.eight_models, hard_cases.three_models])
def test_the_ticket_comment_is_short_and_inert(written, case):
    report, file = written(case)
    text = file(".md").read_text()
    rendered = MarkdownIt("commonmark").enable("table").render(text)
    assert len(text) < 4000
    assert set(re.findall(r"<(\w+)", rendered)) <= {
        "h2",
        "h3",
        "p",
        "strong",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
        "ul",
        "li",
    }
    assert not re.search(r"@\w|://", text)
    shown = " ".join(html.unescape(re.sub(r"<[^>]*>", "", rendered)).replace("\u2060", "").split())
    assert report.verdict in shown


def test_the_comment_stays_short_under_a_flood_of_findings(tmp_path):
    def flood(record):
        return [
            reportgen.Finding(code="flood", severity="warning", headline=f"{at} " + "<&>" * 300, message="")
            for at in range(200)
        ]

    audit(
        *problem("regression", 50), "y", only=["performance"], checks=[reportgen.Check("flood", "always", flood)]
    ).save(tmp_path / "a.md")
    text = (tmp_path / "a.md").read_text()
    assert len(text) < 4000
    assert "more in the full report" in text


def test_the_file_does_not_grow_with_the_rows_or_much_with_the_columns(written, tmp_path):
    sizes = []
    for rows in (3000, 150_000):
        audit(*problem("regression", rows), "y", effort="quick").save(tmp_path / "audit.json")
        sizes.append((tmp_path / "audit.json").stat().st_size)
    assert sizes[1] < 1.1 * sizes[0]
    wide = written(hard_cases.wide)[1](".html")
    assert wide.stat().st_size < 2_000_000
    assert "460 least important features" in prose(wide)


def test_every_figure_can_be_had_for_restyling(written):
    report = written(hard_cases.three_models)[0]
    assert {
        "importance",
        "profiles",
        "shapley",
        "alluvial",
        "alluvial:blind",
        "profile:x",
        "dependence",
        "what_if",
    } <= set(report.figures)
    for name in report.figures:
        figure = report.figure(name)
        assert isinstance(figure, Figure)
        assert figure.axes
    with pytest.raises(reportgen.InputError, match="Did you mean 'importance'"):
        report.figure("importanc")


def test_importance_bars_run_from_the_models_own_loss(written):
    report = written(hard_cases.three_models)[0]
    panel = report.figure("importance").axes[0]
    corners = panel.patches[0].get_path().vertices.reshape(-1, 5, 2)
    losses = rows_of(report.tables["importance"], model="full").set_index("feature")["loss"][
        report.tables["leading"]["feature"]
    ]
    assert panel.get_title("left") == "full"
    assert corners[:, 0, 0] == pytest.approx(rows_of(report.tables["importance_losses"], model="full")["intact"].item())
    assert corners[:, 1, 0] == pytest.approx(losses.to_numpy())


def test_a_report_shows_itself_in_a_notebook(written):
    report, file = written(hard_cases.tiny)
    assert html.unescape(re.search(r'srcdoc="([^"]*)"', report._repr_html_())[1]) == file(".html").read_text()


def test_the_logo_travels_in_the_record(tmp_path):
    Image.fromarray(np.zeros((8, 8, 3), np.uint8)).save(tmp_path / "logo.png")
    about = {"logo": tmp_path / "logo.png", "accent": "#7a1f5c"}
    audit(*problem("regression", 50), "y", only=["data"], about=about).save(tmp_path / "a.json")
    (tmp_path / "logo.png").unlink()
    reportgen.load(tmp_path / "a.json").save(tmp_path / "a.html", tmp_path / "a.pdf")
    assert re.search(
        r'--accent: #7a1f5c.*<img class="logo" src="data:image/png;base64,',
        (tmp_path / "a.html").read_text(),
        re.DOTALL,
    )
    assert len(pypdf.PdfReader(tmp_path / "a.pdf").pages[0].images) == 1


class TestOwnTemplates:
    def save(self, folder, files):
        for name, text in files.items():
            (folder / "own" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "own" / name).write_text(text)
        audit(*problem("regression", 50), "y", only=["performance"], templates=folder / "own").save(
            folder / "audit.html"
        )
        return prose(folder / "audit.html")

    def test_any_block_can_be_overridden(self, tmp_path):
        files = {
            "audit.html.j2": '{% extends "reportgen/audit.html.j2" %}'
            "{% block footer %}Internal: {{ task.target }}{% endblock %}",
            "sections/performance.html.j2": '{% extends "reportgen/sections/performance.html.j2" %}'
            "{% block lead %}Ours. {{ super() }}{% endblock %}",
        }
        text = self.save(tmp_path, files)
        assert "Internal: y" in text
        assert "Ours. interacting accounts for" in text
        assert reportgen.verify(tmp_path / "audit.html")[0].passed

    @pytest.mark.parametrize(
        ("template", "message"),
        [
            ("{{ shows.__self__.tables }}", "SecurityError"),
            ("{{ words._settings }}", "SecurityError"),
            ("{{ tables.metrics.to_csv('x') }}", "to_csv"),
            ("{% include '../../pyproject.toml' %}", "TemplateNotFound"),
            ('{% extends "reportgen/audit.html.j2" %}{% block foot %}{% endblock %}', "Did you mean 'footer'"),
            ("{% if %}", "audit.html.j2, line 1"),
        ],
    )
    def test_a_bad_one_is_refused(self, tmp_path, template, message):
        with pytest.raises(reportgen.InputError, match=message):
            self.save(tmp_path, {"audit.html.j2": template})

    def test_a_folder_that_overrides_nothing_is_refused(self, tmp_path):
        with pytest.raises(reportgen.InputError, match=r"Did you mean 'audit\.html\.j2'"):
            self.save(tmp_path, {"audit.html": "x"})
