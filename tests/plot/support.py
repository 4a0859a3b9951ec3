"""A map with its table, and what a user does on a page."""

import base64
import csv
import io

import numpy as np
import pandas as pd
from PIL import Image
from playwright.sync_api import expect

RNG = np.random.default_rng(0)
GROUP = np.arange(300) % 3
Y = np.array([[-20, 0], [20, 0], [0, 30]])[GROUP] + RNG.normal(size=(300, 2))
Y[0] = -20, 12  # This point stands alone, so that the mouse finds it.
TABLE = pd.DataFrame(
    {
        "id": [f"{i:03}" for i in range(300)],
        "kind": np.array(["ash", "élm", "oak"])[GROUP],
        "height": (RNG.random(300) + 10 * (GROUP == 1)).round(2),
        "noise": RNG.random(300).round(2),
    }
)


def pixel(page, x, y):
    """Of a place in the map's own units."""
    script = """([x, y]) => [pixelX((x - spans[0].middle) / unit),
        pixelY((y - spans[1].middle) / unit)]"""
    return _in_window(page, page.evaluate(script, [float(x), float(y)]))


def pixel_of(page, row):
    return _in_window(page, page.evaluate(f"pixelOf({row})"))


def _in_window(page, pixel):
    box = page.locator("#map").bounding_box()
    return box["x"] + pixel[0], box["y"] + pixel[1]


def painted(page):
    """The canvas, as rows of RGB."""
    script = """async () => { await new Promise(requestAnimationFrame);
        return document.getElementById("map").toDataURL() }"""
    data = base64.b64decode(page.evaluate(script).partition(",")[2])
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB")).astype(int)


def color_at(page, row):
    x, y = page.evaluate(f"pixelOf({row})")
    return painted(page)[int(y), int(x)]


def search(page, text, count):
    page.fill("#search", text)
    expect(page.locator("#chips li").last).to_contain_text(" ".join(text.split())[:40])
    expect(page.locator("#count")).to_have_text(
        f"{count:,} row{'s' * int(count != 1)} found"
    )


def drag(page, *corners):
    first, *others = [pixel(page, *corner) for corner in corners]
    page.mouse.move(*first)
    page.mouse.down()
    for corner in others:
        page.mouse.move(*corner, steps=2)
    page.mouse.up()


def lasso(page, x, y):
    page.click("#lasso")
    drag(page, (x - 4, y - 4), (x + 4, y - 4), (x + 4, y + 4), (x - 4, y + 4))


def downloaded(page):
    with page.expect_download() as download:
        page.click("#download")
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))
