"""A matplotlib renderer for SVG that can stand inside a page, and that WeasyPrint is quick to draw.

Beside matplotlib's own, it has attributes in place of styles, one clip for a run of marks, one path for a set of
markers, and no groups but those that move on a phone.
"""

import functools
import html
import math
import unicodedata
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.font_manager import FontProperties, weight_dict
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, Transform

from reportgen.drawing.fonts import families_for

_STEPS = {Path.MOVETO: ("M", 1), Path.LINETO: ("L", 1), Path.CURVE3: ("Q", 2), Path.CURVE4: ("C", 3)}
"""By code, the SVG command and its number of points."""
_DEFAULTS = {"stroke-linejoin": "round", "stroke-linecap": "butt", "text-anchor": "start", "font-style": "normal"}
_DEFAULTS |= {"stroke-width": "1", "fill-opacity": "1", "stroke-opacity": "1", "font-weight": "400"}
_ANCHORS = {"left": "start", "center": "middle", "right": "end"}


class SvgRenderer(RendererBase):
    def __init__(self, width: float, height: float, prefix: str, groups: Mapping[str, str]) -> None:
        """Sizes are in points. Ids start with `prefix`, and `groups` has the attributes for artists, by their gid."""
        super().__init__()
        self._size, self._prefix, self._groups = (width, height), prefix, groups
        self._flip = Affine2D().scale(1, -1).translate(0, height)
        self._parts: list[str] = []
        self._clips: dict[str, str] = {}
        self._clip: str | None = None
        self._open: list[tuple[str, bool]] = []
        self.missing_glyphs: set[str] = set()

    def markup(self) -> str:
        self._clip_to(None)
        clips = (f'<clipPath id="{name}"><rect {box}/></clipPath>' for box, name in self._clips.items())
        return f"{''.join(self._parts)}<defs>{''.join(clips)}</defs>"

    def get_canvas_width_height(self) -> tuple[float, float]:
        return self._size

    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: Any) -> tuple[float, float, float]:
        return _measure(s, _with_fonts(s, prop)[0] if _runs_leftwards(s) else prop)

    def open_group(self, s: str, gid: Any = None) -> None:
        self._open.append((s, gid in self._groups))
        if gid in self._groups:
            self._add(f"<g {self._groups[gid]}>")

    def close_group(self, s: str) -> None:
        name, is_written = self._open.pop()
        if is_written:
            self._add("</g>")
        if name != s:  # A text at a missing place leaves its group open.
            self.close_group(s)

    def draw_path(self, gc: GraphicsContextBase, path: Path, transform: Transform, rgbFace: Any = None) -> None:
        is_line = rgbFace is None
        thinning: Any = {"clip": (0, 0, *self._size), "simplify": path.should_simplify} if is_line else {}
        path = path.cleaned(self._flipped(transform), remove_nans=True, curves=True, **thinning)
        if outline := _outline(path):
            self._add(f'<path d="{outline}"{_attributes(_paint(gc, rgbFace))}/>', gc)

    def draw_markers(
        self,
        gc: GraphicsContextBase,
        marker_path: Path,
        marker_trans: Transform,
        path: Path,
        trans: Transform,
        rgbFace: Any = None,
    ) -> None:
        places = self._flipped(trans).transform(path.vertices)
        places = places[((places >= 0) & (places <= self._size)).all(axis=1)]
        marker, paint = marker_path.cleaned(marker_trans + Affine2D().scale(1, -1), curves=True), _paint(gc, rgbFace)
        is_flat = "stroke" not in paint and paint.get("fill-opacity") == "1"
        if marker_path is Path.unit_circle() and "stroke" not in paint and rgbFace is not None:
            # The round ends of a stroke without length make a dot, with two points in place of 25.
            width = f"{2 * np.abs(marker.vertices)[0].max():.3g}"
            paint = {"fill": "none", **_colour("stroke", gc, rgbFace), "stroke-width": width, "stroke-linecap": "round"}
            outlines = [f"M{x:g} {y:g}h.01" for x, y in places.round(2).tolist()]
        else:
            outlines = [_outline(marker, place) for place in places]
        # Markers with an edge, or that show through each other, must be painted one by one.
        for outline in ["".join(outlines)] if is_flat and outlines else outlines:
            self._add(f'<path d="{outline}"{_attributes(paint)}/>', gc)

    def draw_text(
        self,
        gc: GraphicsContextBase,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Text | None = None,
    ) -> None:
        if _runs_leftwards(s):  # WeasyPrint would set it backwards, so its letters are drawn as shapes.
            prop, missing = _with_fonts(s, prop)
            self.missing_glyphs.update(missing)
            super().draw_text(gc, x, y, s, prop, angle, ismath, mtext)
            return
        align = "left"
        if mtext and (angle == 0 or mtext.get_rotation_mode() == "anchor"):
            # The reader's font has other widths, so the text hangs from the point by which it is aligned.
            align = mtext.get_horizontalalignment()
            along = _measure(s, prop.copy())[0] * list(_ANCHORS).index(align) / 2
            x, y = x + along * math.cos(math.radians(angle)), y - along * math.sin(math.radians(angle))
        x, y, weight = round(x, 2), round(y, 2), prop.get_weight()
        look = {
            "font-size": f"{prop.get_size():g}",
            "font-weight": str(weight_dict.get(str(weight), weight)),
            "font-style": prop.get_style(),
            "text-anchor": _ANCHORS[align],
            **_colour("fill", gc, gc.get_rgb()),
            **({"transform": f"rotate({-angle:g} {x:g} {y:g})"} if angle else {}),
        }
        self._add(f'<text x="{x:g}" y="{y:g}"{_attributes(look)}>{html.escape(s, quote=False)}</text>', gc)

    def _flipped(self, transform: Transform) -> Affine2D:
        return Affine2D(self._flip.get_matrix() @ transform.get_matrix())

    def _add(self, markup: str, gc: GraphicsContextBase | None = None) -> None:
        if gc and (gc.get_hatch() or gc.get_clip_path()[0]):
            raise NotImplementedError("A figure can have no hatching, and can be clipped only to rectangles.")
        box = None
        if gc and (rectangle := gc.get_clip_rectangle()) is not None:
            (left, right), (low, high) = map(sorted, rectangle.get_points().T.tolist())
            box = f'x="{left:.2f}" y="{self._size[1] - high:.2f}" width="{right - left:.2f}" height="{high - low:.2f}"'
        self._clip_to(box)
        self._parts.append(markup)

    def _clip_to(self, box: str | None) -> None:
        if box != self._clip:
            self._parts.append("</g>" if self._clip else "")
            if box:
                name = self._clips.setdefault(box, f"{self._prefix}{len(self._clips)}")
                self._parts.append(f'<g clip-path="url(#{name})">')
            self._clip = box


