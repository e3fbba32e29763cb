"""Makes the README's picture from the King County example: `uv run python -m docs.picture`. It needs Chromium."""

import io
import shutil
import tempfile
from pathlib import Path

from PIL import Image, ImageOps
from playwright.sync_api import sync_playwright

import reportgen
from examples import king_county

WIDTH, MARGIN = 860, 20
PARTS = ("#summary", "#response")
"""Each is shown down to the end of its first figure."""


def screenshots(path):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 900})
        page.goto(path.as_uri())
        for part in PARTS:
            box, figure = (page.locator(each).first.bounding_box() for each in (part, f"{part} figure"))
            clip = box | {"height": figure["y"] + figure["height"] - box["y"]}
            yield ImageOps.expand(Image.open(io.BytesIO(page.screenshot(clip=clip, full_page=True))), MARGIN, "white")


if __name__ == "__main__":
    train, test, features = king_county.load()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "audit.html"
        reportgen.audit(
            king_county.fit(train, features),
            test,
            "price",
            train=train,
            target_transform="log10",
            id="id",
            units={"price": "$"},
            about={"title": "House prices in King County"},
            require={"no_worse_than": [{"model": "lasso", "margin": 0}]},
            output=path,
        )
        left, right = screenshots(path)
    picture = Image.new("RGB", (left.width + right.width, max(left.height, right.height)), "white")
    picture.paste(left)
    picture.paste(right, (left.width, 0))
    picture.save(Path(__file__).with_name("report.png"), optimize=True)
