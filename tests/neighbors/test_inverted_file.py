import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from jitsne._input import checked_input
from jitsne._neighbors import build_search
from jitsne._runtime.threads import SERIAL

from ..support import clusters, scan_search, seeds


def recall(X, found, metric="euclidean"):
    """Of a sample of the rows. A tie counts as a hit."""
    rows = np.random.default_rng(1).permutation(len(X))[:300]
    distances, k = cdist(X[rows], X, metric), found.indices.shape[1]
    limits = np.partition(distances, k, axis=1)[:, [k]]
    reached = np.take_along_axis(distances, found.indices[rows], axis=1)
    assert np.diff(np.sort(found.indices, axis=1), axis=1).all()
    return (reached <= limits * (1 + 1e-5) + 1e-9).mean()


def made(kind, n, rng):
    X = clusters(n, 20, count=15, seed=rng.integers(99))[0]
    return {
        "clusters": X,
        "sorted": X[X[:, 0].argsort()],
        "noise": rng.normal(size=(n, 40)),
        "binary": (X[:, :10] > 0.5) + 1.0,
        "copies": X[rng.integers(30, size=n)],
        "outlier": np.vstack([X[1:], X[:1] * 1e12]),
        "heavy tails": rng.standard_cauchy((n, 6)),
    }[kind]


KINDS = ["clusters", "sorted", "noise", "binary", "copies", "outlier", "heavy tails"]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.heavy
def test_holds_its_recall_where_it_is_the_default(kind, metric, threads):
    X = made(kind, 21_000, np.random.default_rng(0))
    search = build_search(checked_input(X, metric), 31, "auto", threads)
    assert recall(X, search.nearest(None, 31, threads), metric) >= 0.95
    if kind in ("clusters", "sorted", "outlier"):  # It scans a small part of them.
        assert search.cells.probes < 0.15 * search.cells.count


@settings(max_examples=20)
@given(st.sampled_from(KINDS), st.integers(40, 1500), st.integers(1, 35), seeds)
def test_holds_its_recall_at_any_size(kind, n, k, seed):
    X = made(kind, n, np.random.default_rng(seed))
    found = scan_search(X, "euclidean", k, "cells").nearest(None, k, SERIAL)
    assert recall(X, found) >= 0.95


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev"])
@pytest.mark.parametrize("kind", ["clusters", "heavy tails", "binary"])
def test_holds_its_recall_under_other_norms(kind, metric):
    X = made(kind, 3000, np.random.default_rng(0))
    found = scan_search(X, metric, 15, "cells").nearest(None, 15, SERIAL)
    assert recall(X, found, metric.replace("manhattan", "cityblock")) >= 0.95


@pytest.mark.heavy
def test_exact_search_probes_nothing(threads):
    X = made("clusters", 21_000, np.random.default_rng(0))
    search = build_search(checked_input(X), 31, "exact", threads)
    assert recall(X, search.nearest(None, 31, threads)) == 1


@pytest.mark.heavy
def test_copies_of_one_row_do_not_lower_the_recall_of_the_others():
    X = np.random.default_rng(0).normal(size=(2000, 10))
    padded = np.vstack([X, np.full((18_000, 10), 9.0)])
    found = scan_search(padded, "euclidean", 30, "cells").nearest(X, 31, SERIAL)
    assert recall(X, found._replace(indices=found.indices[:, 1:])) > 0.95


@pytest.mark.parametrize(
    ("metric", "wrap"),
    [
        ("euclidean", sparse.csr_array),
        ("cosine", sparse.csr_array),
        ("jaccard", sparse.csr_array),
        ("jaccard", np.asarray),
        ("hamming", np.asarray),
    ],
)
@pytest.mark.heavy
def test_counts_and_bits_are_found_in_a_few_cells(metric, wrap):
    rng = np.random.default_rng(0)
    X = rng.poisson(rng.lognormal(-3, 1.5, (12, 400))[np.arange(4000) % 12])
    X = X if metric in ("euclidean", "cosine") else X > 0
    search = scan_search(wrap(X), metric, 20, "cells")
    found = search.nearest(None, 20, SERIAL)
    assert search.cells.probes <= 0.3 * search.cells.count
    assert recall(X, found, metric) >= 0.95
    some = search.nearest(wrap(X[7:40]), 21, SERIAL).distances
    np.testing.assert_array_equal(some[:, 1:], found.distances[7:40])
