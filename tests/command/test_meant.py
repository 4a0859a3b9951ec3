"""Tables that have a map which their owner meant, and another which is wrong."""

from itertools import product
from pathlib import Path
from string import ascii_uppercase

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from .support import labels_of, purity

ROWS = 240
GROUPS = np.arange(ROWS) % 3


def numbers(width=4, seed=0):
    rng = np.random.default_rng(seed)
    values = 6 * rng.normal(size=(3, width))[GROUPS] + rng.normal(size=(ROWS, width))
    return pd.DataFrame(values.round(3), columns=list("abcdefgh")[:width])


def mapped(source):
    return [column.name for column in source.table.columns if column.is_mapped]


def counts(samples=30, genes=200):
    rng = np.random.default_rng(0)
    return rng.poisson(
        rng.gamma(1, 20, (genes, 1))
        * rng.gamma(9, 1 / 9, (genes, 3))[:, GROUPS[:samples]]
    )


@pytest.mark.parametrize(
    ("heading", "rows", "columns"),
    [
        ("gene_id", [f"ENSG{i:011}" for i in range(200)], "lane {}"),
        ("", [f"Abc{i}" for i in range(198)] + ["Actb", "Gapdh"], "lane {}"),
        ("", [f"thing {i}" for i in range(200)], "GSM10000{}"),
        ("Wavelength (nm)", np.arange(400, 600), "leaf {}"),
    ],
)
def test_samples_in_columns_stop_it_and_either_flag_goes_on(
    read, heading, rows, columns
):
    names = [columns.format(i) for i in range(30)]
    content = pd.DataFrame(counts(), pd.Index(rows, name=heading), names).to_csv()
    with pytest.raises(ValueError, match=r"--transpose .* 30 col.* --no-transpose"):
        read(content)
    turned = read(content, "--transpose")
    assert labels_of(turned.table.named("sample")) == names
    assert purity(turned.X, GROUPS[:30], 5) == 1
    assert len(read(content, "--no-transpose").X) == 200


@pytest.mark.parametrize("heading", ["word", "", "gene"])
def test_a_table_of_vectors_is_not_taken_as_turned(read, heading):
    words = pd.Index([f"w{i}x" for i in range(200)], name=heading)
    vectors = np.random.default_rng(0).normal(size=(200, 30))
    content = pd.DataFrame(vectors, words).add_prefix("dim_").to_csv()
    assert read(content).X.shape == (200, 30)


def test_a_survey_is_mapped_by_its_categories_and_a_table_of_numbers_is_not(read):
    rng = np.random.default_rng(1)
    answers = np.array(["never", "often", "daily"])[
        rng.integers(3, size=(3, 8))[GROUPS]
    ]
    answers[rng.random(answers.shape) < 0.05] = "rarely"
    survey = pd.DataFrame(answers).add_prefix("habit ").assign(age=rng.random(ROWS))
    assert purity(read(survey.to_csv(index=False)).X, GROUPS) > 0.95
    mixed = numbers(5).join(survey.iloc[:, :3])
    assert mapped(read(mixed.to_csv(index=False))) == list("abcde")


@pytest.mark.parametrize("pattern", ["*", "[abk]*"])
def test_only_their_exact_name_maps_the_labels(read, pattern):
    content = numbers(2).assign(kind=GROUPS).to_csv(index=False)
    assert mapped(read(content, f"--columns '{pattern}' --labels kind")) == ["a", "b"]
    assert "kind" in mapped(read(content, f"--columns '{pattern}' kind --labels kind"))


def test_a_mostly_empty_column_stays_out_unless_it_is_named(read):
    bonus = np.where(np.arange(ROWS) % 20, np.nan, np.arange(ROWS) / 7)
    content = numbers().assign(bonus=bonus).to_csv(index=False)
    source = read(content)
    assert "  Left out, mostly empty: bonus" in source.report
    assert source.X.shape == (ROWS, 4)
    assert read(content, "--columns a bonus").X.shape == (ROWS, 2)


