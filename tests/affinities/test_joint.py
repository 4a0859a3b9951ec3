from contextlib import closing
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from jitsne._affinities import (
    Affinities,
    drain_to_joint,
    gaussian_weights,
    symmetrizing,
)
from jitsne._input import checked_input
from jitsne._neighbors import find_neighbors
from jitsne._runtime.threads import SERIAL, Threads

from .. import naive
from ..support import clusters, seeds


def affinities_of(X, perplexity, k, threads=SERIAL):
    neighbors = find_neighbors(checked_input(X), k, "exact", 0, threads)
    return drain_to_joint(gaussian_weights(neighbors, (perplexity,), threads), threads)


@pytest.mark.parametrize("few_edges", [0, 10**6], ids=["kernels", "scipy"])
@given(seeds, st.integers(5, 120), st.integers(3, 50))
def test_matches_the_dense_formula(few_edges, seed, n, k):
    X, k = np.random.default_rng(seed).normal(size=(n, 4)), min(k, n - 1)
    with patch.object(symmetrizing, "FEW_EDGES", few_edges):
        affinities = affinities_of(X, k / 2, k)
    P = naive.joint(X, k / 2, k)
    np.testing.assert_allclose(affinities.to_csr().toarray(), P, atol=1e-4 / n)
    assert affinities.entropy == pytest.approx(
        np.log(naive.perplexity_of(P.ravel())), 1e-4
    )


def test_renumbered_rows_give_the_same_matrix_on_any_threads(monkeypatch):
    X = clusters(6000)[0]
    monkeypatch.setattr(symmetrizing, "FEW_EDGES", 0)
    with closing(Threads(5)) as threads:
        shared = affinities_of(X, 10, 31, threads)
    alone = affinities_of(X, 10, 31)
    assert all(map(np.array_equal, shared.edges, alone.edges))
    assert sorted(alone.order) == list(range(6000)) != list(alone.order)
    P = alone.to_csr()
    assert abs(P - P.T).max() == 0
    rows, columns = P.nonzero()
    assert (rows % 3 == columns % 3).all()  # Each edge stays within its cluster.


def test_many_steps_and_slabs_give_the_matrix_of_one(monkeypatch):
    X = clusters(500)[0]
    monkeypatch.setattr(symmetrizing, "FEW_EDGES", 0)
    wanted = affinities_of(X, 10, 31)
    monkeypatch.setattr(symmetrizing, "_EDGES_PER_STEP", 700)
    monkeypatch.setattr(symmetrizing, "_EDGES_PER_SLAB", 900)
    with closing(Threads(3)) as threads:
        found = affinities_of(X, 10, 31, threads)
    assert all(map(np.array_equal, found.edges, wanted.edges))


def test_copies_share_the_load():
    P = affinities_of(np.zeros((2000, 2)), 5, 16).to_csr()
    np.testing.assert_allclose(P.sum(axis=1), 1 / 2000, rtol=1e-4)


@pytest.mark.parametrize("n", [200, 6000])
def test_a_plain_matrix_survives_the_round_trip_in_input_order(n, threads):
    own = affinities_of(clusters(n)[0], 10, 31)
    P = own.to_csr()
    again = Affinities.from_csr(P, threads)
    assert (again.order == np.arange(n)).all() == (n == 200)
    assert abs(again.to_csr() - P).max() < 1e-6 * P.max()
    assert again.entropy == pytest.approx(own.entropy, rel=1e-6)


@given(seeds, st.integers(2, 40))
def test_any_weights_become_symmetric_and_sum_to_one(seed, n):
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 9, (n, n)) * (rng.random((n, n)) < 0.1)
    weights[np.arange(n), np.arange(n) - 1] = 3
    wanted = (weights + weights.T) * (1 - np.eye(n))
    found = Affinities.from_csr(sparse.csr_array(weights), SERIAL).to_csr()
    np.testing.assert_allclose(found.toarray(), wanted / wanted.sum(), rtol=1e-6)
