"""Initial maps in any units or without spread, and warm starts on other rows."""

from functools import partial

import numpy as np
import pytest
from sklearn.datasets import load_wine

from jitsne import TSNE

from ..support import (
    assert_beats_pca,
    assert_loses_less_than_pca,
    assert_separates,
    clusters,
)
from .paths import PATHS

STARTS = {
    "large": lambda Y: Y * 1e4,
    "tiny": lambda Y: Y * 1e-60,
    "far out": lambda Y: Y * 1e-5 + 1e6,
    "on an axis": lambda Y: Y * [1e-5, 0],
    "on a diagonal": lambda Y: Y[:, [0, 0]] * 1e-5,
    "strays": lambda Y: Y * np.where(np.arange(len(Y)) % 4, 1e-5, 1e3)[:, None],
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["exact", "pairs", "classic", "tree", "mesh"])
def test_init_in_any_units_gives_as_good_a_map(name):
    path = PATHS[name]
    X = path.clusters()[0]
    usual = path.fit(X, init=X[:, :2] * 1e-5).kl_divergence_
    for kind, change in STARTS.items():
        tsne = path.fit(X, init=change(X[:, :2]))
        assert tsne.kl_divergence_ < 1.15 * usual, kind
        assert_beats_pca(tsne.embedding_, X)


@pytest.mark.parametrize("perplexity", [30, 100])
def test_a_finished_map_as_init_is_not_shrunk(digits, digits_fit, perplexity):
    options = {"learning_rate": 1e-6, "early_exaggeration": 1, "max_iter": 250}
    options["perplexity"] = perplexity
    Y = TSNE(init=digits_fit.embedding_, **options).fit_transform(digits[0])
    np.testing.assert_allclose(Y, digits_fit.embedding_, atol=0.01)


def test_init_without_spread_gets_a_warning_and_a_sound_map(path):
    X, labels = path.clusters()
    with pytest.warns(UserWarning, match="init has no spread") as caught:
        Y = path.map(X, init=np.full((path.n, 2), 7))
    assert_separates(Y, labels, whole=False, rows=X)
    assert caught[0].filename.endswith("paths.py")


def test_a_warm_start_on_other_rows_warns_and_starts_afresh(path):
    X = path.clusters()[0]
    tsne = path.fit(X, warm_start=True)
    others = np.random.default_rng(0).permutation(X)
    with pytest.warns(UserWarning, match="warm_start can't continue"):
        tsne.fit(others)
    assert tsne.kl_divergence_ < 1.1 * path.fit(others).kl_divergence_
    assert_beats_pca(tsne.embedding_, others)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "change", [{}, {"perplexity": 100}, {"perplexity": 2}, {"metric": "cosine"}]
)
def test_a_warm_start_on_related_rows_continues(change):
    X, labels = clusters(300)
    tsne = PATHS["pairs"].fit(X, warm_start=True).set_params(**change)
    related = X + clusters(300, seed=1)[0] / 9
    assert_separates(
        tsne.fit_transform(related),
        labels,
        related,
        beats=partial(assert_loses_less_than_pca, perplexity=tsne.perplexity),
    )


@pytest.mark.filterwarnings("error")
def test_a_warm_start_on_the_same_rows_continues_at_any_perplexity():
    X = load_wine().data
    tsne = TSNE(warm_start=True, perplexity=5, random_state=0).fit(X)
    tsne.set_params(perplexity=50, learning_rate=1e-6)
    before = tsne.embedding_
    np.testing.assert_allclose(tsne.fit_transform(X), before, atol=0.01)
