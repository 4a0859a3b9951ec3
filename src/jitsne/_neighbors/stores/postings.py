"""The scan of sparse rows: an inverted index, which multiplies only shared columns.

The rows are cut into blocks, and a block lists the rows that use each of its columns.
A column that many of them use is stored densely instead, and summed in vectors.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..._runtime.jit import inline, kernel
from ..._runtime.simd import LANES, bits_below, item, load, lowest_bit
from ..._runtime.threads import Threads
from ..._runtime.types import Floats, Integers, Matrix
from ..distances import jaccard
from ..geometry import squared_norms
from ..result import Block
from .base import Reader, Visits
from .shortlists import Shortlists, offer

# A stripe is the rows that are summed at once, and this has an item for each of its
# vectors. With four, no addition waits for the one before it.
_STRIPE = (0, 1, 2, 3)
_STRIPE_ROWS = len(_STRIPE) * LANES
# A block has up to this many rows, and about this many stored values, so that it stays
# in the cache.
_BLOCK_ROWS = 16_384
_BLOCK_VALUES = 1 << 18
# A column is stored densely in a block if this share of the rows use it. A guess.
DENSE_SHARE = 1 / 8
# The cost of a product from a posting list, in products from a dense column.
_LISTED_COST = 1 / DENSE_SHARE
# The queries that scan a block together, and so share the reading of its dense columns.
_GROUP = 8
# The dense values that all queries of a group scan before any moves on. They fit in the
# L1 cache.
_SWEPT_VALUES = 1 << 13
# If a query shares columns with less than this share of a block's rows, it looks at
# those rows alone. A guess.
_FEW_TOUCHED = 1 / 16
# The float32 rounding error of |x|^2 + |y|^2 - 2 x.y, as a share of |x|^2 + |y|^2.
# Squared distances below it count as 0, so that copies of a row are at distance 0.
_ROUNDING = 1e-6


class _Block(NamedTuple):
    """Some rows, by column. The dense columns come first in `columns`."""

    columns: Integers
    dense: Floats  # (stripes, dense columns, _STRIPE_ROWS)
    # Column `columns[c]` lists `starts[c] : starts[c + 1]`, which is empty if dense.
    starts: Integers
    rows: Integers
    values: Floats
    norms: Floats  # The squared lengths, padded with infinity to whole stripes.
    least_norm: np.float32
    first_place: int  # The number of rows in the blocks before it.


class _Queries(NamedTuple):
    offsets: Integers
    columns: Integers
    values: Floats
    norms: Floats


class _Scratch(NamedTuple):
    slots: Integers  # (columns,): 1 + a column's place in the block, or 0.
    dots: Floats  # (_GROUP, rows): zeros, between uses.
    # (_GROUP, longest query): the dense columns that a query uses, and its values.
    dense_slots: Integers
    dense_values: Floats
    counts: Integers  # (_GROUP,): how many those are, or -1 if it needs no sweep.


def products_per_row(points: Matrix) -> float:
    """What comparing two of these rows costs on average, in dense products."""
    shares = np.unique(points.indices, return_counts=True)[1] / points.shape[0]
    return float((shares * np.minimum(shares * _LISTED_COST, 1)).sum())


def _make_block(points: Matrix, first_place: int) -> _Block:
    n, stripes = points.shape[0], -(-points.shape[0] // _STRIPE_ROWS)
    by_column = points.tocsc()
    counts = np.diff(by_column.indptr)
    is_dense = counts >= DENSE_SHARE * stripes * _STRIPE_ROWS
    full, listed = np.flatnonzero(is_dense), np.flatnonzero(~is_dense & (counts > 0))
    dense = np.zeros((len(full), stripes * _STRIPE_ROWS), np.float32)
    dense[:, :n] = by_column[:, full].T.toarray()
    lists = by_column[:, listed]
    norms = np.full(stripes * _STRIPE_ROWS, np.inf, np.float32)
    norms[:n] = squared_norms(points)
    return _Block(
        np.r_[full, listed].astype(np.uint32),
        dense.reshape(len(full), stripes, _STRIPE_ROWS).swapaxes(0, 1).copy(),
        np.r_[np.zeros(len(full), int), lists.indptr].astype(np.uint32),
        lists.indices.astype(np.uint16),
        lists.data,
        norms,
        norms.min(),
        first_place,
    )


class Postings(NamedTuple):
    """A `Store` of sparse rows. Cell c has the blocks `bounds[c] : bounds[c + 1]`."""

    blocks: list[_Block]
    bounds: Integers
    order: Integers
    is_jaccard: bool  # Otherwise the distance is the sum of squared differences.
    work: float

    def scan(self, queries: Matrix, k: int, cells: Integers | None = None) -> Block:
        n, longest = queries.shape[0], np.diff(queries.indptr).max()
        lists, (spans, visitors) = (
            Shortlists.empty(n, k),
            Visits.of(self.bounds, n, cells),
        )
        rows = _Queries(
            queries.indptr.astype(np.int64),
            queries.indices.astype(np.uint32),
            queries.data,
            squared_norms(queries).astype(np.float32),
        )
        scratch = _Scratch(
            np.zeros(queries.shape[1], np.uint32),
            np.zeros((_GROUP, _BLOCK_ROWS), np.float32),
            np.empty((_GROUP, longest), np.uint32),
            np.empty((_GROUP, longest), np.float32),
            np.empty(_GROUP, np.int64),
        )
        for first, last, start, stop in spans.tolist():
            for block in self.blocks[first:last]:
                _scan(
                    block, rows, visitors[start:stop], self.is_jaccard, scratch, lists
                )
        places, distances = lists.best()
        return self.order.take(places), distances


def pack_postings(
    is_jaccard: bool, read: Reader, order: Integers, sizes: Integers, threads: Threads
) -> Postings:
    """The `Packer` of sparse rows, once it is given the distance."""
    sample = read(order[:: len(order) // 1024 + 1])
    most = _BLOCK_VALUES * sample.shape[0] // (sample.nnz + 1)
    counts = -(-sizes // np.clip(most, _STRIPE_ROWS, _BLOCK_ROWS))
    edges = [0]
    for size, count in zip(sizes.tolist(), counts.tolist(), strict=True):
        edges += [edges[-1] + size * (part + 1) // count for part in range(count)]
    spans = list(pairwise(edges))

    def make(index: int, _: int) -> _Block:
        start, stop = spans[index]
        return _make_block(read(order[start:stop]), start)

    blocks, bounds = threads.map(make, len(spans), 1), np.r_[0, np.cumsum(counts)]
    work = len(order) * (products_per_row(sample) + 1)
    return Postings(blocks, bounds, order.astype(np.int32), is_jaccard, work)


@inline
def _distance(dot: Any, norms: float, is_jaccard: bool) -> np.float32:
    """`norms` is the sum of the two rows' squared lengths."""
    squared = np.float32(norms - np.float32(2) * dot)
    if is_jaccard:
        return np.float32(jaccard(squared, norms))
    return np.float32(0) if squared < _ROUNDING * norms else squared


