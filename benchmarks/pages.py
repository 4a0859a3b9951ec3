"""How soon a page of many points opens and answers, beside bare plotly and Bokeh."""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from bokeh import embed, plotting, resources, transform
from playwright.sync_api import sync_playwright
from plotly import graph_objects

from jitsne import find_regions, neighbor_graph, plot

from .report import print_header, print_row

KINDS = 10
COLORS = [f"#{0x3F90DA + 0x130B07 * kind:06x}" for kind in range(KINDS)]
# This resolves once the browser has painted what it was asked to.
PAINTED = (
    "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
)


def our_page(Y, kinds) -> tuple[str, str]:
    """The document, and a script that is true once its points are drawn."""
    rng = np.random.default_rng(1)
    table = {"kind": kinds, "name": [f"item {i}" for i in range(len(Y))]}
    table |= {f"x{i}": rng.normal(size=len(Y)).round(2) for i in range(4)}
    graph = neighbor_graph(Y + rng.normal(size=Y.shape) / 50, 10)
    regions = find_regions(Y, table, graph=graph)
    return plot.explore(
        Y, table, regions=regions, graph=graph
    ).html, "document.body?.dataset.ready"


def plotly_page(Y, kinds) -> tuple[str, str]:
    figure = graph_objects.Figure(layout={"dragmode": "pan"})
    for kind, color in enumerate(COLORS):
        x, y = Y[kinds == kind].T
        figure.add_scattergl(
            x=x, y=y, mode="markers", marker={"size": 2.2, "color": color}
        )
    return figure.to_html(post_script="window.drawn = true"), "window.drawn"


def bokeh_page(Y, kinds) -> tuple[str, str]:
    figure = plotting.figure(output_backend="webgl", sizing_mode="stretch_both")
    source = {"x": Y[:, 0], "y": Y[:, 1], "kind": kinds}
    color = transform.linear_cmap("kind", COLORS, 0, KINDS)
    figure.scatter("x", "y", source=source, size=2.2, fill_color=color, line_color=None)
    return embed.file_html(figure, resources.INLINE), "Bokeh.documents[0]?.is_idle"


def seconds_of(page, action) -> float:
    start = time.perf_counter()
    action(page)
    page.evaluate(PAINTED)
    page.screenshot(clip={"x": 0, "y": 0, "width": 8, "height": 8}, timeout=0)
    return time.perf_counter() - start


def drag(
    page,
    corners=((400, 400), (420, 400), (440, 400), (460, 400), (480, 400), (500, 400)),
):
    page.mouse.move(*corners[0])
    page.mouse.down()
    for corner in corners[1:]:
        page.mouse.move(*corner)
    page.mouse.up()


def search(page):
    page.fill("#search", "item 77")
    page.wait_for_selector("#selection:visible")


def lasso(page):
    drag(page, ((300, 250), (600, 250), (600, 550), (300, 550)))
    page.wait_for_selector("#chips :text('lasso')")


def measure(browser, file: Path, is_drawn: str, is_ours: bool) -> list[float]:
    def load(page):
        page.goto(file.as_uri())
        page.wait_for_function(f"() => {is_drawn}")

    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        page = context.new_page()
        page.set_default_timeout(300_000)
        times = [seconds_of(page, load), seconds_of(page, drag)]
        if is_ours:
            times.append(seconds_of(page, search))
            seconds_of(page, lambda page: page.click("#lasso"))
            times.append(seconds_of(page, lasso))
        return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=200_000)
    rows, rng = parser.parse_args().rows, np.random.default_rng(0)
    kinds = rng.integers(KINDS, size=rows)
    Y = (4 * rng.normal(size=(KINDS, 2))[kinds] + rng.normal(size=(rows, 2))).astype(
        "f"
    )
    print_header("page", "MB", "open, s", "drag of 5 steps, s", "search, s", "lasso, s")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--enable-unsafe-swiftshader"],
        )
        for name, make in (
            ("jitsne", our_page),
            ("plotly", plotly_page),
            ("Bokeh", bokeh_page),
        ):
            document, is_drawn = make(Y, kinds)
            file = Path(folder, f"{name}.html")
            file.write_text(document, "utf-8")
            runs = [
                measure(browser, file, is_drawn, make is our_page) for _ in range(3)
            ]
            cells = [f"{seconds:.1f}" for seconds in np.median(runs, axis=0)]
            print_row(name, f"{file.stat().st_size / 1e6:.1f}", *(*cells, "", "")[:4])


if __name__ == "__main__":
    main()
