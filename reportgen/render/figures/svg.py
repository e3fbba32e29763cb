"""A figure as compact SVG that is the same on every run and can stand inside a page beside others."""

import html
import io
import re
import unicodedata

import matplotlib as mpl
from matplotlib.font_manager import fontManager

from reportgen.formatting import printable
from reportgen.render.figures.canvas import Canvas
from reportgen.render.figures.theme import themed
from reportgen.render.studio import Drawing, Picture

FALLBACK_FONTS = ("Noto Sans CJK JP", "Noto Sans Arabic", "Noto Sans Hebrew", "Arial Unicode MS", "Microsoft YaHei")
_NEEDLESS = re.compile(r'(?<=^<g) id="[^"]*"|(?:; )?font-family: [^;"]*|(?<=px) \'[^;"]*| transform="rotate\(-0 [^"]*"')
_SPARE_DIGITS = re.compile(r"(?<=\.\d\d)\d+")


def to_picture(name: str, drawing: Drawing) -> Picture:
    with themed():
        mpl.rcParams["svg.hashsalt"] = name  # Ids then repeat between runs, and never between figures.
        canvas = drawing()
        svg = _save(canvas)
        if not svg.isascii() and any(unicodedata.bidirectional(each) in ("R", "AL") for each in set(svg)):
            # WeasyPrint would set right-to-left text backwards, so the letters are drawn as shapes.
            installed = {font.name for font in fontManager.ttflist}
            families = ["DejaVu Sans", *(font for font in FALLBACK_FONTS if font in installed)]
            mpl.rcParams.update({"svg.fonttype": "path", "font.family": families})
            canvas = drawing()
            svg = _save(canvas)
    width, height = canvas.figure.get_size_inches() * 72
    return Picture(round(float(width), 1), round(float(height), 1), _compact(svg, name), _tips(canvas, height))


def _save(canvas: Canvas) -> str:
    buffer = io.StringIO()
    canvas.finish().savefig(buffer, format="svg", dpi=72, metadata={"Date": None})
    return buffer.getvalue()


def _compact(svg: str, name: str) -> str:
    """Users' text has its "<" escaped, so no pattern that starts with one can touch it."""
    body = svg[svg.index("</style>") : svg.rindex("</svg>")].partition("</defs>")[2]
    body = re.sub(r"<!--.*?-->", "", body, flags=re.DOTALL)
    body = re.sub(r"<[a-z][^>]*>", _compact_tag, body)
    body = re.sub(r">\s*\n\s*<", "><", body)
    # Groups that only carried an id cost the PDF writer as much as marks do.
    kept, is_plain = [], []
    for piece in re.split(r"(<g(?: [^>]*[^/])?>|</g>)", body):
        if re.fullmatch(r"<g(?: [^>]*[^/])?>", piece):
            is_plain.append(piece == "<g>")
            kept.append("" if is_plain[-1] else piece)
        else:
            kept.append("" if piece == "</g>" and is_plain.pop() else piece)
    # Glyph outlines are named after their font and number, the same in every figure.
    prefix = re.sub(r"\W", "", name.encode().hex())[-24:]
    return re.sub(
        r'(<path id="|<use xlink:href="#)(?!m[0-9a-f]{10}")', rf"\1g{prefix}-", "".join(kept).replace("<g/>", "")
    ).strip()


def _compact_tag(found: re.Match[str]) -> str:
    tag = " ".join(_NEEDLESS.sub("", found[0]).split())
    return tag if "scale(" in tag else _SPARE_DIGITS.sub("", tag)


def _tips(canvas: Canvas, height: float) -> str:
    rectangles = []
    for transform, corners, text in canvas.tips:
        (left, right), (bottom, top) = map(sorted, transform.transform(corners).T)
        box = f'x="{left:.1f}" y="{height - top:.1f}" width="{right - left:.1f}" height="{top - bottom:.1f}"'
        rectangles.append(f"<rect {box}><title>{html.escape(printable(text))}</title></rect>")
    return "".join(rectangles)
