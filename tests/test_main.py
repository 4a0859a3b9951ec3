import sys

import numpy as np
import pytest
from matplotlib import image, pyplot
from scipy.spatial.distance import pdist

from jitsne import TSNE
from jitsne.__main__ import _main

from .support import assert_separates, clusters, run_python

X, LABELS = clusters(100)


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(line):
        monkeypatch.setattr(sys, "argv", ["jitsne", *line.split()])
        _main()

    monkeypatch.chdir(tmp_path)
    np.save("rows.npy", X)
    np.save("labels.npy", np.array(["a", "b", "c"])[LABELS])
    np.save("objects.npy", X.astype(object))
    np.save("nan.npy", X * np.nan)
    np.savetxt("rows.csv", X)
    (tmp_path / "empty.npy").touch()
    yield run
    pyplot.close("all")


def test_maps_the_digits_by_default(tmp_path):
    output = run_python("-m", "jitsne", cwd=tmp_path).stdout
    assert "Mapped 1,797 x 64 in" in output
    assert "KL divergence: 0.7" in output
    assert np.load(tmp_path / "digits_map.npy").shape == (1797, 2)
    assert image.imread(tmp_path / "digits_map.png").std() > 0.05


def test_maps_a_file_with_its_flags(run):
    run("rows.npy --labels labels.npy --perplexity 9 --n-components 3 --max-iter 250")
    wanted = TSNE(3, perplexity=9, max_iter=250, random_state=0).fit_transform(X)
    np.testing.assert_array_equal(np.load("rows_map.npy"), wanted)


def test_maps_condensed_distances_with_their_labels(run):
    np.save("pairs.npy", pdist(X))
    run("pairs.npy --labels labels.npy --metric precomputed --init random")
    assert_separates(np.load("pairs_map.npy"), LABELS)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("absent.npy", "absent.npy"),
        ("rows.csv", "not a .npy file"),
        ("empty.npy", "not a .npy file"),
        ("objects.npy", "not a .npy file"),
        ("nan.npy", "X contains NaN"),
        ("--labels labels.npy", "one label for each row"),
        ("rows.npy --output rows", "would overwrite rows.npy"),
        ("rows.npy --output absent/map", "no folder absent"),
        ("rows.npy --method quick", "'method' parameter"),
    ],
)
def test_bad_input_gets_a_message_and_no_traceback(run, line, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        run(line)
    assert message in capsys.readouterr().err
