import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from jitsne._affinities import Affinities, Edges, draw_sample
from jitsne._objectives.attraction import SampledAttraction
from jitsne._objectives.forces.pair_kernels import student
from jitsne._runtime.simd import LANES
from jitsne._runtime.threads import SERIAL

from .. import naive
from ..support import clusters, seeds
from .test_joint import affinities_of


def sampled_matrix(edges, threads=SERIAL, chances=None):
    sample, n = draw_sample(edges, threads, chances), len(edges.offsets) - 1
    rows = sample.rows.reshape(-1, LANES).repeat(np.diff(sample.offsets) // LANES, 0)
    roots, columns = np.divmod(sample.words.astype(int), 2**sample.column_bits)
    S = sparse.csr_array((roots**2 * sample.unit, (rows.ravel(), columns)), (n, n))
    S.eliminate_zeros()
    return S


def test_is_symmetric_small_and_fair(threads):
    X = clusters(3000)[0]
    affinities = affinities_of(X, 30, 91)
    P, S = affinities.to_csr(), sampled_matrix(affinities.edges, threads)
    assert S.nnz < P.nnz / 3
    assert abs(S - S.T).max() == 0
    # Long edges are the light ones, so this would fall if those were just dropped.
    lengths = cdist(X, X, "sqeuclidean")
    assert (S * lengths).sum() == pytest.approx((P * lengths).sum(), 0.01)
    assert S.sum() == pytest.approx(1, 0.01)
    heavy = (P > 0.1 / 6000).nonzero()
    np.testing.assert_allclose(S[heavy], P[heavy], rtol=1e-3)


def test_a_row_whose_neighbours_all_tie_keeps_its_share():
    S = sampled_matrix(affinities_of(np.zeros((2000, 2)), 30, 91).edges)
    assert 0.5 < 2000 * S.sum(axis=1).min() < 2000 * S.sum(axis=1).max() < 1.5


def test_grows_with_the_perplexity_but_more_slowly():
    X = clusters(2000)[0]
    low, high = (
        sampled_matrix(affinities_of(X, perplexity, 3 * perplexity).edges).nnz
        for perplexity in (30, 300)
    )
    assert 2 * low < high < 6 * low


@given(seeds, st.integers(2, 600), st.integers(1, 3))
def test_its_attraction_matches_numpy_with_hubs_and_empty_rows(seed, n, dimensions):
    rng = np.random.default_rng(seed)
    weights = rng.lognormal(0, 2, (n, n)) * (rng.random((n, n)) < 3 / n)
    weights[0, : n // 2 + 1] = 1
    joint = (weights + weights.T) * (1 - np.eye(n))
    edges = Edges.of(sparse.csr_array(joint / joint.sum()))
    Y, base = rng.normal(size=(2, n, dimensions)).astype(np.float32)
    out = np.empty_like(Y)
    term = SampledAttraction(student(1), Affinities(edges, np.arange(n), 0), SERIAL)
    SERIAL.play([term.stage(Y, n, base, out)])
    springs = n * sampled_matrix(edges).toarray() * naive.similarities(Y)
    wanted = base + springs.sum(axis=1, keepdims=True) * Y - springs @ Y
    np.testing.assert_allclose(out, wanted, atol=1e-4, rtol=1e-4)


def test_light_rows_keep_their_edges_when_drawn_by_other_weights():
    even = affinities_of(clusters(3000)[0], 30, 91).edges
    factors = np.where(even.columns % 2, 0.05, 1.95).astype("f")
    uneven = even._replace(weights=even.weights * factors)
    S = sampled_matrix(uneven, chances=even.weights)
    expected = sampled_matrix(even) * np.resize([1.95, 0.05], 3000)
    assert S.nnz == expected.nnz
    assert abs(S - expected).sum() < 0.002
