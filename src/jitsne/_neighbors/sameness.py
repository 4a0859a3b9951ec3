"""Finds the rows that are copies of others, exactly or but for rounding.

A search would fill its lists with them, so a fit sees each distinct row once.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._input import Distances, Graph, Input, Metric
from .._input.fingerprints import row_fingerprints
from .._input.rescaling import (
    Frame,
    block_rows,
    even_sample,
    inverse_power_of_two,
    largest_per_row,
)
from .._runtime.threads import SERIAL, Threads
from .._runtime.types import Doubles, Integers, Matrix
from .geometry import Geometry

# These two are shares of a value. Up to the first, a difference is float64's rounding,
# and up to the second, that of some operations in float32.
_FINE_ROUNDING, _COARSE_ROUNDING = 1e-12, 3e-6
# In float32 rows, a difference up to this share is in the last bit or two.
_LAST_BITS = 2.4e-7
# A tight cluster far from the others also differs only in its seventh digit. It is told
# from copies by having more different rows than this. A guess.
_MOST_VARIANTS = 128
# Copies differ by at most this share of the data's spread, in any column.
_NEAR = 2e-5
# Rows are compared only if three random projections put them in one cell of this width,
# in units of the spread. A second grid, shifted by half, joins those that a wall parts.
_CELL, _SHIFTS = 2e-3, (0.25, 0.75)
# The columns of the first pass, which rules out most rows at little cost.
_FIRST_COLUMNS = 12


def _first_with(labels: Any) -> Integers:
    """For each place, the first that has the same label."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return first[inverse]


def _fine_rounding(X: Matrix) -> float:
    return _LAST_BITS if X.dtype == np.float32 else _FINE_ROUNDING


def _geometry(X: Matrix, metric: Metric) -> Geometry:
    """One in which rows that the metric can't tell apart are the same point."""
    facts, is_sparse = metric.facts, sparse.issparse(X)
    if facts.is_boolean:
        metric = Metric("jaccard", {})
    elif not (facts.scan and facts.normalises) or (is_sparse and facts.centres):
        metric = Metric("euclidean", {})
    geometry = Geometry(X, metric, is_sparse)
    if not geometry.is_binary and X.dtype.kind == "f":
        # Where most rows are roundings of one, the others must give the scale.
        (centre, scale), sample = geometry.frame, even_sample(X, 256)
        spreads = largest_per_row(geometry.points(sample, np.float64))
        rounding = 4 * _fine_rounding(X) * float(abs(centre).max()) * scale
        if rounding > _NEAR and len(others := spreads[spreads > rounding]):
            scale *= float(inverse_power_of_two(np.median(others)))
            geometry.frame = Frame(centre, scale)
    return geometry


def _projected(
    X: Matrix, rows: Integers, geometry: Geometry, threads: Threads
) -> Doubles:
    width = geometry.points(X[:1]).shape[1]
    axes = np.random.default_rng(0).standard_normal((width, 3))

    def project(start: int, stop: int) -> Doubles:
        points = geometry.points(X[rows[start:stop]], np.float64)
        return (
            points @ axes
            if sparse.issparse(X)
            else np.einsum("ij,kj->ik", points, axes.T.copy())
        )

    return np.concatenate(threads.map(project, len(rows), block_rows(X)))


def _cells(keys: Doubles, shift: float) -> Doubles:
    """A number that tells the cells of the grid apart."""
    a, b, c = (np.floor(key / _CELL + shift) for key in keys.T)
    return a + np.pi * (b + np.pi * c)


def _suspects(X: Matrix, metric: Metric, threads: Threads) -> Integers:
    """The rows that share a cell with another, judged by the most varied columns."""
    n, some = X.shape[0], X
    if not sparse.issparse(X):
        sample = np.sort(even_sample(X, 256), axis=0)
        variety = (sample[1:] != sample[:-1]).sum(axis=0)
        columns = np.sort(variety.argsort(kind="stable")[-_FIRST_COLUMNS:])
        some = np.empty((n, len(columns)), X.dtype)

        def pick(start: int, stop: int) -> None:
            some[start:stop] = X[start:stop].take(columns, axis=1)

        threads.map(pick, n, 4 * block_rows(X))
    keys = _projected(some, np.arange(n), _geometry(some, metric), threads)
    is_suspect = np.zeros(n, bool)

    def mark(grid: int, _: int) -> None:
        cells = _cells(keys, _SHIFTS[grid])
        ordered = np.sort(cells)
        shared = np.append(ordered[1:][ordered[1:] == ordered[:-1]], np.inf)
        for start in range(0, n, step := block_rows(keys)):
            block = cells[start : start + step]
            is_suspect[start : start + step][
                shared[shared.searchsorted(block)] == block
            ] = True

    threads.map(mark, len(_SHIFTS), 1)
    return np.flatnonzero(is_suspect)


