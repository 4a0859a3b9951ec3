"""The page says only what is true, and all of it can be reached."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from jitsne import find_regions, neighbor_graph, plot
from jitsne._regions import Level

from .support import (
    GROUP,
    RNG,
    TABLE,
    Y,
    color_at,
    drag,
    lasso,
    module,
    on_stage,
    pixel_of,
    search,
)

NAMED = Level(GROUP, ["west", "east", "north"])


def test_a_search_that_is_not_understood_gives_a_reason_and_no_count(show):
    page = show(plot.explore(Y, TABLE).html)
    page.fill("#search", "hieght>5")
    expect(page.locator("#problem")).to_contain_text(
        "no column “hieght”. Did you mean “height”"
    )
    expect(page.locator("#count")).to_be_hidden()
    search(page, "row=5", 1)
    expect(page.locator("#problem")).to_be_hidden()


def test_any_column_switches_between_bars_and_categories(show):
    page = show(
        plot.explore(
            Y, {"mass": 10.0 ** (2 * GROUP) + 0.5, "k": GROUP}, color="mass"
        ).html
    )
    expect(page.locator("#legend .note")).to_have_text("linear scale")
    assert abs(color_at(page, 0) - color_at(page, 1)).max() < 45
    page.select_option("#scale", "log")
    expect(page.locator("#legend .note")).to_have_text("logarithmic scale")
    expect(page.locator(".ends small")).to_have_text(
        ["1.5", "13.6", "122", "1110", "10000"]
    )
    assert abs(color_at(page, 0) - color_at(page, 1)).max() > 90
    page.select_option("#scale", "categories")
    page.locator("#legend button", has_text="100.5").click()
    page.select_option("#color", label="k")
    page.select_option("#scale", "bar")
    expect(page.locator(".bar")).to_be_visible()
    expect(page.locator("#count")).to_have_text("100 rows")


def test_a_click_on_a_name_picks_its_region_and_the_legend_counts_within(show):
    page = show(plot.explore(Y, {"half": np.arange(300) < 75}, regions=NAMED).html)
    expect(page.locator("#legend small")).to_have_text(["225 · 75%", "75 · 25%"])
    page.locator("#names span", has_text="east").click()
    expect(page.locator("#count")).to_have_text("100 rows")
    expect(page.locator("#pin")).to_be_hidden()
    expect(page.locator("#legend small")).to_have_text(
        ["75 of 225 · 75%", "25 of 75 · 25%"]
    )


def test_parts_stand_in_for_a_region_without_a_name_and_not_the_other_way(show):
    coarse, fine = Level(GROUP // 2, ["", "north"]), Level(GROUP, ["west", "east", ""])
    page = show(plot.explore(Y, regions=[coarse, fine]).html)
    assert sorted(page.locator("#names span").all_text_contents()) == [
        "east",
        "north",
        "west",
    ]
    points = RNG.random((2000, 2))
    halves = Level((points[:, 0] > 0.1).astype(int), ["edge", ""])
    page = show(
        plot.explore(points, regions=[Level(np.zeros(2000, int), ["all"]), halves]).html
    )
    page.click("#zoom-in")
    expect(page.locator("#names")).to_contain_text("all")


def test_the_page_tells_distinct_regions_from_the_others(show):
    labels = np.where((GROUP == 2) & (Y[:, 0] > 0), 3, GROUP)
    regions = Level(labels, ["west", "east", "one half", "other half"])
    page = show(plot.explore(Y, regions=regions, graph=neighbor_graph(Y, 16)).html)
    expect(page.locator("#verdict")).to_contain_text(
        "2 of 4. The others are not confirmed"
    )
    expect(page.locator("#names button", has_text="west")).to_have_css(
        "font-weight", "700"
    )
    expect(page.locator("#names button", has_text="one half")).to_have_css(
        "font-weight", "400"
    )
    cloud = RNG.normal(size=(1000, 2))
    page = show(
        plot.explore(
            cloud, regions=find_regions(cloud, graph=neighbor_graph(cloud, 16))
        ).html
    )
    expect(page.locator("#verdict")).to_contain_text("No distinct cluster")


def test_the_map_follows_a_row_from_a_list_and_undo_leads_back(show):
    page = show(plot.explore(Y, TABLE).html)
    for _ in range(4):
        page.click("#zoom-in")
    search(page, "id=007", 1)
    before = on_stage(page, 7)
    page.locator("#rows td button").click()
    assert on_stage(page, 7) == pytest.approx(module(page, "view", "m.view.middle"))
    expect(page.locator("#download")).to_be_in_viewport()
    page.click("#undo")
    assert on_stage(page, 7) == pytest.approx(before)


def test_a_slip_keeps_the_lasso_and_a_hidden_row_loses_its_ring(show):
    page = show(plot.explore(Y, TABLE).html)
    lasso(page, 20, 0)
    drag(page, (0, 10), (1, 10), (1, 11))
    expect(page.locator("#count")).to_have_text("100 rows")
    page.select_option("#naming", "none")
    page.mouse.click(*pixel_of(page, 0))
    ink = "marks.getContext('2d').getImageData(0, 0, 1200, 700).data.some(Boolean)"
    assert page.evaluate(ink)
    page.get_by_label("Show ash").uncheck()
    assert not page.evaluate(ink)


def test_a_zoomed_map_turns_around_what_is_in_sight(show):
    page = show(
        plot.explore(
            np.r_[RNG.normal(size=(50, 3)), [[40, 30, 90]]], np.arange(51)
        ).html
    )
    for _ in range(4):
        page.click("#zoom-in")
    search(page, "label=50", 1)
    page.locator("#rows td button").click()
    before = on_stage(page, 50)
    page.locator("#map").press("ArrowLeft")
    assert module(page, "state", "m.state.turn[0]") > 0.8
    assert on_stage(page, 50) == pytest.approx(before)


def test_a_link_to_another_version_of_the_page_picks_nothing_and_says_so(show):
    page = show(plot.explore(Y, TABLE).html)
    page.locator("#legend button", has_text="oak").click()
    page.wait_for_url(lambda url: "chosen" in url)
    link, other = page.url, TABLE.assign(kind=["beech", *TABLE["kind"][1:]])
    (page := show(plot.explore(Y, other).html)).goto(link)
    expect(page.locator("#link")).to_contain_text("another version")
    expect(page.locator("#count")).to_be_hidden()


def test_the_keyboard_reaches_names_rows_and_the_download(show):
    table = pd.DataFrame({"k": [f"k{i % 100}" for i in range(300)]})
    page = show(plot.explore(Y, table, regions=NAMED).html)

    def tab_to(selector):
        for _ in range(25):
            page.keyboard.press("Tab")
            if page.evaluate(f"document.activeElement.matches('{selector}')"):
                return
        raise AssertionError(f"{selector} is over 25 tabs away")

    tab_to("#names button")
    page.keyboard.press("Enter")
    tab_to("#rows button")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#pin-title")).to_have_text("Row 3")
    page.keyboard.press("Escape")
    expect(page.locator("#pin")).to_be_hidden()
    page.focus("#search")
    tab_to("#download")


def test_with_scripts_off_it_says_how_to_turn_them_on(browser):
    with browser.new_context(java_script_enabled=False) as context:
        (page := context.new_page()).set_content(plot.explore(Y).html)
        assert "Trust HTML" in page.locator("noscript p").inner_text()


def test_in_jupyters_sandbox_rows_can_be_copied_and_names_outlast_a_reload(browser):
    headers = {"Content-Security-Policy": "sandbox allow-scripts"}
    body = plot.explore(Y, TABLE).html
    with browser.new_context() as context:
        page = context.new_page()
        page.route(
            "**/*",
            lambda route: route.fulfill(
                body=body, content_type="text/html", headers=headers
            ),
        )
        page.goto("http://localhost/files/map.html")
        search(page, "oak", 100)
        page.click("#download")
        assert page.input_value("#copied").count("oak") == 100
        page.keyboard.press("Escape")
        page.fill("#name", "mine")
        page.click("#annotate")
        page.wait_for_url(lambda url: "color" in url)
        page.reload()
        expect(page.locator("#legend")).to_contain_text("mine100")
