"""Barnes-Hut repulsion (van der Maaten, 2014), with grouped walks (Barnes, 1990).

A group of nearby targets walks the tree once, and shares the list of far cells
and near points that it collects. The vector loop of `all_pairs` sums that list.
"""

import numpy as np

from ..._runtime.jit import inline, kernel
from ..._runtime.simd import Chunk, span_of
from ..._runtime.stages import Stage
from ..._runtime.threads import Threads
from ..._runtime.types import Axes, Floats, Integers, axes_of
from .all_pairs import sum_repulsion
from .fields import Field, Repulsion
from .pair_kernels import PairKernel
from .tree import LEAF_SIZE, Shape, Tree, measuring, shape_tree

# The most targets that share one walk of the tree. A guess.
GROUP_SIZE = 128
# The groups that a thread takes at once. Each takes some 10 microseconds.
_GROUPS_PER_CHUNK = 2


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
    boxes: Floats,
    lists: Integers,
    out: Repulsion,
    chunk: Chunk,
) -> None:
    """Write to `out` the repulsion on each group `targets[bounds[g] : bounds[g + 1]]`.

    Each worker has scratch space in `boxes` and in `lists` (sources + LEAF_SIZE each).
    `sum_repulsion` gives the formula and the meaning of `destinations`.
    """
    first, last = span_of(chunk)
    box, listed = boxes[chunk[3]], lists[chunk[3]]
    for group in range(first, last):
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
            (start, stop, 0, 0, 0),
        )


def _group_bounds(shape: Shape) -> Integers:
    """The bounds of the groups, as positions in `shape.order`.

    The groups are the largest nodes that hold at most GROUP_SIZE points.
    """
    # Two groups meet wherever a node too large to be a group was cut in two. That cut
    # is at the end of its first child, which is the next node in the arrays.
    large = np.flatnonzero(shape.stops - shape.starts > GROUP_SIZE)
    return np.sort(np.r_[0, shape.stops[large + 1], len(shape.order)])


class BarnesHut(Field):
    """Repulsion in O(n log n). Refreshing keeps the cells, and updates their boxes."""

    def __init__(
        self, pair: PairKernel, sources: Floats, angle: float, threads: Threads
    ):
        self._pair, self.sources, self._angle = pair, sources, angle
        self._shape = shape_tree(sources, threads)
        self._tree, self.refreshing = measuring(sources, self._shape)
        threads.play(self.refreshing)

    @property
    def looseness(self) -> float:
        """The mean log of the squared diagonal, over a sample of the cells.

        It rises as the points move away from where they were when the shape was built.
        """
        sizes = self._tree.sizes[:: len(self._tree.sizes) // 1024 + 1]
        return float(np.log(sizes + np.float32(self._pair.core / 100)).mean())

    def reading(self, targets: Floats | None, out: Repulsion, workers: int) -> Stage:
        tree, order = self._tree, self._shape.order
        if targets is None:
            points, destinations = tree.bodies[: len(order)], order
            bounds = _group_bounds(self._shape)
        else:
            # Each target is its own group, so its result ignores the other targets.
            points, destinations = targets, np.arange(len(targets), dtype=np.uint32)
            bounds = np.arange(len(targets) + 1, dtype=np.int64)
        return Stage(
            _repel_groups,
            len(bounds) - 1,
            _GROUPS_PER_CHUNK,
            self._pair,
            axes_of(points),
            tree,
            self._angle,
            self._pair.core,
            points,
            targets is None,
            destinations,
            bounds,
            # The rows beyond a box's two corners keep the workers' cache lines apart.
            np.empty((workers, 32, points.shape[1]), np.float32),
            np.empty((workers, len(order) + LEAF_SIZE), np.uint32),
            out,
        )
