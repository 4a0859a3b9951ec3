"""Nothing that the command writes is changed, lost or leaked."""

import os
from decimal import Decimal
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from matplotlib import image

from jitsne._command import writing

from .support import rows_of, write_cells

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=["a", "b"])


@pytest.fixture(autouse=True)
def _table(_in_an_empty_folder):
    TABLE.to_csv("t.csv", index=False)


def test_no_formula_appears_at_any_separator_and_numbers_stay(run):
    formulas = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t=1", "a;=1", 'a;"=1"']
    formulas += ["a\n=1", "-1+cmd|x"]
    numbers = [
        " -1.5%",
        "-",
        "+0.6",
        "-5 kg",
        "-1e-3",
        "-inf",
        "a;-5",
        "a-b",
        "x=1",
        "+",
    ]
    TABLE.assign(**{"=name": (formulas + numbers) * 2}).to_csv("t.csv", index=False)
    run("t.csv")
    cells = [row[2] for row in rows_of("t_map.csv")]
    assert cells[11:21] == numbers
    assert [cell.replace("'", "") for cell in cells[:11]] == ["=name", *formulas]
    assert all("'" in cell for cell in cells[:11])
    for separator in ",;\t":
        cells = [cell for row in rows_of("t_map.csv", separator) for cell in row]
        assert not any(cell.lstrip().startswith(("=", "@")) for cell in cells)


def test_only_decimal_commas_change(run):
    kept = {"phone": "+49 171 234 567", "account": "123 456 789", "note": "(12)"}
    TABLE.assign(**kept).to_csv("t.csv", index=False, sep=";", decimal=",")
    run("t.csv")
    assert rows_of("t_map.csv")[1][:5] == [*map(str, TABLE.iloc[0]), *kept.values()]


def test_no_input_is_overwritten(run, capsys):
    with pytest.raises(SystemExit, match="2"):
        run("t.csv --output t --force")
    assert "would overwrite t.csv" in capsys.readouterr().err


def test_only_files_as_the_command_wrote_them_are_overwritten(run, capsys):
    Path("t_map.png").write_text("my picture")
    for _ in range(2):
        output = run("t.csv")
        assert "Wrote t_map.csv\nWrote t_map.html" in output
        assert "Left t_map.png" in output
    assert Path("t_map.png").read_text() == "my picture"
    edited = Path("t_map.csv").read_text().replace("a,b", "A,B")
    Path("t_map.csv").write_text(edited)
    with pytest.raises(SystemExit, match="2"):
        run("t.csv")
    assert "--force" in capsys.readouterr().err
    assert Path("t_map.csv").read_text() == edited
    run("t.csv --force")
    assert image.imread("t_map.png").std() > 0
    run("t.csv --output t_map.parquet")
    assert "Wrote t_map.csv" in run("t.csv")


def test_a_failed_run_changes_no_file(run, monkeypatch):
    def fail(path, *_):
        path.write_text("half")
        raise OSError("No space left on device")

    Path("t_map.csv").write_text("earlier")
    monkeypatch.setitem(writing._WRITERS, ".png", fail)
    with pytest.raises(SystemExit, match="2"):
        run("t.csv --force")
    assert sorted(os.listdir()) == ["t.csv", "t_map.csv"]
    assert Path("t_map.csv").read_text() == "earlier"


def test_the_page_holds_nothing_that_its_owner_took_out(run):
    who = pd.Categorical(["Ann", "Bob"] * 20, ["Ann", "Withdrawn", "Bob"])
    TABLE.assign(who=who, ward="ward7x").to_parquet("t.parquet")
    run("t.parquet --without ward")
    page = Path("t_map.html").read_text("utf-8")
    assert [word in page for word in ("Bob", "Withdrawn", "ward7x")] == [1, 0, 0]
    assert pd.read_parquet("t_map.parquet")["ward"][0] == "ward7x"
    run("t.parquet --without ward --labels ward")
    assert "ward7x" in Path("t_map.html").read_text("utf-8")


