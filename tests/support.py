"""Data and checks that many tests share."""

import os
import subprocess
import sys
import textwrap
from contextlib import suppress
from pathlib import Path

import numpy as np
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from jitsne import metrics
from jitsne._input import Metric, Rows
from jitsne._neighbors.geometry import Geometry
from jitsne._neighbors.inverted_file.audit import Goal
from jitsne._neighbors.inverted_file.index import InvertedFile
from jitsne._neighbors.scanning import ScanSearch
from jitsne._neighbors.stores.layout import byte_layout, plain_layout
from jitsne._neighbors.stores.reranking import CoarseBytesError
from jitsne._runtime.threads import SERIAL

ROOT = Path(__file__).parents[1]
# Given no address, Dask's scheduler would still serve HTTP on a fixed port.
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
seeds = st.integers(0, 2**32 - 1)


def clusters(n, n_features=8, seed=0, count=3):
    """Well separated in distance and in direction."""
    labels = np.arange(n) % count
    rng = np.random.default_rng(seed)
    return 15 * np.eye(n_features)[labels] + rng.normal(size=(n, n_features)), labels


def scan_search(X, metric, k, method, threads=SERIAL):
    """Our own scan of X as it is stored, even where another search would be chosen.

    `method` is "exact", "auto" to scan all rows, or "cells" for an inverted file.
    """
    geometry = Geometry(X, Metric(metric, {}), sparse.issparse(X))
    n, is_exact = X.shape[0], method == "exact"

    def search_in(layout):
        goal = Goal.of(n, k, by_affinity=False)
        cells = InvertedFile(layout, n, k, goal, threads) if method == "cells" else None
        return ScanSearch(Rows(X), geometry, layout, cells, is_exact, threads)

    if layout := byte_layout(X, geometry, k, is_exact, False, threads):
        with suppress(CoarseBytesError):
            return search_in(layout)
    return search_in(plain_layout(X, geometry))


def assert_unfolded(Y):
    """Most of the map has left its start, which is 1e-4 wide, and has not collapsed."""
    assert np.isfinite(Y).all()
    assert np.median(np.linalg.norm(Y - np.median(Y, axis=0), axis=1)) > 0.1


def sampled_recall(X, Y, k=10):
    """The share of their k nearest rows that about 300 rows keep in the map."""
    some = slice(None, None, len(X) // 300 + 1)
    true, mapped = (KDTree(Z).query(Z[some], k + 1)[1][:, 1:] for Z in (X, Y))
    return (true[:, :, None] == mapped[:, None]).sum() / true.size


def principal_components(X, count):
    centred = X - X.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, -count:]
    return np.pad(centred @ axes, [(0, 0), (0, count - axes.shape[1])])


def assert_beats_pca(Y, X, k=10):
    """The map keeps far more of the neighbours in X than the PCA start, at any size."""
    k, start = min(k, len(X) // 25), principal_components(X, Y.shape[1])
    # Any map keeps most of a tiny cluster's ten nearest, hence the lower k.
    assert sampled_recall(X, Y, k) > 1.3 * sampled_recall(X, start, k)


def assert_loses_less_than_pca(Y, X, perplexity=10):
    """For rows so few or so flat that PCA keeps their neighbours too."""
    start = principal_components(X, Y.shape[1])
    perplexity = min(perplexity, len(X) / 3.5)

    def least_loss(points):
        unit = points / radius(points)
        scaled = (unit * 2.0**power for power in range(0, 9, 1 + len(X) // 5000))
        return min(metrics.kl_divergence(X, Z, perplexity=perplexity) for Z in scaled)

    assert least_loss(Y) < 0.95 * least_loss(start)


def _separates(Y, labels, whole, k):
    k = min(k, np.bincount(labels).min() - 1)
    near = KDTree(Y).query(Y, k + 1)[1]
    if (labels[near] == labels[:, None]).mean() <= 0.99:
        return False
    centres = [np.median(Y[labels == label], axis=0) for label in np.unique(labels)]
    return not whole or (cdist(Y, centres).argmin(axis=1) == labels).mean() > 0.9


def assert_separates(Y, labels, rows, whole=True, k=5, beats=assert_beats_pca):
    """Points lie among their own kind, and if `whole` each kind is one piece.

    The PCA of the `rows` never passes: where it does that too, the map must beat it.
    """
    assert_unfolded(Y)
    assert _separates(Y, labels, whole, k)
    rows = np.asarray(rows.toarray() if sparse.issparse(rows) else rows, float)
    if _separates(principal_components(rows, Y.shape[1]), labels, whole, k):
        beats(Y, rows)


def radius(Y):
    return np.sqrt(Y.var(axis=0).sum())


def moved(before, after):
    """The median distance that a row moves, over the map's root-mean-square radius."""
    return np.median(np.linalg.norm(after - before, axis=1)) / radius(before)


def moved_but_for_size(before, after):
    """`moved`, once `after` is shifted and scaled onto `before`."""
    before, after = before - before.mean(axis=0), after - after.mean(axis=0)
    return moved(before, after * (before * after).sum() / np.square(after).sum())


@st.composite
def maps(draw, dimensions=(1, 2, 3), scales=(1e-4, 1.0, 30.0)):
    """Small maps: smooth, with coincident points, on a line, or with a far point."""
    rng = np.random.default_rng(draw(seeds))
    shape = draw(st.integers(2, 400)), draw(st.sampled_from(dimensions))
    Y = rng.normal(size=shape)
    kind = draw(st.sampled_from(["smooth", "coincident", "line", "far"]))
    if kind == "coincident":
        Y = Y[rng.integers(len(Y) // 20 + 1, size=len(Y))]
    elif kind == "line":
        Y[:, 1:] = 0
    elif kind == "far":
        Y[0] = 10
    return (Y * draw(st.sampled_from(scales))).astype(np.float32)


def run_python(*arguments, cwd=ROOT, check=True, **environment):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=280,
    )
    assert done.returncode == 0 or not check, done.stderr
    return done


def run_script(script, **options):
    return run_python("-c", textwrap.dedent(script), **options).stdout
