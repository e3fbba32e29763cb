"""The page in a real browser."""

import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import reportgen
from tests.document import hard_cases

AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
RELEASES = hard_cases.large_amounts, hard_cases.next_release
PAPER = 657
"""The pixels between the margins of A4."""
NUMBER = r"\d[\d,]*\.?\d+"
every_case = pytest.mark.parametrize("case", hard_cases.CASES)

# Slanted labels overlap as upright boxes though not as text, so they are checked for clipping alone.
MISPLACED_LABELS = """() => [...document.querySelectorAll("figure svg")].flatMap((svg, figure) => {
  const frame = svg.getBoundingClientRect();
  const labels = [...svg.querySelectorAll("text")].filter(each => each.textContent.trim()).map(each => ({
    text: each.textContent,
    box: each.getBoundingClientRect(),
    slanted: /rotate\\(-60/.test(each.getAttribute("transform")),
  }));
  const clipped = labels.filter(({box}) =>
    box.left < frame.left - 1 || box.right > frame.right + 1 ||
    box.top < frame.top - 2 || box.bottom > frame.bottom + 2);
  const upright = labels.filter(each => !each.slanted);
  const overlaps = upright.flatMap((a, at) => upright.slice(at + 1).filter(b =>
    Math.min(a.box.right, b.box.right) - Math.max(a.box.left, b.box.left) > 1 &&
    Math.min(a.box.bottom, b.box.bottom) - Math.max(a.box.top, b.box.top) > 3.5).map(b => `${a.text} on ${b.text}`));
  return [...clipped.map(each => `${each.text} is clipped`), ...overlaps]
    .map(fault => `Figure ${figure + 1}: ${fault}`);
})"""


@pytest.fixture(scope="module")
def visit(program, written):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))

        def visit(case, width=1280, *, unfolded=True, **options):
            """A hard case, or the path of any page."""
            for context in browser.contexts:
                context.close()
            page = browser.new_context(offline=True, viewport={"width": width, "height": 900}, **options).new_page()
            page.requests_made = []
            page.on("request", lambda request: page.requests_made.append(request.url))
            page.goto((written(case)[1](".html") if callable(case) else case).as_uri())
            if unfolded:
                page.evaluate("document.querySelectorAll('details').forEach(each => { each.open = true })")
            return page

        yield visit


@pytest.fixture(scope="module")
def archives(written, tmp_path_factory):
    """The pages of a diff and of a history."""
    folder, (old, new) = tmp_path_factory.mktemp("archives"), (written(case)[0] for case in RELEASES)
    reportgen.diff(old, new, jobs=1).save(folder / "diff.html")
    reportgen.history([old, new], jobs=1).save(folder / "history.html")
    return {kind: folder / f"{kind}.html" for kind in ("diff", "history")}


def test_offline_and_without_scripts_every_figure_shows_and_nothing_is_requested(visit):
    page = visit(hard_cases.three_models, java_script_enabled=False)
    figures = page.locator("figure").all()
    assert len(figures) >= 22
    for number, figure in enumerate(figures, 1):
        drawing = figure.locator("svg")
        assert drawing.bounding_box()["height"] > 50
        assert drawing.locator("path").count() > 1
        assert len(drawing.get_attribute("aria-label")) > 20
        assert figure.locator("figcaption").inner_text().startswith(f"Figure {number}. ")
    assert page.requests_made == [page.url]
    assert page.locator("svg .tips title").count() > 200


@every_case
def test_no_label_is_clipped_or_overlaps_another(visit, case):
    page = visit(case)
    assert page.evaluate(MISPLACED_LABELS) == []
    page.evaluate("document.querySelectorAll('svg').forEach(each => each.setAttribute('font-family', 'DejaVu Sans'))")
    assert page.evaluate(MISPLACED_LABELS) == []


@pytest.mark.parametrize("case", [*hard_cases.CASES, hard_cases.counts, hard_cases.quantiles, "diff", "history"])
def test_on_a_phone_every_figure_wraps_or_scrolls_and_stays_legible(visit, archives, case):
    page = visit(archives.get(case, case), width=390)
    assert page.evaluate(MISPLACED_LABELS) == []
    smallest = """texts => texts.map(text =>
      parseFloat(getComputedStyle(text).fontSize) * Math.hypot(text.getScreenCTM().a, text.getScreenCTM().b))"""
    assert min(page.locator("svg text").evaluate_all(smallest), default=8) > 7.5
    unwrapped = page.locator("figure:not(:has(.wraps)) figcaption").all_inner_texts()
    assert all(re.search("strongest association|combination", caption) for caption in unwrapped)


def test_a_scrolled_table_keeps_its_row_names(visit):
    table = visit(hard_cases.large_amounts, width=390).locator(".table:has-text('Quantiles of the residuals')")
    name, last = table.locator("tbody th").first, table.locator("tbody tr > :last-child").first
    before = name.bounding_box()
    assert table.evaluate("table => { table.scrollLeft = 9999; return table.scrollLeft }") > 300
    assert name.bounding_box() == pytest.approx(before, abs=1)
    assert before["x"] + before["width"] < last.bounding_box()["x"] < 390 - last.bounding_box()["width"]


