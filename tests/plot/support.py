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


def module(page, name, script):
    """The value of a script, in which `m` is one of the page's modules."""
    return page.evaluate(
        f"async () => {{ const m = await import('#{name}'); return {script} }}"
    )


def pixel(page, x, y):
    """Of a place in the first map's own units."""
    script = f"""[m.pixelX, m.pixelY].map((of, i) => of(
        ({[float(x), float(y)]}[i] - m.extents[0][i].middle) / m.extents[0][i].unit))"""
    return _in_window(page, module(page, "view", script))


def on_stage(page, row):
    page.evaluate("new Promise(requestAnimationFrame)")
    return module(page, "view", f"m.pixelOf({row})")


def pixel_of(page, row):
    return _in_window(page, on_stage(page, row))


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
    x, y = on_stage(page, row)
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


def downloaded(page, button="#download"):
    with page.expect_download() as download:
        page.click(button)
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))
