"""The page, in Chromium. Without it these tests are skipped, but not in CI."""

import csv
import html
import os
import shutil
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from jitsne import plot
from jitsne._command import csv_output
from jitsne.plot import _page_data

expect.set_options(timeout=30_000)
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


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("google-chrome")
    if path is None and not os.environ.get("JITSNE_REQUIRE_BROWSER"):
        pytest.skip("Chromium is not installed.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--enable-unsafe-swiftshader"]
        )


@pytest.fixture
def show(browser, tmp_path):
    """Open a document. Any request, dialog or error of its script fails the test."""
    mishaps, file = [], tmp_path / "map.html"

    def show(document, width=1200):
        file.write_text(document, "utf-8")
        context = browser.new_context(
            viewport={"width": width, "height": 700}, offline=True
        )
        page = stack.enter_context(context).new_page()
        page.on(
            "request",
            lambda r: (
                r.url.startswith((file.as_uri(), "blob:", "data:"))
                or mishaps.append(r.url)
            ),
        )
        page.on("console", lambda m: m.type == "error" and mishaps.append(m.text))
        page.on("pageerror", lambda error: mishaps.append(error))
        page.on("dialog", lambda dialog: (mishaps.append(dialog), dialog.dismiss()))
        page.goto(file.as_uri())
        page.frames[-1].wait_for_selector("body[data-ready]")
        return page

    with ExitStack() as stack:
        yield show
    assert not mishaps


def ranges(page):
    return np.array(page.evaluate("[map.layout.xaxis.range, map.layout.yaxis.range]"))


