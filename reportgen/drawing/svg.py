"""A figure as compact SVG that is the same on every run and can stand inside a page beside others."""

import html
import zlib

from reportgen.drawing.canvas import WIDTH, Canvas
from reportgen.drawing.pool import Picture
from reportgen.drawing.reflow import Reflow, reflow
from reportgen.drawing.renderer import SvgRenderer
from reportgen.drawing.theme import themed
from reportgen.formatting import printable
from reportgen.views.view import Drawing


def to_picture(name: str, drawing: Drawing) -> Picture:
    prefix = f"f{zlib.crc32(name.encode()):x}-"  # Ids then repeat between runs, and never between figures.
    with themed():
        canvas = drawing()
        narrow, figure = reflow(canvas.bands), canvas.laid_out()
        groups, copies = _movable(narrow, canvas.width / narrow.width, prefix) if narrow else ({}, "")
        width, height = (72 * figure.get_size_inches()).tolist()
        figure.draw(renderer := SvgRenderer(width, height, prefix, groups))
    return Picture(
        width=round(width, 1),
        height=round(height, 1),
        share=canvas.width / WIDTH,
        body=renderer.markup(),
        overlay=f'{copies}<g class="tips">{_tips(canvas)}</g>',
        narrow_shape=round(narrow.width / narrow.height, 3) if narrow else None,
        missing_glyphs="".join(sorted(renderer.missing_glyphs)),
    )


def _movable(narrow: Reflow, zoom: float, prefix: str) -> tuple[dict[str, str], str]:
    """By gid, each group's place on a phone as `--to`, which the stylesheet applies. Also the copies of shared axes."""
    groups: dict[str, str] = {}
    copies = []
    for at, move in enumerate(narrow.moves):
        move.artist.set_gid(gid := move.artist.get_gid() or f"{prefix}moved{at}")
        place = f'style="--to:scale({zoom:.3f}) translate({72 * move.right:.1f}px,{72 * move.down:.1f}px)"'
        if move.is_copy:
            copies.append(f'<use class="moved" href="#{gid}" {place}/>')
        groups.setdefault(gid, f'id="{gid}"' if move.is_copy else f'class="moved" {place}')
    return groups, "".join(copies)


def _tips(canvas: Canvas) -> str:
    rectangles, height = [], 72 * canvas.figure.get_figheight()
    for transform, corners, text in canvas.tips:
        (left, right), (bottom, top) = map(sorted, transform.transform(corners).T)
        box = f'x="{left:.1f}" y="{height - top:.1f}" width="{right - left:.1f}" height="{top - bottom:.1f}"'
        rectangles.append(f"<rect {box}><title>{html.escape(printable(text))}</title></rect>")
    return "".join(rectangles)
