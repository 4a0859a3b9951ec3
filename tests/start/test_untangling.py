"""The coarse graph, and the start that a large map gets from it."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

from jitsne import TSNE, affinity_matrix
from jitsne._affinities import Edges, in_input_order
from jitsne._affinities.coarse import coarsen
from jitsne._optimize.schedule import Schedule, Tuning
from jitsne._pipeline import optimise
from jitsne._runtime.threads import SERIAL, start_threads


def test_groups_stay_within_clusters_and_their_edges_are_the_sums_of_their_rows():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [300, 288, 12])
    X = rng.normal(size=(600, 4)) + 1000 * labels[:, None]
    P = affinity_matrix(X, perplexity=3)
    coarse, seeds, groups = coarsen(Edges.of(P), 39, SERIAL)
    assert (groups[seeds] == np.arange(39)).all()
    assert (groups[labels == 2] == -1).all(), "no seed lies in the smallest cluster"
    assert (labels[seeds[groups]] == labels)[labels < 2].all()

    coarse, seeds, groups = coarsen(Edges.of(P), 100, SERIAL)  # It reads all edges.
    members = (groups[:, None] == np.arange(100)).astype(float)
    between = members.T @ P.toarray() @ members * (1 - np.eye(100))
    between /= np.maximum(between.sum(axis=1), between.sum() / 100)[:, None]
    expected = (between + between.T) / (2 * between.sum())
    assert coarse.edges.to_csr().toarray() == pytest.approx(expected, abs=1e-8)

    with start_threads(3) as threads:
        assert (coarsen(Edges.of(P), 100, threads).groups == groups).all()


def test_groups_without_edges_between_them_have_no_affinities():
    pairs = sparse.csr_array(np.kron(np.eye(4), [[0, 1], [1, 0]]) / 8)
    coarse, _, groups = coarsen(Edges.of(pairs), 4, SERIAL)
    assert groups.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert coarse.edges.offsets[-1] == 0


def test_a_large_map_is_untangled_before_its_first_iteration(monkeypatch):
    X = np.random.default_rng(0).random((6000, 2)) * [2, 1]

    def first_map():
        maps = []

        def keep(first, *others):
            maps.append(in_input_order(first.points, others[0].plain.order))
            return optimise(first, *others)

        monkeypatch.setattr("jitsne._pipeline.optimise", keep)
        TSNE(init="random", random_state=0).fit(X)
        return spearmanr(pdist(X[:500]), pdist(maps[0][:500])).statistic

    assert first_map() < 0.2
    defaults = (*Schedule.__new__.__defaults__[:-1], Tuning(untangling_from=5000))
    monkeypatch.setattr(Schedule.__new__, "__defaults__", defaults)
    assert first_map() > 0.5