def pixel(page, x, y):
    box, ((left, right), (bottom, top)) = (
        page.locator("#map").bounding_box(),
        ranges(page),
    )
    return (
        box["x"] + box["width"] * (x - left) / (right - left),
        box["y"] + box["height"] * (top - y) / (top - bottom),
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


def bright_points(page):
    script = "map.data.filter(t => t.marker.color != DIMMED).map(t => t.x.length)"
    return sum(page.evaluate(script))


def test_pan_zoom_reset_and_hover(show):
    page = show(plot.explore(Y, TABLE).html)
    whole = ranges(page)
    page.mouse.move(*pixel(page, *Y[0]))
    expect(page.locator("#tip span")).to_have_text(
        [
            "row",
            "0",
            "kind",
            "ash",
            "id",
            "000",
            "height",
            str(TABLE["height"][0]),
            "noise",
            str(TABLE["noise"][0]),
        ]
    )
    drag(page, (0, 10), (5, 10))
    page.wait_for_function(f"map.layout.xaxis.range[0] < {whole[0, 0] - 4}")
    page.click("#zoom-in")
    np.testing.assert_allclose(np.ptp(ranges(page), axis=1), np.ptp(whole, axis=1) / 2)
    page.click("#reset")
    np.testing.assert_allclose(ranges(page), whole, atol=1e-3)


def test_a_lasso_lists_explains_and_downloads_its_rows(show):
    page = show(plot.explore(Y, TABLE).html)
    lasso(page, 20, 0)
    expect(page.locator("#count")).to_have_text("100 rows")
    medians = [
        np.sort(TABLE["height"][side])[side.sum() // 2 - 1]
        for side in (GROUP == 1, GROUP != 1)
    ]
    findings = page.locator("#apart li").all_text_contents()
    assert "kind élm in 100%, against 0%" in findings[:2]
    assert "height higher: median {}, against {}".format(*medians) in findings[:2]
    assert not any(finding.startswith("id") for finding in findings)
    expect(page.locator("#rows tr").nth(1)).to_contain_text("001élm")
    header, *rows = downloaded(page)
    assert header == [*TABLE.columns, "tsne0", "tsne1", "row"]
    assert [row[0] for row in rows] == list(TABLE["id"][GROUP == 1])
    np.testing.assert_allclose(
        np.array(rows)[:, 4:6].astype(float), Y[GROUP == 1], atol=1e-4
    )
    lasso(page, 0, 30)
    expect(page.locator("#apart")).to_contain_text("oak in 100%")
    page.click("#clear")
    assert bright_points(page) == 300


def test_the_legend_the_colour_bar_the_names_and_the_search(show):
    page = show(plot.explore(Y, TABLE, color="kind", palette={"oak": "#123456"}).html)
    assert "#123456" in page.evaluate("map.data.map(t => t.marker.color)")
    name = page.locator("#names span", has_text="oak").bounding_box()
    assert np.hypot(*np.subtract(pixel(page, 0, 30), (name["x"], name["y"]))) < 40
    page.uncheck("#show-names")
    expect(page.locator("#names span")).to_have_count(0)
    for kind, count in ("oak", 100), ("ash", 200), ("oak", 100):
        page.locator("#legend button", has_text=kind).click()
        assert bright_points(page) == count
    page.select_option("#color", label="height")
    expect(page.locator("#legend .bar")).to_be_visible()
    for text, count in ("ELM", 100), ("007", 1), (".*", 0):
        page.fill("#search", text)
        expect(page.locator("#count")).to_have_text(
            f"{count} row{'s' * (count != 1)} found"
        )
        assert bright_points(page) == count


def test_words_set_texts_apart(show):
    notes = [
        f"note {i} about the {kind}"
        for i, kind in enumerate(TABLE["kind"].tolist() * 2)
    ]
    page = show(plot.explore(np.r_[Y, Y], {"note": notes}).html)
    lasso(page, 0, 30)
    expect(page.locator("#apart li")).to_have_text("note “oak” in 100%, against 0%")


def test_the_download_guards_against_formulas_as_the_commands_table_does(show):
    cells = ["a;=1", "+0.6", "-5 kg", "-A1", "x\n@y", "\t=1", "-", "-1+1"]
    page = show(plot.explore(Y, TABLE).html)
    fields = page.evaluate("cells => cells.map(csvField)", cells)
    assert fields == list(map(csv_output._field, cells))
    assert fields[:3] == ['"a;\'=1"', "+0.6", "-5 kg"]


def test_users_text_stays_text_in_the_page_and_the_download(show):
    hostile = "</script><img src=x onerror=alert(1)>$title ${script} <!--"
    cells = np.array([hostile, "=1+1", "-2.5"])[GROUP]
    page = show(plot.explore(Y, {hostile: cells, "@sum": cells}, title=hostile).html)
    page.mouse.move(*pixel(page, *Y[0]))
    expect(page.locator("#tip")).to_contain_text(hostile)
    page.fill("#search", "=")
    assert page.title() == hostile
    for place in "#title", "#legend", "#names", "#color", "#rows", "#apart":
        expect(page.locator(place)).to_contain_text(hostile)
    assert page.locator("img").count() == 0
    page.locator("#legend button", has_text="=1+1").click()
    page.locator("#legend button", has_text="-2.5").click()
    assert [row[:2] for row in downloaded(page)[:3]] == [
        [hostile, "'@sum"],
        ["'=1+1"] * 2,
        ["-2.5"] * 2,
    ]


def test_a_narrow_window_needs_no_sideways_scrolling(show):
    page = show(
        plot.explore(
            Y, TABLE.assign(**{"long " * 40: "x" * 300}), title="t" * 200
        ).html,
        360,
    )
    page.fill("#search", "oak")
    expect(page.locator("#count")).to_have_text("100 rows found")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("#map").bounding_box()["height"] >= 300


def test_a_sample_is_announced_and_keeps_its_row_numbers(show, monkeypatch):
    monkeypatch.setattr(_page_data, "MOST_ROWS", 50)
    page = show(plot.explore(Y, TABLE).html)
    expect(page.locator("#about")).to_contain_text("random sample of 50 of 300 rows")
    page.locator("#legend button", has_text="oak").click()
    assert {int(row[0]) - int(row[-1]) for row in downloaded(page)[1:]} == {0}


def test_200_000_rows_are_all_drawn_and_searched(show):
    rows = np.arange(200_000)
    page = show(plot.explore(RNG.normal(size=(len(rows), 2)), {"kind": rows % 8}).html)
    assert bright_points(page) == len(rows)
    page.fill("#search", "7")
    expect(page.locator("#count")).to_have_text("25,000 rows found")


def test_a_notebook_shows_the_page_in_a_frame(show):
    shown = plot.explore(Y[:, :1], title='a "map"')
    assert html.escape(shown.html) in shown._repr_html_()
    frame = show(shown._repr_html_()).frames[-1]
    assert frame.text_content("#title") == 'a "map"'
    assert bright_points(frame) == 300
