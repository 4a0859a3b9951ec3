"""A flat binary tree over the points of a map, in any number of dimensions.

Each node is cut in the middle of the longest side of its tight box, so an outlier
adds one level and leaves the other cells as fine as before. Nodes are stored in
depth-first order: a node's first child follows it, and `skip` leads past its subtree.

The tree's shape (which points each node holds) is computed separately from its
boxes and centres of mass. Those are correct for any shape once they are recomputed,
so a shape can be reused while the points move a little.
"""

from typing import NamedTuple

import numpy as np

from ..._runtime.jit import inline, kernel
from ..._runtime.simd import Chunk, span_of
from ..._runtime.stages import Stage
from ..._runtime.threads import Threads
from ..._runtime.types import Axes, Floats, Integers, axes_of

# The most points in a leaf. Timed against 4 and 16 on finished maps.
LEAF_SIZE = 8
# The tree is built in rounds, in each of which the threads share the subtrees so far.
# Round i ends when no subtree has more than n / _ROUNDS[i] points.
_ROUNDS = (2, 8, 64)
_LOW_HALF = (1 << 32) - 1


class Shape(NamedTuple):
    """Node i holds the points `order[starts[i] : stops[i]]`.

    `subtrees` (pieces, 2) has the ranges of nodes that can be measured side by side,
    and `trunk` the nodes above them.
    """

    order: Integers
    starts: Integers
    stops: Integers
    subtrees: Integers
    trunk: Integers


class Tree(NamedTuple):
    """A `Shape` with the box and centre of mass of each node, for n points.

    `skip[i]` is the first node after the subtree of node i. `masses` gives the number
    of points that each row of `bodies` stands for.
    """

    starts: Integers
    stops: Integers
    skip: Integers
    boxes: Floats  # (nodes, 2, dimensions): the lowest and the highest corner.
    sizes: Floats  # The squared diagonal of each box.
    bodies: Floats  # The points in tree order, then each node's centre of mass.
    masses: Floats


@inline
def _cut(axes: Axes, points: Floats, members: Integers) -> int:
    """Split the points `members` at the middle of the longest side of their box.

    Reorders `members` in place, and returns the number on the lower side.
    """
    longest, length, middle = 0, 0.0, 0.0
    for axis in range(len(axes)):
        low = high = points[members[0], axis]
        for member in members:
            low, high = min(low, points[member, axis]), max(high, points[member, axis])
        if high - low > length:
            longest, length = axis, high - low
            middle = (np.float64(low) + np.float64(high)) / 2
    count = 0
    for place in range(len(members)):
        member = members[place]
        members[place], members[count] = members[count], member
        count += points[member, longest] < middle
    # If the points all coincide, one side is empty, so the list is cut in half.
    return count if 0 < count < len(members) else len(members) // 2


@kernel
def _split(
    axes: Axes,
    points: Floats,
    order: Integers,
    pieces: Integers,
    largest: int,
    keys: Integers,
    counts: Integers,
    pending: Integers,
    chunk: Chunk,
) -> None:
    """Cut a piece, `order[start:stop]`, until no part has more than `largest` points.

    Reorders `order`, and writes the keys of the new nodes from `keys[2 * start]` on and
    their number to `counts`. A key holds a node's start above its complemented stop, so
    keys sort depth first. `pending` (n,) is scratch space for the stacks.
    """
    piece, _ = span_of(chunk)
    start = bottom = top = pieces[piece, 0]
    pending[top], count = pieces[piece, 1], 0  # The stops of the nodes still to visit.
    while top >= bottom:
        stop = pending[top]
        if stop - start > largest:
            middle = start + _cut(axes, points, order[start:stop])
            keys[2 * bottom + count] = start << 32 | _LOW_HALF - middle
            keys[2 * bottom + count + 1] = middle << 32 | _LOW_HALF - stop
            top, count = top + 1, count + 2
            pending[top] = middle
        else:
            top, start = top - 1, stop
    counts[piece] = count