@pytest.mark.parametrize(
    ("name", "values", "is_mapped"),
    [
        ("key", np.arange(ROWS) * 5 % 12, True),
        ("key", np.arange(ROWS)[::-1] * 7, False),
        ("Work phone", np.arange(ROWS) % 2, True),
        ("Work phone", 5_550_000 + np.arange(ROWS) % 50 * 13, False),
    ],
)
def test_a_doubtful_name_makes_an_id_only_with_an_ids_values(
    read, name, values, is_mapped
):
    table = numbers()
    table.insert(2, name, values)
    assert (name in mapped(read(table.to_csv(index=False)))) == is_mapped


def test_a_minus_may_follow_its_number(read):
    table = numbers()
    ledger = table.map(lambda x: f"{abs(x)}{'-' * (x < 0)}")
    assert_array_equal(
        read(ledger.to_csv(index=False)).X, read(table.to_csv(index=False)).X
    )


@pytest.mark.parametrize(
    "below",
    [["m/s,degC,%,hPa"], ["How tall?,How old?,How far?,How long?", "[m],[y],[km],[s]"]],
)
def test_rows_of_units_or_questions_cost_neither_names_nor_numbers(read, below):
    clean = numbers().to_csv(index=False)
    head, *body = clean.splitlines()
    with pytest.warns(UserWarning, match="below the header.*--header-rows 1"):
        source = read("\n".join([head, *below, *body]))
    assert source.table.names == list("abcd")
    assert_array_equal(source.X, read(clean).X)
    assert len(read(clean, "--header-rows 3").X) == ROWS - 2


def test_counts_lose_their_depth_and_keep_their_kinds(read):
    depths = np.random.default_rng(0).choice([1, 20], (ROWS, 1))
    content = pd.DataFrame(counts(ROWS).T * depths).add_prefix("g").to_csv(index=False)
    source = read(content, "--counts")
    assert "Counts, normalised" in source.report[1]
    plain = pd.DataFrame(counts(ROWS).T).add_prefix("g").to_csv(index=False)
    assert purity(source.X, GROUPS) > 0.95
    assert (
        purity(source.X, depths.ravel())
        < 0.65
        < purity(read(content).X, depths.ravel())
    )
    with pytest.raises(ValueError, match="negative values"):
        read(plain.replace("\n", "\n-", 1), "--counts")


def test_the_steps_for_counts_are_scanpys(read):
    scanpy = pytest.importorskip("scanpy")
    cells = scanpy.AnnData(counts(ROWS, 40).T.astype(np.float32))
    source = read(cells.to_df().add_prefix("g").to_csv(index=False), "--counts")
    scanpy.pp.normalize_total(cells)
    scanpy.pp.log1p(cells)
    assert_allclose(source.X, cells.X, rtol=1e-5)


@pytest.mark.parametrize(
    ("topics", "common"),
    [
        (["足球", "股票", "医院"], ["今天", "我们", "觉得", "非常"]),
        (["ラーメン", "電車", "天気"], ["今日", "とても", "東京", "明日"]),
        (["ฟุตบอล", "ธนาคาร", "อาหาร"], ["วันนี้", "เรา", "ชอบ", "มาก"]),
    ],
    ids=["Chinese", "Japanese", "Thai"],
)
def test_texts_without_spaces_are_mapped_and_named_by_their_words(run, topics, common):
    rng = np.random.default_rng(0)
    texts = [
        "".join([*rng.permutation(common)[:3], topics[g], f" n{i}"])
        for i, g in enumerate(GROUPS)
    ]
    pd.DataFrame({"body": texts}).to_csv("news.csv", index=False)
    run("news.csv --text body --regions")
    names = pd.read_csv("news_map.csv").filter(like="_name").stack().dropna()
    assert set(topics) <= {word for name in names for word in name.split()}


