"""Chooses among all pairs, the tree, the mesh and samples: by sizes, never a clock."""

import math
from typing import NamedTuple

import numpy as np

from ..._optimize.phase import FINE_SPACING, SPACING, Phase
from ..._runtime.stages import Stage
from ..._runtime.sums import dot_stage
from ..._runtime.threads import Backlog, Threads
from ..._runtime.types import Floats
from .all_pairs import AllPairs
from .barnes_hut import BarnesHut
from .fields import Field, Repulsion
from .grid import Bounds, Grid, grid_over
from .mesh import Mesh
from .pair_kernels import Gaussian, Logistic, PairKernel
from .sampling import FROZEN_POINTS, Sampled

DEFAULT_ANGLE = 0.5  # As in scikit-learn.
# The most points for which all pairs are summed, by the map's dimensions. Up to here,
# the tree or the mesh would save a tenth of a second, and take seconds to compile.
_ALL_PAIRS_UP_TO = {1: 2000, 2: 2000, 3: 3000}
# The same beyond three dimensions, where the other form is a sample.
_UNSAMPLED_UP_TO = 1500
# The points that a sampled repulsion draws from each group: for the gradient, and for a
# reported loss. A fine phase triples the first, and the cross-entropy, whose repulsion
# is weaker, halves it. Both are guesses.
_DRAWS, _PRECISE_DRAWS = 48, 256
# A sampled repulsion regroups the points after this many calls, since they drift. A
# guess.
_CALLS_PER_ORDER = 25
# With more grid nodes than this for each point, the tree is faster than the mesh.
NODES_PER_POINT = 60
# The most grid nodes for each point where the mesh is preferred: under method="fft",
# and for a fitted map, whose grid is convolved only once. Without a limit, a few far
# points could ask for gigabytes. method="fft" always accepts `_SMALL_GRID` nodes.
_OVERSIZED_NODES_PER_POINT = 100
_SMALL_GRID = 256 * 256
# The fewest points on a mesh. Fewer feel so little net force that the mesh's error
# would decide their places.
_FEWEST_ON_MESH = 10
# Below this mean potential the points are so far apart that the mesh's error exceeds
# it.
_LEAST_ON_MESH = 0.5
# A new mesh has room for the map to grow by this factor. It is replaced when only that
# factor to this power is left. Both are guesses.
_ROOM, _LEAST_ROOM_POWER = 1.6, 0.3
# A grid of so many nodes gets less room, since its memory counts.
_LARGE_GRID, _LARGE_ROOM = 500_000, 1.25
# A small mesh has room for this many nodes each way. It serves until they are used,
# even where a coarser one would do, so that a map that grows from a dot needs few
# meshes.
_SMALL_ROOM = 128
# Checking that the map still fits its mesh needs a return to Python. The next check
# comes when the map, at its recent rate of growth, would have used this share of the
# spare room, or after this many calls. Both are guesses.
_TRUSTED_ROOM, _MOST_CALLS_PER_CHECK = 0.7, 8
# The tree is rebuilt after this many calls. Until then only its boxes are updated, and
# they overlap more as the points drift. A guess.
_CALLS_PER_SHAPE = 4
# It is rebuilt sooner if `BarnesHut.looseness` has risen by this much, as it does when
# points jump about. A guess.
_MOST_SLACK = 1.0
# The tree's angle for a reported loss, where Z then errs by about 0.1%.
_PRECISE_ANGLE = 0.2
# The margin around a fitted map, in its units, that the mesh covers for new rows.
_PLACING_MARGIN = 10.0
# Replaces a sum of potentials that has underflowed to zero.
LEAST_TOTAL = 1e-30


class RepulsionSettings(NamedTuple):
    method: str = "auto"
    angle: float = DEFAULT_ANGLE
    # Up to this many points, the reported loss is summed over all pairs.
    exact_loss_up_to: int = 10_000

    def sums_all_pairs(self, n: int, dimensions: int) -> bool:
        most = _ALL_PAIRS_UP_TO.get(dimensions, _UNSAMPLED_UP_TO)
        return self.method == "auto" and n <= most

    def samples(self, n: int, dimensions: int) -> bool:
        return dimensions > 3 and not self.sums_all_pairs(n, dimensions)

    def on_coarse_graph(self, n: int, dimensions: int) -> "RepulsionSettings":
        """For a coarse graph of n rows, whose few nodes then compile no other form."""
        is_free = self.method == "auto" and not self.sums_all_pairs(n, dimensions)
        return self._replace(method="fft") if is_free else self


