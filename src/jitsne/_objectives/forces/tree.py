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
from ..._runtime.types import Axes, Floats, Integers, axes_of

# The most points in a leaf. Smaller leaves make more nodes to build and walk. Larger
# ones leave more points to be summed one by one. Timed against 4 and 16 on finished
# maps.
LEAF_SIZE = 8


class Shape(NamedTuple):
    """Node i holds the points `order[starts[i] : stops[i]]`."""

    order: Integers
    starts: Integers
    stops: Integers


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
def _split(axes: Axes, points: Floats, shape: Shape, pending: Integers) -> int:
    """Cut the (n, dimensions) points into nodes, depth first, and count the nodes.

    Writes `shape.starts` and `shape.stops`, and reorders `shape.order`. `pending` is
    scratch space for a stack.
    """
    n_nodes, depth, start = 0, 0, 0
    pending[0] = len(points)  # The stops of the nodes still to visit.
    while depth >= 0:
        stop = pending[depth]
        shape.starts[n_nodes], shape.stops[n_nodes] = start, stop
        n_nodes += 1
        if stop - start > LEAF_SIZE:
            depth += 1
            pending[depth] = start + _cut(axes, points, shape.order[start:stop])
        else:
            depth -= 1
            start = stop
    return n_nodes


@kernel
def _measure(axes: Axes, points: Floats, order: Integers, tree: Tree) -> None:
    """Write the skips, boxes, sizes, bodies and masses of `tree`.

    `points` is (n, dimensions). Nodes are visited from last to first, so that a parent
    can merge its children's boxes and take the weighted mean of their centres.
    """
    n = len(points)
    boxes, bodies, masses = tree.boxes, tree.bodies, tree.masses
    for node in range(len(tree.starts) - 1, -1, -1):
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


def shape_tree(points: Floats) -> Shape:
    """Cut the points in two, again and again, down to leaves."""
    n = len(points)
    starts, stops, pending = np.empty((3, 2 * n), np.int64)
    order = np.arange(n, dtype=np.uint32)
    n_nodes = _split(axes_of(points), points, Shape(order, starts, stops), pending)
    return Shape(order, starts[:n_nodes], stops[:n_nodes])


def measure_tree(points: Floats, shape: Shape) -> Tree:
    """The boxes and centres of mass of `shape`, for these places of its points."""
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
    _measure(axes_of(points), points, shape.order, tree)
    return tree
