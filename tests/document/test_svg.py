"""Our renderer and lazy ticks, held to what matplotlib draws by itself."""

import io
import re
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
import weasyprint
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.ticker import MultipleLocator
from PIL import Image
from scipy import ndimage

from reportgen.drawing import marks
from reportgen.drawing.canvas import Canvas
from reportgen.drawing.svg import to_picture
from reportgen.drawing.theme import MARKERS, Pen, themed
from tests.document import hard_cases


@pytest.mark.parametrize("case", [hard_cases.three_models, hard_cases.awkward_names])
def test_figures_are_the_same_without_tick_objects(written, case, monkeypatch):
    drawings = written(case)[0].document.figure_pool.drawings
    lazy = {name: to_picture(name, drawing) for name, drawing in drawings.items()}
    monkeypatch.setattr("reportgen.drawing.canvas.LazyAxes", Axes)
    for name, drawing in drawings.items():
        assert lazy[name] == to_picture(name, drawing), name


CHANGES = {
    "limits": lambda ax: ax.set_xlim(1.5, 5),
    "grid": lambda ax: ax.grid(True),
    "marks": lambda ax: ax.tick_params("x", bottom=True, length=2),
    "scale": lambda ax: ax.set_xscale("function", functions=(np.square, np.sqrt)),
    "locator": lambda ax: ax.xaxis.set_major_locator(MultipleLocator(0.5)),
    "formatter": lambda ax: ax.xaxis.set_major_formatter("{x}!"),
    "labels": lambda ax: ax.set_xticklabels(["d", "e", "f"]),
    "places": lambda ax: ax.set_xticks([1.5, 2]),
    "none": lambda ax: ax.set_xticks([]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_later_change_to_an_axis_shows_as_on_plain_axes(change, monkeypatch):
    def drawing():
        canvas = Canvas()
        (ax,) = canvas.panels(["title"], 1)
        ax.set_xticks([1, 2, 3], ["a", "b", "c"])
        CHANGES[change](ax)
        return canvas

    lazy = to_picture(change, drawing)
    monkeypatch.setattr("reportgen.drawing.canvas.LazyAxes", Axes)
    assert lazy == to_picture(change, drawing)


def sampler():
    canvas = Canvas()
    left, right = canvas.panels(["a < b", "second"], 2)
    marks.scale(canvas, left, "x", (0, 10), "across")
    marks.scale(canvas, left, "y", (0, 10), "upwards")
    for at, marker in enumerate(MARKERS):
        marks.line(
            left, [at + 1, at + 1, np.nan, 12], [1, 10, 5, 5], markersize=12, **Pen("#0072b2", None, marker).dots
        )
    marks.line(left, [2, 2.2], [3, 3], markersize=20, alpha=0.4, **Pen("#d55e00").dots)
    marks.line(left, [5], [3], markersize=20, markeredgewidth=3, markerfacecolor="white", **Pen("#d55e00").dots)
    marks.line(left, [-5, 4, np.nan, 6, 15], [5, 7, 0, 7, 5], linewidth=4, **Pen("#009e73", (4, 1.4)).line)
    marks.band(left, [7, 12], [2, 1], [3, 4], "#000000", alpha=0.5)
    left.text(np.nan, 1, "nowhere")
    right.contourf(np.hypot(*np.mgrid[-3:4, -3:4]), levels=[1, 2, 5], colors=["#332288", "#ddcc77"])
    right.set_xticks([1, 4], ["slanted", "too"], rotation=45, ha="right", rotation_mode="anchor")
    return canvas


def test_marks_are_painted_as_matplotlib_paints_them(tmp_path, program):
    picture, dpi = to_picture("sampler", sampler), 144
    size = f'width="{picture.width}pt" height="{picture.height}pt" viewBox="0 0 {picture.width} {picture.height}"'
    style = f"<style>@page {{ size: {picture.width}pt {picture.height}pt; margin: 0 }} * {{ margin: 0 }}</style>"
    page = f'{style}<svg {size} style="display: block" font-family="DejaVu Sans">{picture.body}</svg>'
    weasyprint.HTML(string=page).write_pdf(tmp_path / "a.pdf")
    ours = subprocess.run([program("pdftoppm"), "-r", str(dpi), tmp_path / "a.pdf"], capture_output=True).stdout
    with themed():
        sampler().finish().savefig(theirs := io.BytesIO(), format="png", dpi=dpi)
    expected = Image.open(theirs).convert("RGB")
    found = Image.open(io.BytesIO(ours)).crop((0, 0, *expected.size))
    difference = np.asarray(found, float) - np.asarray(expected, float)
    assert np.abs(ndimage.uniform_filter(difference, (9, 9, 1))).max() < 50


def test_text_is_real_and_stands_where_matplotlib_puts_it():
    def texts(markup):
        found = (each for each in ElementTree.fromstring(markup).iter() if each.tag.endswith("text"))
        return [(each.text, *map(float, place_of(each))) for each in found]

    def place_of(text):
        moved = re.match(r"translate\((\S+) (\S+)\)", text.get("transform", ""))
        return moved.groups() if moved else (text.get("x"), text.get("y"))

    with themed(), rc_context({"svg.fonttype": "none"}):
        sampler().finish().savefig(theirs := io.StringIO(), format="svg")
    found, expected = texts(f"<svg>{to_picture('sampler', sampler).body}</svg>"), texts(theirs.getvalue())
    assert {"a < b", "upwards", "slanted"} <= {text for text, *_ in found}
    assert found == [pytest.approx(each, abs=0.011) for each in expected]


def test_a_figure_that_is_handed_out_has_ticks_to_restyle(written):
    ax = written(hard_cases.three_models)[0].figure("importance").axes[0]
    ax.tick_params(labelsize=15)
    assert {label.get_size() for label in (*ax.get_xticklabels(), *ax.get_yticklabels())} == {15}


def test_what_the_renderer_cannot_paint_is_refused():
    def hatched():
        canvas = sampler()
        marks.boxes(canvas.figure.axes[0], 1, 2, 1, 2, "#000000", hatch="//")
        return canvas

    with pytest.raises(NotImplementedError, match="hatching"):
        to_picture("hatched", hatched)
