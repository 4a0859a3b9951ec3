"""`--onto`, `--supervision` and `--density`."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from jitsne import TSNE

from ..support import clusters

X, KINDS = clusters(260, 6)
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(X * [1, 100, 0.01, 1, 5, 1], columns=[*"abcde", "=f"]).round(6)
TABLE["kind"] = np.array(["ash", "-elm", "@oak"])[KINDS]
TABLE["note"] = [
    " ".join(RNG.choice([f"{kind[1:]}{c}" for c in "abcdefghij"], 6))
    for kind in TABLE["kind"]
]
TABLE.loc[::17, "b"] = np.nan
AXES = ["tsne0", "tsne1"]
SAVING = {
    "csv": lambda table, name: table.to_csv(f"{name}.csv", index=False),
    "tsv": lambda t, name: t.to_csv(f"{name}.tsv", index=False, sep="\t", decimal=","),
    "parquet": lambda table, name: table.to_parquet(f"{name}.parquet"),
    "xlsx": lambda t, name: t.drop(columns="=f").to_excel(f"{name}.xlsx", index=False),
}


@pytest.fixture
def refused(run, capsys):
    def refused(line):
        with pytest.raises(SystemExit):
            run(line)
        return capsys.readouterr().err

    return refused


@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        ("csv", ""),
        ("csv", "--columns a b c kind --n-components 3"),
        ("csv", "--text note"),
        ("csv", "--labels kind --supervision 0.5 --density 0.5 --without note"),
        ("tsv", "--decimal comma --arcsinh 2"),
        ("parquet", ""),
        ("xlsx", ""),
    ],
)
def test_earlier_rows_get_their_own_places_and_new_ones_their_kinds(run, kind, flags):
    # The new file is of one kind, so its own means and spreads would be far off.
    rows = [*range(0, 200, 3), *range(201, 260, 3)]
    SAVING[kind](TABLE[:200], "old")
    SAVING[kind](TABLE.iloc[rows, ::-1].assign(extra=rows), "new")
    flags += " --max-iter 250 --output"
    run(f"old.{kind} {flags} old_map.csv")
    run(f"new.{kind} {flags} new_map.csv --onto old_map.csv")
    assert "not the same" not in run.notes
    old, new = pd.read_csv("old_map.csv"), pd.read_csv("new_map.csv")
    nearest = cdist(new[AXES], old[AXES]).argmin(axis=1)
    assert (KINDS[nearest] == 0).mean() > 0.9
    assert (nearest[:67] == rows[:67]).mean() > 0.95
    assert new["novelty"].median() < 0.8


def test_a_strange_row_is_novel_even_alone_and_without_a_label(run):
    SAVING["csv"](TABLE, "old")
    SAVING["csv"](TABLE[1:2].drop(columns="kind").assign(d=40), "new")
    run("old.csv --labels kind --output old.parquet")
    assert "100% have a novelty" in run("new.csv --labels kind --onto old.parquet")
    assert pd.read_csv("new_map.csv")["novelty"].tolist() > [0.99]


def test_arrays_are_placed_as_transform_places_them(run):
    np.save("old.npy", X[:200].astype("f"))
    np.save("new.npy", X[200:].astype("f"))
    run("old.npy")
    run("new.npy --onto old_map.csv")
    tsne = TSNE(random_state=0).fit(np.load("old.npy"))
    expected = tsne.transform(np.load("new.npy"))
    np.testing.assert_allclose(np.load("new_map.npy"), expected, atol=1e-3)


def test_misfits_are_named(run, refused):
    SAVING["csv"](TABLE, "old")
    run("old.csv --columns a b d")
    line = "new.csv --columns a b d --onto old_map.csv"
    for table, message in (
        (TABLE.drop(columns="d"), "lacks 'd'"),
        (TABLE.assign(d="many"), "holds text in the new file"),
        (TABLE.assign(d=TABLE["d"].astype(str) + " kg"), "numbers in kg"),
    ):
        SAVING["csv"](table, "new")
        assert message in refused(line)
    SAVING["csv"](TABLE, "new")
    assert "Repeat all the flags" in refused("new.csv --onto old_map.csv")
    assert "is no map" in refused("new.csv --onto old.csv")
    assert "would overwrite old_map.csv" in refused(f"{line} --output old_map")


def test_the_flags_give_the_estimators_map(run, refused):
    np.save("rows.npy", X)
    np.save("y.npy", y := RNG.integers(2, size=260))
    assert "--labels" in refused("rows.npy --supervision 0.5")
    assert "no evidence" in run(
        "rows.npy --labels y.npy --supervision 0.5 --density 0.3"
    )
    tsne = TSNE(supervision=0.5, density=0.3, random_state=0)
    np.testing.assert_array_equal(np.load("rows_map.npy"), tsne.fit_transform(X, y))


def test_a_supervised_map_of_an_array_takes_rows_without_labels(run, refused):
    np.save("old.npy", X[:200])
    np.save("new.npy", X[200:])
    np.save("y.npy", np.arange(200) % 2)
    line = "new.npy --supervision 1 --onto old_map.csv"
    run("old.npy --labels y.npy --supervision 1")
    assert "Placed 60 rows" in run(line)
    run("old.npy")
    assert "needs labels" in refused(line)


def test_an_axis_of_a_still_earlier_map_is_no_axis(run):
    SAVING["csv"](TABLE.assign(tsne0=X[:, 0], tsne1=X[:, 1], tsne2=X[:, 2]), "old")
    run("old.csv")
    run("old.csv --onto old_map.csv --output new")
    assert pd.read_csv("new.csv").columns[-3:].tolist() == ["novelty", *AXES]


@pytest.mark.parametrize("unit", ["", " €"])
def test_points_of_thousands_mean_the_same_in_both_files(run, unit):
    prices = 5000 + (100 * X[:, 0]).astype(int)
    written = [f"{price:_}{unit}".replace("_", ".") for price in prices]
    table = TABLE[["c", "d"]].assign(price=written)
    table.to_csv("old.csv", index=False, sep=";", decimal=",")
    run("old.csv")
    run("old.csv --onto old_map.csv --output new")
    assert pd.read_csv("new.csv")["novelty"].median() < 0.8
    expected = written if unit else prices.tolist()
    assert pd.read_csv("old_map.csv")["price"].tolist() == expected


@pytest.mark.filterwarnings("default")
def test_a_forgotten_flag_that_changes_little_gets_a_note(run):
    SAVING["csv"](TABLE.assign(twin=2 * TABLE["a"]), "old")
    run("old.csv --without twin")
    run("old.csv --onto old_map.csv --output new")
    assert "not the same" in run.notes


@pytest.mark.filterwarnings("default")
def test_an_empty_column_of_the_new_file_gets_a_note(run):
    SAVING["csv"](TABLE, "old")
    SAVING["csv"](TABLE.assign(d=None), "new")
    run("old.csv")
    run("new.csv --onto old_map.csv")
    assert "'d' is empty in the new file" in run.notes


@pytest.mark.parametrize(("gap", "flag"), [("NA", ""), ("todo", "--gaps todo")])
def test_a_word_for_a_missing_label_is_no_class(run, gap, flag):
    table = TABLE.assign(kind=TABLE["kind"].where(np.arange(260) % 4 > 0))
    table.to_csv("empty.csv", index=False)
    table.fillna({"kind": gap}).to_csv("word.csv", index=False)
    for name in "empty", "word":
        run(f"{name}.csv --labels kind --supervision 0.5 {flag}")
    maps = [pd.read_csv(f"{name}_map.csv")[AXES] for name in ("empty", "word")]
    np.testing.assert_array_equal(*maps)
