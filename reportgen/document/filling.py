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
    layouts = [lay_out("")]
    while len(layouts) < MOST_LAYOUTS and (smaller := next(_mends(layouts[-1], set(heights)), None)):
        heights |= smaller
        rules = (f"#{figure} img {{ max-height: {height:.0f}px !important }}" for figure, height in heights.items())
        layouts.append(lay_out("".join(rules)))
    return max(layouts, key=lambda document: sum(min(share - SPARSE, 0) for share in _fullness(document)))


def _fullness(document: Any) -> list[float]:
    """Of each page but the last."""
    return [_extent(page._page_box).bottom / page._page_box.height for page in document.pages[:-1]]


def _mends(document: Any, shrunk: set[str]) -> Iterator[dict[str, float]]:
    """Figures' heights at which a sparse page takes in the next figure, or else gives its first to the page before."""
    neighbours = list(pairwise(page._page_box for page in document.pages))
    for sparse in (at for at, share in enumerate(_fullness(document)) if share < SPARSE):
        for page, following in reversed(neighbours[: sparse + 1][-2:]):
            used, waiting = _extent(page), _extent(following, to_first_figure=True)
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
