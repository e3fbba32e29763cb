"""Keeps the pages of a PDF full. CSS cannot float a figure as TeX does, so a tall one leaves a gap before it."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

SPARSE = 0.52
"""The share of its height under which a page looks half empty. Mending one costs another layout of the whole."""
LEAST_SCALE = 0.76
"""Tick labels are then 7 pixels high."""
MOST_LAYOUTS = 4
SLACK = 24
"""In pixels, for the margins above a block, which are dropped at the top of a page."""


class Image(NamedTuple):
    figure: str
    height: float


class Extent(NamedTuple):
    """Of a page's content from its top margin down, in pixels."""

    bottom: float
    images: list[Image]


def filled(lay_out: Callable[[str], Any]) -> Any:
    """WeasyPrint's document, laid out under further CSS that shrinks figures until they close the widest gaps."""
    heights: dict[str, float] = {}
    document = lay_out("")
    for _ in range(MOST_LAYOUTS - 1):
        if not (smaller := next(_mends(document.pages, set(heights)), None)):
            break
        heights |= smaller
        rules = (f"#{figure} img {{ max-height: {height:.0f}px !important }}" for figure, height in heights.items())
        document = lay_out("".join(rules))
    return document


def _mends(pages: list[Any], shrunk: set[str]) -> Iterator[dict[str, float]]:
    """For each sparse page, the heights of its figures and of the next one at which they would all fit on it."""
    for page, following in pairwise(each._page_box for each in pages):
        used = _extent(page)
        if used.bottom < SPARSE * page.height:
            waiting = _extent(following, to_first_figure=True)
            images = [image for image in (*used.images, *waiting.images) if image.figure not in shrunk]
            excess = used.bottom + waiting.bottom + SLACK - page.height
            scale = 1 - excess / (sum(image.height for image in images) or 1)
            if waiting.images and images and LEAST_SCALE <= scale < 1:
                yield {image.figure: scale * image.height for image in images}


def _extent(page: Any, *, to_first_figure: bool = False) -> Extent:
    """A figure is kept with the remark that follows it. The first box of a page holds all but its margins."""
    bottom, images, figure = 0.0, [], None
    for box in page.children[0].descendants():
        kind = type(box).__name__
        if box.element_tag == "figure":
            if to_first_figure and figure is not None and box.element is not figure:
                break
            figure = box.element
        elif to_first_figure and figure is not None and box.element not in figure.iter():
            is_remark = box.element_tag == "p" and box.element.get("class") == "aside"
            bottom = box.border_box_y() + box.border_height() if is_remark else bottom
            break
        if kind == "BlockReplacedBox" and figure is not None and box.element in figure.iter():
            images.append(Image(figure.get("id"), box.height))
        if kind in ("LineBox", "BlockReplacedBox"):
            bottom = max(bottom, box.position_y + box.margin_height())
    return Extent(bottom - page.content_box_y(), images)
