"""The light and the heavy edges, and their attraction, against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from jitsne._affinities import Affinities, Edges, bundled
from jitsne._objectives import Objective, choose_formula
from jitsne._objectives.attraction import MutualAttraction
from jitsne._optimize.phase import Phase, Thrift
from jitsne._runtime.simd import LANES
from jitsne._runtime.threads import SERIAL

from .. import naive
from ..support import clusters, seeds
from .test_joint import affinities_of


def as_matrix(bundles):
    n, (first, *_, last) = len(bundles.units), bundles.offsets
    rows = bundles.rows.reshape(-1, LANES).repeat(np.diff(bundles.offsets) // LANES, 0)
    words = bundles.words[first:last].astype(int)
    roots, columns = np.divmod(words, 2**bundles.column_bits)
    weights = roots**2 * bundles.units[rows.ravel()]
    return sparse.csr_array((weights, (rows.ravel(), columns)), (n, n)).toarray()


def uneven(rng, n):
    """An affinity matrix with a hub, empty rows, and weights of any size."""
    weights = rng.lognormal(0, 2, (n, n)) * (rng.random((n, n)) < 3 / n)
    weights[0, : n // 2 + 1] = 1
    joint = (weights + weights.T) * (1 - np.eye(n))
    joint /= joint.sum()
    edges = Edges.of(sparse.csr_array(joint))
    return joint, Affinities.from_edges(edges, np.arange(n), SERIAL)


@given(seeds, st.integers(2, 300))
def test_a_typical_weight_is_a_rows_sum_over_its_perplexity(seed, n):
    joint, P = uneven(np.random.default_rng(seed), n)
    sums, logs = joint.sum(axis=1), joint * np.log(joint + (joint == 0))
    wanted = np.exp(logs.sum(axis=1) / (sums + (sums == 0))) * (sums > 0)
    np.testing.assert_allclose(P.typical, wanted, rtol=1e-4)
    assert P.entropy == pytest.approx(-logs.sum(), rel=1e-5)


def test_an_edge_is_light_only_if_it_is_so_at_both_ends(threads):
    P = affinities_of(clusters(1000)[0], 30, 91)
    joint, least = P.edges.to_csr().toarray(), np.float32(0.25) * P.typical
    light, heavy = map(as_matrix, bundled(P.edges, least, 0.5, 1000, threads))
    is_light = joint < np.minimum(least[:, None], least)
    total = 1 - 0.5 * joint[is_light].sum()
    assert 0.3 < (light > 0).sum() / (joint > 0).sum() < 0.9
    np.testing.assert_allclose(heavy, joint * ~is_light / total, rtol=1e-3)
    np.testing.assert_allclose(light, joint * is_light / 2 / total, 1e-2, 1e-11)


@given(seeds, st.integers(2, 600), st.integers(1, 3))
def test_together_they_give_the_attraction_and_its_stiffness(seed, n, dimensions):
    rng = np.random.default_rng(seed)
    (joint, P), Y = uneven(rng, n), rng.standard_normal((n, dimensions), np.float32)
    term = MutualAttraction(choose_formula("kl", 1, 1), P, SERIAL)
    phase = Phase(1, 1.0, 0.0, exaggeration=n, thrift=Thrift(0.5, 1.0, 1))
    gradient, stiffness = Objective([term.light, term]).evaluate(Y, phase).slope
    springs = 4 * n * joint * naive.similarities(Y)
    wanted = springs.sum(axis=1, keepdims=True) * Y - springs @ Y
    assert naive.relative_error(gradient, wanted) < 1e-3
    assert naive.relative_error(stiffness, springs.sum(axis=1)) < 1e-3
