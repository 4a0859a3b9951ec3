"""Which columns are mapped and how, and the files that come out."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore
from sklearn.feature_extraction.text import TfidfVectorizer

from jitsne import metrics

from ..support import assert_separates, clusters
from .support import rows_of

X, LABELS = clusters(90)
X = X[:, :3].astype(float).round(4)
TABLE = pd.DataFrame(X, columns=["a", "b", "c"]).assign(
    kind=np.array(["x", "y", "z"])[LABELS]
)


def text_of(table=TABLE, **columns):
    return table.assign(**columns).to_csv(index=False)


def test_labels_ids_constants_and_an_old_map_are_left_out_and_reported(read):
    rng = np.random.default_rng(0)
    source = read(
        text_of(
            group=LABELS,
            serial=rng.permutation(90),
            user_id=LABELS * 7,
            one=1,
            blank="",
            tsne0=X[:, 0],
        ),
        "--labels GROUP",
    )
    np.testing.assert_allclose(source.X, zscore(X))
    assert source.report[1:] == [
        "  Numbers, standardised: a, b, c",
        "  Left out, text: kind",
        "  Left out, the labels: group",
        "  Left out, ids: serial, user_id",
        "  Left out, constant: one",
        "  Left out, empty: blank",
        "  Left out, an earlier map: tsne0",
    ]


def test_gaps_are_filled_with_the_median(read):
    cells = ["", "n/a", "#DIV/0!", "inf", "-999", *X[5:, 0]]
    source = read(text_of(a=cells), "--unscaled --gaps -999")
    np.testing.assert_allclose(
        source.X[:, 0], [np.median(X[5:, 0])] * 5 + list(X[5:, 0])
    )
    assert "filled 5 gaps" in source.report[1]


def test_numbers_with_a_slip_are_never_taken_as_text(read):
    content = text_of(a=[*X[:-1, 0], "see note"])
    with pytest.raises(
        ValueError, match=r"'a' holds numbers, but row 90 .* 'see note'"
    ):
        read(content)
    assert read(content, "--gaps 'see note'").X.shape == (90, 3)
    assert read(content, "--without a").X.shape == (90, 2)


def test_named_categories_and_dates_are_encoded(read):
    days = pd.Timestamp("2024-02-28") + pd.to_timedelta(LABELS, "D")
    kinds = TABLE["kind"].mask(TABLE.index % 2 == 0, TABLE["kind"].str.upper() + " ")
    source = read(text_of(day=days, kind=kinds), "--columns kind,day")
    np.testing.assert_allclose(
        source.X, np.c_[zscore(LABELS), np.eye(3)[LABELS]], atol=1e-9
    )


def test_a_column_of_vectors_is_used_as_it_is(read):
    TABLE.assign(embedding=list(X * 5)).to_parquet("table.parquet")
    np.testing.assert_array_equal(read(Path("table.parquet")).X, X * 5)
    vectors = (X * 5).tolist()
    np.testing.assert_array_equal(read(text_of(embedding=vectors)).X, X * 5)
    filled = read(text_of(embedding=[None, *vectors[1:]])).X
    np.testing.assert_allclose(filled[0], X[1:].mean(axis=0) * 5)
    with pytest.raises(ValueError, match="from 2 to 3 numbers"):
        read(text_of(embedding=[[1, 2], *vectors[1:]]), "--columns embedding")


def test_text_is_mapped_by_its_words(read, run):
    rng = np.random.default_rng(0)
    notes = [
        " ".join(f"{kind}w{i}" for i in rng.integers(12, size=6))
        for kind in TABLE["kind"]
    ]
    wanted = TfidfVectorizer(sublinear_tf=True).fit_transform(notes)
    np.testing.assert_allclose(
        read(text_of(note=notes), "--text note").X.toarray(),
        np.c_[wanted.toarray(), np.zeros(len(notes))],  # That marks wordless rows.
        atol=1e-6,
    )
    with pytest.raises(ValueError, match="Pass it to --text"):
        read(text_of(note=notes), "--columns note")
    Path("notes.csv").write_text(text_of(note=["", *notes[1:]]))
    assert "1 rows share no word" in run("notes.csv --text note --perplexity 10")
    assert_separates(
        pd.read_csv("notes_map.csv").iloc[1:, -2:].to_numpy(), LABELS[1:], wanted[1:]
    )


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--labels kinds", "nearest names are 'kind'"),
        ("--columns height", "The columns are 'a', 'b', 'c', 'kind'"),
        ("--without a b c", "No column has numbers"),
        ("--metric precomputed", "as a .npy file"),
    ],
)
def test_a_bad_choice_is_explained(read, flags, message):
    with pytest.raises(ValueError, match=message):
        read(text_of(), flags)


def test_the_table_comes_out_as_it_went_in_with_its_map(run):
    names = ['Zoë said "hi",\nand left', " NA ", "None"] * 30
    Path("t.csv").write_text(
        text_of(id=[f"{i:03}" for i in range(90)], name=names), "utf-8", newline=""
    )
    output = run("t.csv --labels kind --perplexity 10")
    assert sorted(os.listdir()) == ["t.csv", "t_map.csv", "t_map.html", "t_map.png"]
    header, *rows = written = rows_of("t_map.csv")
    assert [row[:-2] for row in written] == rows_of("t.csv")
    assert header[-2:] == ["tsne0", "tsne1"]
    Y = np.array([row[-2:] for row in rows], float)
    assert f"Recall: {metrics.neighbor_recall(zscore(X), Y):.3f}" in output
    run("t_map.csv --labels kind --perplexity 10")
    again = rows_of("t_map_map.csv")
    assert again[0][-4:] == ["tsne0_", "tsne1_", "tsne0", "tsne1"]
    assert [row[-2:] for row in again] == [row[-2:] for row in written]


def test_control_characters_do_not_reach_the_terminal(run):
    Path("t.csv").write_text(text_of(**{"\x1b[2J": "x"}))
    assert r"kind, \x1b[2J" in run("t.csv --perplexity 10")


def test_the_page_gets_the_cells_as_they_were_written(run):
    columns = {
        "sku": ["1.10", "1.1", "+4409"],
        "cost": ["$10.00", "$9.50", "$9.75"],
        "seen": ["2020-01-02T00:00:00+05:00", "2020-01-01", "2020-01-03"],
    }
    table = pd.concat([pd.DataFrame(columns)] * 6)
    Path("t.csv").write_text(table.to_csv(index=False))
    run("t.csv --labels seen --output out.csv")
    page = Path("out.html").read_text("utf-8")
    assert '["1.10","1.1","+4409"]' in page
    assert '["$9.50","$9.75","$10.00"]' in page
    assert '["2020-01-01","2020-01-02T00:00:00+05:00","2020-01-03"]' in page


def test_numbers_among_many_unknown_gaps_are_not_taken_as_text(read):
    with pytest.raises(ValueError, match=r"'ND'.*--gaps"):
        read(text_of(a=["ND"] * 70 + list(X[:20, 0])))


@pytest.mark.filterwarnings("ignore:Left out as text")
def test_short_or_ragged_lists_do_not_displace_the_numbers(read):
    source = read(
        text_of(bin=["[0, 10]", "[10, 20]"] * 45, tags=["[1]", "[1, 2, 3, 4]"] * 45)
    )
    np.testing.assert_allclose(source.X, zscore(X))
