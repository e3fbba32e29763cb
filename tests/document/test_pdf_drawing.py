"""The PDF's pages as pixels, held to what matplotlib itself draws."""

import io
import subprocess
import warnings

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from reportgen.drawing.canvas import Canvas
from reportgen.drawing.theme import themed
from reportgen.topics import TOPICS
from tests.problems import audit, problem

DPI = 100
COLOURS = {"performance": (1, 0, 1), "calibration": (0, 1, 0)}


def wave(name, turns):
    """A curve that runs far past the axes on all four sides."""
    canvas = Canvas()
    (ax,) = canvas.panels([name], 0.9)
    x = np.linspace(-1, 2, 900)
    ax.plot(x, 2 * np.sin(2 * np.pi * turns * x) + x, color=COLOURS[name], linewidth=4)
    ax.set(xlim=(0, 1), ylim=(-1, 1))
    return canvas


def ink(image, colour):
    """The pixels of one colour, cut to their bounding box; None if there are none."""
    found = np.abs(np.asarray(image.convert("RGB")) / 255 - colour).max(axis=2) < 0.3
    return found[ndimage.find_objects(found.astype(int))[0]] if found.any() else None


def pages_of(pdf, program):
    subprocess.run([program("pdftoppm"), "-r", str(DPI), pdf, pdf.parent / "page"], check=True)
    return [Image.open(path).copy() for path in sorted(pdf.parent.glob("page*"))]


def test_figures_on_one_page_are_each_clipped_at_their_own_axes(tmp_path, monkeypatch, program):
    turns = {"performance": 2, "calibration": 5}
    (tmp_path / "ours/sections").mkdir(parents=True)
    for name in turns:
        view = next(topic.view for topic in TOPICS if topic.name == name)
        monkeypatch.setattr(view, "figures", lambda _, name=name: [(name, lambda: wave(name, turns[name]))])
        section = '{% import "parts.html.j2" as p with context %}{% call p.figure("NAME", "A wave.") %}{% endcall %}'
        (tmp_path / f"ours/sections/{name}.html.j2").write_text(section.replace("NAME", name))
    (tmp_path / "ours/sections/purpose.html.j2").write_text('<div style="break-before: page"></div>')
    report = audit(*problem("binary", 100), "y", only=list(turns), templates=tmp_path / "ours")
    report.save(tmp_path / "a.pdf")

    (page,) = [page for page in pages_of(tmp_path / "a.pdf", program) if ink(page, (0, 1, 0)) is not None]
    for name, colour in COLOURS.items():
        with themed():
            report.figure(name).savefig(png := io.BytesIO(), format="png", dpi=DPI)
        expected, found = ink(Image.open(png), colour), ink(page, colour)
        assert found.shape == pytest.approx(expected.shape, rel=0.04)
        found = np.asarray(Image.fromarray(found).resize(expected.shape[::-1]))
        assert (found & expected).sum() / (found | expected).sum() > 0.7


def named(*names):
    data = problem("regression", 100)[1][["x", "z", "y"]].set_axis([*names, "y"], axis=1)
    return audit(lambda rows: 3 * rows[names[0]] + rows[names[1]], data, "y", only=["importance"], effort="quick")


@pytest.mark.parametrize("names", [("年齢", "収入"), ("العمر", "الدخل"), ("العمر", "収入")])
def test_other_scripts_are_in_the_pdf_or_their_font_is_asked_for(names, tmp_path, program):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        named(*names).save(tmp_path / "a.pdf")
    asked = " ".join(str(each.message) for each in caught if "Noto Sans" in str(each.message))
    text = subprocess.run([program("pdftotext"), tmp_path / "a.pdf", "-"], capture_output=True, text=True).stdout
    for name in names:
        fonts = subprocess.run([program("fc-list"), f":charset={ord(name[0]):x}"], capture_output=True).stdout
        assert (name[0] in asked) == (not fonts)
        assert not fonts or name in text


def test_a_glyph_that_a_right_to_left_figure_lacks_is_warned_of(tmp_path):
    with pytest.warns(UserWarning, match="No installed font has \U0001e900, so a figure"):
        named("العمر", "\U0001e900").save(tmp_path / "a.html")
