"""A figure as compact SVG that is the same on every run and can stand inside a page beside others."""

import html
import io
import re
import unicodedata
import zlib

import matplotlib as mpl

from reportgen.drawing.canvas import WIDTH, Canvas
from reportgen.drawing.fonts import families_for
from reportgen.drawing.pool import Picture
from reportgen.drawing.reflow import Reflow, reflow
from reportgen.drawing.theme import themed
from reportgen.formatting import printable
from reportgen.views.view import Drawing

_NEEDLESS = re.compile(
    r'(?<=^<g) id="(?!moved)[^"]*"|(?:; )?font-family: [^;"]*|(?<=px) \'[^;"]*| transform="rotate\(-0 [^"]*"'
)
_SPARE_DIGITS = re.compile(r"(?<=\.\d\d)\d+")


def to_picture(name: str, drawing: Drawing) -> Picture:
    missing = ""
    with themed():
        mpl.rcParams["svg.hashsalt"] = name  # Ids then repeat between runs, and never between figures.
        canvas, narrow, svg = _draw(drawing)
        if not svg.isascii() and any(unicodedata.bidirectional(each) in ("R", "AL") for each in set(svg)):
            # WeasyPrint would set right-to-left text backwards, so the letters are drawn as shapes.
            families, missing = families_for(set(svg))
            mpl.rcParams.update({"svg.fonttype": "path", "font.family": families})
            canvas, narrow, svg = _draw(drawing)
    width, height = (round(72 * float(inches), 1) for inches in canvas.figure.get_size_inches())
    prefix = f"f{zlib.crc32(name.encode()):x}-"
    body, copies, shape = _compact(svg, prefix), "", None
    if narrow:
        body, copies = _movable(body, narrow, canvas.width / narrow.width, prefix)
        shape = round(narrow.width / narrow.height, 3)
    return Picture(
        width, height, canvas.width / WIDTH, body, f'{copies}<g class="tips">{_tips(canvas)}</g>', shape, missing
    )


def _draw(drawing: Drawing) -> tuple[Canvas, Reflow | None, str]:
    canvas, buffer = drawing(), io.StringIO()
    narrow = reflow(canvas.bands)
    for at, move in enumerate(narrow.moves if narrow else ()):
        move.artist.set_gid(move.artist.get_gid() or f"moved{at}")
    canvas.finish().savefig(buffer, format="svg", dpi=72, metadata={"Date": None})
    return canvas, narrow, buffer.getvalue()


def _movable(body: str, narrow: Reflow, zoom: float, prefix: str) -> tuple[str, str]:
    """Gives each group its place on a phone as `--to`, which the stylesheet applies. Also the copies of shared axes."""
    copies = []
    for move in narrow.moves:
        gid = move.artist.get_gid()
        place = f'style="--to:scale({zoom:.3f}) translate({72 * move.right:.1f}px,{72 * move.down:.1f}px)"'
        if move.is_copy:
            copies.append(f'<use class="moved" href="#{prefix}{gid}" {place}/>')
        body = body.replace(
            f'<g id="{gid}">', f'<g id="{prefix}{gid}">' if move.is_copy else f'<g class="moved" {place}>'
        )
    return body, "".join(copies)


def _compact(svg: str, prefix: str) -> str:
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
    body = "".join(kept).replace("<g/>", "").strip()
    return re.sub(r'(<path id="|<use xlink:href="#)(?!m[0-9a-f]{10}")', rf"\1{prefix}", body)


def _compact_tag(found: re.Match[str]) -> str:
    tag = " ".join(_NEEDLESS.sub("", found[0]).split())
    return tag if "scale(" in tag else _SPARE_DIGITS.sub("", tag)


def _tips(canvas: Canvas) -> str:
    rectangles, height = [], 72 * canvas.figure.get_figheight()
    for transform, corners, text in canvas.tips:
        (left, right), (bottom, top) = map(sorted, transform.transform(corners).T)
        box = f'x="{left:.1f}" y="{height - top:.1f}" width="{right - left:.1f}" height="{top - bottom:.1f}"'
        rectangles.append(f"<rect {box}><title>{html.escape(printable(text))}</title></rect>")
    return "".join(rectangles)