def _is_small(pair: PairKernel, points: Floats, settings: RepulsionSettings) -> bool:
    """Whether all pairs are summed."""
    # No cell can stand for its points under a Gaussian, which falls too steeply.
    return isinstance(pair, Gaussian) or settings.sums_all_pairs(*points.shape)


def _most_nodes(points: Floats, method: str) -> int:
    """The size of the largest grid that is used in place of the tree."""
    n, dimensions = points.shape
    if method == "barnes_hut" or n < _FEWEST_ON_MESH or dimensions > 2:
        return 0
    if method == "fft":
        return max(_OVERSIZED_NODES_PER_POINT * n, _SMALL_GRID)
    return NODES_PER_POINT * n


class Repeller:
    """Follows a moving map, always with the fastest field that serves it.

    It writes the repulsion on each point to `out`, and the parts of the sum of all
    potentials to `parts`.
    """

    def __init__(
        self,
        pair: PairKernel,
        settings: RepulsionSettings,
        points: Floats,
        backlog: Backlog,
    ):
        self._pair, self._points, self._angle = pair, points, settings.angle
        self._backlog, self._threads, self._spacing = backlog, backlog.threads, SPACING
        self._most_nodes = _most_nodes(points, settings.method)
        self.out = Repulsion.empty(points)
        ones = np.ones_like(self.out.potential)
        self._summing, self.parts = dot_stage(self.out.potential, ones)
        self.field: Field | None = None
        self._reading: list[Stage] = []
        self._calls_until_check = 0.0
        self._bounds: Bounds | None = None
        self._sides, self._calls_since_check = (0.0, 0.0), 0
        self._shape_age, self._fresh_looseness = 0, 0.0
        if _is_small(pair, points, settings):
            self._use(AllPairs(pair, points))
            self._calls_until_check = math.inf

    @property
    def total(self) -> float:
        """The sum of all potentials at the last update."""
        self._backlog.flush()
        return max(float(self.parts.sum()), LEAST_TOTAL)

    def follows(self, points: Floats, backlog: Backlog) -> bool:
        return points is self._points and backlog is self._backlog

    def begin_phase(self, phase: Phase) -> None:
        """The map may have jumped, and may move at another pace from now on."""
        self._spacing, self._sides = phase.spacing, (0.0, 0.0)
        if not isinstance(self.field, AllPairs):
            self._calls_until_check = 0

    def repeat(self) -> None:
        """`update` with the field as it is, which changes no later choice."""
        assert self.field
        self._backlog.add(*self.field.refreshing, *self._reading)

    def update(self) -> None:
        """Bring the repulsion up to date, by the time that the backlog has run."""
        self._calls_since_check += 1
        if self.field and self._calls_since_check < self._calls_until_check:
            self.repeat()
            return
        self._backlog.flush()
        if self._points.shape[1] > 3:
            draws = _DRAWS * (3 if self._spacing == FINE_SPACING else 1)
            draws //= 2 if isinstance(self._pair, Logistic) else 1
            self._use(Sampled(self._pair, self._points, draws))
            self._backlog.add(*self._reading)
            self._calls_until_check = _CALLS_PER_ORDER
        elif not (self._most_nodes and self._try_mesh()):
            self._calls_until_check = 1
            self._update_by_tree()
        self._calls_since_check = 0

    def _use(self, field: Field) -> None:
        self.field = field
        reading = field.reading(None, self.out, self._threads.count)
        self._reading = [reading, self._summing]

    def _try_mesh(self) -> bool:
        self._bounds = self._bounds or Bounds(self._points)
        before, self._sides = self._sides, self._bounds.sides(self._threads)
        needed = grid_over(*self._sides, self._pair, self._spacing)
        if needed.nodes > self._most_nodes:
            return False
        mesh, factor = self.field, _ROOM if needed.nodes <= _LARGE_GRID else _LARGE_ROOM
        if isinstance(mesh, Mesh) and _suits(mesh.room, needed, factor, self._sides):
            self._backlog.add(*mesh.refreshing)
        else:
            self.field, self._reading, mesh = None, [], None  # This frees its grids.
            room = _roomy(needed, factor)
            mesh = Mesh(self._pair, self._points, needed, self._threads, room=room)
            self._use(mesh)
        self._backlog.add(*self._reading)
        pace = max(map(_change, before, self._sides)) / self._calls_since_check
        spare = math.log(_spare_room(mesh.room, self._sides))
        safe_calls = _TRUSTED_ROOM * spare / pace if pace else math.inf
        self._calls_until_check = min(safe_calls, _MOST_CALLS_PER_CHECK)
        return self.total >= _LEAST_ON_MESH * len(self._points)

    def _update_by_tree(self) -> None:
        tree, self._shape_age = self.field, self._shape_age + 1
        serves = False
        if isinstance(tree, BarnesHut) and self._shape_age < _CALLS_PER_SHAPE:
            self._threads.play(tree.refreshing)
            serves = tree.looseness < self._fresh_looseness + _MOST_SLACK
        if not serves:
            tree = BarnesHut(self._pair, self._points, self._angle, self._threads)
            self._shape_age, self._fresh_looseness = 0, tree.looseness
            self._use(tree)
        self._backlog.add(*self._reading)


