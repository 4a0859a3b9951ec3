"""Each kind of file gives the same table, and keeps its types."""

import datetime
import gzip
import json
import string
from decimal import Decimal
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyarrow import parquet
from scipy import sparse
from scipy.stats import zscore

from jitsne._table.read import h5ad, limits

from .fcs_files import spillover, write_fcs
from .support import labels_of, write_cells, written

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(40, 2)).round(4), columns=["a", "b"])
WORDS = st.text(string.ascii_letters + " ,;|\t\n\"'éЖ", max_size=8).map("w{}z".format)


def save_text(**options):
    return lambda table, path: table.to_csv(path, index=False, **options)


def save_json(table, path):
    path.write_text("\n".join(map(json.dumps, table.to_dict("records"))))


SAVERS = {
    "t.csv": save_text(),
    "t.data": save_text(quoting=1, lineterminator="\r\n"),
    "t.tsv.gz": save_text(sep="\t", encoding="utf-16"),
    "t.txt.bz2": save_text(sep="|"),
    "t.csv.xz": save_text(encoding="utf-8-sig"),
    "t.zip": save_text(sep=";", decimal=","),
    "t.jsonl": save_json,
    "t.parquet": pd.DataFrame.to_parquet,
    "t.xlsx": lambda table, path: table.to_excel(path, index=False),
    "t.h5ad": lambda table, path: write_cells(path, None, table),
}


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.lists(WORDS, min_size=1, max_size=5), st.randoms())
def test_any_table_gives_the_same_features_and_cells_in_any_format(
    read, seed, words, random
):
    rng = np.random.default_rng(seed)
    columns = {
        "count": rng.integers(-5, 20, 30),
        "is wet": rng.permutation(30) < 12,
        "size": (rng.normal(size=30) * 10.0 ** rng.integers(-2, 6)).round(5),
        "code": [f"0{i}" for i in rng.integers(99, size=30)],
        "note": rng.choice(words, 30).tolist(),
    }
    table = pd.DataFrame({key: columns[key] for key in random.sample([*columns], 5)})
    wanted = zscore(table[["count", "is wet", "size"]].to_numpy(float))
    for name, save in SAVERS.items():
        save(table, Path(name))
        source = read(Path(name))
        np.testing.assert_allclose(source.X, wanted, atol=1e-9, err_msg=name)
        cells = {key: written(source)[key] for key in table}
        assert list(map(float, cells.pop("size"))) == list(table["size"]), name
        assert cells == table.drop(columns="size").map(str).to_dict("list"), name


def test_declared_types_are_not_guessed_at(read):
    table = TABLE.assign(
        kg=[Decimal("1.100"), Decimal("2.250")] * 20,
        lists=["3,10", "(1,5)"] * 20,
        digits=["1.5", "2.5"] * 20,
        month=pd.period_range("2020-01", periods=40, freq="M"),
        seen=pd.Timestamp("2020-01-02 03:04", tz="Asia/Tokyo"),
    ).set_axis(pd.RangeIndex(1001, 1041, name="patient"))
    table.to_parquet("t.parquet")
    with pytest.warns(UserWarning, match="'digits' as text, such as '1.5'.*--columns"):
        source = read(Path("t.parquet"), "--unscaled")
    assert source.X[0].tolist() == [*TABLE.iloc[0], 1.1]
    assert [cells[0] for cells in written(source).values()][2:] == [
        *("1.100", "3,10", "1.5", "2020-01", "2020-01-02 03:04:00+09:00", "1001")
    ]
    assert read(Path("t.parquet"), "--columns digits --unscaled").X[0, 0] == 1.5