@pytest.mark.parametrize("case", [hard_cases.three_models, hard_cases.twelve_classes, RELEASES[0], "diff", "history"])
def test_printing_keeps_every_figure_table_and_column(visit, archives, program, tmp_path, case):
    page = visit(archives.get(case, case), width=PAPER, unfolded=False)
    page.pdf(path=tmp_path / "printed.pdf", prefer_css_page_size=True)
    printed = subprocess.check_output([program("pdftotext"), "-raw", tmp_path / "printed.pdf", "-"], text=True)

    assert len(re.findall(r"^Figure \d+\. ", printed, re.MULTILINE)) >= page.locator("figure").count() > 0
    letters = "".join(printed.split())
    captions = Counter("".join(text.split()) for text in page.locator("caption, .point").all_text_contents())
    assert [caption for caption, times in captions.items() if letters.count(caption) < times] == []
    cells = " ".join(page.locator("td").all_text_contents())
    assert Counter(re.findall(NUMBER, cells)) - Counter(re.findall(NUMBER, printed)) == {}
    # Chromium would shrink a page that is too wide, where other browsers cut it off.
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") <= PAPER


def test_a_findings_link_looks_like_one_and_shows_the_finding_above_its_figure(visit):
    page = visit(hard_cases.three_models)
    for code, words in ("weak-segment", "Only the worst segments"), ("drift", "shifts most"):
        finding = page.locator(f".finding:has(code:text-is('{code}'))").last
        link = page.locator(f"#summary a[href='#{finding.get_attribute('id')}']").first
        assert link.evaluate("link => getComputedStyle(link).textDecorationLine") == "underline"
        link.click()
        assert 0 < finding.bounding_box()["y"] < page.locator(f"figure:has-text('{words}')").bounding_box()["y"] < 700


def test_the_contents_name_the_residual_table_and_each_profile(visit):
    page = visit(hard_cases.three_models)
    entries = {link.inner_text(): link.get_attribute("href") for link in page.locator("nav .level-3 a").all()}
    assert page.locator(entries.pop("Quantiles of the residuals")).locator("thead th").count() == 12
    profiles = page.locator("#profiles figure").count()
    assert entries.pop("Over time") and len(entries) == profiles + 1 and "By shade" in entries
    for name in list(entries)[1:]:
        assert page.locator(entries[name]).inner_text() == name
        assert name in page.locator(f"{entries[name]} ~ figure .point").first.inner_text()


def test_a_wrapped_panel_takes_a_copy_of_the_labels_that_it_shared(visit):
    figure = visit(hard_cases.three_models, width=390).locator("figure:has-text('clearly help')")
    copies = [each.bounding_box() for each in figure.locator("use.moved").all()]
    original = figure.locator("g[id]").first.bounding_box()
    assert len(copies) == 2
    assert [each["x"] for each in copies] == pytest.approx([original["x"]] * 2, abs=1)
    assert original["y"] + original["height"] < copies[0]["y"] < copies[1]["y"] - original["height"]


@every_case
def test_it_fits_a_phone_and_its_words_and_links_are_sound(visit, case):
    page = visit(case, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    text = page.locator("main").text_content()
    assert (
        re.findall(r".{0,40}(?:\b(?:nan|inf|None|NaN)\b|\de[+-]\d\d|−0\.0+(?![0-9])|&(?:amp|lt|gt);).{0,20}", text)
        == []
    )
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map(each => each.id)")
    assert len(ids) == len(set(ids))
    assert set(page.evaluate("[...document.links].map(each => each.getAttribute('href').slice(1))")) <= set(ids)


@pytest.mark.parametrize("case", [hard_cases.three_models, hard_cases.twelve_classes])
def test_axe_finds_no_serious_violation(visit, lacking, case):
    if not AXE.exists():
        lacking("This test needs axe-core: run `npm install --no-save axe-core`.")
    page = visit(case, bypass_csp=True)
    page.evaluate(AXE.read_text())
    violations = page.evaluate("axe.run({resultTypes: ['violations']}).then(found => found.violations)")
    assert [
        (each["id"], each["nodes"][0]["html"]) for each in violations if each["impact"] in ("serious", "critical")
    ] == []


def test_users_text_stays_text(visit):
    page = visit(hard_cases.awkward_names)
    assert page.title() == "</title><script>alert(1)</script> & {{ 7 * 7 }}"
    assert page.locator("script").count() == 1
    assert page.locator("img, a[href='x']").count() == 0
    drawn = set(page.locator("svg text").all_text_contents())
    assert {"$$", "$10-$20", "<5", "_total", "年齢", "<b>$a$</b>", "_<i>one</i> $x$"} <= drawn
