"""Barnes-Hut repulsion (van der Maaten, 2014), with grouped walks (Barnes, 1990).

A group of nearby targets walks the tree once, and shares the list of far cells
and near points that it collects. The vector loop of `all_pairs` sums that list.
"""

import numpy as np

from ..._runtime.jit import inline, kernel
from ..._runtime.threads import Threads
from ..._runtime.types import Axes, Floats, Integers, axes_of
from .all_pairs import Repulsion, sum_repulsion
from .pair_kernels import PairKernel
from .tree import LEAF_SIZE, Shape, Tree, measure_tree, shape_tree

# The most targets that share one walk of the tree. Smaller groups need more walks.
# Larger ones have more points nearby, which must be summed one by one.
GROUP_SIZE = 128
# Roughly how many points of the map a thread takes at once, if groups are half full.
# Smaller chunks spend more time in Python. Larger ones leave threads idle at the end.
_TARGETS_PER_CHUNK = 1024


@inline
def _list_bodies(
    axes: Axes,
    tree: Tree,
    box: Floats,
    own_start: int,
    own_stop: int,
    angle: float,
    core: float,
    listed: Integers,
) -> int:
    """Walk the tree for one group of targets, and list the bodies that repel it.

    `box` (2, dimensions) holds the group's lowest and highest corner. A cell's centre
    of mass replaces its points if diagonal^2 < angle^2 (core + distance^2), where the
    distance is between the two boxes. Adding `core`, the squared distance within which
    the kernel is nearly flat, keeps the walk short on a collapsed map. A cell that
    holds any of the group's own points, `own_start:own_stop`, is always opened.

    Writes row numbers of `tree.bodies` to `listed`, and returns how many there are.
    """
    n_nodes = np.uint32(len(tree.starts))
    n_points = len(tree.bodies) - n_nodes
    count, node = 0, np.uint32(0)
    while node < n_nodes:
        reach = np.float32(core)
        for axis in range(len(axes)):
            below = tree.boxes[node, 0, axis] - box[1, axis]
            above = box[0, axis] - tree.boxes[node, 1, axis]
            reach += max(below, above, np.float32(0)) ** 2
        start, stop = tree.starts[node], tree.stops[node]
        is_foreign = (stop <= own_start) | (start >= own_stop)
        if is_foreign & (tree.sizes[node] < np.float32(angle * angle) * reach):
            listed[count] = n_points + node
            count += 1
            node = tree.skip[node]
        else:
            if stop - start <= LEAF_SIZE:
                # A loop of fixed length is never mispredicted. Entries beyond the
                # leaf's last point are overwritten or ignored.
                for place in range(LEAF_SIZE):
                    listed[np.uint64(count + place)] = start + place
                count += stop - start
            node = np.uint32(node + 1)
    return count


@kernel
def _repel_groups(
    pair: PairKernel,
    axes: Axes,
    tree: Tree,
    angle: float,
    core: float,
    targets: Floats,
    targets_are_bodies: bool,
    destinations: Integers,
    bounds: Integers,
    box: Floats,
    listed: Integers,
    out: Repulsion,
) -> None:
    """Write to `out` the repulsion on each group `targets[bounds[g] : bounds[g + 1]]`.

    `box` (2, dimensions) and `listed` (sources + LEAF_SIZE,) are scratch space.
    `sum_repulsion` gives the formula and the meaning of `destinations`.
    """
    for group in range(len(bounds) - 1):
        start, stop = bounds[group], bounds[group + 1]
        for axis in range(len(axes)):
            low = high = targets[start, axis]
            for row in range(start, stop):
                low, high = min(low, targets[row, axis]), max(high, targets[row, axis])
            box[0, axis], box[1, axis] = low, high
        own_stop = stop if targets_are_bodies else 0
        count = _list_bodies(axes, tree, box, start, own_stop, angle, core, listed)
        sum_repulsion(
            pair,
            axes,
            tree.bodies,
            tree.masses,
            listed[:count],
            targets,
            targets_are_bodies,
            destinations,
            out,
            start,
            stop,
        )


def _group_bounds(shape: Shape) -> Integers:
    """The bounds of the groups, as positions in `shape.order`.

    The groups are the largest nodes that hold at most GROUP_SIZE points.
    """
    # Two groups meet wherever a node too large to be a group was cut in two. That cut
    # is at the end of its first child, which is the next node in the arrays.
    large = np.flatnonzero(shape.stops - shape.starts > GROUP_SIZE)
    return np.sort(np.r_[0, shape.stops[large + 1], len(shape.order)])


class BarnesHut:
    """Repulsion in O(n log n).

    To save building a tree, pass the `shape` from a recent iteration of the same map.
    """

    def __init__(
        self,
        pair: PairKernel,
        sources: Floats,
        angle: float,
        shape: Shape | None = None,
    ):
        self._pair, self._angle = pair, angle
        self._shape = shape or shape_tree(sources)
        self._tree = measure_tree(sources, self._shape)

    @property
    def looseness(self) -> float:
        """The mean log of the squared diagonal, over a sample of the cells.

        It rises as the points move away from where they were when the shape was built.
        """
        sizes = self._tree.sizes[:: len(self._tree.sizes) // 1024 + 1]
        return float(np.log(sizes + np.float32(self._pair.core / 100)).mean())

    def at(self, targets: Floats | None, threads: Threads) -> Repulsion:
        tree, order = self._tree, self._shape.order
        if targets is None:
            points, destinations = tree.bodies[: len(order)], order
            bounds = _group_bounds(self._shape)
        else:
            # Each target is its own group, so its result ignores the other targets.
            points, destinations = targets, np.arange(len(targets), dtype=np.uint32)
            bounds = np.arange(len(targets) + 1, dtype=np.int64)
        out = Repulsion.empty(points)

        def repel(first: int, last: int) -> None:
            _repel_groups(
                self._pair,
                axes_of(points),
                tree,
                self._angle,
                self._pair.core,
                points,
                targets is None,
                destinations,
                bounds[first : last + 1],
                np.empty((2, points.shape[1]), np.float32),
                np.empty(len(order) + LEAF_SIZE, np.uint32),
                out,
            )

        threads.map(repel, len(bounds) - 1, 2 * _TARGETS_PER_CHUNK // GROUP_SIZE)
        return out
