"""Moving about the page, and picking rows on it."""

import html

import numpy as np
import pytest
from playwright.sync_api import expect

from jitsne import plot

from .support import (
    RNG,
    TABLE,
    Y,
    color_at,
    downloaded,
    drag,
    lasso,
    module,
    on_stage,
    painted,
    pixel,
    pixel_of,
    search,
)


def gap(page, a=1, b=2):
    return np.hypot(*np.subtract(pixel_of(page, a), pixel_of(page, b)))


def test_pan_zoom_reset_and_hover(show):
    page = show(plot.explore(Y, TABLE).html)
    place, whole = pixel_of(page, 0), gap(page)
    page.mouse.move(*place)
    cells = ["row", "0", "id", "000", "kind", "ash", "height", str(TABLE["height"][0])]
    expect(page.locator("#tip span")).to_have_text(
        [*cells, "noise", str(TABLE["noise"][0])]
    )
    wanted = pixel(page, -15, 12)
    drag(page, (0, 10), (5, 10))
    assert pixel_of(page, 0) == pytest.approx(wanted, abs=1)
    page.click("#zoom-in")
    assert gap(page) == pytest.approx(2 * whole)
    page.click("#reset")
    assert pixel_of(page, 0) == pytest.approx(place)


def test_dots_grow_with_the_zoom(show):
    points = np.r_[[[0, 0], [-9, -9], [9, 9]], 8 + RNG.random((20_000, 2))]
    page = show(plot.explore(points).html)

    def ink():
        x, y = map(int, on_stage(page, 0))
        return (painted(page)[y - 9 : y + 9, x - 9 : x + 9, 0] < 200).sum()

    before = ink()
    for _ in range(3):
        page.click("#zoom-in")
    assert ink() > 3 * before > 0


def test_selections_combine_and_outlast_a_change_of_colour_or_scope(show):
    table = TABLE.assign(guess=np.arange(300) % 2)
    page = show(plot.explore(Y, table, color="kind", palette={"oak": "#123456"}).html)
    assert abs(color_at(page, 2) - [0x12, 0x34, 0x56]).max() < 40
    legend = page.locator("#legend").bounding_box()
    for kind, count in ("oak", 100), ("ash", 200), ("oak", 100):
        page.locator("#legend button", has_text=kind).click()
        expect(page.locator("#count")).to_have_text(f"{count} rows")
    assert page.locator("#legend").bounding_box() == legend
    expect(page.locator("#names span")).to_have_text(["ash"])
    page.select_option("#color", label="guess")
    page.locator("#legend button").last.click()
    expect(page.locator("#chips li")).to_have_text(["kind is ash", "guess is 1"])
    page.select_option("#scope", label="noise")
    expect(page.locator("#count")).to_have_text("50 rows")
    search(
        page, ">0.5", len(table.query("kind == 'ash' and guess == 1 and noise > 0.5"))
    )
    page.click("#clear")
    lasso(page, 20, 0)
    page.keyboard.down("Shift")
    lasso(page, 0, 30)
    expect(page.locator("#count")).to_have_text("200 rows")


def test_a_hidden_category_is_neither_drawn_nor_picked(show):
    page = show(plot.explore(Y, TABLE).html)
    page.get_by_label("Show oak").uncheck()
    assert color_at(page, 2).min() == 255
    search(page, "noise>=0", 200)
    page.locator("#chips button", has_text="hides oak").click()
    expect(page.locator("#count")).to_have_text("300 rows found")


def test_the_pointer_finds_a_bright_dot_before_a_nearer_dimmed_one(show):
    page = show(plot.explore([[0, 0], [0.02, 0], [-9, 9], [9, -9]], list("abcd")).html)
    search(page, "a", 1)
    page.mouse.move(*pixel_of(page, 1))
    expect(page.locator("#tip span").last).to_have_text("a")


