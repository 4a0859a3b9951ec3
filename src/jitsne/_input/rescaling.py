"""Brings rows of any dtype, offset and scale into the comfortable range of float32."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._runtime.threads import Threads
from .._runtime.types import Doubles, Matrix

# The most rows from which a `Frame` takes its medians, which needn't be precise.
_SAMPLE_ROWS = 1024
# The values that are converted at once, so that their float64 copies stay in the cache.
_BLOCK_VALUES = 1 << 18
# Scaled values are clipped to this size, so that ten million squares still add up in
# float32.
FARTHEST = 1e15


def block_rows(X: Matrix) -> int:
    """How many rows make a block whose temporary copies stay in the cache."""
    width = X.nnz // X.shape[0] if sparse.issparse(X) else X.shape[1]
    return max(_BLOCK_VALUES // max(width, 1), 1)


def even_sample(X: Matrix, most_rows: int) -> Matrix:
    """At most `most_rows` rows, evenly spread."""
    return X[:: -(-X.shape[0] // most_rows)]


def dense(rows: Matrix) -> Any:
    return rows.toarray() if sparse.issparse(rows) else np.asarray(rows)


def as_csr(rows: Matrix) -> Matrix:
    """SciPy's sparse arrays hold no float16, which becomes float32."""
    return sparse.csr_array(
        rows.astype(np.float32) if rows.dtype == np.float16 else rows
    )


def private_copy(rows: Matrix, threads: Threads) -> Matrix:
    if sparse.issparse(rows):
        return rows.copy()
    out = np.empty(rows.shape, rows.dtype)
    threads.map(
        lambda a, b: np.copyto(out[a:b], rows[a:b]), len(out), 8 * block_rows(out)
    )
    return out


def compact_copy(rows: Matrix, dtype: type) -> Matrix:
    """A CSR copy with 32-bit indices if they fit, as some other libraries require."""
    parts = rows.data.astype(dtype), rows.indices.copy(), rows.indptr.copy()
    return sparse.csr_matrix(parts, shape=rows.shape)


def largest_per_row(rows: Matrix) -> Doubles:
    """The largest magnitude in each row."""
    return dense(abs(rows).max(axis=1)).ravel()


def inverse_power_of_two(magnitudes: Any) -> Any:
    """The power of two that takes each magnitude near 1.

    Multiplying by a power of two changes only the exponent, so it adds no rounding.
    """
    return np.ldexp(1.0, -np.maximum(np.frexp(magnitudes)[1], -1020))


def _median_row(sample: Matrix) -> Any:
    """Each column's middle value, in its own dtype, so that no integer is rounded."""
    middle = (sample.shape[0] - 1) // 2
    if not sparse.issparse(sample):
        return np.partition(sample, middle, axis=0)[middle]
    full = np.bincount(sample.indices, minlength=sample.shape[1]) > middle
    median = np.zeros(sample.shape[1], sample.dtype)
    median[full] = _median_row(sample[:, full].toarray())
    return median


def _subtract(rows: Matrix, centre: Any) -> Matrix:
    """`rows - centre`, as a new float64 matrix that is sparse if `rows` is."""
    if sparse.issparse(rows):
        rows = sparse.csr_array(rows, dtype=np.float64, copy=True)
        if not centre.any():
            return rows
        ones = sparse.csr_array(np.ones((rows.shape[0], 1)))
        return rows - ones @ sparse.csr_array(centre[None].astype(np.float64))
    if rows.dtype == centre.dtype and rows.dtype in (np.int64, np.uint64):
        # Float64 holds only 53 bits, so converting first would lose small differences
        # between large integers. The high and low 32 bits are subtracted separately.
        high = np.subtract(rows >> 32, centre >> 32, dtype=np.float64, order="C")
        low = np.subtract(rows & 0xFFFFFFFF, centre & 0xFFFFFFFF, dtype=np.float64)
        return high * 2.0**32 + low
    with np.errstate(over="ignore"):
        return np.subtract(rows, centre, dtype=np.float64, order="C")


class Frame(NamedTuple):
    """A centre and a scale that bring typical rows to a size near 1.

    Both come from medians, so that an outlier can't shrink the other rows until float32
    no longer tells them apart.
    """

    centre: Any
    scale: float

    @classmethod
    def around(
        cls, X: Matrix, convert: Callable[[Matrix], Matrix] = lambda rows: rows
    ) -> "Frame":
        """The frame of `convert(X)`, from a sample of the rows."""
        sample = convert(even_sample(X, _SAMPLE_ROWS))
        centre = _median_row(sample)
        spreads = largest_per_row(_subtract(sample, centre))
        step, start = block_rows(X), 0
        # If the sampled rows are all equal, take the scale from the first block of X
        # that has a different row.
        while not spreads.any() and start < X.shape[0]:
            block = convert(X[start : start + step])
            spreads, start = largest_per_row(_subtract(block, centre)), start + step
        spreads = np.sort(spreads[spreads > 0])
        typical = min(spreads[(len(spreads) - 1) // 2], 1e308) if len(spreads) else 1.0
        return cls(centre, float(inverse_power_of_two(typical)))

    def apply(self, rows: Matrix, dtype: type = np.float32) -> Matrix:
        """`(rows - centre) * scale`, sparse if `rows` is."""
        # float32 rounds a difference of its own values correctly, in a third of the
        # time.
        is_single = dtype == np.float32 and 1e-18 < self.scale < 1e18
        if (
            is_single
            and not sparse.issparse(rows)
            and np.result_type(rows, self.centre, "f") == dtype
        ):
            with np.errstate(over="ignore"):
                rows = np.subtract(rows, self.centre, dtype=dtype, order="C")
        else:
            rows = _subtract(rows, self.centre)
        values = rows.data if sparse.issparse(rows) else rows
        with np.errstate(over="ignore", under="ignore"):
            values *= self.scale
            np.clip(values, -FARTHEST, FARTHEST, out=values)
            return rows.astype(dtype, copy=False)
