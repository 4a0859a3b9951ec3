"""Files as people save them give the matrix that a clean one gives."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.stats import zscore

from jitsne._table.read import limits
from jitsne._table.read.numbers import read_number

from .support import labels_of, write_cells, written

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "code": [f"{i:03}" for i in range(40)],
        "town": RNG.choice(["Köln", "São Paulo", "Nîmes, Gard"], 40),
        "area": RNG.uniform(1, 90, 40).round(2),
        "cost": RNG.uniform(900, 90_000, 40).round(1),
        "rooms": RNG.integers(1, 9, 40),
    }
)
WANTED = zscore(TABLE[["area", "cost", "rooms"]].to_numpy())
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = CLEAN.splitlines(keepends=True)


def saved(table=TABLE, **options):
    return table.to_csv(**{"index": False, "lineterminator": "\n"} | options)


def with_cost(form, table=TABLE, **options):
    return saved(table.assign(cost=table["cost"].map(form)), **options)


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def assert_is_the_table(source):
    np.testing.assert_allclose(source.X, WANTED, atol=1e-12)
    columns = {name.strip().lower(): cells for name, cells in written(source).items()}
    assert columns["code"] == list(TABLE["code"])
    assert columns["town"] == list(TABLE["town"])


FILES = {
    "clean": CLEAN,
    "tabs": saved(sep="\t"),
    "spaces": saved(sep=" "),
    "bars": saved(sep="|"),
    "decimal commas": saved(sep=";", decimal=","),
    "quoted decimal commas": saved(decimal=","),
    "thousands": with_cost("{:,}".format),
    "German thousands": with_cost(german, sep=";", decimal=","),
    "spaced thousands": with_cost(lambda x: f"{x:,}".replace(",", "\u202f")),
    "currency": with_cost("${:,}".format),
    "percent": with_cost("{} %".format),
    "all quoted": saved(quoting=1),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Windows": saved(lineterminator="\r\n").encode("cp1252"),
    "old Mac": saved(lineterminator="\r"),
    "UTF-16": saved(sep="\t").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "title": "Flats, 2024\n\n" + CLEAN,
    "long title": "Flats, by town, in euros, draft\n" + CLEAN,
    "padded title": "Flats,,,,\n,,,,\n" + CLEAN,
    "Excel's hint": "sep=;\n" + saved(sep=";"),
    "empty rows": HEADER + "\n".join(ROWS) + ",,,,\n   \n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "names": " CODE,Town , Area,COST,rooms\n" + "".join(ROWS),
    "moved columns": saved(TABLE.iloc[:, ::-1]),
    "pandas index": saved(index=True),
    "R row names": saved(index=True, index_label=False),
}


@pytest.mark.parametrize("flags", ["", "--columns area cost rooms"])
@pytest.mark.parametrize("name", FILES)
def test_a_text_file_gives_the_clean_matrix(read, name, flags):
    assert_is_the_table(read(FILES[name], flags))


@pytest.mark.parametrize(
    ("content", "message", "flags"),
    [
        ("".join(ROWS), "--no-header", None),
        (CLEAN + "Total,,900.5,1e6,170\n", "--skip-footer 1", "--skip-footer 1"),
        (CLEAN + "\nSource: a survey\n", "--skip-footer 1", "--skip-footer 1"),
        (CLEAN + "041,Ulm,3.5,1,000.5,2\n", "Row 42 has 6 cells", "--skip-footer 1"),
        (CLEAN + "041,Ulm,3.5\n", "Row 42 has 3 cells", "--skip-footer 1"),
        (saved(sep=":"), "--separator", "--separator :"),
        (CLEAN + '041,"Ulm,3.5,1,2\n', "quotation mark", None),
        (CLEAN.encode() + b"\0\0\0", "zero bytes", None),
        ("", "no rows", None),
        (HEADER, "no rows", None),
    ],
    ids=range(10),
)
def test_what_is_unclear_gets_a_message_and_its_flag_settles_it(
    read, content, message, flags
):
    with pytest.raises(ValueError, match=message):
        read(content)
    if flags:
        assert_is_the_table(read(content, flags))


def test_a_table_may_lack_a_header_or_number_its_columns(read):
    np.testing.assert_allclose(read("".join(ROWS), "--no-header").X, WANTED)
    np.testing.assert_allclose(read(saved(pd.DataFrame(WANTED))).X, WANTED)


def test_another_code_page_is_named_by_a_flag(read):
    source = read("дым,a\nЩи,1.5\nЯд,2.5\n".encode("cp1251"), "--charset cp1251")
    assert labels_of(source.table.named("дым")) == ["Щи", "Яд"]


@pytest.mark.parametrize(
    ("content", "point", "comma"),
    [
        ("a;b\n1,234;1\n5,678;1\n", 1234, 1.234),
        ("a;b\n1.234;1\n5.678;1\n", 1.234, 1234),
    ],
)
def test_a_mark_that_may_be_either_is_never_guessed(read, content, point, comma):
    with pytest.raises(ValueError, match="--decimal point or --decimal comma"):
        read(content)
    assert read(content, "--unscaled --decimal point").X[0, 0] == point
    assert read(content, "--unscaled --decimal comma").X[0, 0] == comma
    assert read(content.replace(";1\n", ";0,5\n"), "--unscaled").X[0, 0] == comma


@given(
    st.decimals(-(10**12), 10**12, places=2), st.sampled_from([",.", ".,", " ,", "'."])
)
def test_a_number_is_read_back_from_any_way_to_write_it(value, marks):
    text = f"{value:,}".translate(str.maketrans(",.", marks))
    assert read_number(text).plain == {marks[1]: str(value)}


@pytest.mark.parametrize(
    "text", ["1.2.3", "12,34,5", "1_000", "2024-01-05", "--1", "e5"]
)
def test_other_text_is_no_number(text):
    assert read_number(text) is None


def test_parquet(read):
    TABLE.astype({"town": "category"}).to_parquet("table.parquet")
    assert_is_the_table(read(Path("table.parquet")))


def test_long_integers_with_gaps_keep_their_digits(read):
    long = pd.array([2**60 + 1, None] * 20, "Int64")
    TABLE.assign(serial=long).to_parquet("table.parquet")
    assert written(read(Path("table.parquet")))["serial"][:2] == [str(2**60 + 1), ""]


def test_a_workbook_with_a_cover_and_a_title(read):
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame({"About": ["flats"]}).to_excel(book, sheet_name="Cover")
        TABLE.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1)
        book.sheets["Data"]["B1"] = "Flats"
    source = read(Path("book.xlsx"))
    assert_is_the_table(source)
    assert "sheet 'Data' of 2" in source.report[0]
    with pytest.raises(ValueError, match="one of Cover, Data"):
        read(Path("book.xlsx"), "--sheet flats")


def test_a_stray_cell_in_a_sheets_far_corner_is_refused(read):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", 1
    book.save("book.xlsx")
    with pytest.raises(ValueError, match="Cell limit exceeded"):
        read(Path("book.xlsx"))


def test_anndata_is_mapped_by_its_components_or_by_what_is_named(read):
    X = sparse.random(40, 7, 0.5, "csr", random_state=0)
    obs = TABLE.set_index(TABLE["code"].rename("cell"))
    write_cells("genes.h5ad", X, obs)
    write_cells("cells.h5ad", X, obs, obsm={"X_pca": WANTED})
    assert_is_the_table(read(Path("cells.h5ad"), "--labels town"))
    assert (read(Path("genes.h5ad")).X != X).nnz == 0
    assert (read(Path("cells.h5ad"), "--columns X").X != X).nnz == 0
    assert read(Path("cells.h5ad"), "--columns area cost").X.shape == (40, 2)


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "h5ad"])
def test_a_file_of_another_kind_is_named(read, suffix):
    Path(f"table.{suffix}").write_text(CLEAN, "utf-8")
    with pytest.raises(ValueError, match=f"table.{suffix} can't be read as"):
        read(Path(f"table.{suffix}"))


def test_a_file_past_the_limit_is_refused_unread(read, monkeypatch):
    with open("large.csv", "wb") as file:
        file.truncate((limits.MOST_TEXT + 1) * 10**6)
    monkeypatch.delattr(limits, "reading")
    with pytest.raises(ValueError, match="257 MB, and the command reads up to 256"):
        read(Path("large.csv"))


def test_long_quoted_cells_and_bare_quotation_marks(read):
    vectors = RNG.normal(size=(40, 384))
    for separator in ",;\t":
        source = read(saved(TABLE.assign(vector=vectors.tolist()), sep=separator))
        np.testing.assert_array_equal(source.X, vectors)
    source = read(saved(sep="\t") + '041\t"Ulm" they say\t1.5\t2.5\t3\n')
    assert written(source)["town"][-1] == '"Ulm" they say'
    assert labels_of(read('a, b\n1.5, "x, y"\n2.5, z\n').table.named("b")) == [
        "x, y",
        "z",
    ]


def test_a_title_with_a_comma_is_no_header_but_years_are(read):
    assert read("Flats, 2024\n" + saved(TABLE[["area", "cost"]])).X.shape == (40, 2)
    assert read(saved(pd.DataFrame(WANTED, columns=[2019, 2020, 2021]))).X.shape == (
        40,
        3,
    )


@pytest.mark.parametrize("separator", ",\t")
def test_a_list_does_not_turn_another_columns_points_into_thousands(read, separator):
    table = pd.DataFrame({"price": ["5.024", "7.125"], "answers": ["5,6", "1,2"]})
    with pytest.warns(UserWarning, match="'5,6' in the column 'answers'.*--decimal"):
        source = read(saved(table, sep=separator), "--unscaled")
    assert source.X.tolist() == [[5.024], [7.125]]
    assert written(source) == table.to_dict("list")
    source = read(saved(table, sep=separator), "--unscaled --decimal comma")
    assert source.X.tolist() == [[5.6, 5024], [1.2, 7125]]


def test_a_guessed_code_page_is_shown_by_an_example(read):
    with pytest.warns(UserWarning, match="as in 'Nîmes'.*--charset"):
        read("a,b\n1.5,Nîmes\n2.5,Ulm\n".encode("cp1252"))


@pytest.mark.parametrize(
    ("word", "charset"),
    [("яблоко", "cp1251"), ("яблоко", "koi8-r"), ("りんご", "cp932"), ("苹果", "gbk")],
)
def test_other_scripts_are_not_garbled(read, word, charset):
    content = saved(TABLE.assign(town=word)).encode(charset)
    with pytest.raises(ValueError, match="--charset"):
        read(content)
    assert written(read(content, f"--charset {charset}"))["town"][0] == word


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize("last", [4, 30])
def test_a_quotation_mark_swallows_no_rows(read, separator, last):
    rows = [[f"film {i}", str(area)] for i, area in enumerate(TABLE["area"])]
    rows[3][0], rows[last][0] = '"Best ever', 'a screen of 27"'
    content = "".join(separator.join(row) + "\n" for row in [["text", "a"], *rows])
    assert written(read(content))["text"] == [row[0] for row in rows]
    with pytest.raises(ValueError, match=r"Row 5 .*Best ever' in the column 'text'"):
        read(content + f'"x{separator}y"{separator}1.5\n')


def test_a_cell_may_have_lines_with_commas(read):
    table = pd.DataFrame({"text": "Hello,\nworld,\nagain", "a": TABLE["area"]})
    assert written(read(saved(table)))["text"] == list(table["text"])


def test_separators_within_cells_split_nothing(read):
    table = TABLE[["area"]].assign(tags="red;big;old")
    assert written(read(saved(table)))["tags"][0] == "red;big;old"


def test_a_first_row_of_gaps_is_data_and_wavelengths_are_names(read):
    assert len(read("land,2019,2020\nAruba,NA,NA\nB,1.5,2.5\nC,2.5,1.5\n").X) == 3
    spectra = pd.DataFrame(RNG.random((9, 30)), columns=(np.arange(30) * 1.6).round())
    assert read(saved(spectra.rename(columns=lambda x: x + 400))).X.shape == (9, 30)


def test_declared_categories_keep_their_order_and_are_no_measurements(read):
    stage = pd.Categorical(["10", "2"] * 20, ["2", "10", "1"])
    TABLE.assign(stage=stage).to_parquet("table.parquet")
    source = read(Path("table.parquet"))
    assert_is_the_table(source)
    assert source.table.named("stage").labels.distinct == ["2", "10", "1"]