@inline
def _add_lists(
    block: _Block, queries: _Queries, query: int, scratch: _Scratch, member: int
) -> int:
    """Add a query's products from the posting lists to `dots`, and count them.

    The dense columns that it uses are noted in `scratch`, for `_sweep`.
    """
    dots, n_dense, count, touched = scratch.dots[member], block.dense.shape[1], 0, 0
    for entry in range(queries.offsets[query], queries.offsets[query + 1]):
        slot, value = (
            np.int64(scratch.slots[queries.columns[entry]]),
            queries.values[entry],
        )
        if slot > n_dense:
            start, stop = block.starts[slot - 1], block.starts[slot]
            for at in range(np.uint64(start), np.uint64(stop)):
                dots[block.rows[at]] += value * block.values[at]
            touched += stop - start
        elif slot:
            scratch.dense_slots[member, count] = slot - 1
            scratch.dense_values[member, count] = value
            count += 1
    scratch.counts[member] = count
    return touched


@inline
def _offer_touched(
    block: _Block,
    queries: _Queries,
    query: int,
    is_jaccard: bool,
    slots: Integers,
    dots: Floats,
    lists: Shortlists,
) -> None:
    """Offer the rows that have a product in `dots`, and set those to zero again."""
    norm, limit = queries.norms[query], lists.limits[query]
    # Only a product above this can bring a row within the limit.
    least = np.float32(
        0 if is_jaccard else 0.499 * (norm + block.least_norm) - limit / 2
    )
    for entry in range(queries.offsets[query], queries.offsets[query + 1]):
        slot = np.int64(slots[queries.columns[entry]])
        if slot:
            start, stop = block.starts[slot - 1], block.starts[slot]
            for at in range(np.uint64(start), np.uint64(stop)):
                row = block.rows[at]
                # A row that comes again has a product of 0 by then, which is too far.
                dot, dots[row] = dots[row], 0
                if dot > least:
                    distance = _distance(dot, norm + block.norms[row], is_jaccard)
                    offer(lists, query, distance, block.first_place + row)


