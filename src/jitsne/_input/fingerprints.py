"""Hashes that tell equal rows, whatever their dtype and container."""

from typing import Any

import joblib
import numpy as np
from scipy import sparse

from .._runtime.threads import SERIAL, Threads
from .._runtime.types import Integers, Matrix
from .records import Graph, Input
from .rescaling import block_rows, even_sample

# The rows that `seem_equal` compares.
_COMPARED_ROWS = 256


def _scramble(bits: Any) -> Any:
    """The finaliser of SplitMix64: a bijection of uint64 that keeps 0 at 0."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return bits ^ (bits >> 31)


def _terms(values: Any, columns: Any) -> Any:
    """What each value adds to its row's hash. A zero adds nothing."""
    doubles = np.add(values, 0.0, dtype=np.float64)  # This turns -0.0 into 0.0.
    bits = _scramble(doubles.view(np.uint64))
    if values.dtype in (np.int64, np.uint64):  # Keep what float64 rounds off.
        with np.errstate(invalid="ignore"):
            bits += (values - doubles.astype(values.dtype)).view(np.uint64)
    return _scramble(bits * (_scramble(columns.astype(np.uint64) + 1) | 1))


def row_fingerprints(X: Matrix, threads: Threads) -> Integers:
    """A 64-bit hash of each row's values."""

    def fingerprints(start: int, stop: int) -> Integers:
        rows = X[start:stop]
        if not sparse.issparse(rows):
            return _terms(rows, np.arange(X.shape[1])).sum(axis=1)
        running = np.zeros(rows.nnz + 1, np.uint64)
        np.cumsum(_terms(rows.data, rows.indices), out=running[1:])
        return np.diff(running[rows.indptr])

    return np.concatenate(threads.map(fingerprints, X.shape[0], block_rows(X) // 8))


def seem_equal(X: Matrix | None, other: Matrix | None) -> bool:
    """Whether both are there, and agree in their shape and in a sample of rows."""
    if X is None or other is None or X.shape != other.shape:
        return False
    samples = (even_sample(rows, _COMPARED_ROWS) for rows in (X, other))
    ours, theirs = (row_fingerprints(rows, SERIAL) for rows in samples)
    return np.array_equal(ours, theirs)


def digest(data: Input, settings: tuple[Any, ...], threads: Threads) -> str:
    """A hash of an input and of some numbers and strings.

    Only plain values are hashed, so that moving or renaming a class changes no
    digest. A callable metric has no value to hash, and the caller compares it.
    """
    X, (metric, arguments) = data.values, data.metric
    stored_zeros = None
    if isinstance(data, Graph):  # There a stored zero is a neighbour.
        stored_zeros = X.indptr.astype(np.int64), X.indices[X.data == 0].tolist()
    name = None if callable(metric) else metric
    content = row_fingerprints(X, threads), tuple(map(int, X.shape)), stored_zeros
    return str(joblib.hash((content, name, arguments, settings)))