def _change(old: float, new: float) -> float:
    """The size of the step between two lengths, on a logarithmic scale."""
    return abs(math.log((new + 1e-30) / (old + 1e-30)))


def _roomy(grid: Grid, factor: float) -> Grid:
    factor = max(factor, _SMALL_ROOM / max(grid[1:]))
    return Grid(grid.spacing, int(factor * grid.rows), int(factor * grid.columns))


def _spare_room(room: Grid, sides: tuple[float, float]) -> float:
    """The factor by which a map of these sides can grow within `room`."""
    used = Grid.covering(*sides, room.spacing)
    return min(room.rows / used.rows, room.columns / used.columns)


def _suits(room: Grid, needed: Grid, factor: float, sides: tuple[float, float]) -> bool:
    """Whether a mesh is fine enough, and has enough nodes but not far more."""
    is_small = max(room[1:]) <= _SMALL_ROOM
    most_nodes = 4 * _roomy(needed, factor).nodes
    is_right = room.spacing == needed.spacing and room.nodes <= most_nodes
    is_fine_enough = is_small and room.spacing <= needed.spacing
    has_room = _spare_room(room, sides) >= factor**_LEAST_ROOM_POWER
    return (is_right or is_fine_enough) and has_room


def frozen_field(pair: PairKernel, points: Floats, threads: Threads) -> Field:
    """The repulsion that a fitted map exerts on new rows."""
    if _is_small(pair, points, RepulsionSettings()):
        return AllPairs(pair, points)
    if points.shape[1] > 3:
        some = points[np.random.default_rng(0).permutation(len(points))[:FROZEN_POINTS]]
        return AllPairs(pair, some, len(points) / len(some))
    if points.shape[1] == 2 and _has_heavy_tails(pair):
        width, height = np.add(Bounds(points).sides(threads), 2 * _PLACING_MARGIN)
        grid = grid_over(width, height, pair, FINE_SPACING)
        if grid.nodes <= _OVERSIZED_NODES_PER_POINT * len(points):
            return Mesh(pair, points, grid, threads, _PLACING_MARGIN)
    return BarnesHut(pair, points, DEFAULT_ANGLE, threads)


def precise_potential(
    pair: PairKernel, points: Floats, threads: Threads, exact_up_to: int
) -> float:
    """The sum of all potentials, more exactly than a gradient needs it."""

    def total_of(field: Field) -> float:
        total = field.at(None, threads).potential.sum(dtype=np.float64)
        return max(float(total), LEAST_TOTAL)

    if len(points) <= exact_up_to:
        return total_of(AllPairs(pair, points))
    if points.shape[1] > 3:
        return total_of(Sampled(pair, points, _PRECISE_DRAWS))
    if most_nodes := _most_nodes(points, "auto"):
        grid = grid_over(*Bounds(points).sides(threads), pair, FINE_SPACING)
        total = grid.nodes <= most_nodes and total_of(Mesh(pair, points, grid, threads))
        if total >= _LEAST_ON_MESH * len(points):
            return total
    return total_of(BarnesHut(pair, points, _PRECISE_ANGLE, threads))


def _has_heavy_tails(pair: PairKernel) -> bool:
    """Whether the potential beside the map stays clear of the mesh's rounding."""
    return bool(pair.terms(np.array(_PLACING_MARGIN**2))[1] > 1e-3)
