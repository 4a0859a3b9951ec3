"""Data as users hold it gives the map of the plain array, and is left unchanged."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.neighbors import kneighbors_graph

from jitsne import TSNE, metrics

from ..support import assert_separates, clusters
from .paths import PATHS

SMALL = PATHS["pairs"]


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def unsorted_with_long_indices(X):
    flipped = sparse.csr_array(X[:, ::-1])
    matrix = sparse.csr_array(X.shape)
    matrix.data, matrix.indptr = flipped.data, flipped.indptr.astype(np.int64)
    matrix.indices = X.shape[1] - 1 - flipped.indices.astype(np.int64)
    return matrix


def with_repeated_entries(X):
    halves = sparse.coo_matrix(X / 2)
    places = np.tile(halves.row, 2), np.tile(halves.col, 2)
    return sparse.coo_matrix((np.tile(halves.data, 2), places), shape=X.shape)


def test_containers_give_the_same_map(path, tmp_path):
    X = path.clusters()[0]
    np.save(tmp_path / "X.npy", X)
    wanted = path.map(X)
    for kind, held in {
        "list": X.tolist(),
        "pandas": pd.DataFrame(X),
        "nullable": pd.DataFrame(X).astype("Float64"),
        "polars": pl.DataFrame(X),
        "objects": X.astype(object),
        "Fortran": np.asfortranarray(X),
        "strided": X.repeat(2, axis=1)[::-1].copy()[::-1, ::2],
        "big-endian": X.astype(">f8"),
        "read-only": read_only(X),
        "mapped": np.load(tmp_path / "X.npy", mmap_mode="r"),
        "masked": np.ma.masked_invalid(X),
    }.items():
        np.testing.assert_array_equal(path.map(held), wanted, err_msg=kind)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float16, np.longdouble])
def test_other_dtypes_separate(path, dtype):
    X, labels = path.clusters(30)
    X = np.hstack([X[:, :3].repeat(10, axis=1) > 7, X[:, 3:] > 0]).astype(dtype)
    path.assert_separates(X if dtype is bool else X * dtype(255), labels)


@pytest.mark.parametrize("width", [8, 3000], ids=["narrow", "wide"])
def test_sparse_rows_give_the_quality_of_dense_ones(path, width):
    X, labels = path.clusters()
    X[abs(X) < 0.3] = 0
    padding = sparse.csr_array((len(X), width - 8))
    Y = path.map(sparse.hstack([sparse.csr_array(X), padding]))
    assert_separates(Y, labels, rows=X)
    assert (
        metrics.neighbor_recall(X, Y) > metrics.neighbor_recall(X, path.map(X)) - 0.03
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_every_sparse_format_gives_one_map_and_is_unchanged(metric):
    X = np.pad(clusters(90)[0], [(0, 0), (0, 300)])
    wanted = SMALL.map(sparse.csr_array(X), metric=metric)
    formats = ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"]
    for held in [
        *(sparse.csr_matrix(X).asformat(name) for name in formats),
        unsorted_with_long_indices(X),
        with_repeated_entries(X),
    ]:
        before = copy.deepcopy(held)
        np.testing.assert_array_equal(SMALL.map(held, metric=metric), wanted)
        for part in {"data", "indices", "indptr"} & vars(before).keys():
            np.testing.assert_array_equal(getattr(held, part), getattr(before, part))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "precomputed"])
@pytest.mark.parametrize("method", ["auto", "exact"])
def test_no_array_of_the_caller_changes(method, metric, dtype):
    X = clusters(90)[0]
    init = X[:, :2].astype(dtype)
    X = (cdist(X, X) if metric == "precomputed" else X).astype(dtype)
    before = pickle.dumps((X, init))
    tsne = SMALL.fit(X, method=method, metric=metric, init=init)
    tsne.transform(X)
    assert pickle.dumps((X, init)) == before
    assert not np.shares_memory(tsne.embedding_, init)


def precomputed(X, kind):
    rng = np.random.default_rng(0)
    if kind == "asymmetric":
        return cdist(X, X) * rng.uniform(0.999, 1.001, (len(X), len(X)))
    if kind == "nonzero diagonal":
        return cdist(X, X) + 50 * np.eye(len(X))
    # The clusters are far apart, so each of these graphs has unconnected parts.
    graph = kneighbors_graph(X, 45, mode="distance", include_self=kind == "self-loops")
    return graph.maximum(graph.T) if kind == "unequal rows" else graph


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        (name, kind)
        for name in PATHS
        for kind in ("asymmetric", "nonzero diagonal") * (name != "cells")
        + ("graph", "self-loops", "unequal rows") * (name != "exact")
    ],
)
def test_precomputed_distances_give_the_quality_of_the_features(name, kind):
    path = PATHS[name]
    X, labels = path.clusters()
    init = 1e-5 * X[:, :2]
    Y = path.map(precomputed(X, kind), metric="precomputed", init=init)
    assert_separates(Y, labels, rows=X)
    usual = metrics.neighbor_recall(X, path.map(X, init=init))
    assert metrics.neighbor_recall(X, Y) > usual - 0.03


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_half_precision_rows_join_a_map_of_sparse_ones(metric):
    rows = sparse.random(120, 400, 0.05, "csr", random_state=0)
    new = (rows[:5].toarray() + 0.1).astype(np.float16)
    tsne = TSNE(metric=metric, max_iter=250).fit(rows)
    for method in tsne.transform, tsne.score_samples:
        np.testing.assert_array_equal(method(new), method(new.astype(np.float32)))
    assert len(tsne.partial_fit(new).embedding_) == 125
