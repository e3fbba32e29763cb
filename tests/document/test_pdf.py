import re
import subprocess
import sys

import pypdf
import pytest
import weasyprint

import reportgen
from reportgen.document import filling
from tests.document import hard_cases
from tests.document.reading import fullness
from tests.problems import audit, problem


@pytest.fixture(scope="module")
def pdf(written):
    return written(hard_cases.three_models)[1](".pdf")


def test_it_is_pdf_a_3a(pdf, written, program):
    files = [pdf, written(hard_cases.right_to_left)[1](".pdf")]
    verdicts = subprocess.run(
        [program("verapdf"), "--flavour", "3a", "--format", "text", "-v", *files], capture_output=True, text=True
    ).stdout
    assert [line.split()[0] for line in verdicts.splitlines()] == ["PASS", "PASS"], verdicts


def test_its_lists_hold_only_items(pdf, program):
    command = [program("verapdf"), "--flavour", "ua1", "--format", "text", "-v", pdf]
    verdict = subprocess.run(command, capture_output=True, text=True).stdout
    assert "ua1" in verdict and "FAIL 7.2-" not in verdict, verdict


def test_it_has_the_furniture_of_a_document(pdf, written, program):
    reader = pypdf.PdfReader(pdf)
    pages = [" ".join(page.extract_text().split()) for page in reader.pages]
    assert (reader.pages[0].mediabox.width, reader.pages[0].mediabox.height) == (612, 792)
    assert all(f"{number} of {len(pages)}" in text and "Three models" in text for number, text in enumerate(pages, 1))
    chapters = {
        each.title: reader.get_destination_page_number(each) + 1
        for each in reader.outline[1]
        if not isinstance(each, list)
    }
    laid_out = subprocess.run([program("pdftotext"), "-layout", pdf, "-"], capture_output=True, text=True).stdout
    assert re.search(rf"Where it fails +{chapters['Where it fails']}\b", laid_out)
    captions = re.findall(r"Figure (\d+)\. ", " ".join(pages))
    assert len(set(captions)) == written(hard_cases.three_models)[1](".html").read_text().count("<figure ")
    assert any("Partial dependence Local effects (ALE)" in text or "Floor area (m²)" in text for text in pages)


def test_nothing_runs_past_the_margins(written, program):
    for case in (hard_cases.awkward_names, hard_cases.twelve_classes, hard_cases.large_amounts):
        boxes = subprocess.run(
            [program("pdftotext"), "-bbox", written(case)[1](".pdf"), "-"], capture_output=True, text=True
        ).stdout
        assert max(map(float, re.findall(r'xMax="([\d.]+)"', boxes))) < 595.3 - 50


@pytest.mark.parametrize(
    "case", [hard_cases.three_models, hard_cases.awkward_names, hard_cases.twelve_classes, hard_cases.large_amounts]
)
def test_no_page_before_the_last_is_half_empty(written, program, case):
    assert min(fullness(written(case)[1](".pdf"), program("pdftoppm"))[:-1]) > 0.5


@pytest.mark.parametrize(
    ("heights", "pages", "layouts"),
    [([400, 700], 1, 2), ([600, 700], 2, 1), ([450, 990], 2, 1), ([400, 700, 300, 800], 2, 3), ([700, 450, 990], 2, 2)],
)
def test_figures_shrink_only_to_close_a_wide_gap_and_only_a_little(heights, pages, layouts):
    image = "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg'/>"
    html = weasyprint.HTML(
        string="<style>@page { size: 500px 1000px; margin: 0 } * { margin: 0 } img { display: block }</style>"
        + "".join(f'<figure id="f{px}"><img style="height:{px}px" src="{image}"></figure>' for px in heights)
    )
    asked = []
    document = filling.filled(lambda css: asked.append(css) or html.render(stylesheets=[weasyprint.CSS(string=css)]))
    assert (len(document.pages), len(asked)) == (pages, layouts)


def test_right_to_left_labels_are_drawn_as_shapes(written):
    drawings = re.findall(
        r"<svg .*?<g class=\"tips\">", written(hard_cases.right_to_left)[1](".html").read_text(), re.DOTALL
    )
    assert drawings
    texts = "".join(re.findall(r"<text.*?</text>", "".join(drawings)))
    assert "shade" in texts and not set(texts) & set("العمرהכנסה")


def test_a_missing_font_is_named(tmp_path):
    report = audit(*problem("regression", 50), "y", only=["data"], about={"title": "\U00013000\U000f0001"})
    with pytest.warns(UserWarning, match="No installed font has .*Noto Sans"):
        report.save(tmp_path / "audit.pdf")


@pytest.mark.parametrize(
    "markup",
    ['<img src="{file}" alt="x">', '<link rel="attachment" href="{file}">', '<style>@import "{file}";</style>'],
)
def test_it_fetches_nothing_but_data_urls(tmp_path, markup):
    (tmp_path / "private.txt").write_text("private")
    (folder := tmp_path / "templates").mkdir()
    (folder / "sections").mkdir()
    (folder / "sections" / "purpose.html.j2").write_text(markup.format(file=(tmp_path / "private.txt").as_uri()))
    with pytest.raises(reportgen.InputError, match="outside the document"):
        audit(*problem("regression", 50), "y", only=["data"], templates=folder).save(
            tmp_path / "audit.html", tmp_path / "audit.pdf"
        )
    assert not list(tmp_path.glob("audit.*"))


def test_without_pango_html_works_and_a_pdf_fails_before_any_computing(tmp_path):
    (tmp_path / "weasyprint.py").write_text("print('banner'); raise OSError('cannot load library libpango-1.0-0')")
    problem("regression", 50)[1].assign(p=0.0).to_csv(tmp_path / "rows.csv", index=False)
    command = [sys.executable, "-m", "reportgen", "audit", "--target", "y", "--predictions", "p", "--only", "data"]
    refused = subprocess.run(
        [*command, "--data", "absent.csv", "-o", "a.pdf"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "apt-get install libpangoft2-1.0-0" in refused.stderr
    assert subprocess.run([*command, "--data", "rows.csv"], cwd=tmp_path).returncode == 0
    assert (tmp_path / "audit.html").exists()