def _outline(cleaned: Path, shift: Any = 0) -> str:
    points = (f"{x:g} {y:g}" for x, y in (cleaned.vertices + shift).round(2).tolist())
    codes, steps, left = np.asarray(cleaned.codes).tolist(), [], 0
    for code, point in zip(codes, points, strict=True):
        if code in _STEPS:
            letter, left = (" ", left) if left else _STEPS[code]
            steps.append(letter + point)
            left -= 1
        elif code == Path.CLOSEPOLY:
            steps.append("z")
    return "".join(steps)


def _paint(gc: GraphicsContextBase, face: Any) -> dict[str, str]:
    paint = {"fill": "none"} if face is None else _colour("fill", gc, face)
    if gc.get_linewidth():
        paint |= _colour("stroke", gc, gc.get_rgb())
        paint["stroke-width"], paint["stroke-linejoin"] = f"{gc.get_linewidth():.3g}", str(gc.get_joinstyle())
        paint["stroke-linecap"] = str(gc.get_capstyle()).replace("projecting", "square")
        if (dashes := gc.get_dashes()[1]) is not None:
            paint["stroke-dasharray"] = ",".join(f"{each:.3g}" for each in np.asarray(dashes))
    return paint


def _colour(name: str, gc: GraphicsContextBase, colour: Any) -> dict[str, str]:
    alpha = gc.get_alpha() if gc.get_forced_alpha() or len(colour) < 4 else colour[3]
    return {name: "#" + bytes(round(255 * each) for each in colour[:3]).hex(), f"{name}-opacity": f"{alpha:.3g}"}


def _attributes(values: Mapping[str, str]) -> str:
    return "".join(f' {name}="{value}"' for name, value in values.items() if value != _DEFAULTS.get(name))


@functools.lru_cache(maxsize=4096)
def _measure(text: str, font: FontProperties) -> tuple[float, float, float]:
    """matplotlib's own cache lasts for one figure, and the same labels recur in many."""
    return text_to_path.get_text_width_height_descent(text, font, False)


def _runs_leftwards(text: str) -> bool:
    return not text.isascii() and any(unicodedata.bidirectional(each) in ("R", "AL") for each in text)


def _with_fonts(text: str, font: FontProperties) -> tuple[FontProperties, str]:
    """The font with families that have the text's characters, and the characters that none has."""
    families, missing = families_for(text)
    font = font.copy()
    font.set_family(families or font.get_family())
    return font, missing
