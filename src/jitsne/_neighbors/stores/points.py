"""Reads the points of wide rows in compiled code, mostly without a copy of X."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..._input.rescaling import FARTHEST, block_rows
from ..._runtime.jit import inline, kernel
from ..._runtime.simd import LANES, load, sum_lanes, sum_rows, zeros
from ..._runtime.threads import Threads
from ..._runtime.types import Doubles, Floats, Integers, Matrix
from ..geometry import Geometry

# The dtypes that numba reads and float64 holds exactly.
_READABLE = "?bBhHiIfd"
# One item for each vector that is summed at once. With four, no addition waits for the
# one before it.
_STRIPE = (0, 1, 2, 3)
_STRIPE_VALUES = len(_STRIPE) * LANES


class Points(NamedTuple):
    """Point r is (values[r] * factors[r] - centre) * scale, as `Geometry` makes it.

    `centre` may have one more column than `values`, which is 1 where a factor is 0.
    """

    factors: Doubles
    centre: Doubles
    scale: float
    # This comes last because its dtype varies, and numba 0.60 can mistake two records
    # whose types differ only in their first fields.
    values: Any

    @classmethod
    def of(cls, X: Matrix, geometry: Geometry, threads: Threads) -> "Points":
        n, step = X.shape[0], block_rows(X)
        centre, scale = geometry.frame
        if (
            not sparse.issparse(X)
            and X.dtype.char in _READABLE
            and X.flags.c_contiguous
        ):
            parts = threads.map(lambda a, b: geometry.row_factors(X[a:b]), n, step)
            if np.isfinite(factors := np.concatenate(parts)).all():
                values = np.asarray(X).view()
                values.flags.writeable = False  # So one kernel serves read-only X too.
                return cls(factors, centre.astype(np.float64), scale, values)
        values = np.empty((n, len(centre)), np.float32)

        def convert(start: int, stop: int) -> None:
            values[start:stop] = geometry.points(X[start:stop])

        threads.map(convert, n, step)
        values.flags.writeable = False
        return cls(np.ones(n), np.zeros(len(centre)), 1.0, values)

    def read(self, rows: Integers) -> Floats:
        out = np.empty((len(rows), len(self.centre)), np.float32)
        _read(self, rows.astype(np.int64), out)
        return out

    def squared_distances(self, queries: Floats, rows: Integers) -> Floats:
        """From each query to its own row of `rows` (queries, count)."""
        width = -(-len(self.centre) // _STRIPE_VALUES) * _STRIPE_VALUES
        padded = np.zeros((len(queries) + 1, width), np.float32)
        padded[:-1, : len(self.centre)] = queries
        # Sorted by row, the pairs read each row once for all the queries that want it.
        pairs = rows.ravel().astype(np.int64) << 32 | np.arange(rows.size)
        pairs.sort()
        out = np.empty(rows.shape, np.float32)
        _measure(self, pairs, rows.shape[1], padded[:-1], padded[-1], out.ravel())
        return out


@inline
def _write_point(points: Points, row: int, out: Floats) -> None:
    values, factor, centre = points.values[row], points.factors[row], points.centre
    for column in range(np.uint64(len(values))):
        value = (values[column] * factor - centre[column]) * points.scale
        out[column] = min(max(value, -FARTHEST), FARTHEST)
    for column in range(len(values), len(centre)):
        value = ((factor == 0) - centre[column]) * points.scale
        out[column] = min(max(value, -FARTHEST), FARTHEST)


@kernel
def _read(points: Points, rows: Integers, out: Floats) -> None:
    for place in range(len(rows)):
        _write_point(points, rows[place], out[place])


@kernel
def _measure(
    points: Points,
    pairs: Integers,
    count: int,
    queries: Floats,
    scratch: Floats,
    out: Floats,
) -> None:
    """Write the squared distance of each pair to its place in `out`.

    A pair holds a row's number above the 32 bits of its place, and each query has
    `count` places in turn. `queries` and `scratch` are padded with zeros.
    """
    held, width = -1, len(scratch)
    for pair in pairs:
        if pair >> 32 != held:
            held = pair >> 32
            _write_point(points, held, scratch)
        place = np.uint32(pair)
        start, total = np.int64(place // np.uint32(count)) * width, zeros(_STRIPE)
        for at in range(0, width, _STRIPE_VALUES):
            gap = load(scratch, at, _STRIPE) - load(queries, start + at, _STRIPE)
            total += gap * gap
        out[place] = sum_lanes(sum_rows(total))[0]
