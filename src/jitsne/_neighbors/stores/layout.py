"""Chooses how the rows of a search are stored: as floats, bytes, bits or postings."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._input.rescaling import even_sample
from ..._runtime.threads import Threads
from ..._runtime.types import Matrix
from ..codes import MOST_BYTES
from ..distances import BYTE_BOUND, BYTE_SQUARES, JACCARD, SQUARES
from ..geometry import Geometry
from .base import Packer, Reader
from .points import Points
from .postings import pack_postings, products_per_row
from .reranking import may_rerank, pack_reranked
from .tiles import pack_tiles

# Dense rows are searched exhaustively up to this many rows, and up to this value of
# rows^2 * words, which takes a fraction of a second.
_EXHAUSTIVE_ROWS = 20_000
_EXHAUSTIVE_WORK = 2e10
# Sparse rows are searched exhaustively while a query costs at most this many products.
# That covers text, where cells don't help.
_SPARSE_WORK_PER_QUERY = 3e5
# Rows are quantised to bytes from this many columns. On narrower rows, reranking costs
# more than the bytes save.
_FEWEST_BYTES = 96
# Up to this value of rows^2 * columns, bytes would save less time than their kernels
# take to compile.
_FLOAT_WORK = 1e10


class Layout(NamedTuple):
    """How to read and store the points of some rows, and the centres of their cells."""

    read: Reader
    pack: Packer
    pack_centres: Packer
    # Whether an exhaustive search is quick enough to need no inverted file.
    is_quick: bool
    # n rows are grouped into cells_per_root * sqrt(n) cells. A guess.
    cells_per_root: float = 1.4
    # k-means is trained on a sample of this many rows for each cell. A guess.
    training_rows: int = 16
    # Whether the store has dense float32 rows.
    holds_floats: bool = False
    # Cells stop growing at this many rows, so that a query's cost does too.
    cell_rows: float = 180

    def cell_count(self, n: int) -> int:
        return math.ceil(max(self.cells_per_root * math.sqrt(n), n / self.cell_rows))


def shuffled(n: int) -> np.ndarray:
    """The order in which rows are stored.

    In sorted data, row after row would be nearer than the best so far, and each would
    have to be kept. Ties would also favour the start of the input.
    """
    return np.random.default_rng(0).permutation(n).astype(np.int32)


def _is_quick(n: int, words: float) -> bool:
    return n <= _EXHAUSTIVE_ROWS and n * n * words <= _EXHAUSTIVE_WORK


def plain_layout(X: Matrix, geometry: Geometry) -> Layout:
    """The layout that rounds nothing beyond float32."""
    n, width = X.shape

    def read(rows: np.ndarray) -> Matrix:
        return geometry.points(X[rows])

    pack: Packer
    centres: Packer
    if geometry.is_sparse:
        work = n * products_per_row(geometry.points(even_sample(X, 2048)))
        pack = partial(pack_postings, geometry.distance is JACCARD)
        # A visit to a cell has a cost of its own here, and sparse centres are noisy, so
        # the cells are larger, and are trained on more rows.
        is_quick = work <= _SPARSE_WORK_PER_QUERY
        centres = partial(pack_postings, False)
        return Layout(read, pack, centres, is_quick, 0.3, 100, cell_rows=4096)
    pack = partial(pack_tiles, geometry.distance)
    if geometry.is_binary:
        centres = partial(pack_tiles, BYTE_SQUARES if width <= MOST_BYTES else SQUARES)
        # Counting the bits of a word costs about as much as four products.
        return Layout(read, pack, centres, _is_quick(n, width / 8))
    return Layout(read, pack, pack, _is_quick(n, width), holds_floats=True)


def suits_bytes(X: Matrix) -> bool:
    n, width = X.shape
    return bool(_FEWEST_BYTES <= width < MOST_BYTES and n * n * width > _FLOAT_WORK)


def byte_layout(
    X: Matrix,
    geometry: Geometry,
    k: int,
    exact: bool,
    is_for_map: bool,
    threads: Threads,
) -> Layout | None:
    """The layout in bytes, if X is wide. Its `pack` may raise `CoarseBytesError`."""
    n, width = X.shape
    is_euclidean = geometry.distance is SQUARES and not geometry.is_sparse
    if not (is_euclidean and suits_bytes(X) and may_rerank(n, k)):
        return None
    points, distance = (
        Points(X, geometry, threads),
        BYTE_BOUND if exact else BYTE_SQUARES,
    )
    pack = partial(pack_reranked, distance, points, k, is_for_map)
    centres = partial(pack_tiles, BYTE_SQUARES)
    return Layout(points.read, pack, centres, _is_quick(n, width / 4))