def test_a_click_pins_all_columns_and_the_hover_has_a_last_id(show):
    table = {f"c{i}": RNG.random(300) for i in range(40)} | {
        "id": np.arange(300) + 7000
    }
    page = show(plot.explore(Y, table).html)
    page.mouse.move(*pixel_of(page, 0))
    expect(page.locator("#tip")).to_contain_text("id7000")
    page.mouse.click(*pixel_of(page, 0))
    expect(page.locator("#cells span")).to_have_count(82)
    page.click("#unpin")
    expect(page.locator("#pin")).to_be_hidden()


@pytest.mark.parametrize("size", [(360, 700), (700, 360)])
def test_a_phone_taps_pinches_and_sees_its_selection(show, size):
    table = TABLE.assign(**{"long " * 40: "x" * 300})
    page = show(plot.explore(Y, table, title="t" * 200).html, *size, has_touch=True)
    page.touchscreen.tap(*np.add(pixel_of(page, 0), 8))
    expect(page.locator("#pin-title")).to_be_in_viewport()
    search(page, "oak", 100)
    for part in "#count", "#download", "#clear", "#reset":
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    assert page.locator("#zoom-in").bounding_box()["width"] >= 40
    assert page.evaluate("document.documentElement.scrollWidth") == size[0]
    assert page.locator("#map").bounding_box()["height"] >= 300
    whole, (x, y) = gap(page), pixel(page, 0, 10)
    fingers = page.context.new_cdp_session(page)
    for kind, apart in ("touchStart", 20), ("touchMove", 40), ("touchMove", 60):
        points = [{"x": x + side * apart, "y": y} for side in (-1, 1)]
        fingers.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    fingers.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    assert gap(page) == pytest.approx(3 * whole, 0.05)


def test_a_3d_map_turns_and_a_larger_one_chooses_its_axes(show):
    points = np.r_[np.zeros((1, 5)), np.eye(5), -np.eye(5)]
    page = show(plot.explore(points[:, :3]).html)
    before = gap(page, 0, 3)
    page.mouse.move(300, 300)
    page.mouse.down()
    page.mouse.move(450, 300)
    page.mouse.up()
    assert gap(page, 0, 3) > 1.5 * before
    page = show(plot.explore(points, np.arange(11)).html)
    assert gap(page, 0, 5) == 0
    page.select_option("#up", "4")
    assert gap(page, 0, 5) > 200
    search(page, "label=5", 1)
    assert downloaded(page)[1] == ["5", "0", "0", "0", "0", "1", "5"]


def test_the_url_keeps_the_view_and_a_damaged_one_gets_a_note(show):
    page = show(plot.explore(Y, TABLE).html)
    lasso(page, 20, 0)
    page.get_by_label("Show oak").uncheck()
    page.select_option("#color", label="noise")
    page.click("#zoom-in")
    search(page, "noise<0.5", len(TABLE.query("kind == 'élm' and noise < 0.5")))
    page.wait_for_url(lambda url: "0.5%22" in url)
    before, count = painted(page), page.text_content("#count")
    page.reload()
    expect(page.locator("#count")).to_have_text(count)
    np.testing.assert_array_equal(painted(page), before)
    page.goto(page.url.replace("corners", "comers"))
    expect(page.locator("#link")).to_contain_text("cut short or damaged")
    expect(page.locator("#selection")).to_be_hidden()


def test_200_000_rows_are_all_drawn_and_searched(show):
    rows = np.arange(200_000)
    page = show(plot.explore(RNG.normal(size=(len(rows), 2)), {"kind": rows % 8}).html)
    assert module(page, "dots", "m.drawnRows.length") == len(rows)
    search(page, "7", 25_000)


def test_a_notebook_shows_twenty_pages_in_frames(show):
    shown = plot.explore(Y[:, :1], title='a "map"')
    assert html.escape(shown.html) in shown._repr_html_()
    frame = show(20 * shown._repr_html_()).frames[1]
    frame.click("#zoom-in")
    assert frame.text_content("#title") == 'a "map"'
    frame.click("#reset")
    assert color_at(frame, 0)[0] < 150