def test_one_role_serves_the_map_the_names_and_the_page(run):
    table = numbers().iloc[np.argsort(GROUPS, kind="stable")]
    table.insert(0, "MemberNr", np.arange(ROWS) + 1)
    table.assign(cluster=np.arange(ROWS) // 3).to_csv("t.csv", index=False)
    assert "ids: MemberNr" in run("t.csv --regions")
    assert "MemberNr" not in pd.read_csv("t_map.csv").filter(like="_name").to_csv()
    assert '"name":"cluster","kind":"labels"' in Path("t_map.html").read_text("utf-8")


TISSUES = [f"{('liver', 'brain', 'heart')[g]}_{i}" for i, g in enumerate(GROUPS[:30])]
SYMBOLS = [f"{a}{b}K1" for a, b in product(ascii_uppercase, repeat=2)]
BY_GENE = pd.DataFrame(counts(), pd.Index(SYMBOLS[:200], name="gene"), TISSUES)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("t.parquet", BY_GENE.to_parquet),
        ("t.csv", BY_GENE.reset_index().to_csv),
        ("t.csv", BY_GENE.rename_axis(None).to_csv),
    ],
    ids=["genes last", "genes second", "symbols without a heading"],
)
def test_the_genes_of_a_turned_table_are_found(read, name, save):
    save(name)
    with pytest.raises(ValueError, match=r"'AAK1'. Pass --transpose .* 30 col"):
        read(Path(name))
    assert read(Path(name), "--transpose").table.names == ["sample", *SYMBOLS[:200]]


def test_codes_of_rows_with_a_series_each_are_not_taken_as_genes(read):
    series = BY_GENE.rename_axis(None).set_axis(range(1990, 2020), axis=1)
    assert len(read(series.to_csv()).X) == 200


def test_without_takes_a_turned_tables_rows_and_columns(read):
    source = read(BY_GENE.to_csv(), "--transpose --without liver_0 AAK1")
    assert len(source.X) == 29
    assert "AAK1" not in mapped(source)
    with pytest.raises(ValueError, match=r"no column 'livr_0'.*'liver_0'"):
        read(BY_GENE.to_csv(), "--transpose --without livr_0")


def test_a_row_of_labels_can_colour_a_turned_table(read):
    head, body = BY_GENE.to_csv().split("\n", 1)
    kinds = [name[:5] for name in TISSUES]
    source = read(
        f"{head}\ntissue,{','.join(kinds)}\n{body}", "--transpose --labels tissue"
    )
    assert labels_of(source.table.color) == kinds


def test_a_gene_that_two_samples_lack_is_no_code_for_a_gap(read):
    table = BY_GENE.copy()
    table.iloc[0] = [0, 0, *range(400, 428)]
    assert len(read(table.to_csv(), "--transpose").X) == 30


def test_the_stop_at_a_doubtful_row_of_units_names_the_flag(read):
    head, body = numbers().to_csv(index=False).split("\n", 1)
    with pytest.raises(ValueError, match="--header-rows 2"):
        read(f"{head}\nPa,Pa,Pa,Pa\n{body}")


def test_onto_matches_each_name_a_few_times(read, monkeypatch):
    from jitsne._table.read import earlier

    table = BY_GENE.T.assign(tsne0=1.5, tsne1=2.5)
    table.to_csv("map.csv")
    names = []
    monkeypatch.setattr(earlier, "folded", lambda name: names.append(name) or name)
    read(BY_GENE.T.to_csv(), "--onto map.csv --counts")
    assert len(names) < 10 * table.shape[1]


def test_a_turned_table_stops_at_totals_and_at_a_doubtful_mark(read):
    totals = pd.concat([BY_GENE, BY_GENE.sum().to_frame("Total").T])
    with pytest.raises(ValueError, match="--skip-footer 1"):
        read(totals.to_csv(), "--transpose")
    table = BY_GENE.astype(str)
    table.iloc[5, 0] = "1.344"
    with pytest.raises(ValueError, match="--decimal"):
        read(table.to_csv(sep=";"), "--transpose")
    source = read(table.to_csv(sep=";"), "--transpose --decimal comma --keep-far")
    assert source.table.named(SYMBOLS[5]).values[0] == 1344


def test_a_row_of_dashes_below_the_header_is_one_of_units(read):
    head, body = numbers().to_csv(index=False).split("\n", 1)
    with pytest.warns(UserWarning, match="below the header"):
        assert len(read(f"{head}\n,-,-,-\n{body}").X) == ROWS
