"""The factors of labels and density, against dense NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

from jitsne import affinity_matrix
from jitsne._affinities import Edges
from jitsne._affinities.reweighting import by_density, by_labels
from jitsne._affinities.targets import target_vectors
from jitsne._input.labels import Targets
from jitsne._neighbors import Copies
from jitsne._runtime.threads import SERIAL

from ..support import clusters, seeds

X, KINDS = clusters(120)
P = affinity_matrix(X, 8)
EDGES, DENSE, ORDER = Edges.of(P), P.toarray().astype(float), np.arange(120)


@given(seeds, st.floats(0.01, 1))
def test_labels_weaken_unlike_edges_and_each_end_restores_its_half(seed, supervision):
    vectors = np.random.default_rng(seed).random((120, 2)).astype("f")
    vectors[::7] = np.nan
    unlikeness = np.nan_to_num(cdist(vectors, vectors, "sqeuclidean")).clip(max=1)
    weak = DENSE * 1e-4 ** (supervision * unlikeness)
    restored = weak * (DENSE.sum(axis=1) / weak.sum(axis=1))[:, None]
    expected = 0.9 * (restored + restored.T) / 2 + 0.1 * DENSE
    found = by_labels(EDGES, vectors, supervision, SERIAL).to_csr().toarray()
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-12)


def test_density_multiplies_each_edge_by_a_power_of_its_radii():
    radii = np.array([1.0, 2, 4])[KINDS]
    z = (np.log(radii) - np.log(2)) / np.log(radii).std()
    expected = DENSE * np.exp(-1.3 * (z[:, None] + z) / 2)
    found = by_density(EDGES, 1e-20 * radii, 1, SERIAL).to_csr().toarray()
    np.testing.assert_allclose(found, expected / expected.sum(), rtol=1e-4, atol=1e-12)


def test_the_noise_of_even_radii_is_not_blown_up():
    radii = 1 + 1e-4 * np.random.default_rng(0).random(120)
    found = by_density(EDGES, radii, 1, SERIAL).to_csr().toarray()
    np.testing.assert_allclose(found, DENSE, rtol=0.01, atol=1e-12)


@pytest.mark.parametrize("count", [3, 120])
def test_different_classes_are_wholly_unlike_however_many_they_are(count):
    labels = Targets((ORDER % count).astype(float), list(range(count)))
    vectors = target_vectors(labels, Copies(len(ORDER)), EDGES, ORDER, SERIAL)
    assert (pdist(vectors[:count], "sqeuclidean") > 0.999).mean() > 0.99


def test_known_labels_spread_within_their_clusters_and_no_further():
    values = np.where((ORDER < 30) & (KINDS < 2), KINDS, np.nan)
    apart = P.multiply(KINDS[:, None] == KINDS).tocsr()
    vectors = target_vectors(
        Targets(values, [0, 1]), Copies(len(ORDER)), Edges.of(apart), ORDER, SERIAL
    )
    expected = np.array([[1, 0], [0, 1], [np.nan] * 2])[KINDS] * 0.5**0.5
    np.testing.assert_allclose(vectors, expected, atol=1e-6)


def test_copies_share_the_labels_that_any_of_them_has():
    copies = Copies.of(np.r_[ORDER, 0, 1])
    values = np.r_[np.nan, KINDS[1:], 2, 0]
    vectors = target_vectors(Targets(values, [0, 1, 2]), copies, EDGES, ORDER, SERIAL)
    np.testing.assert_allclose(vectors[:2] * 2**0.5, [[0, 0, 1], [0.5, 0.5, 0]], 1e-6)
