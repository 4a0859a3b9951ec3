"""Reads the points of wide rows in compiled code, mostly without a copy of X."""

from typing import Any, NamedTuple

import numpy as np

from ..._input.mapped import is_mapped
from ..._input.rescaling import FARTHEST, Frame, block_rows
from ..._runtime.jit import inline, kernel
from ..._runtime.simd import LANES, load, sum_lanes, sum_rows, zeros
from ..._runtime.threads import Threads
from ..._runtime.types import Doubles, Floats, Integers, Matrix
from ..geometry import Geometry

# The values that are gathered at once from an X that the kernels can't read in place.
_GATHERED_VALUES = 1 << 19
# One item for each vector that is summed at once. With four, no addition waits for the
# one before it.
_STRIPE = (0, 1, 2, 3)
_STRIPE_VALUES = len(_STRIPE) * LANES


class _Source(NamedTuple):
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
    def of(cls, values: Any, factors: Doubles, frame: Frame) -> "_Source":
        values = np.asarray(values).view()
        values.flags.writeable = False  # So one kernel serves read-only X too.
        return cls(factors, frame.centre.astype(np.float64), frame.scale, values)

    @classmethod
    def of_points(cls, points: Floats) -> "_Source":
        return cls.of(
            points, np.ones(len(points)), Frame(np.zeros(points.shape[1]), 1.0)
        )


class Points:
    """Those of X. Kernels read float32 and float64 in place, and others in blocks."""

    def __init__(self, X: Matrix, geometry: Geometry, threads: Threads):
        self._X, self._geometry, self._factors = X, geometry, None
        (self.count, _), self.width = X.shape, len(geometry.frame.centre)
        self._whole: _Source | None = None
        step, is_in_file = block_rows(X), is_mapped(X)
        is_by_row = isinstance(X, np.ndarray) and X.flags.c_contiguous
        if (is_in_file or is_by_row) and X.dtype.char in "?bBhHiIefd":
            parts = threads.map(lambda a, b: geometry.row_factors(X[a:b]), len(X), step)
            if np.isfinite(factors := np.concatenate(parts)).all():
                self._factors = factors
                if is_by_row and X.dtype.char in "fd" and X.flags.aligned:
                    self._whole = _Source.of(X, factors, geometry.frame)
        if self._factors is None and not is_in_file:
            # Such rows are slow to gather, and each is read many times.
            points = np.empty((self.count, self.width), np.float32)

            def convert(start: int, stop: int) -> None:
                points[start:stop] = geometry.points(X[start:stop])

            threads.map(convert, self.count, step)
            self._whole = _Source.of_points(points)

    def _gathered(self, rows: Integers) -> _Source:
        block = self._X[rows]
        if self._factors is None:
            return _Source.of_points(self._geometry.points(block))
        block = block.astype(np.result_type(block, "f"), copy=False)
        return _Source.of(block, self._factors[rows], self._geometry.frame)

    def read(self, rows: Integers) -> Floats:
        out = np.empty((len(rows), self.width), np.float32)
        if self._whole:
            _read(self._whole, rows.astype(np.int64), out)
        else:
            _read(self._gathered(rows), np.arange(len(rows), dtype=np.int64), out)
        return out

    def squared_distances(self, queries: Floats, rows: Integers) -> Floats:
        """From each query to its own row of `rows` (queries, count)."""
        width = -(-self.width // _STRIPE_VALUES) * _STRIPE_VALUES
        padded = np.zeros((len(queries) + 1, width), np.float32)
        padded[:-1, : self.width] = queries
        # Sorted by row, the pairs read each row once for all the queries that want it.
        pairs = rows.ravel().astype(np.int64) << 32 | np.arange(rows.size)
        pairs.sort()
        out = np.empty(rows.shape, np.float32)
        arguments = rows.shape[1], padded[:-1], padded[-1], out.ravel()
        if self._whole:
            _measure(self._whole, pairs, *arguments)
            return out
        for some in np.array_split(pairs, len(pairs) * width // _GATHERED_VALUES + 1):
            distinct, numbers = np.unique(some >> 32, return_inverse=True)
            renumbered = numbers.astype(np.int64) << 32 | some & 0xFFFFFFFF
            _measure(self._gathered(distinct), renumbered, *arguments)
        return out


@inline
def _write_point(points: _Source, row: int, out: Floats) -> None:
    values, factor, centre = points.values[row], points.factors[row], points.centre
    for column in range(np.uint64(len(values))):
        value = (values[column] * factor - centre[column]) * points.scale
        out[column] = min(max(value, -FARTHEST), FARTHEST)
    for column in range(len(values), len(centre)):
        value = ((factor == 0) - centre[column]) * points.scale
        out[column] = min(max(value, -FARTHEST), FARTHEST)


@kernel
def _read(points: _Source, rows: Integers, out: Floats) -> None:
    for place in range(len(rows)):
        _write_point(points, rows[place], out[place])


@kernel
def _measure(
    points: _Source,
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
