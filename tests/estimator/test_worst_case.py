"""The exceptions that people read in a map, the lone dot and the split cluster."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, make_blobs

from benchmarks.quality import (
    farthest,
    is_torn,
    misplaced_count,
    stray_count,
    true_neighbors,
)
from jitsne import TSNE
from jitsne._affinities import Edges
from jitsne._optimize.continuing import phases_for
from jitsne._pipeline import optimising
from jitsne._pipeline.strays import gather_strays


@pytest.mark.parametrize(
    ("rows", "count", "seed"),
    [
        (1000, 200, 0),
        (10_000, 200, 0),
        (20_000, 100, 0),
        (21_000, 600, 1),
        (110_000, 2000, 0),
        (110_000, 2000, 1),
    ],
)
def test_no_row_is_thrown_out_of_a_well_separated_cluster(rows, count, seed):
    X, labels = make_blobs(rows, 30, centers=count, random_state=seed)
    Y = TSNE(random_state=seed).fit_transform(X)
    assert misplaced_count(Y, labels) == 0
    assert farthest(Y) < 1.5


def overlapping_sheets(n, rng):
    """Ten clusters in 30 dimensions, which the first two principal axes don't part."""
    labels, axes = np.arange(n) % 10, rng.normal(size=(10, 5, 30))
    within = np.einsum("ni,nij->nj", rng.normal(size=(n, 5)), axes[labels])
    return 1.1 * rng.normal(size=(10, 30))[labels] + within, labels


@pytest.mark.parametrize("global_structure", [0, 0.5])
def test_clusters_that_overlap_at_the_start_end_whole(global_structure):
    torn = 0
    for seed in range(8):
        X, labels = overlapping_sheets(8000, np.random.default_rng(seed))
        tsne = TSNE(global_structure=global_structure, random_state=seed)
        torn += is_torn(tsne.fit_transform(X), labels)
    assert torn == 0


@pytest.mark.parametrize("seed", range(4))
def test_the_digits_in_any_order_have_no_stray_and_no_far_row(seed):
    X = np.random.default_rng(seed).permutation(load_digits().data)
    Y = TSNE(random_state=seed).fit_transform(X)
    assert stray_count(Y, true_neighbors(X)) == 0
    assert farthest(Y) < 1.5


def test_the_measures_see_a_stray_a_far_row_and_a_torn_cluster():
    Y, labels = make_blobs(600, centers=[[0, 0], [30, 0], [0, 30]], random_state=0)
    true = true_neighbors(Y)
    thrown, torn = Y.copy(), Y + np.outer((Y[:, 0] < 0) & (labels == 0), [-20, 0])
    thrown[labels.argmin()] = 90, 0
    assert (stray_count(Y, true), stray_count(thrown, true)) == (0, 1)
    assert (misplaced_count(Y, labels), misplaced_count(thrown, labels)) == (0, 1)
    assert (is_torn(Y, labels), is_torn(torn, labels)) == (False, True)
    assert farthest(Y) < 1.5 < farthest(thrown)


def test_a_row_that_is_near_none_of_its_neighbours_goes_to_the_heaviest(threads):
    chain = sparse.diags_array([np.arange(1.0, 200)], offsets=[1], shape=(200, 200))
    Y = np.c_[np.arange(200), np.zeros(200)].astype(np.float32)
    Y[[50, 120], 1] = 100, 5
    wanted = Y.copy()
    wanted[50] = 50.99, 1
    gather_strays(Edges.of(sparse.csr_array(chain + chain.T)), threads, Y)
    np.testing.assert_allclose(Y, wanted, rtol=1e-6)


def test_a_fit_gathers_a_row_that_the_growth_has_left_in_a_gap(monkeypatch):
    def phases_with_a_stray(*arguments):
        *phases, settling = phases_for(*arguments)
        throwing = settling._replace(iterations=1, prepare=throw)
        return [*phases, throwing, settling._replace(iterations=1)]

    def throw(points):
        points[0] = 3 * abs(points).max()

    monkeypatch.setattr(optimising, "phases_for", phases_with_a_stray)
    assert farthest(TSNE(random_state=0).fit_transform(load_digits().data)) < 1.5