TYPED = TABLE.assign(
    serial=pd.array([2**60 + 1, None] * 20, "Int64"),
    stage=pd.Categorical(["late", "early"] * 20, ["late", "early"], ordered=True),
    wet=[True, False] * 20,
    small=np.float32(0.1),
)


def test_parquet_comes_out_with_its_types(run):
    table = TYPED.assign(
        kg=Decimal("1.10"), month=pd.period_range("2020-01", periods=40, freq="M")
    ).set_axis(pd.RangeIndex(1001, 1041, name="patient"))
    table.to_parquet("t.parquet")
    run("t.parquet --output out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet").iloc[:, :-2], table)
    assert not Path("out.csv").exists()
    TABLE.assign(n=[1, 2] * 20, code="007").to_csv("t.csv", index=False)
    run("t.csv --output out.parquet")
    table = pd.read_parquet("out.parquet")
    assert [kind.kind for kind in table.dtypes[:3]] == ["f", "f", "i"]
    assert table["code"][0] == "007"


def test_anndata_comes_out_with_its_types_and_all_its_parts(run):
    TYPED.assign(name="x").to_parquet("t.parquet")
    run("t.parquet --output out.h5ad")
    cells = anndata.read_h5ad("out.h5ad")
    pd.testing.assert_frame_equal(cells.obs.reset_index(drop=True)[[*TYPED]], TYPED)
    parts = {"uns": {"note": "kept"}, "layers": {"twice": 2 * cells.X}}
    write_cells("in.h5ad", cells.X, obsm=dict(cells.obsm), **parts)
    run("in.h5ad --output again.h5ad --random-state 1")
    again = anndata.read_h5ad("again.h5ad")
    assert again.uns["note"] == "kept"
    np.testing.assert_array_equal(again.layers["twice"], 2 * cells.X)
    np.testing.assert_array_equal(again.obsm["X_tsne_"], cells.obsm["X_tsne"])
    assert again.obsm["X_tsne"].shape == (40, 2)


@pytest.mark.parametrize("ending", ["parquet", "h5ad"])
def test_an_array_gives_typed_outputs(run, ending):
    np.save("x.npy", TABLE.to_numpy())
    assert f"Wrote m.{ending}" in run(f"x.npy --output m.{ending}")


def test_a_parquet_output_keeps_the_numbers_that_are_not_mapped(run):
    cells = {
        "coded": ["-999", "1", "2", "NA"],
        "infinite": ["inf", "-inf", "1", "2"],
        "long": ["-9007199254740993", "-" + "9" * 30, "1", "2"],
    }
    TABLE.assign(**{k: v * 10 for k, v in cells.items()}).to_csv("t.csv", index=False)
    run("t.csv --gaps=-999 --columns a b --output m.parquet")
    back = pd.read_parquet("m.parquet")[:4]
    np.testing.assert_array_equal(back["coded"], [-999, 1, 2, np.nan])
    assert list(map(float, back["infinite"])) == [np.inf, -np.inf, 1, 2]
    assert back["long"].tolist() == cells["long"]


def test_a_sheet_of_text_with_an_empty_column_gives_parquet(run):
    TABLE.astype(str).assign(c=None).to_excel("t.xlsx", index=False)
    run("t.xlsx --output m.parquet")
    assert pd.read_parquet("m.parquet")["c"].isna().all()


def test_an_earlier_map_keeps_its_type_and_its_place_in_parquet(run):
    earlier = TABLE.assign(tsne0=pd.array(range(40), "Int8"), tsne1=np.arange(40.0))
    earlier.set_index("tsne1").to_parquet("t.parquet")
    run("t.parquet --output m.parquet")
    back = pd.read_parquet("m.parquet")
    assert (back["tsne0_"].dtype, back.index.name) == ("Int8", "tsne1_")
    assert back["tsne0"].dtype.kind == back["tsne1"].dtype.kind == "f"


def test_only_the_comma_of_a_signed_number_changes(run):
    table = TABLE.map("{:+.2f}".format)
    Path("t.csv").write_text(table.to_csv(sep=";", index=False).replace(".", ","))
    run("t.csv")
    assert [row[0] for row in rows_of("t_map.csv")[1:]] == table["a"].tolist()
