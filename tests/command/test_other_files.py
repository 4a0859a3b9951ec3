"""The files of other tools: Cell Ranger, Weka, JSON, Hugging Face and FlowJo."""

import gzip
import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from flowio import FlowData
from numpy.testing import assert_allclose, assert_array_equal
from pyarrow import parquet
from scipy import io, sparse

from .fcs_files import spillover, write_fcs
from .support import labels_of, purity, write_cells, written

RNG = np.random.default_rng(0)
GROUPS = np.arange(90) % 3
COUNTS = RNG.poisson(RNG.gamma(1, 4, (3, 120))[GROUPS] * RNG.uniform(1, 9, (90, 1)))
BARCODES, GENES = [f"CELL{i}-1" for i in range(90)], [f"G{i}" for i in range(120)]
VECTORS = RNG.normal(size=(90, 20)).round(3)


def as_folder(version):
    folder = Path("run/outs/filtered_feature_bc_matrix")
    folder.mkdir(parents=True)
    io.mmwrite(folder / "matrix.mtx", sparse.coo_matrix(COUNTS.T))
    (folder / "barcodes.tsv").write_text("\n".join(BARCODES))
    kind, name = ("\tGene Expression", "features") if version == 3 else ("", "genes")
    (folder / f"{name}.tsv").write_text("".join(f"ID{g}\t{g}{kind}\n" for g in GENES))
    for file in list(folder.iterdir()) if version == 3 else ():
        Path(f"{file}.gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    return Path("run") if version == 3 else folder


def as_h5(version):
    X, ids = sparse.csr_matrix(COUNTS), [f"ID{gene}" for gene in GENES]
    lists = {"genes": ids, "gene_names": GENES}
    if version == 3:
        kinds = ["Gene Expression"] * 120
        lists = {
            "features/id": ids,
            "features/name": GENES,
            "features/feature_type": kinds,
        }
    with h5py.File("counts.h5", "w") as file:
        group = file.create_group("matrix" if version == 3 else "GRCh38")
        group.update(
            data=X.data, indices=X.indices, indptr=X.indptr, shape=X.shape[::-1]
        )
        group.update(
            {k: np.array(v, "S") for k, v in (lists | {"barcodes": BARCODES}).items()}
        )
    return Path("counts.h5")


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("write", [as_folder, as_h5])
def test_cell_rangers_counts_are_mapped_as_those_of_an_h5ad(read, write, version):
    source = read(write(version), "--labels G7")
    write_cells("cells.h5ad", sparse.csr_matrix(COUNTS.astype("f4")), genes=GENES)
    assert_allclose(source.X, read(Path("cells.h5ad")).X, atol=1e-4)
    assert purity(source.X, GROUPS) == 1
    assert "Counts, normalised" in source.report[1]
    assert written(source)["barcode"] == BARCODES
    assert_array_equal(source.table.color.values, COUNTS[:, 7])
    assert_array_equal(read(Path("cells.h5ad"), "--no-counts").X.toarray(), COUNTS)


def test_arff_with_comments_gaps_and_quoted_names(read):
    head = "% one, two\n@RELATION r\n@attribute 'a b' integer\n@attribute c real\n"
    rows = "1,2.5,y\n% three\n2.5,?,'x z'\n4,1,?\n"
    Path("t.arff").write_text(head + "@attribute class {y,'x z'}\n@data\n" + rows)
    source = read(Path("t.arff"))
    assert_array_equal(source.table.named("a b").values, [1, 2.5, 4])
    assert labels_of(source.table.named("class")) == ["y", "x z", None]
    assert source.X.shape == (3, 2)


RECORDS = [{"name": n, "e": v} for n, v in zip(BARCODES, VECTORS.tolist(), strict=True)]


@pytest.mark.parametrize(
    "content",
    [
        {"model": "m", "tags": ["a"], "items": RECORDS},
        {"result": {"usage": {"tokens": 3}, "data": RECORDS}},
        {record["name"]: record["e"] for record in RECORDS},
        {record["name"]: {"e": record["e"]} for record in RECORDS},
        {"name": BARCODES, "e": VECTORS.tolist()},
    ],
    ids=["records", "nested", "named vectors", "named records", "columns"],
)
@pytest.mark.parametrize("indent", [None, 1])
def test_the_table_in_a_json_object_is_found(read, content, indent):
    Path("t.json").write_text(json.dumps(content, indent=indent))
    source = read(Path("t.json"))
    assert_array_equal(source.X, VECTORS)
    assert written(source)["name"] == BARCODES


def test_hugging_faces_folder_has_its_splits_and_its_classes_names(read):
    features = {"label": {"names": ["okapi", "tapir", "zebu"], "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    texts = pa.array(BARCODES, pa.string_view())
    table = pa.table(
        {"e": VECTORS.tolist(), "label": GROUPS, "text": texts}, metadata=metadata
    )
    Path("set/data").mkdir(parents=True)
    for name in "LICENSE", "README.md":
        Path("set", name).write_text("Some words.")
    for split, part in ("test", table[:30]), ("train", table[30:]):
        with pa.ipc.new_stream(f"set/data/{split}-00000.arrow", table.schema) as file:
            file.write(part)
    source = read(Path("set"))
    assert_array_equal(source.X, VECTORS)
    assert labels_of(source.table.color)[:3] == ["okapi", "tapir", "zebu"]
    assert written(source)["label"][:3] == ["0", "1", "2"]
    assert written(source)["split"][29:31] == ["test", "train"]
    assert written(source)["text"] == BARCODES


@pytest.mark.parametrize(
    ("ending", "name"), [("rds", "R's"), ("sav", "SPSS"), ("npz", "NumPy")]
)
def test_an_unread_format_is_refused_by_its_name(read, ending, name):
    Path(f"t.{ending}").write_text("a,b\n1,2\n3,5\n")
    with pytest.raises(ValueError, match=f"{name}.*doesn't read"):
        read(Path(f"t.{ending}"))


def test_parquet_gives_parquet_unless_the_output_names_another_kind(run):
    parquet.write_table(pa.table({"e": VECTORS.tolist()}), "t.parquet")
    run("t.parquet --max-iter 250")
    run("t.parquet --max-iter 250 --output other.csv")
    tables = sorted(
        p.name for p in Path().iterdir() if p.suffix in (".csv", ".parquet")
    )
    assert tables == ["other.csv", "t.parquet", "t_map.parquet"]
    assert_array_equal(np.stack(pd.read_parquet("t_map.parquet")["e"]), VECTORS)


COMPONENTS = pd.DataFrame(VECTORS, BARCODES).add_prefix("PC_")
ABOUT = pd.DataFrame({"depth": np.arange(90) * 1.5, "kind": GROUPS}, BARCODES)


def test_a_joined_table_follows_its_key_and_is_not_mapped(read):
    ABOUT[::-1].to_csv("about.csv")
    source = read(COMPONENTS.to_csv(), "--join about.csv --labels kind")
    assert_array_equal(source.X, VECTORS)
    assert_array_equal(source.table.named("depth").values, ABOUT["depth"])
    assert_array_equal(source.table.color.values, GROUPS)
    assert (
        read(COMPONENTS.to_csv(), "--join about.csv --columns 'P*' 'de*'").X.shape[1]
        == 20
    )


def test_a_join_loses_no_row_and_doubles_none(read):
    ABOUT[10:].to_csv("about.csv")
    with pytest.warns(UserWarning, match="10 of 90 rows have no match.*CELL0-1"):
        source = read(COMPONENTS.to_csv(), "--join about.csv")
    assert written(source)["depth"][9:11] == ["", "15.0"]
    pd.concat([ABOUT, ABOUT[:1]]).to_csv("about.csv")
    with pytest.raises(ValueError, match="'CELL0-1' in several rows"):
        read(COMPONENTS.to_csv(), "--join about.csv")
    ABOUT.rename(index=str.lower).to_csv("about.csv")
    with pytest.raises(ValueError, match=r"No key .* 'cell0-1'.* 'CELL0-1'"):
        read(COMPONENTS.to_csv(), "--join about.csv")


DYES, SPILL = ["PE-A", "APC-A"], np.array([[1, 0.4], [0.1, 1]])
TRUE = RNG.uniform(10, 100, (90, 2)) + 9000 * np.eye(3)[GROUPS, :2]


def tube(name, rows):
    keywords = {"$SPILLOVER": spillover(DYES, SPILL), "$SRC": name}
    write_fcs(name, (TRUE @ SPILL)[rows], ["PE-A:CD4", "APC-A:CD8"], keywords)


def test_each_fcs_file_comes_back_whole_with_its_axes_and_regions(run):
    tube("a.fcs", slice(50))
    tube("b.fcs", slice(50, None))
    Path("sheet.csv").write_text("tube,day\nb.fcs,late\na.fcs,early\n")
    for output in "out.csv", "out.fcs", "out.fcs":  # It knows its own files again.
        run(f"a.fcs b.fcs --join sheet.csv --regions --output {output}")
    table = pd.read_csv("out.csv")
    assert table["day"].tolist() == ["early"] * 50 + ["late"] * 40
    for name, rows in ("a", slice(50)), ("b", slice(50, None)):
        file = FlowData(f"out_{name}.fcs")
        events = np.reshape(file.events, (file.event_count, -1))
        names = [file.text[f"p{n}n"] for n in range(1, 6)]
        assert names == [*DYES, "tsne0", "tsne1", "region0"]
        assert_allclose(events[:, :5], table[["CD4", "CD8", *names[2:]]][rows], 1e-6)
        assert (file.text["src"], file.text["p1s"]) == (f"{name}.fcs", "CD4")
        assert file.text["spillover"] == spillover(DYES, SPILL)


def test_people_see_compensated_values_and_the_table_keeps_the_stored(read):
    tube("a.fcs", slice(None))
    marker = (source := read(Path("a.fcs"))).table.named("CD8")
    texts, places = marker.spellings
    assert_allclose(np.array(texts, float)[places], TRUE[:, 1], rtol=1e-3)
    assert_allclose(np.array(written(source)["CD8"], float), (TRUE @ SPILL)[:, 1], 1e-6)
    assert marker.scale_name == "compensated, arcsinh scale, cofactor 150"


def test_only_fcs_files_become_fcs_files(run, capsys):
    COMPONENTS.to_csv("t.csv")
    with pytest.raises(SystemExit):
        run("t.csv --output out.fcs")
    assert "Only FCS files" in capsys.readouterr().err


KEYED = pd.DataFrame({"id": np.arange(90) + 500, "batch": GROUPS, "x": VECTORS[:, 0]})


def test_rows_numbers_are_no_key_where_there_is_another(read):
    about = KEYED[["id"]].assign(twice=2 * KEYED["id"])[::-1].reset_index(drop=True)
    about.to_csv("about.csv")
    source = read(KEYED.to_csv(), "--join about.csv")
    assert_array_equal(source.table.named("twice").values, 2 * KEYED["id"])
    pd.concat([about, about[:1]], ignore_index=True).to_csv("about.csv")
    with pytest.raises(ValueError, match="'589' in several rows"):
        read(KEYED.to_csv(), "--join about.csv")


def test_a_shared_class_does_not_hide_that_no_key_matches(read):
    KEYED.assign(id=KEYED["id"] + 100).to_csv("about.csv", index=False)
    with pytest.raises(ValueError, match=r"No key .* '600'.* '500'"):
        read(KEYED.to_csv(index=False), "--join about.csv")


def test_a_key_may_have_several_columns(read):
    table = KEYED.assign(id=np.arange(90) // 3)
    table.rename(columns={"x": "copy"})[::-1].to_csv("about.csv", index=False)
    source = read(table.to_csv(index=False), "--join about.csv")
    assert source.table.names == ["id", "batch", "x", "copy"]
    assert_array_equal(source.table.named("copy").values, table["x"])


def test_a_sample_sheet_may_name_files_by_their_numbers(read):
    tube("7.fcs", slice(None))
    Path("sheet.csv").write_text("tube,day\n7,late\n")
    assert written(read(Path("7.fcs"), "--join sheet.csv"))["day"][0] == "late"


FRAME = pd.DataFrame(VECTORS[:, :3], BARCODES, ["a", "b", "c"])
ROWS = FRAME.reset_index(names="name").to_dict("records")
LISTS = [list(row.values()) for row in ROWS]


@pytest.mark.parametrize(
    "content",
    [
        json.loads(FRAME.to_json()),
        json.loads(FRAME.to_json(orient="index")),
        json.loads(FRAME.to_json(orient="split")),
        {"train": ROWS[:60], "test": ROWS[60:]},
        {"train": ROWS[:45], "test": ROWS[45:]},
        {"columns": list(ROWS[0]), "data": ROWS},
        {"columns": list(ROWS[0]), "rows": LISTS},
        [list(ROWS[0]), *LISTS],
    ],
    ids=["pandas", "index", "split", "parts", "halves", "records", "rows", "header"],
)
def test_each_shape_of_json_keeps_its_rows_and_their_names(read, content):
    Path("t.json").write_text(json.dumps(content))
    source = read(Path("t.json"))
    assert_allclose(source.X, read(FRAME.to_csv()).X)
    assert written(source)["name"] == BARCODES


def test_a_note_says_which_of_a_json_objects_tables_is_read(read):
    Path("t.json").write_text(json.dumps({"nodes": ROWS, "links": [{"to": 1}] * 9}))
    with pytest.warns(UserWarning, match="several tables.*'nodes'"):
        assert len(read(Path("t.json")).X) == 90


def test_the_last_attribute_of_an_arff_file_is_its_class(read):
    head = "".join(f"@attribute {name} {{p,q}}\n" for name in ("a", "b", "c", "type"))
    rows = "".join(",".join(row) + "\n" for row in RNG.choice(["p", "q"], (40, 4)))
    Path("t.arff").write_text(f"@relation r\n{head}@data\n{rows}")
    source = read(Path("t.arff"))
    assert source.X.shape == (40, 6)
    assert source.table.color.name == "type"


def test_the_regions_of_an_earlier_fcs_file_name_no_new_ones(run):
    tube("a.fcs", slice(None))
    run("a.fcs --output out.fcs")
    run("out.fcs --regions")
    names = pd.read_csv("out_map.csv").filter(like="_name")
    assert "region" not in names.to_csv(header=False)


@pytest.mark.parametrize(
    ("graphs", "cause"),
    [
        ({"neighbors": {"bbknn": {"trim": 0}}}, "BBKNN"),
        (
            {"a": {"use_rep": "X_pca"}, "b": {"use_rep": "X_harmony"}},
            "different matrices",
        ),
    ],
)
def test_an_h5ad_whose_graph_names_no_one_matrix_stops_it(read, graphs, cause):
    uns = {
        k: {"params": made_by, "connectivities_key": k} for k, made_by in graphs.items()
    }
    write_cells(
        "c.h5ad", COUNTS, obsm={"X_pca": VECTORS, "X_harmony": -VECTORS}, uns=uns
    )
    with pytest.raises(ValueError, match=f"{cause}.*--columns"):
        read(Path("c.h5ad"))
    assert_array_equal(read(Path("c.h5ad"), "--columns X_harmony").X, -VECTORS)
