import base64
import json

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pyarrow
import pytest

from jitsne import plot
from jitsne._regions import Level
from jitsne.plot import _page_data

Y = np.random.default_rng(0).normal(size=(4, 2))
COLUMNS = {"kind": ["T10", None, "T2", "T2"], "size": [0.1, 2.5, None, 0.1]}


def data_of(*arguments, **options):
    document = plot.explore(*arguments, **options).html
    return json.loads(document.split('"application/json">')[1].split("</script>")[0])


def codes_of(column):
    return list(base64.b64decode(column["codes"]))


def colors_of(column):
    return [group["color"] for group in column["groups"]]


def cells_of(data):
    return {
        column["name"]: [column["texts"][code] or None for code in codes_of(column)]
        for column in data["columns"]
    }


@pytest.mark.parametrize(
    "make",
    [
        dict,
        pd.DataFrame,
        pl.DataFrame,
        pyarrow.table,
        lambda columns: pyarrow.table(
            columns, pyarrow.schema({"kind": "string", "size": "float32"})
        ),
        lambda columns: pd.DataFrame(columns).set_index(["kind", "size"]),
        lambda columns: pd.DataFrame(columns).convert_dtypes(),
        lambda columns: pd.DataFrame(columns).astype(
            {"kind": "category", "size": "f4"}
        ),
        lambda columns: pd.DataFrame(columns).to_records(index=False),
    ],
)
def test_every_kind_of_table_gives_the_same_cells(make):
    data = data_of(Y, make(COLUMNS))
    assert cells_of(data) == {
        "kind": COLUMNS["kind"],
        "size": ["0.1", "2.5", None, "0.1"],
    }
    assert [column["kind"] for column in data["columns"]] == ["labels", "values"]


def test_an_index_dates_vectors_and_infinities():
    table = pd.DataFrame(
        {
            "day": pd.to_datetime(["2024-03-01", None, "2023-01-01", "2024-03-01"]),
            "vector": list(np.ones((4, 20))),
            "extreme": [np.inf, -1e308, 0.5, 1e308],
        },
        index=list("abcd"),
    )
    data = data_of(Y, table)
    assert cells_of(data)["index"] == list("abcd")
    assert cells_of(data)["vector"] == ["[20 values]"] * 4
    assert codes_of(data["columns"][1]) == [1, 2, 0, 1]
    assert codes_of(data["columns"][3]) == [3, 0, 1, 2]


def test_an_anndata_gives_its_obs_and_a_matrix_in_a_dict_its_width():
    cells = anndata.AnnData(np.ones((4, 50), "f"), COLUMNS)
    assert cells_of(data_of(Y, cells))["kind"] == COLUMNS["kind"]
    assert cells_of(data_of(Y, {"X": cells.X}))["X"] == ["[50 values]"] * 4


def test_a_single_column_colours_the_map():
    for make in list, np.array, pd.Series, pd.Categorical, pd.array, pyarrow.array:
        data = data_of(Y, make([1, 2, 1, 2]))
        assert (cells_of(data), data["color"]) == ({"label": list("1212")}, 0)


def test_a_table_past_the_budget_is_cut_and_says_so(monkeypatch):
    monkeypatch.setattr(_page_data, "_MOST_CELLS", 8)
    monkeypatch.setattr(_page_data, "_MOST_CHARACTERS", 100)
    data = data_of(Y, {"a": Y[:, 0], "b": np.ones(4), "c": ["x" * 200] * 4}, color="b")
    assert cells_of(data) == {"b": ["1"] * 4, "c": ["x" * 64 + "…"] * 4}
    assert data["notes"] == [
        "To stay light, it holds 2 of 3 columns, and lacks a.",
        "Cells are cut after 64 characters.",
    ]


@pytest.mark.parametrize(
    ("table", "color", "message"),
    [
        ({"a": [1, 2]}, None, "4 rows, but the table's column 'a' has 2"),
        (COLUMNS, "knid", r"nearest are \['kind'"),
        (COLUMNS, [1, 2, 3, 4], "color is a column's name"),
    ],
)
def test_mistakes_are_named(table, color, message):
    with pytest.raises(ValueError, match=message):
        plot.explore(Y, table, color=color)