@inline
def _sweep(
    block: _Block,
    stripes: tuple[int, int],
    query: int,
    norm: float,
    is_jaccard: bool,
    scratch: _Scratch,
    member: int,
    lists: Shortlists,
) -> None:
    """Add a query's dense products with some stripes, and offer all their rows."""
    listed, count = scratch.dots[member], np.uint64(scratch.counts[member])
    slots, values = scratch.dense_slots[member], scratch.dense_values[member]
    limit, width = lists.limits[query], block.dense.shape[1]
    for stripe in range(*stripes):
        first = stripe * _STRIPE_ROWS
        dots = load(listed, first, _STRIPE)
        for at in range(count):
            start = (stripe * width + slots[at]) * _STRIPE_ROWS
            dots += values[at] * load(block.dense, start, _STRIPE)
        norms = load(block.norms, first, _STRIPE) + norm
        distances = norms - 2 * dots
        if is_jaccard:
            distances = jaccard(distances, norms)
        near = bits_below(distances, limit)
        while near:
            row = lowest_bit(near)
            near &= near - 1
            both = block.norms[first + row] + norm
            distance = _distance(item(dots, row), both, is_jaccard)
            offer(lists, query, distance, block.first_place + first + row)
            limit = lists.limits[query]


@kernel
def _scan(
    block: _Block,
    queries: _Queries,
    visitors: Integers,
    is_jaccard: bool,
    scratch: _Scratch,
    lists: Shortlists,
) -> None:
    """Offer a block's rows to the `lists` of the queries numbered `visitors`."""
    for slot, column in enumerate(block.columns):
        scratch.slots[column] = slot + 1
    n_rows, counts, n_stripes = len(block.norms), scratch.counts, len(block.dense)
    step = _SWEPT_VALUES // (_STRIPE_ROWS * block.dense.shape[1] + 1) + 1
    for first in range(0, len(visitors), _GROUP):
        group, any_sweeps = visitors[first : first + _GROUP], False
        for member, query in enumerate(group):
            counts[member] = -1
            if lists.limits[query] == 0:  # It has found k copies of itself.
                continue
            touched = _add_lists(block, queries, query, scratch, member)
            # No row that shares no column with the query is nearer than this.
            norms = queries.norms[query] + block.least_norm
            is_beyond = (
                _distance(np.float32(0), norms, is_jaccard) >= lists.limits[query]
            )
            if is_beyond and not counts[member] and touched < _FEW_TOUCHED * n_rows:
                dots, counts[member] = scratch.dots[member], -1
                _offer_touched(
                    block, queries, query, is_jaccard, scratch.slots, dots, lists
                )
            any_sweeps |= counts[member] >= 0
        for start in range(0, n_stripes * any_sweeps, step):
            stripes = start, min(start + step, n_stripes)
            for member, query in enumerate(group):
                if counts[member] >= 0:
                    norm = queries.norms[query]
                    _sweep(
                        block, stripes, query, norm, is_jaccard, scratch, member, lists
                    )
        for member in range(len(group)):
            for row in range(np.uint64(n_rows if counts[member] >= 0 else 0)):
                scratch.dots[member, row] = 0
    for column in block.columns:
        scratch.slots[column] = 0
