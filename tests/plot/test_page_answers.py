"""Naming selections, and comparing samples and maps."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from jitsne import neighbor_graph, plot
from jitsne._regions import Level

from .support import GROUP, RNG, TABLE, Y, color_at, downloaded, lasso, on_stage, search


def name(page, text):
    page.fill("#name", text)
    page.press("#name", "Enter")


def test_names_become_a_column_that_outlasts_a_reload_and_can_be_undone(show):
    page = show(plot.explore(Y, TABLE).html)
    lasso(page, 20, 0)
    name(page, "<b>east</b>")
    search(page, "row<30", 30)
    name(page, "first")
    search(page, "oak", 100)
    name(page, "a slip")
    page.click("#undo")
    page.goto(page.url.partition("#")[0])
    page.reload()
    page.select_option("#color", label="annotation")
    expect(page.locator("#legend span")).to_have_text(
        ["<b>east</b>", "first", "missing"]
    )
    header, *rows = downloaded(page, "#download-all")
    wanted = np.where(
        np.arange(300) < 30, "first", np.where(GROUP == 1, "<b>east</b>", "")
    )
    assert [row[header.index("annotation")] for row in rows] == wanted.tolist()
    search(page, "annotation=first", 30)
    name(page, "")
    expect(page.locator("#legend span")).to_have_text(["<b>east</b>", "missing"])


def test_the_shares_are_those_of_pandas(show):
    sample = RNG.choice(["control", "treated"], 300, p=[0.3, 0.7])
    page = show(
        plot.explore(Y, {"sample": sample}, regions=Level(GROUP, [""] * 3)).html
    )
    wanted = pd.crosstab(GROUP, sample, normalize="columns").to_numpy().ravel()
    page.click("#compare")
    expect(page.locator("#shares td")).to_have_text([f"{x:.1%}" for x in wanted])
    header, *rows = downloaded(page, "#download-shares")
    table = pd.DataFrame(rows, columns=header)
    assert table["share_of_category"].astype(float).tolist() == pytest.approx(wanted)
    assert (
        table["rows"].astype(int).tolist()
        == pd.crosstab(GROUP, sample).stack().tolist()
    )
    page.keyboard.press("Escape")
    search(page, "row<50", 50)
    name(page, "first")
    page.click("#compare")
    share = np.mean(np.flatnonzero(sample == "control") < 50)
    expect(page.locator("#shares tr").nth(1)).to_contain_text(f"first{share:.1%}")


def test_several_maps_keep_the_colours_and_the_selection(show):
    after = np.c_[-Y, RNG.normal(size=300)]
    graphs = {"before": neighbor_graph(Y, 16)}
    page = show(plot.explore({"before": Y, "after": after}, TABLE, graph=graphs).html)
    lasso(page, 20, 0)
    color = color_at(page, 1)
    assert on_stage(page, 1)[0] > on_stage(page, 3)[0]
    page.select_option("#maps", label="after")
    assert on_stage(page, 1)[0] < on_stage(page, 3)[0]
    assert abs(color_at(page, 1) - color).max() < 40
    header, *rows = downloaded(page)
    assert [int(row[-1]) for row in rows] == np.flatnonzero(GROUP == 1).tolist()
    assert float(rows[0][header.index("after tsne2")]) == after[1, 2]


def test_new_names_from_python_leave_the_rows_that_an_old_name_picked(show):
    page = plot.explore(Y, TABLE)
    page.annotations = np.where(np.arange(300) < 30, "first", "")
    notebook = show(page._repr_html_())
    frame = notebook.frames[1]
    frame.select_option("#color", label="annotation")
    frame.locator("#legend button", has_text="first").click()
    expect(frame.locator("#count")).to_have_text("30 rows")
    notebook.evaluate(
        "jitsne => frames[0].postMessage({jitsne, annotations: [['new', [7]]]}, '*')",
        frame.name,
    )
    expect(frame.locator("#legend span")).to_have_text(["new", "missing"])
    expect(frame.locator("#count")).to_have_text("30 rows")
    expect(frame.locator("#count")).to_be_visible()
