"""Chooses among all pairs, the tree and the mesh: by sizes, never by a clock."""

from typing import Any

import numpy as np

from ..._runtime.threads import Threads
from ..._runtime.types import Floats
from .all_pairs import AllPairs, Field, Repulsion
from .barnes_hut import BarnesHut
from .mesh import NODES_PER_POINT, Grid, Mesh, Spectrum, grid_over, potential_spectrum
from .pair_kernels import Gaussian, PairKernel
from .tree import Shape, shape_tree

DEFAULT_ANGLE = 0.5
# The largest maps on which all pairs beat the tree, by dimension.
ALL_PAIRS_UP_TO = {1: 1500, 2: 2500, 3: 4000}
_OVERSIZED_NODES_PER_POINT = 100  # Here even method="fft" yields to the tree.
_SMALL_GRID = 256 * 256  # method="fft" always takes a grid of this size.
_FEWEST_ON_MESH = 10  # Fewer points feel so little net force that its error would rule.
_CALLS_PER_SHAPE = 4  # Shaping the tree is serial, and a shape ages slowly.
# Unless the points jump about: then its cells swell, and a walk would open them all.
_MOST_SLACK = 1.0
_PRECISE_ANGLE = 0.2  # Z errs by about 0.1%.
_PLACING_MARGIN = 10.0  # Room around a fitted map for the rows placed in it.


def _grid_size(grid: Grid) -> int:
    # The border counts too: a long thin grid is mostly padding.
    return (grid.rows + 8) * (grid.columns + 8)


class Repeller:
    """The repulsion within a map that moves from call to call."""

    def __init__(self, pair: PairKernel, method: str, angle: float, threads: Threads):
        self._pair, self._angle, self._threads = pair, angle, threads
        self._method = method
        self._shape: Shape | None = None
        self._shape_age, self._fresh_looseness = 0, 0.0
        self._spectra: dict[Any, Spectrum] = {}

    def __call__(self, points: Floats, fine: bool = False) -> tuple[Floats, float]:
        """The force on each point, and the sum of all potentials."""
        field = self._choose(points, fine)
        force, total = _with_total(field.at(None, self._threads))
        # The mesh's ripples reach far, and swamp a small sum.
        if isinstance(field, Mesh) and total < len(points) / 2:
            return _with_total(self._tree(points).at(None, self._threads))
        return force, total

    def _choose(self, points: Floats, fine: bool = False) -> Field:
        n, dimensions = points.shape
        if self._method == "auto" and n <= ALL_PAIRS_UP_TO[dimensions]:
            return AllPairs(self._pair, points)
        if self._method != "barnes_hut" and dimensions == 2 and n >= _FEWEST_ON_MESH:
            grid = grid_over(points, self._pair, self._threads, fine=fine)
            limit = NODES_PER_POINT * n
            if self._method == "fft":
                limit = max(_OVERSIZED_NODES_PER_POINT * n, _SMALL_GRID)
            if _grid_size(grid) <= limit:
                return self._mesh(points, grid)
        return self._tree(points)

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
    pair: PairKernel, points: Floats, threads: Threads, exact_up_to: int = 10_000
) -> float:
    """The sum of all potentials, more exactly than a gradient needs it."""
    field: Field
    if len(points) <= exact_up_to or points.shape[1] > 3:
        field = AllPairs(pair, points)
    else:
        field = BarnesHut(pair, points, _PRECISE_ANGLE)
    return _with_total(field.at(None, threads))[1]


def frozen_field(pair: PairKernel, points: Floats, threads: Threads) -> Field:
    """The field of a fitted map, chosen from that map alone."""
    n, dimensions = points.shape
    # No cell can stand for its points under a Gaussian, which falls too steeply.
    if n <= ALL_PAIRS_UP_TO.get(dimensions, n) or isinstance(pair, Gaussian):
        return AllPairs(pair, points)
    if dimensions == 2 and _has_heavy_tails(pair):
        grid = grid_over(points, pair, threads, _PLACING_MARGIN)
        if _grid_size(grid) <= _OVERSIZED_NODES_PER_POINT * n:
            spectrum = potential_spectrum(pair, grid, threads)
            return Mesh(points, grid, spectrum, threads)
    return BarnesHut(pair, points, DEFAULT_ANGLE)


def _has_heavy_tails(pair: PairKernel) -> bool:
    """Whether the potential beside the map stays clear of the mesh's rounding."""
    return bool(pair.terms(np.array(_PLACING_MARGIN**2))[1] > 1e-3)
