from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib import image
from scipy.spatial.distance import pdist

from jitsne import TSNE

from ..support import assert_separates, clusters, run_python
from .support import labels_of

X, LABELS = clusters(100)


@pytest.fixture(autouse=True)
def _files(_in_an_empty_folder):
    np.save("rows.npy", X)
    np.save("labels.npy", np.array(["a", "b", "c"])[LABELS])
    np.save("objects.npy", X.astype(object))
    np.save("nan.npy", X * np.nan)
    np.savetxt("rows.dat", X)
    Path("empty.npy").touch()


def test_maps_the_digits_by_default(tmp_path):
    output = run_python("-m", "jitsne", cwd=tmp_path).stdout
    assert "Mapped 1,797 x 64 in" in output
    assert "KL divergence: 0.7" in output
    assert np.load(tmp_path / "digits_map.npy").shape == (1797, 2)
    assert image.imread(tmp_path / "digits_map.png").std() > 0.05
    assert "<title>digits</title>" in (tmp_path / "digits_map.html").read_text("utf-8")


def test_maps_a_file_with_its_flags(run):
    run("rows.npy --labels labels.npy --perplexity 9 --n-components 3 --max-iter 250")
    wanted = TSNE(3, perplexity=9, max_iter=250, random_state=0).fit_transform(X)
    np.testing.assert_array_equal(np.load("rows_map.npy"), wanted)


def test_maps_condensed_distances_with_their_labels(run):
    np.save("pairs.npy", pdist(X))
    run("pairs.npy --labels labels.npy --metric precomputed --init random")
    assert_separates(np.load("pairs_map.npy"), LABELS, X)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.npy", "absent.npy"),
        ("rows.dat", "--no-header"),
        ("empty.npy", "not a .npy file"),
        ("objects.npy", "not a .npy file"),
        ("nan.npy", "X contains NaN"),
        ("--labels labels.npy", "one label for each row"),
        ("rows.npy --output rows", "would overwrite rows.npy"),
        ("rows.npy --output absent/map", "no folder absent"),
        ("rows.npy --columns x0", "--columns is for tables"),
        ("rows.npy --labels kind", "An array has no named columns"),
        ("rows.npy --method quick", "'method' parameter"),
    ],
)
def test_bad_input_gets_a_message_and_no_traceback(run, line, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        run(line)
    assert message in capsys.readouterr().err


def test_the_table_holds_the_labels_the_rows_and_the_map(run):
    run("rows.npy --lab labels.npy --perp 9 --out short")
    table = pd.read_csv("short.csv")
    assert list(table["label"]) == list(np.array(["a", "b", "c"])[LABELS])
    np.testing.assert_allclose(table.iloc[:, 1:-2], X, rtol=1e-6)
    np.testing.assert_array_equal(table.iloc[:, -2:].astype("f4"), np.load("short.npy"))


def test_an_array_leaves_another_table_of_the_output_name_alone(run):
    Path("study.csv").write_text("a,b\n1,2\n")
    assert "Left study.csv" in run("rows.npy --output study")
    assert Path("study.csv").read_text() == "a,b\n1,2\n"
    assert "Wrote study.html" in run("rows.npy --output study")


def test_arrays_need_no_extra_and_tables_name_theirs(tmp_path):
    Path("table.csv").write_text("a,b\n1,2\n3,5\n")
    script = """
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in ("matplotlib", "PIL", "pandas", "pyarrow", "chardet", "anndata"):
            raise ModuleNotFoundError(name, name=name)
sys.meta_path.insert(0, Absent())
from jitsne._command import main
sys.stderr = sys.stdout
for name in "rows.npy", "table.csv":
    sys.argv = ["jitsne", name]
    try:
        main()
    except SystemExit as stop:
        print("stopped with", stop.code)
"""
    output = run_python("-c", script, cwd=tmp_path).stdout
    assert "No picture: It needs matplotlib" in output
    assert (
        "needs pyarrow. Install it, or jitsne's extra 'explore'.\nstopped with 2"
        in output
    )
    assert np.load("rows_map.npy").shape == (100, 2)


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("{}", "rows.npy --labels about.txt"),
        ("kind\n{}", "rows.npy --labels about.txt"),
        ("kind\n{}", "rows.npy about.txt --labels kind"),
    ],
)
def test_labels_may_be_a_table_beside_the_array(run, content, line):
    kinds = list(np.array(["a", "b", "c"])[LABELS])
    Path("about.txt").write_text(content.format("\n".join(kinds)))
    run(line)
    assert list(pd.read_csv("rows_map.csv").iloc[:, 0]) == kinds
    assert_separates(np.load("rows_map.npy"), LABELS, X)
    assert '"color":0' in Path("rows_map.html").read_text("utf-8")


def test_a_table_of_other_rows_is_refused(read):
    Path("about.csv").write_text("kind\na\nb\nc\n")
    with pytest.raises(ValueError, match="has 3 rows, and the array has 100"):
        read(Path("rows.npy"), "about.csv")


def test_several_arrays_make_one_map(read):
    np.save("more.npy", X[:10])
    source = read(Path("rows.npy"), "more.npy")
    np.testing.assert_array_equal(source.X, np.vstack([X, X[:10]]))
    assert labels_of(source.table.color)[99:101] == ["rows.npy", "more.npy"]
    with pytest.raises(ValueError, match="columns don't match"):
        read(Path("rows.npy"), "labels.npy")
