"""What the page shows, finds and downloads is the table's own."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from jitsne import plot
from jitsne._table.write import csv as csv_output
from jitsne.plot import _page_data

from .support import (
    GROUP,
    RNG,
    TABLE,
    Y,
    color_at,
    downloaded,
    lasso,
    module,
    pixel,
    pixel_of,
    search,
)


def test_a_lasso_lists_explains_and_downloads_its_rows(show):
    page = show(plot.explore(Y, TABLE).html)
    lasso(page, 20, 0)
    expect(page.locator("#count")).to_have_text("100 rows")
    findings = page.locator("#apart li").all_text_contents()
    assert "kind élm in 100%, against 0%" in findings[:2]
    assert not any(finding.startswith("id") for finding in findings)
    expect(page.locator("#rows tr").nth(1)).to_contain_text("001élm")
    header, *rows = downloaded(page)
    assert header == [*TABLE.columns, "tsne0", "tsne1", "row"]
    assert [row[0] for row in rows] == list(TABLE["id"][GROUP == 1])
    np.testing.assert_array_equal(np.array(rows)[:, 4:6].astype(float), Y[GROUP == 1])


@pytest.mark.parametrize("count", [2, 7, 10, 99])
def test_medians_are_those_of_pandas(show, count):
    is_picked = np.arange(300) < count
    values = pd.Series(RNG.normal(size=300).round(3) + 900 * is_picked)
    values[5::9] = np.nan
    page = show(plot.explore(Y, {"v": values, "row number": np.arange(300)}).html)
    search(page, f'"row number"<{count}', count)
    finding = page.locator("#apart li", has_text="v higher").text_content()
    medians = [values[side].median() for side in (is_picked, ~is_picked)]
    found = re.fullmatch("v higher: median (.+), against (.+)", finding).groups()
    assert list(map(float, found)) == pytest.approx(medians, 1e-12)


SUMMER_END = pd.date_range("2025-10-26 00:00", periods=2, freq="h", tz="UTC")
CELLS = {
    "big": [1234567.5, 1234617.25],
    "fine": [52.50037501, 52.50037502],
    "single": np.array([0.1, 0.3], "f"),
    "huge": [2**60 + 1, 2**60 + 2],
    "digits": ["0.123456789", "007"],
    "spaces": ["  two\nlines\tand tabs ", "x: y > 5"],
    "hebrew": ["שלום, עולם!", "👨‍👩‍👧" * 300],
    "time": SUMMER_END.tz_convert("Europe/Berlin"),
}


def test_cells_are_shown_found_and_downloaded_as_they_are(show):
    table = pd.DataFrame(CELLS).iloc[np.minimum(GROUP, 1)].reset_index(drop=True)
    texts = [[str(column[i]) for column in CELLS.values()] for i in (0, 1)]
    assert texts[1][-1] == "2025-10-26 02:00:00+01:00"
    page = show(plot.explore(Y, table, color="big").html)
    ticks = list(map(float, page.locator(".ends small").all_text_contents()))
    assert ticks == pytest.approx(np.linspace(*CELLS["big"], 5), abs=5)
    for row, count in (0, 100), (1, 200):
        page.mouse.click(*pixel_of(page, row))
        shown = page.locator("#cells span").all_inner_texts()
        assert dict(zip(shown[::2], shown[1::2], strict=True)) == dict(
            zip(CELLS, texts[row], strict=True)
        )
        for text in texts[row]:
            search(page, text.replace("\n", " "), count)
        assert downloaded(page)[1][: len(CELLS)] == texts[row]
    page.mouse.move(*pixel_of(page, 4))
    expect(page.locator("#tip")).to_contain_text("👨‍👩‍👧" * 240 + "…")
    page.mouse.move(*pixel_of(page, 0))
    expect(page.locator("#tip span", has_text="שלום")).to_have_css("direction", "rtl")


def test_search_takes_words_in_any_order_and_ranges(show):
    table = TABLE.assign(day=pd.date_range("2026-01-01", periods=300))
    table["dry mass (g)"] = np.arange(300)
    table["note"] = [f"tall {kind} tree {i}" for i, kind in enumerate(TABLE["kind"])]
    page, (height, noise) = (
        show(plot.explore(Y, table).html),
        (table.height, table.noise),
    )
    for text, wanted in (
        ("ELM", GROUP == 1),
        (".*", []),
        ("tree oak", GROUP == 2),
        ('"tree oak"', []),
        ("height > 10.5", height > 10.5),
        ("noise:0.2..0.4 kind=ash", noise.between(0.2, 0.4) & (GROUP == 0)),
        ("oak noise<=0.3", (noise <= 0.3) & (GROUP == 2)),
        ("oak dry mass (g) < 70", GROUP[:70] == 2),
        ("kind==ash noise:0.5..", (noise >= 0.5) & (GROUP == 0)),
        ("kind!=ash noise:..0.5", (noise <= 0.5) & (GROUP > 0)),
        ("10.1..10.3", height.between(10.1, 10.3)),
        ("day:2026-02..2026-03", table.day.dt.month.between(2, 3)),
    ):
        search(page, text, np.count_nonzero(wanted))


def test_gaps_are_told_from_a_category_called_missing_and_stand_out_when_picked(show):
    page = show(plot.explore(Y, {"k": np.array([None, "missing", "a"])[GROUP]}).html)
    expect(page.locator("#legend span")).to_have_text(["a", "missing", "(missing)"])
    page.locator("#legend button").last.click()
    assert color_at(page, 0).max() < 120 < 210 < color_at(page, 1).min()


def test_120_categories_have_colours_of_their_own_and_texts_get_no_names(show):
    table = {"k": [f"k{i % 120}" for i in range(300)], "text": list(TABLE["id"])}
    page = show(plot.explore(Y, table).html)
    styles = page.locator("#legend i").evaluate_all(
        "all => all.map(i => i.style.cssText)"
    )
    assert len(set(styles)) == 120
    expect(page.locator("#legend")).to_contain_text("look alike")
    page.select_option("#color", label="text")
    expect(page.locator("#names span")).to_have_count(0)


def test_one_row_is_not_compared_with_the_rest(show):
    page = show(plot.explore(Y, TABLE).html)
    search(page, "id=007", 1)
    expect(page.locator("#apart li")).to_have_count(0)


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
    fields = module(page, "csv", f"{json.dumps(cells)}.map(m.csvField)")
    assert fields == list(map(csv_output._field, cells))
    assert fields[:3] == ['"a;\'=1"', "+0.6", "-5 kg"]


def test_users_text_stays_text_in_the_page_and_the_download(show):
    hostile = "</script><img src=x onerror=alert(1)>$title ${script} <!--"
    cells = np.array([hostile, "=1+1", "-2.5"])[GROUP]
    page = show(plot.explore(Y, {hostile: cells, "@sum": cells}, title=hostile).html)
    page.mouse.move(*pixel(page, *Y[0]))
    expect(page.locator("#tip")).to_contain_text(hostile)
    expect(page.locator("#names")).to_contain_text(hostile[:20])
    page.fill("#search", "=")
    assert page.title() == hostile
    for place in "#title", "#legend", "#color", "#rows", "#apart":
        expect(page.locator(place)).to_contain_text(hostile)
    assert page.locator("img").count() == 0
    page.click("#clear")
    page.locator("#legend button", has_text="=1+1").click()
    page.locator("#legend button", has_text="-2.5").click()
    assert [row[:2] for row in downloaded(page)[:3]] == [
        [hostile, "'@sum"],
        ["'=1+1"] * 2,
        ["-2.5"] * 2,
    ]


def test_a_sample_is_announced_and_keeps_its_row_numbers(show, monkeypatch):
    monkeypatch.setattr(_page_data, "MOST_ROWS", 50)
    page = show(plot.explore(Y, TABLE).html)
    expect(page.locator("#about")).to_contain_text("random sample of 50 of 300 rows")
    page.locator("#legend button", has_text="oak").click()
    assert {int(row[0]) - int(row[-1]) for row in downloaded(page)[1:]} == {0}