@kernel
def _measure(
    axes: Axes,
    points: Floats,
    order: Integers,
    nodes: Integers,
    spans: Integers,
    tree: Tree,
    chunk: Chunk,
) -> None:
    """Write the skips, boxes, sizes, bodies and masses of one span of `nodes`.

    `points` is (n, dimensions). Nodes are visited from last to first, so that a parent
    can merge its children's boxes and take the weighted mean of their centres.
    """
    span, _ = span_of(chunk)
    n = len(points)
    boxes, bodies, masses = tree.boxes, tree.bodies, tree.masses
    for listed in range(spans[span, 1] - 1, spans[span, 0] - 1, -1):
        node = nodes[listed]
        start, stop = tree.starts[node], tree.stops[node]
        is_leaf = stop - start <= LEAF_SIZE
        left = node + 1
        right = left if is_leaf else tree.skip[left]
        tree.skip[node] = left if is_leaf else tree.skip[right]
        masses[n + node] = stop - start
        size = 0.0
        for axis in range(len(axes)):
            if is_leaf:
                low = high = points[order[start], axis]
                total = 0.0
                for place in range(start, stop):
                    value = bodies[place, axis] = points[order[place], axis]
                    low, high, total = min(low, value), max(high, value), total + value
            else:
                low = min(boxes[left, 0, axis], boxes[right, 0, axis])
                high = max(boxes[left, 1, axis], boxes[right, 1, axis])
                total = np.float64(masses[n + left]) * bodies[n + left, axis]
                total += np.float64(masses[n + right]) * bodies[n + right, axis]
            boxes[node, 0, axis], boxes[node, 1, axis] = low, high
            bodies[n + node, axis] = total / (stop - start)
            size += (high - low) ** 2
        tree.sizes[node] = size


def shape_tree(points: Floats, threads: Threads) -> Shape:
    """Cut the points in two, again and again, down to leaves."""
    n = len(points)
    order = np.arange(n, dtype=np.uint32)
    scratch, pending = np.empty(2 * n, np.int64), np.empty(n, np.int64)
    keys = np.array([_LOW_HALF - n], np.int64)
    for largest in *(max(n // parts, LEAF_SIZE) for parts in _ROUNDS), LEAF_SIZE:
        starts, stops = keys >> 32, _LOW_HALF - (keys & _LOW_HALF)
        is_leaf = np.append(starts[1:] != starts[:-1], True)
        roots, pieces = keys[is_leaf], np.stack([starts[is_leaf], stops[is_leaf]], 1)
        trunk, counts = keys[~is_leaf], np.empty(len(pieces), np.int64)
        arguments = axes_of(points), points, order, pieces, largest, scratch, counts
        threads.run(_split, len(pieces), 1, *arguments, pending)
        spans = zip((2 * pieces[:, 0]).tolist(), counts.tolist(), strict=True)
        keys = np.concatenate(
            [keys, *(scratch[at : at + count] for at, count in spans)]
        )
        keys.sort()
    firsts = keys.searchsorted(roots)
    subtrees = np.stack([firsts, firsts + counts + 1], 1)
    starts, stops = keys >> 32, _LOW_HALF - (keys & _LOW_HALF)
    return Shape(order, starts, stops, subtrees, keys.searchsorted(trunk))


def measuring(points: Floats, shape: Shape) -> tuple[Tree, list[Stage]]:
    """A tree, and the stages that fill in its boxes and centres of mass."""
    (n, dimensions), n_nodes = points.shape, len(shape.starts)
    tree = Tree(
        shape.starts,
        shape.stops,
        skip=np.empty(n_nodes, np.uint32),
        boxes=np.empty((n_nodes, 2, dimensions), np.float32),
        sizes=np.empty(n_nodes, np.float32),
        bodies=np.empty((n + n_nodes, dimensions), np.float32),
        masses=np.ones(n + n_nodes, np.float32),
    )
    parts = (
        (np.arange(n_nodes), shape.subtrees),
        (shape.trunk, np.array([[0, len(shape.trunk)]])),
    )
    arguments = axes_of(points), points, shape.order
    return tree, [
        Stage(_measure, len(spans), 1, *arguments, nodes, spans, tree)
        for nodes, spans in parts
    ]