def test_an_index_is_not_mapped_and_far_dates_keep_their_year(read):
    pd.concat([TABLE, TABLE + 1], keys=[1.5, 2.5]).to_parquet("t.parquet")
    assert read(Path("t.parquet")).X.shape == (80, 2)
    until = [datetime.datetime(9999, 12, 31), datetime.datetime(1500, 1, 1)] * 20
    table = pa.table(TABLE.to_dict("list") | {"until": until})
    parquet.write_table(
        table, "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False
    )
    cells = written(read(Path("t.parquet")))["until"]
    assert cells[:2] == ["9999-12-31", "1500-01-01"]
    X = read(TABLE.assign(until=cells).to_csv(index=False), "--columns until").X
    np.testing.assert_allclose(X[:2, 0], [1, -1])


def test_a_folder_of_parquet_is_read_in_order_with_its_keys(read):
    for part in range(20):
        Path(folder := f"t/day={part // 10:02}").mkdir(parents=True, exist_ok=True)
        TABLE[2 * part :][:2].to_parquet(f"{folder}/part.{part}.parquet", index=False)
    Path("t/_SUCCESS").touch()
    source = read(Path("t"))
    np.testing.assert_allclose(source.X, zscore(TABLE))
    assert written(source)["day"] == ["00"] * 20 + ["01"] * 20


def test_the_default_sheet_is_the_visible_one_with_the_most_filled_cells(read):
    with pd.ExcelWriter("t.xlsx") as book:
        TABLE.to_excel(book, sheet_name="Data", index=False)
        pd.concat([TABLE] * 2).to_excel(book, sheet_name="Pay")
        book.sheets["Pay"].sheet_state = "hidden"
        notes = book.book.create_sheet("Notes")
        notes["A1"] = notes["Z99"] = "a remark"
    assert "sheet 'Data' of 2" in read(Path("t.xlsx")).report[0]


def test_limits_count_unpacked_bytes(read, monkeypatch):
    for name in "MOST_TEXT", "MOST_BINARY":
        monkeypatch.setattr(limits, name, 1)
    Path("t.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 10**6))
    table = pa.table({"text": ["x" * 10**5] * 40})
    parquet.write_table(table, "t.parquet")
    write_cells("t.h5ad", np.zeros((40, 1)), TABLE)
    with h5py.File("t.h5ad", "a") as file:
        del file["X"]
        file.create_dataset("X", data=np.zeros((40, 10**4)), compression="gzip")
    for name in "t.csv.gz", "t.parquet", "t.h5ad":
        assert Path(name).stat().st_size < 10**6
        with pytest.raises(ValueError, match="MB when unpacked"):
            read(Path(name))


def test_several_files_are_matched_by_their_names(read):
    TABLE[:25].to_csv("one.csv", index=False, sep=";", decimal=",")
    TABLE[25:].iloc[:, ::-1].to_parquet("two.parquet", index=False)
    source = read(Path("one.csv"), "two.parquet")
    np.testing.assert_allclose(source.X, zscore(TABLE))
    assert labels_of(source.table.color) == ["one.csv"] * 25 + ["two.parquet"] * 15
    TABLE.assign(c=1.5).to_csv("three.csv", index=False)
    with pytest.raises(ValueError, match=r"one\.csv lacks c"):
        read(Path("one.csv"), "three.csv")
    assert read(Path("one.csv"), "three.csv --without c").X.shape == (65, 2)
    TABLE.assign(b="x").to_csv("four.csv", index=False)
    with pytest.raises(ValueError, match=r"numbers in one\.csv and text in four\.csv"):
        read(Path("one.csv"), "four.csv")


def test_fcs_files_give_the_cytometrists_usual_matrix(read):
    dyes, spill = RNG.lognormal(6, 2, (80, 2)), np.array([[1, 0.2], [0.05, 1]])
    events = np.c_[np.arange(80), RNG.random(80) * 1e5, dyes @ spill]
    channels = ["Time", "FSC-A", "FITC-A:CD3", "PE-A:CD19"]
    keywords = {"$SPILLOVER": spillover(["FITC-A", "PE-A"], spill)}
    write_fcs("a.fcs", events[:40], channels, keywords)
    write_fcs("b.fcs", events[40:], channels, keywords)
    source = read(Path("a.fcs"), "b.fcs")
    np.testing.assert_allclose(source.X, np.arcsinh(dyes / 150), atol=1e-4)
    assert [*written(source)] == ["Time", "FSC-A", "CD3", "CD19", "file"]
    X = read(Path("a.fcs"), "--arcsinh 500").X
    np.testing.assert_allclose(X, np.arcsinh(dyes[:40] / 500), atol=1e-4)


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.csc_matrix])
def test_genes_colour_the_page_or_stay_out_of_the_map(read, form, monkeypatch):
    monkeypatch.setattr(h5ad, "_VALUES_AT_ONCE", 7)
    X = RNG.random((40, 4))
    write_cells("t.h5ad", form(X), genes=["CD3E", "MT-CO1", "MT-ND1", "LYZ"], raw=True)
    source = read(Path("t.h5ad"), "--labels lyz --genes CD3E --without 'MT-*'")
    np.testing.assert_array_equal(source.table.color.values, X[:, 3])
    np.testing.assert_array_equal(source.table.named("CD3E").values, X[:, 0])
    np.testing.assert_array_equal(sparse.csr_matrix(source.X).toarray(), X[:, :1])
    with pytest.raises(ValueError, match="nearest names are 'CD3E'"):
        read(Path("t.h5ad"), "--labels CD3D")