def test_a_palette_colours_the_first_categories_if_no_column_is_named():
    data = data_of(Y, {"size": Y[:, 0], "kind": list("abab")}, palette=["red", "blue"])
    assert data["color"] == 1
    assert colors_of(data["columns"][1]) == ["#ff0000", "#0000ff"]


def test_a_category_that_no_row_has_is_dropped_and_the_others_keep_their_colours():
    def legend(cells):
        table = {"who": pd.Categorical(cells, ["Ann", "Withdrawn", "Bob"])}
        return data_of(Y[:3], table, color="who")["columns"][0]

    whole, shared = legend(["Ann", "Withdrawn", "Bob"]), legend(["Bob", "Ann", None])
    assert (shared["texts"], codes_of(shared)) == (["Ann", "Bob", ""], [1, 0, 2])
    assert colors_of(shared) == colors_of(whole)[::2]


def test_a_column_that_only_looks_like_images_stays_text():
    cells = ["data:image/svg+xml;base64,PHN2Zy8+"] * 4
    data = data_of(Y, {"icon": cells})
    assert (data["images"], cells_of(data)) == (None, {"icon": cells})


def test_a_second_column_of_images_is_left_out_with_a_note():
    images = np.ones((4, 2, 2))
    assert data_of(Y, {"a": images})["notes"] == []
    assert "one column" in data_of(Y, {"a": images, "b": 2 * images})["notes"][0]
    assert data_of(Y, {"a": images}, color="a")["color"] == 0


def test_own_names_may_have_gaps_but_are_no_dict():
    level = Level(np.arange(4) % 3, [None, "mine", np.nan])
    assert data_of(Y, regions=level)["levels"][0]["names"] == ["", "mine", ""]
    with pytest.raises(TypeError, match="must be a list"):
        plot.explore(Y, regions=level._replace(names={0: "a", 1: "b", 2: "c"}))


def test_a_page_without_room_keeps_the_labels_the_ids_and_the_classes(monkeypatch):
    monkeypatch.setattr(_page_data, "_MOST_CELLS", 12)
    table = {"a": list("wxyz"), "b": Y[:, 0], "id": [4, 9, 2, 7], "c": Y[:, 1]}
    data = data_of(Y, table | {"kind": [0.5, 1, 0.5, 1]}, color="kind")
    assert (list(cells_of(data)), data["leftOut"]) == (["a", "id", "kind"], ["b", "c"])


def test_predictions_have_the_colours_of_the_labels():
    table = {"predicted": list("accd"), "label": list("abcd"), "other": list("xyxy")}
    predicted, label, other = data_of(Y, table, color="label")["columns"]
    assert colors_of(predicted) == [colors_of(label)[i] for i in (0, 2, 3)]
    assert colors_of(other) == colors_of(label)[:2]


def test_years_and_small_counts_get_a_bar_and_class_numbers_a_legend():
    rng = np.random.default_rng(0)
    table = {"year": rng.integers(2001, 2009, 400), "visits": rng.poisson(2, 400)}
    data = data_of(rng.random((400, 2)), table | {"digit": rng.integers(10, size=400)})
    assert [column["kind"] for column in data["columns"]] == [
        "values",
        "values",
        "labels",
    ]


def test_without_a_notebook_the_selection_and_the_annotations_are_kept():
    page = plot.explore(Y)
    assert (page.selection.tolist(), page.annotations.tolist()) == ([], [""] * 4)
    for rows in [3, 1, 3], np.array([False, True, False, True]), pd.Index([1, 3]):
        page.selection = rows
        assert page.selection.tolist() == [1, 3]
    for rows in [4], [0.5], [True]:
        with pytest.raises(ValueError, match="positions below 4"):
            page.selection = rows
    page.annotations = ["</script>", None, "b", "b"]
    assert page.annotations.tolist() == ["</script>", "", "b", "b"]
    assert '[["\\u003c/script>",[0]],["b",[2,3]]]' in page.html
    with pytest.raises(ValueError, match="same rows: 'a' has 4, 'b' has 2"):
        plot.explore({"a": Y, "b": Y[:2]})
