"""Exact search of binary rows, which are packed 32 columns to a word."""

import numpy as np
from scipy import sparse

from .._input import Metric
from .._input.rescaling import block_rows, dense
from .._runtime.threads import Report, Threads
from .._runtime.types import Floats, Integers, Matrix
from .distances import DIFFERING_BITS, JACCARD
from .graph import Block, Neighbors, collect
from .pairwise import PairwiseSearch
from .tiles import pack, scan_all

# The words that one chunk compares, which take about 0.1 s, and the most neighbours
# that it finds. Smaller chunks read the rows again for fewer queries. Larger ones delay
# Ctrl-C, and their lists outgrow the cache.
_WORDS_PER_CHUNK = 1 << 28
_KEYS_PER_CHUNK = 1 << 15


def _is_binary(rows: Matrix) -> Integers:
    """For each row, whether it holds only 0 and 1."""
    if sparse.issparse(rows):
        return np.asarray(((rows != 0) > (rows == 1)).sum(axis=1)).ravel() == 0
    return ((rows == 0) | (rows == 1)).all(axis=1)


def compares_bits(X: Matrix, metric: Metric) -> bool:
    if metric.arguments or metric.name not in ("jaccard", "matching", "hamming"):
        return False
    # The Hamming distance tells any two values apart, and the others only 0 from not 0.
    step = block_rows(X)
    blocks = (X[start : start + step] for start in range(0, X.shape[0], step))
    return metric.name != "hamming" or all(_is_binary(rows).all() for rows in blocks)


def _words(rows: Matrix) -> Floats:
    """Each row's bits, in the bytes of float32 words, and then their number."""
    bits = dense(rows != 0)
    packed = np.packbits(bits, axis=1)
    words = np.zeros((len(bits), -(-bits.shape[1] // 32) + 1), np.float32)
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    words[:, -1] = np.count_nonzero(bits, axis=1)
    return words


class BitSearch:
    def __init__(self, X: Matrix, metric: Metric, threads: Threads):
        self._X, self._metric = X, metric
        is_jaccard, n = metric.name == "jaccard", X.shape[0]
        self._unit = 1.0 if is_jaccard else 1 / X.shape[1]
        # Ties fall to the rows that are scanned first, so the rows are held shuffled.
        order = np.random.default_rng(0).permutation(n)
        distance = JACCARD if is_jaccard else DIFFERING_BITS
        self._tiles = pack(lambda at: _words(X[at]), order, np.r_[n], distance, threads)

    def nearest(
        self,
        queries: Matrix | None,
        k: int,
        threads: Threads,
        report: Report | None = None,
    ) -> Neighbors:
        source = self._X if queries is None else queries

        def search_rows(rows: Integers, count: int) -> Block:
            return scan_all(self._tiles, _words(source[rows]), count)

        affordable = _WORDS_PER_CHUNK // self._tiles.values.size
        found = collect(
            search_rows,
            np.arange(source.shape[0]),
            k,
            among_themselves=queries is None,
            chunk=max(min(affordable, _KEYS_PER_CHUNK // k), 4),
            threads=threads,
            report=report,
            unit=self._unit,
        )
        if queries is not None and self._metric.name == "hamming":
            odd = np.flatnonzero(~_is_binary(queries))
            if len(odd):  # Bits can't hold the other values that new rows may have.
                search = PairwiseSearch(self._X, self._metric)
                indices, distances, _ = search.nearest(queries[odd], k, threads)
                found.indices[odd], found.distances[odd] = (
                    indices,
                    distances / self._unit,
                )
        return found