def test_the_older_layout_of_anndata(read):
    with h5py.File("t.h5ad", "w") as file:
        file["X"] = TABLE.to_numpy()
        kinds = [(f"c{i}", i % 2) for i in range(40)]
        file["obs"] = np.array(kinds, [("index", "S8"), ("kind", "i1")])
        file["var"] = np.array([("g0",), ("g1",)], [("index", "S8")])
        file["uns/kind_categories"] = np.array([b"B", b"T"])
    source = read(Path("t.h5ad"), "--labels kind")
    np.testing.assert_array_equal(source.X, TABLE)
    assert labels_of(source.table.color)[:2] == ["B", "T"]


def test_a_gene_whose_symbol_is_its_index_is_one_gene(read):
    X, genes = np.random.default_rng(0).random((9, 3)), ["CD3E", "CD4", "CD8A"]
    write_cells("t.h5ad", X, genes=genes)
    with h5py.File("t.h5ad", "r+") as file:
        file["var"].copy("_index", "gene_symbols")
        file["var"].attrs["column-order"] = ["gene_symbols"]
    source = read(Path("t.h5ad"), "--labels CD4 --genes 'CD*'")
    assert sorted(column.name for column in source.table.public) == [*genes, "index"]


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_arcsinh_applies_to_a_matrix_too(read, form):
    X = np.random.default_rng(0).poisson(20, (9, 3))
    write_cells("t.h5ad", form(X))
    source = read(Path("t.h5ad"), "--arcsinh 5")
    np.testing.assert_allclose(sparse.csr_matrix(source.X).toarray(), np.arcsinh(X / 5))
    assert "arcsinh(x / 5)" in source.report[1]


def test_json_of_nothing_but_text_is_read_like_a_csv(read):
    rows = [json.dumps({"a": f"{i}.5", "name": "x"}) for i in range(9)]
    Path("t.jsonl").write_text("\n".join(rows))
    assert read(Path("t.jsonl")).X.shape == (9, 1)


def test_a_category_that_looks_like_a_boolean_in_one_file_stops_nothing(read):
    for name, sex in ("f.csv", "F"), ("m.csv", "M"):
        Path(name).write_text("a,sex\n" + "".join(f"{i}.5,{sex}\n" for i in range(9)))
    assert read(Path("f.csv"), "m.csv").X.shape == (18, 1)
    assert read(Path("f.csv"), "m.csv --columns a sex").X.shape == (18, 3)


def test_a_table_beside_an_array_may_have_nested_types(read):
    np.save("x.npy", np.eye(8))
    columns = {"tags": [["a"], []] * 4, "span": pd.interval_range(0, 8)}
    pd.DataFrame(columns).to_parquet("t.parquet")
    assert read(Path("x.npy"), "t.parquet").X.shape == (8, 8)