def _difference(
    ours: Matrix, theirs: Matrix, geometry: Geometry, metric: Metric
) -> Doubles:
    """By what share the values of each pair of rows differ, or infinity if by much."""
    gaps = largest_per_row(
        geometry.points(ours, np.float64) - geometry.points(theirs, np.float64)
    )
    if geometry.is_binary:
        return np.where(gaps > 0, np.inf, 0)
    if metric.facts.normalises and metric.facts.scan:
        return np.where(gaps > _NEAR, np.inf, gaps / geometry.frame.scale)
    shares, near = np.full(len(gaps), np.inf), np.flatnonzero(gaps <= _NEAR)
    ours, theirs, shares[near] = ours[near], theirs[near], 0
    pairs, columns = (ours != theirs).nonzero()
    if len(pairs):
        a, b = (np.ravel(X[pairs, columns]).astype(np.float64) for X in (ours, theirs))
        pairs, starts = np.unique(pairs, return_index=True)
        parts = np.split(abs(a - b) / np.maximum(abs(a), abs(b)), starts[1:])
        # Rounding is large only beside a value near zero, so the median shows it.
        shares[near[pairs]] = [np.median(part) for part in parts]
    return shares


def _believed(
    first: Integers, shares: Doubles, fine: float = _FINE_ROUNDING
) -> Integers:
    """`first` for the rows that differ from it by rounding, and else themselves."""
    is_few = np.bincount(first, shares > fine)[first] <= _MOST_VARIANTS
    is_copy = (shares <= fine) | ((shares <= _COARSE_ROUNDING) & is_few)
    return np.where(is_copy, first, np.arange(len(first)))


def _first_among_rows(X: Matrix, metric: Metric, threads: Threads) -> Integers:
    first, rows = np.arange(X.shape[0]), _suspects(X, metric, threads)
    if not len(rows):
        return first
    step, geometry = block_rows(X), _geometry(X, metric)
    hashes = threads.map(
        lambda a, b: row_fingerprints(X[rows[a:b]], SERIAL), len(rows), step
    )
    first[rows] = rows[_first_with(np.concatenate(hashes))]
    if metric.name == "hamming":  # It counts the least difference in full.
        return first
    rows = rows[first[rows] == rows]
    keys = _projected(X, rows, geometry, threads)
    for shift in _SHIFTS:
        leaders = _first_with(_cells(keys, shift))
        led, shares = (
            np.flatnonzero(leaders != np.arange(len(rows))),
            np.zeros(len(rows)),
        )
        for start in range(0, len(led), step):
            some = led[start : start + step]
            shares[some] = _difference(
                X[rows[some]], X[rows[leaders[some]]], geometry, metric
            )
        first[rows] = rows[_believed(leaders, shares, _fine_rounding(X))]
        first, is_left = first[first], first[rows] == rows
        rows, keys = rows[is_left], keys[is_left]
    return first


def _typical(distances: Any) -> float:
    """A usual distance between different rows, even where most rows are copies."""
    positive = distances[distances > 0]
    if not len(positive):
        return 1.0
    return float(
        np.median(positive[positive > _COARSE_ROUNDING * np.quantile(positive, 0.9)])
    )


def _first_by_distances(D: Matrix, threads: Threads) -> Integers:
    n, typical = len(D), _typical(even_sample(D, 128))
    first, shares = np.arange(n), np.zeros(n)

    def compare(start: int, stop: int) -> None:
        is_near = D[start:stop, :stop] <= _COARSE_ROUNDING * typical
        rows = np.arange(start, stop)
        is_near[rows - start, rows] = True
        for row, other in zip(rows, is_near.argmax(axis=1), strict=True):
            # Under some measures, rows at no distance still differ toward the others.
            if other < row:
                gaps = np.delete(
                    abs(D[row] - D[other].astype(np.float64)), [row, other]
                )
                if gaps.max(initial=0) <= 100 * _COARSE_ROUNDING * typical:
                    first[row], shares[row] = (
                        other,
                        gaps.max(initial=0) and D[row, other] / typical,
                    )

    threads.map(compare, n, block_rows(D))
    believed = _believed(first, shares)
    return np.where(believed[believed] == believed, believed, np.arange(n))


def _first_in_graph(graph: Matrix) -> Integers:
    n, typical = graph.shape[0], _typical(even_sample(graph.data, 100_000))
    is_tie = graph.data <= _COARSE_ROUNDING * typical
    if not is_tie.any():
        return np.arange(n)
    edges = graph.tocoo()
    ties = edges.row[is_tie], edges.col[is_tie]
    parts = connected_components(
        sparse.coo_array((np.ones(is_tie.sum()), ties), (n, n)), False
    )[1]
    # A group that has no edge to any other row would be left without neighbours.
    is_between = parts[edges.row] != parts[edges.col]
    is_linked = np.isin(
        parts, np.r_[parts[edges.row[is_between]], parts[edges.col[is_between]]]
    )
    shares = np.where(is_linked, 0, np.inf)
    np.maximum.at(shares, ties[0], edges.data[is_tie] / typical)
    return _believed(_first_with(parts), shares)


def first_copies(data: Input, threads: Threads) -> Integers:
    """For each row, the first that is the same under the metric."""
    if isinstance(data, Graph):
        return _first_in_graph(data.values)
    if isinstance(data, Distances):
        return _first_by_distances(data.values, threads)
    return _first_among_rows(data.values, data.metric, threads)
