import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from jitsne._input import checked_input
from jitsne._neighbors import build_search
from jitsne._neighbors.inverted_file import quantiser
from jitsne._neighbors.inverted_file.audit import Goal
from jitsne._neighbors.stores.layout import Layout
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


@pytest.mark.parametrize("kind", ["clusters", "sorted", "copies", "heavy tails"])
@pytest.mark.parametrize("width", [0, 130])
@pytest.mark.heavy
def test_regions_of_many_cells_hold_the_recall(kind, width, monkeypatch, threads):
    monkeypatch.setattr(Layout, "cell_count", lambda _, n: n // 12)
    k_means, counts = quantiser._k_means, []
    monkeypatch.setattr(
        quantiser, "_k_means", lambda *given: counts.append(given[2]) or k_means(*given)
    )
    rng = np.random.default_rng(0)
    X = made(kind, 15_000, rng)[:, :6]
    X = X @ rng.normal(size=(6, width)) if width else X
    search = scan_search(X, "euclidean", 10, "cells", threads)
    found = search.nearest(None, 10, threads)
    assert recall(X, found) >= 0.95
    again = scan_search(X, "euclidean", 10, "cells").nearest(None, 10, SERIAL)
    np.testing.assert_array_equal(again.indices, found.indices)
    new = search.nearest(X, 11, threads)
    assert recall(X, new._replace(indices=new.indices[:, 1:])) >= 0.95
    if kind == "clusters":  # A row chooses its probes among few of the cells.
        assert search.cells._around.shape[1] < search.cells.count / 5
        assert max(counts) < search.cells.count / 5  # So it does in k-means.


def test_all_threads_divide_a_region_that_holds_most_rows(monkeypatch, threads):
    # On one thread it would be a single chunk, for which Ctrl-C must wait.
    monkeypatch.setattr(Layout, "cell_count", lambda _, n: n // 5)
    k_means, alone = quantiser._k_means, []

    def watched(layout, rows, count, pool):
        alone.append(len(rows) * (pool is SERIAL))
        return k_means(layout, rows, count, pool)

    monkeypatch.setattr(quantiser, "_k_means", watched)
    X = clusters(6000)[0]
    X[:4000] = X[0]
    cells = scan_search(X, "euclidean", 10, "cells", threads).cells
    assert 0 < max(alone) < 2000
    again = scan_search(X, "euclidean", 10, "cells").cells
    np.testing.assert_array_equal(again.homes, cells.homes)


def test_cells_stop_growing_so_that_a_query_does():
    layout = Layout(None, None, None, False)
    assert {n // layout.cell_count(n) for n in (10**6, 10**7, 10**8)} <= {179, 180}


def test_the_goal_of_a_map_forgives_far_neighbours_and_not_near_ones():
    by_count, by_affinity = (Goal.of(10**4, 31, kind) for kind in (False, True))
    far, near = np.zeros((2, 100, 31), int)
    far[:, -2:], near[:50, 0] = 40, 40
    assert (by_count.probes(far), by_affinity.probes(near)) == (41, 41)
    assert by_affinity.probes(far) < 10
