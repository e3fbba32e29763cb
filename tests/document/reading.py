"""A page's words, as its reader sees them."""

import html
import re
import subprocess

import numpy as np
from PIL import Image


def words(markup):
    markup = re.sub(r"<(svg|script|style)\b.*?</\1>", "", markup, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", re.sub(r"</t[dh]>", " ", markup))).split())


def prose(path):
    return words(path.read_text())


def captions(path):
    return [words(each) for each in re.findall(r"<figcaption>.*?</figcaption>", path.read_text(), re.DOTALL)]


def fullness(pdf, pdftoppm):
    """For each page, how far down the room between its margins the ink reaches."""
    subprocess.run([pdftoppm, "-r", "25.4", "-gray", pdf, pdf.with_suffix("")], check=True)  # A pixel is a millimetre.
    pages = (np.asarray(Image.open(path))[20:-18] for path in sorted(pdf.parent.glob(f"{pdf.stem}-*.pgm")))
    return [np.flatnonzero((page < 250).any(axis=1)).max(initial=0) / len(page) for page in pages]
