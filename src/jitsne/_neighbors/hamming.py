"""Decides whether rows are compared as bits, and serves queries that aren't binary."""

import numpy as np
from scipy import sparse

from .._input import Metric
from .._input.rescaling import block_rows
from .._runtime.threads import Report, Threads
from .._runtime.types import Integers, Matrix
from .external.pairwise import PairwiseSearch
from .geometry import BINARY_SCANS
from .result import Neighbors, Search


def _is_binary(rows: Matrix) -> Integers:
    """For each row, whether it holds only 0 and 1."""
    if sparse.issparse(rows):
        return np.asarray(((rows != 0) > (rows == 1)).sum(axis=1)).ravel() == 0
    return ((rows == 0) | (rows == 1)).all(axis=1)


def compares_bits(X: Matrix, metric: Metric) -> bool:
    if metric.facts.scan not in BINARY_SCANS:
        return False
    # The Hamming distance tells any two values apart, and the others only 0 from not 0.
    step = block_rows(X)
    blocks = (X[start : start + step] for start in range(0, X.shape[0], step))
    return metric.facts.is_boolean or all(_is_binary(rows).all() for rows in blocks)


class HammingSearch:
    """Searches `bits` for binary queries, and compares any others value by value."""

    def __init__(self, X: Matrix, metric: Metric, bits: Search, may_be_dense: bool):
        self._X, self._metric, self._bits = X, metric, bits
        self._may_be_dense = may_be_dense

    def nearest(
        self,
        queries: Matrix | None,
        k: int,
        threads: Threads,
        report: Report | None = None,
    ) -> Neighbors:
        found = self._bits.nearest(queries, k, threads, report)
        if queries is not None and len(odd := np.flatnonzero(~_is_binary(queries))):
            if not self._may_be_dense:
                raise ValueError(
                    f"Row {odd[0]} of X has values other than 0 and 1, but the fitted "
                    "rows are large, sparse and binary. Pass X != 0."
                )
            search = PairwiseSearch(self._X, self._metric)
            indices, distances, *_ = search.nearest(queries[odd], k, threads)
            found.indices[odd], found.distances[odd] = indices, distances / found.unit
        return found
