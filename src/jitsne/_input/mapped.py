"""Rows that are mapped from a file. They are read in blocks, and never copied whole."""

import mmap
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from .._runtime.threads import Threads
from .._runtime.types import Integers, Matrix
from .rescaling import block_rows


class PickedRows:
    """`np.concatenate(parts)[rows]`, of which indexing copies only what it asks for."""

    ndim = 2

    def __init__(self, parts: Sequence[Any], rows: Integers):
        self.parts, self.rows, self.dtype = parts, rows, np.result_type(*parts)
        self.shape = len(rows), parts[0].shape[1]
        self.size = self.shape[0] * self.shape[1]
        self._firsts = np.cumsum([0, *map(len, parts)])

    @classmethod
    def of(cls, X: Any) -> "PickedRows":
        return X if isinstance(X, cls) else cls([X], np.arange(len(X)))

    def picked(self, rows: Integers) -> "PickedRows":
        return PickedRows(self.parts, self.rows[rows])

    def followed_by(self, new: Any) -> "PickedRows":
        """These rows, and then a copy of the `new` ones."""
        rows = np.r_[self.rows, self._firsts[-1] + np.arange(len(new))]
        return PickedRows([self.parts[0], np.concatenate([*self.parts[1:], new])], rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, key: Any) -> Any:
        rows = self.rows[key]
        if len(self.parts) == 1:
            return self.parts[0][rows]
        out = np.empty((*rows.shape, self.shape[1]), self.dtype)
        for part, first in zip(self.parts, self._firsts, strict=False):
            is_here = (rows >= first) & (rows < first + len(part))
            out[is_here] = part[rows[is_here] - first]
        return out

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self[:], dtype)


def _mapping_of(X: Any) -> mmap.mmap | None:
    X = X.parts[0] if isinstance(X, PickedRows) else X
    while (base := getattr(X, "base", None)) is not None:
        X = base
    return X if isinstance(X, mmap.mmap) else None


def _file_size(mapping: mmap.mmap | None) -> int:
    """0 where there is no file, or its mapping was closed."""
    with suppress(OSError, ValueError):
        return mapping.size() if mapping is not None else 0
    return 0


def is_mapped(X: Any) -> bool:
    """Whether X reads from a file, as `np.load(mmap_mode=...)` makes it."""
    return _file_size(_mapping_of(X)) > 0


def rows_of(X: Matrix, rows: Integers) -> Matrix:
    """`X[rows]`, which for a mapped X stay in their file."""
    return PickedRows.of(X).picked(rows) if is_mapped(X) else X[rows]


def _checksums(X: Any, threads: Threads) -> list[int]:
    X = X.parts[0] if isinstance(X, PickedRows) else X

    def checksum(start: int, stop: int) -> int:
        return zlib.crc32(np.ascontiguousarray(X[start:stop]).view(np.uint8).data)

    return threads.map(checksum, len(X), 4 * block_rows(X))


class Seal(NamedTuple):
    """What a mapped X held. Writing through a mapping may not change a file's date."""

    size: int
    checksums: list[int]

    @classmethod
    def of(cls, X: Any, threads: Threads) -> "Seal | None":
        size = _file_size(_mapping_of(X))
        return cls(size, _checksums(X, threads)) if size else None

    def fits(self, X: Any, threads: Threads) -> bool:
        # Reading past the end of a file that has shrunk would kill the process.
        is_whole = _file_size(_mapping_of(X)) >= self.size
        return is_whole and _checksums(X, threads) == self.checksums
