"""A page's words, as its reader sees them."""

import html
import re


def words(markup):
    markup = re.sub(r"<(svg|script|style)\b.*?</\1>", "", markup, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", re.sub(r"</t[dh]>", " ", markup))).split())


def prose(path):
    return words(path.read_text())


def captions(path):
    return [words(each) for each in re.findall(r"<figcaption>.*?</figcaption>", path.read_text(), re.DOTALL)]
