"""The search of wide rows in bytes, against plain distances in float64."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

from jitsne._input import Metric, checked_input
from jitsne._neighbors import Purpose, build_search
from jitsne._neighbors.distances import BYTE_BOUND, BYTE_SQUARES
from jitsne._neighbors.geometry import Geometry
from jitsne._neighbors.inverted_file import index
from jitsne._neighbors.stores import layout
from jitsne._neighbors.stores.points import Points
from jitsne._neighbors.stores.reranking import Reranked
from jitsne._neighbors.stores.tiles import pack_tiles
from jitsne._runtime.threads import SERIAL

from ..support import scan_search, seeds
from .test_inverted_file import recall

N, WIDTH, K = 4000, 130, 15


@pytest.fixture(autouse=True)
def _bytes_for_few_rows(monkeypatch):
    monkeypatch.setattr(layout, "_FLOAT_WORK", 0)


def made(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, 12)) @ rng.normal(size=(12, WIDTH)) / 3
    X += 0.3 * rng.normal(size=X.shape)
    if kind == "a wide column":
        X[:, 0] *= 10
    elif kind == "a huge column":
        X[:, 0] *= 1e4
    elif kind == "far rows":
        X[:5] *= 1e9
    elif kind == "heavy tails":
        X *= rng.standard_t(1.5, X.shape)
    elif kind == "uneven lengths":
        X *= rng.lognormal(0, 2, (N, 1))
    elif kind == "a tight group":
        X[:200] = X[0] + 1e-3 * X[:200]
    elif kind == "far groups":
        X += 300 * rng.normal(size=(2, WIDTH))[np.arange(N) % 2]
    elif kind == "copies":
        X[:400] = X[np.arange(400) % 4]
    return X.astype(np.float32)


# Bytes must serve the Euclidean search of the first kinds, and may serve the others.
IN_BYTES = ["plain", "a wide column", "far rows", "copies", "a tight group"]
HARD = ["a huge column", "heavy tails", "uneven lengths", "far groups"]


@pytest.mark.parametrize("method", ["auto", "cells", "exact"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", IN_BYTES + HARD)
@pytest.mark.heavy
def test_no_kind_of_row_costs_recall(kind, metric, method):
    X = made(kind)
    search = scan_search(X, metric, K, method)
    if kind in IN_BYTES and (metric, method) == ("euclidean", "auto"):
        assert isinstance(search.store, Reranked)
    found = search.nearest(X[:200], K, SERIAL)
    distances = cdist(X[:200], X, metric)
    reached = np.take_along_axis(distances, found.indices, axis=1)
    np.testing.assert_allclose(found.distances * found.unit, reached, 1e-3, 1e-12)
    hits = reached <= np.sort(distances, axis=1)[:, [K - 1]] * (1 + 1e-4) + 1e-12
    assert hits.mean() >= {"auto": 0.995, "cells": 0.95, "exact": 1}[method]


@pytest.mark.parametrize("distance", [BYTE_SQUARES, BYTE_BOUND], ids=["fast", "exact"])
def test_a_query_lengthens_its_own_list_where_bytes_are_too_coarse(distance):
    X = made("plain")
    X[:300] = X[0] + 1e-3 * X[:300]
    points = Points(X, Geometry(X, Metric("euclidean", {})), SERIAL)
    tiles = pack_tiles(distance, points.read, np.arange(N), np.r_[N], SERIAL)
    store, queries = Reranked(tiles, points, 1.2), points.read(np.arange(280, 320))
    found, wanted = store.scan(queries, K)[0], cdist(X[280:320], X).argsort()[:, :K]
    assert (found == wanted).mean() > 0.97
    np.testing.assert_array_equal(store.scan(queries[15:25], K)[0], found[15:25])


@given(seeds, st.integers(1, 3000), st.sampled_from([0.5, 2, 100]))
def test_the_bound_of_bytes_is_below_the_distance_and_near_it(seed, width, tails):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(tails, (40, width)).clip(-1e6, 1e6).astype(np.float32)
    X[0], X[1], X[2], X[3] = 0, 1, -1, X[4]
    tiles = pack_tiles(BYTE_BOUND, X.__getitem__, np.arange(40), np.r_[40], SERIAL)
    rows, bounds = tiles.scan(X, 40)
    true = np.take_along_axis(cdist(X, X), rows, axis=1)
    lengths = np.linalg.norm(X, axis=1)
    assert (np.sqrt(bounds) <= true).all()
    slack = 0.02 * np.sqrt(width) * (lengths[:, None] + lengths[rows])
    assert (np.sqrt(bounds) >= true - slack).all()


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])
@pytest.mark.parametrize(
    ("hold", "is_shared"),
    [
        (np.float32, True),
        (np.uint8, True),
        (lambda X: X + 1e9, True),
        (np.float16, True),
        (np.asfortranarray, False),
        (sparse.csr_array, False),
        (lambda X: X * 1e-200, False),
    ],
)
def test_points_are_read_as_the_geometry_makes_them(hold, is_shared, metric):
    X = np.random.default_rng(0).integers(9, size=(50, 37)) * 1.0
    X[3] = 0
    X, rows = hold(X), np.arange(50)[::-1]
    geometry = Geometry(X, Metric(metric, {}))
    points, wanted = Points(X, geometry, SERIAL), geometry.points(X)
    np.testing.assert_allclose(points.read(rows), wanted[rows], atol=1e-6)
    squared = points.squared_distances(wanted, np.tile(rows, (50, 1)))
    plain = cdist(wanted, wanted[rows], "sqeuclidean")
    np.testing.assert_allclose(squared, plain, rtol=1e-5, atol=1e-5)
    if is_shared and metric != "correlation":
        assert points._whole is None or np.shares_memory(points._whole.values, X)


@pytest.mark.parametrize("kind", ["plain", "ties", "hubs"])
@pytest.mark.parametrize("width", [WIDTH, 40], ids=["bytes", "floats"])
def test_rows_that_serve_each_other_need_fewer_probes(
    kind, width, monkeypatch, threads
):
    monkeypatch.setattr(index, "_SYMMETRIC_WORK", 0)
    monkeypatch.setattr(index, "_MOST_SYMMETRIC_SHARE", 0.9)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, 20)) @ rng.normal(size=(20, width))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    if kind == "ties":
        X[2000:], X[3700:] = X[rng.integers(2000, size=2000)], X[0]
    elif kind == "hubs":
        X[:8] = 0
    X = X.astype(np.float32)
    search = scan_search(X, "euclidean", K, "cells")
    assert search.cells.symmetric_probes < (search.cells.probes or search.cells.count)
    found = search.nearest(None, K, threads)
    assert recall(X, found) >= 0.95
    assert (found.indices != np.arange(N)[:, None]).all()
    np.testing.assert_array_equal(
        search.nearest(None, K, SERIAL).indices, found.indices
    )


@pytest.mark.parametrize("kind", IN_BYTES + HARD)
@pytest.mark.heavy
def test_a_map_trusts_bytes_only_where_they_are_fine_enough(kind, threads):
    X = made(kind)
    X[-50:] = X[-100:-50] * np.float32(1.01)
    search = build_search(checked_input(X), K, "auto", threads, Purpose.MAP)
    found = search.nearest(None, K, threads)
    true = np.linalg.norm(X[:, None].astype(float) - X[found.indices], axis=2)
    errors = np.abs(found.distances * found.unit - true) / (true + 1e-30)
    assert errors.max() < 0.04
    assert recall(X, found) > 0.93
    if kind == "plain":  # Most rows were spared the reading of their floats.
        assert np.median(errors) > 1e-4
