"""Drops the unused columns of wide sparse rows, so that their width costs nothing."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._runtime.types import Integers, Matrix

# Sparse rows of up to this many columns stay as they are, since an array of that length
# costs little.
_NARROW = 1 << 16


class UsedColumns(NamedTuple):
    """The columns in which X stores a value, or None if X is kept as it is."""

    numbers: Integers | None

    @classmethod
    def of(cls, X: Matrix) -> "UsedColumns":
        if not sparse.issparse(X) or X.shape[1] <= _NARROW:
            return cls(None)
        columns = np.sort(X.indices)
        # The last number is beyond every column, so any search among them ends on one.
        return cls(np.r_[columns[:-1][np.diff(columns) > 0], columns[-1:], X.shape[1]])

    def select(self, rows: Matrix) -> Matrix:
        """These columns of the rows, and a last one with the length of all the others.

        So the lengths of the rows, and their products with those of X, stay the same.
        """
        if self.numbers is None:
            return rows
        rows, last = sparse.csr_array(rows), len(self.numbers) - 1
        columns = np.searchsorted(self.numbers, rows.indices)
        others = np.flatnonzero(self.numbers[columns] != rows.indices)
        values = rows.data
        if len(others):
            owners = np.searchsorted(rows.indptr, others, side="right") - 1
            firsts = np.flatnonzero(np.diff(owners, prepend=-1))
            values = values.astype(np.float64)
            lengths = np.hypot.reduceat(np.abs(values[others]), firsts)
            values[others], columns[others] = 0, last
            values[others[firsts]] = lengths
        parts = values, columns.astype(rows.indptr.dtype), rows.indptr
        selected = sparse.csr_array(
            parts, (rows.shape[0], last + 1), copy=len(others) > 0
        )
        if len(others):
            selected.sum_duplicates()
        return selected
