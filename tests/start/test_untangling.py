"""The coarse graph, and the start that a map gets from it."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.datasets import make_blobs

from jitsne import TSNE, affinity_matrix
from jitsne._affinities import Affinities, Edges, in_input_order
from jitsne._affinities.coarse import coarsen
from jitsne._pipeline import optimise
from jitsne._runtime.threads import SERIAL

from ..support import assert_separates


def affinities(matrix):
    return Affinities.from_edges(Edges.of(matrix), np.arange(matrix.shape[0]), SERIAL)


@pytest.mark.parametrize("size", [4, 12, 100])
def test_groups_stay_within_clusters_and_their_edges_are_the_sums(size, threads):
    X, labels = make_blobs(600, 30, centers=600 // size, random_state=0)
    P = affinity_matrix(X, perplexity=10)
    coarse, groups = coarsen(affinities(P), threads)
    count = groups.max() + 1
    assert len(set(zip(groups, labels, strict=True))) == count < 600 / 2

    members = (groups[:, None] == np.arange(count)).astype(float)
    between = members.T @ P.toarray() @ members * (1 - np.eye(count))
    between /= np.maximum(between.sum(axis=1), between.sum() / count)[:, None]
    expected = (between + between.T) / (2 * between.sum())
    assert coarse.edges.to_csr().toarray() == pytest.approx(expected, abs=1e-7)
    assert (coarsen(affinities(P), SERIAL).groups == groups).all()


def test_groups_without_edges_between_them_have_no_affinities_and_still_get_a_map():
    pairs = sparse.csr_array(sparse.kron(sparse.eye(1100), [[0, 1], [1, 0]]) / 2200)
    pairs.eliminate_zeros()
    coarse, groups = coarsen(affinities(pairs), SERIAL)
    assert (groups == np.arange(2200) // 2).all()
    assert coarse.edges.offsets[-1] == 0
    X = np.random.default_rng(0).random((2200, 3))
    Y = TSNE(random_state=0).fit_transform(X, affinities=pairs)
    assert_separates(Y, groups, X, whole=False)


def test_a_map_is_untangled_before_its_first_iteration(monkeypatch):
    X, maps = np.random.default_rng(0).random((6000, 2)) * [2, 1], []

    def keep(first, *others):
        maps.append(in_input_order(first.points, others[0].plain.order))
        return optimise(first, *others)

    monkeypatch.setattr("jitsne._pipeline.optimise", keep)
    TSNE(init="random", random_state=0).fit(X)
    assert spearmanr(pdist(X[:500]), pdist(maps[0][:500])).statistic > 0.5


def test_groups_with_only_a_faint_edge_between_them_get_a_map():
    weights = sparse.lil_array(sparse.kron(sparse.eye(3000), [[0, 1.0], [1, 0]]))
    weights[1, 2] = weights[2, 1] = 1e-37
    X = np.random.default_rng(0).random((6000, 3))
    Y = TSNE(random_state=0).fit_transform(X, affinities=weights.tocsr())
    assert_separates(Y, np.arange(6000) // 2, X, whole=False)
