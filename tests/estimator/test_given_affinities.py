import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.neighbors import kneighbors_graph

from jitsne import TSNE, affinity_matrix, metrics, neighbor_graph

from .. import naive
from ..support import assert_separates, clusters

X, LABELS = clusters(90)
W = kneighbors_graph(X, 10).toarray()


def test_our_own_affinities_are_those_of_the_formula():
    found = affinity_matrix(X, 8).toarray()
    np.testing.assert_allclose(found, naive.joint(X, 8, 25), atol=1e-6)


def test_our_own_affinities_give_a_map_of_the_same_quality():
    rows = load_digits().data[:900]
    own = TSNE(random_state=0).fit(rows)
    again = TSNE(random_state=0).fit(rows, affinities=affinity_matrix(rows))
    assert again.kl_divergence_ == pytest.approx(own.kl_divergence_, rel=0.02)
    ours, theirs = (metrics.neighbor_recall(rows, e.embedding_) for e in (own, again))
    assert theirs > ours - 0.01


@pytest.mark.parametrize(
    "weights",
    [sparse.csr_matrix(W), W > 0, W * 2.0**1000, W * 2.0**-1000, W + 1e30 * np.eye(90)],
    ids=["sparse", "bool", "huge", "tiny", "diagonal"],
)
def test_any_form_of_the_same_weights_gives_the_same_map(weights):
    # The perplexity isn't used, so it may exceed the rows.
    tsne = TSNE(perplexity=500, max_iter=400, random_state=0)
    Y = tsne.fit_transform(X, affinities=weights)
    np.testing.assert_array_equal(Y, tsne.fit_transform(X, affinities=W))
    for points in Y, tsne.transform(X + 0.1):
        assert_separates(points, LABELS, X)


def test_the_weights_decide_and_not_the_rows():
    kinds = np.arange(90) // 30
    Y = TSNE(random_state=0).fit_transform(X, affinities=kinds[:, None] == kinds)
    assert_separates(Y, kinds, X)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, {"affinities": W[:-1]}, "affinities has the shape"),
        ({}, {"affinities": W - 0.1}, "affinities has negative values"),
        ({}, {"affinities": W * np.nan}, "affinities contains NaN"),
        ({}, {"affinities": np.eye(90)}, "Row 0 of affinities has no positive weight"),
        ({}, {"affinities": W, "graph": neighbor_graph(X)}, "not both"),
        ({"method": "exact"}, {"affinities": W}, "Drop affinities"),
    ],
)
def test_what_cannot_serve_is_refused_by_name(options, arguments, message):
    tsne = TSNE(**options)
    with pytest.raises(ValueError, match=message):
        tsne.fit(X, **arguments)
    assert vars(tsne) == vars(TSNE(**options))


def test_distances_in_place_of_affinities_get_a_warning():
    with pytest.warns(UserWarning, match="distances"):
        TSNE().fit(X, affinities=np.linalg.norm(X[:, None] - X, axis=2))
