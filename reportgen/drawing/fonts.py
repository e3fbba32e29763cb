"""Fonts for scripts that the usual ones lack."""

import functools
import warnings
from collections.abc import Collection

from reportgen.formatting import listing

PREFERRED = ("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans Arabic", "Noto Sans Hebrew")


@functools.lru_cache(maxsize=1024)
def families_for(characters: str) -> tuple[list[str], str]:
    """Installed fonts that matplotlib can draw these characters from, and the characters that none of them has."""
    from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

    # The Last Resort font has a box for every character.
    installed = {font.name for font in fontManager.ttflist if not font.name.startswith("Last Resort")}
    families, missing = [], {each for each in characters if each.isprintable()}
    for family in [*filter(installed.__contains__, PREFERRED), *sorted(installed)]:
        if not missing:
            break
        font = get_font(findfont(FontProperties(family=[family])))
        if found := missing.intersection(map(chr, font.get_charmap())):
            families.append(family)
            missing -= found
    return families, "".join(sorted(missing))


def warn_of_missing(characters: Collection[str], place: str) -> None:
    if characters:
        warnings.warn(
            f"No installed font has {listing(characters)}, so {place} shows boxes in their place. Install a font that "
            "does, such as Noto Sans (`apt-get install fonts-noto-core fonts-noto-cjk`), and render it again.",
            stacklevel=2,
        )
