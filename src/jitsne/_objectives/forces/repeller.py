"""Chooses among all pairs, the tree and the mesh: by sizes, never by a clock."""

from typing import Any, NamedTuple

import numpy as np

from ..._runtime.threads import Threads
from ..._runtime.types import Floats
from .all_pairs import AllPairs, Field, Repulsion
from .barnes_hut import BarnesHut
from .mesh import NODES_PER_POINT, Grid, Mesh, Spectrum, grid_over, potential_spectrum
from .pair_kernels import Gaussian, PairKernel
from .tree import Shape, shape_tree

DEFAULT_ANGLE = 0.5  # As in scikit-learn.
# The most points for which all pairs are summed, by the map's dimensions. Below these
# sizes the tree is slower than all pairs, and above them it is faster.
ALL_PAIRS_UP_TO = {1: 1500, 2: 2500, 3: 4000}
# The most grid nodes for each point where the mesh is preferred: under method="fft",
# and for a fitted map, whose grid is convolved only once. With more, a few far points
# could ask for gigabytes. With fewer, a loose map would go to the tree against the
# user's wish. method="fft" always accepts a grid of `_SMALL_GRID` nodes.
_OVERSIZED_NODES_PER_POINT = 100
_SMALL_GRID = 256 * 256
# The fewest points on a mesh. Fewer feel so little net force that the mesh's error
# would decide their places, and a higher limit would overrule method="fft" needlessly.
_FEWEST_ON_MESH = 10
# The calls that one shape of the tree serves. Shaping is serial, so fewer calls cost
# time. With more, the points drift, the cells overlap, and each walk gets longer.
_CALLS_PER_SHAPE = 4
# A shape is dropped sooner if its looseness has risen by this much, as it does when
# points jump about. A lower limit reshapes needlessly. With a higher one the cells
# swell until a walk opens them all.
_MOST_SLACK = 1.0
# The tree's angle for a reported loss, where Z then errs by about 0.1%. A smaller
# angle is slower, and a larger one shows in the loss's third digit.
_PRECISE_ANGLE = 0.2
# The room around a fitted map, in its units, that the mesh covers for new rows. With
# less, a row beside the map would be read at the grid's edge. More costs memory.
_PLACING_MARGIN = 10.0


class RepulsionSettings(NamedTuple):
    method: str = "auto"
    angle: float = DEFAULT_ANGLE
    # The most points whose reported loss is summed over all pairs. That is quadratic,
    # so a higher limit slows the end of a fit, and a lower one gains little.
    exact_loss_up_to: int = 10_000


def _grid_size(grid: Grid) -> int:
    # The border counts too: a long thin grid is mostly padding.
    return (grid.rows + 8) * (grid.columns + 8)


class Repeller:
    """Makes the field of a map, and keeps what can serve again as the map moves."""

    def __init__(self, pair: PairKernel, settings: RepulsionSettings, threads: Threads):
        self._pair, self._threads = pair, threads
        self._method, self._angle = settings.method, settings.angle
        self._shape: Shape | None = None
        self._shape_age, self._fresh_looseness = 0, 0.0
        self._spectra: dict[Any, Spectrum] = {}

    def __call__(self, points: Floats, fine: bool = False) -> tuple[Floats, float]:
        """The force on each point, and the sum of all potentials."""
        field = self.field(points, fine=fine)
        force, total = _with_total(field.at(None, self._threads))
        # Where the points are far apart, the mesh's error exceeds their potential.
        if isinstance(field, Mesh) and total < len(points) / 2:
            return _with_total(self._tree(points).at(None, self._threads))
        return force, total

    def field(
        self, points: Floats, fine: bool = False, for_new_rows: bool = False
    ) -> Field:
        """The fastest form that serves these points, chosen from them alone."""
        (n, dimensions), pair = points.shape, self._pair
        is_small = self._method == "auto" and n <= ALL_PAIRS_UP_TO.get(dimensions, n)
        # No cell can stand for its points under a Gaussian, which falls too steeply.
        if is_small or isinstance(pair, Gaussian):
            return AllPairs(pair, points)
        if dimensions == 2 and (most_nodes := self._most_nodes(n, for_new_rows)):
            margin = _PLACING_MARGIN if for_new_rows else 0.0
            grid = grid_over(points, pair, self._threads, margin, fine)
            if _grid_size(grid) <= most_nodes:
                return self._mesh(points, grid)
        return self._tree(points)

    def _most_nodes(self, n: int, for_new_rows: bool) -> int:
        """The size of the largest grid that is used in place of the tree."""
        if self._method == "barnes_hut" or n < _FEWEST_ON_MESH:
            return 0
        if for_new_rows:
            return _OVERSIZED_NODES_PER_POINT * n * _has_heavy_tails(self._pair)
        if self._method == "fft":
            return max(_OVERSIZED_NODES_PER_POINT * n, _SMALL_GRID)
        return NODES_PER_POINT * n

    def _mesh(self, points: Floats, grid: Grid) -> Mesh:
        key = grid.spacing, grid.padded
        if key not in self._spectra:
            self._spectra = {key: potential_spectrum(self._pair, grid, self._threads)}
        self._shape = None
        return Mesh(points, grid, self._spectra[key], self._threads)

    def _tree(self, points: Floats) -> BarnesHut:
        self._shape_age += 1
        if self._shape is not None and self._shape_age < _CALLS_PER_SHAPE:
            tree = BarnesHut(self._pair, points, self._angle, self._shape)
            if tree.looseness < self._fresh_looseness + _MOST_SLACK:
                return tree
        self._shape, self._shape_age = shape_tree(points), 0
        tree = BarnesHut(self._pair, points, self._angle, self._shape)
        self._fresh_looseness = tree.looseness
        return tree


def _with_total(repulsion: Repulsion) -> tuple[Floats, float]:
    total = float(repulsion.potential.sum(dtype=np.float64))
    return repulsion.force, max(total, 1e-30)


def precise_potential(
    pair: PairKernel, points: Floats, threads: Threads, exact_up_to: int
) -> float:
    """The sum of all potentials, more exactly than a gradient needs it."""
    field: Field
    if len(points) <= exact_up_to or points.shape[1] > 3:
        field = AllPairs(pair, points)
    else:
        field = BarnesHut(pair, points, _PRECISE_ANGLE)
    return _with_total(field.at(None, threads))[1]


def _has_heavy_tails(pair: PairKernel) -> bool:
    """Whether the potential beside the map stays clear of the mesh's rounding."""
    return bool(pair.terms(np.array(_PLACING_MARGIN**2))[1] > 1e-3)
