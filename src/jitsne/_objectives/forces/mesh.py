"""Particle-mesh repulsion for 2-D maps (after Hockney and Eastwood, 1988).

The sources are spread on a grid with cubic B-splines, and one FFT convolution
gives their potential. The force is minus half the gradient of that potential's
spline. The cost grows with the map's area, and only linearly with its points.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import fft

from ..._runtime.algebra import product
from ..._runtime.jit import inline, kernel
from ..._runtime.threads import Threads
from ..._runtime.types import Doubles, Floats
from .all_pairs import Repulsion
from .pair_kernels import PairKernel

# The distance between grid nodes, in units of sqrt(pair.core), the width of the
# kernel's flat top. Here the force errs by about 3%. A smaller spacing needs a larger
# FFT. A larger one blurs the force between close points.
SPACING = 0.5
# With more grid nodes than this for each point, a map is sparse: the tree is faster,
# and a mesh needs _FINE_SPACING. A smaller limit gives up the mesh where it is still
# the faster. A larger one spends time on the FFT of a mostly empty grid.
NODES_PER_POINT = 5
# The spacing on request, and for sparse maps, where a point's force comes from a few
# close pairs whose errors don't average out. A smaller spacing needs a larger FFT. A
# larger one leaves more of those errors.
_FINE_SPACING = 1 / 3
# A small map's spacing is halved until this many nodes span the map. Fewer would
# resolve its forces poorly. More would enlarge the FFT in the early iterations.
_FEWEST_NODES = 16
# The halving stops at this spacing. At a smaller one, float64 would round away the
# kernel's change between nodes. A larger one leaves a tiny map too few nodes.
_FINEST_SPACING = 2.0**-20
# The nodes beyond the outermost points on each side, since a spline reaches two nodes
# away. Fewer would displace the points at the edge. More only enlarge the FFT.
_BORDER = 2
# Extra nodes of padding. The FFT makes the kernel periodic, with a kink where its
# copies meet, and the kink causes ripples. A smaller margin lets those reach the
# points. A larger one enlarges the FFT.
_WRAP_MARGIN = 16
# The base size of a thread's chunk of points, which each pass scales to its cost.
# Smaller chunks spend more time in Python. Larger ones leave threads idle.
_POINTS_PER_CHUNK = 16384
# The grid nodes that a thread transforms at once. Smaller chunks make more calls to
# SciPy. Larger ones outgrow the cache and leave threads idle.
_NODES_PER_CHUNK = 1 << 16
# Column s sums the products of a point's spline weights on nodes that are s apart (s =
# 0 to 3, both directions). That sum is a polynomial in q = t (1 - t), where t is the
# point's offset from a node. The rows are its coefficients of 1, q^2 and q^3.
_OVERLAPS = np.array([[9, 8, 1, 0], [-9, 12, -3, 0], [-10, 15, -6, 1]]) / 18

Weights = tuple[np.float32, np.float32, np.float32, np.float32]


class Grid(NamedTuple):
    """Node (i, j) lies at (x + i spacing, y + j spacing)."""

    x: float
    y: float
    spacing: float
    rows: int
    columns: int

    @property
    def padded(self) -> tuple[int, int]:
        """The size of the FFT: over twice the grid, so that nothing wraps round."""
        return _fft_length(self.rows), _fft_length(self.columns)


def _fft_length(nodes: int) -> int:
    # Few distinct lengths, so that a growing map seldom needs a new spectrum.
    needed = 2 * nodes + _WRAP_MARGIN
    unit = 1 << max(needed.bit_length() - 5, 0)
    return 2 * unit * fft.next_fast_len(-(-needed // (2 * unit)), real=True)


@kernel
def _bounds(points: Floats, start: int, stop: int) -> tuple[float, ...]:
    left = right = points[start, 0]
    bottom = top = points[start, 1]
    for row in range(np.uint64(start), np.uint64(stop)):
        left, right = min(left, points[row, 0]), max(right, points[row, 0])
        bottom, top = min(bottom, points[row, 1]), max(top, points[row, 1])
    return left, bottom, right, top


def grid_over(
    points: Floats,
    pair: PairKernel,
    threads: Threads,
    margin: float = 0.0,
    fine: bool = False,
) -> Grid:
    """The `Grid` that covers the points and `margin` around them.

    No array of nodes is made, so the caller can still reject a grid that is too large.
    """
    chunks = threads.run(_bounds, len(points), 8 * _POINTS_PER_CHUNK, points)
    lefts, bottoms, rights, tops = zip(*chunks, strict=True)
    left, bottom = min(lefts) - margin, min(bottoms) - margin
    width, height = max(rights) + margin - left, max(tops) + margin - bottom
    is_sparse = width * height > NODES_PER_POINT * len(points) * SPACING**2 * pair.core
    spacing = (_FINE_SPACING if fine or is_sparse else SPACING) * math.sqrt(pair.core)
    while spacing * _FEWEST_NODES > max(width, height) and spacing > _FINEST_SPACING:
        spacing /= 2
    rows, columns = (int(side / spacing) + 2 * _BORDER + 2 for side in (width, height))
    border = _BORDER * spacing
    return Grid(left - border, bottom - border, spacing, rows, columns)


@inline
def _locate(place: float, n_nodes: int) -> tuple[np.uint32, np.float32]:
    """The first of the four nodes around `place`, and its offset t from the second.

    `place` is in units of the spacing, and is clipped to the grid. t is from 0 to 1.
    """
    place = min(max(place, 1.0), n_nodes - 2.001)
    node = np.int32(place)
    return np.uint32(node - 1), np.float32(place - node)


@inline
def _spline(t: np.float32) -> Weights:
    """The cubic B-spline's weights on four nodes, at an offset t from the second."""
    sixth, half, two_thirds = np.float32(1 / 6), np.float32(0.5), np.float32(2 / 3)
    one = np.float32(1)
    s = one - t
    return (
        sixth * s * s * s,
        two_thirds + t * t * (half * t - one),
        two_thirds + s * s * (half * s - one),
        sixth * t * t * t,
    )


@inline
def _spline_slope(t: np.float32) -> Weights:
    """The derivatives of `_spline`'s four weights with respect to t."""
    half, three_halves, two = np.float32(0.5), np.float32(1.5), np.float32(2)
    s = np.float32(1) - t
    return (
        -half * s * s,
        t * (three_halves * t - two),
        s * (two - three_halves * s),
        half * t * t,
    )


@inline
def _own_terms(own: Floats, t: np.float32, u: np.float32) -> tuple[np.float32, ...]:
    """The potential that a point receives from itself, and its slopes in x and y.

    t and u are the point's offsets from `_locate`. With p = t (1 - t) and q = u (1 -
    u), the potential is (1, p^2, p^3) @ own @ (1, q^2, q^3).
    """
    one, three_halves = np.float32(1), np.float32(1.5)
    p, q = t * (one - t), u * (one - u)
    a = own[0, 0] + q * q * (own[0, 1] + q * own[0, 2])
    b = own[1, 0] + q * q * (own[1, 1] + q * own[1, 2])
    c = own[2, 0] + q * q * (own[2, 1] + q * own[2, 2])
    d = own[0, 1] + p * p * (own[1, 1] + p * own[2, 1])
    e = own[0, 2] + p * p * (own[1, 2] + p * own[2, 2])
    # The slopes are half of that polynomial's derivatives. The polynomial moves the
    # point both as source and as target, but a force moves the target alone.
    return (
        a + p * p * (b + p * c),
        p * (one - t - t) * (b + three_halves * p * c),
        q * (one - u - u) * (d + three_halves * q * e),
    )


@kernel
def _spread(grid: Grid, points: Floats, density: Floats, start: int, stop: int) -> None:
    """Add each point's 4 x 4 spline weights to the rows `start:stop` of `density`.

    `points` is (n, 2), and `density` is (grid.rows, grid.columns). Every node sums its
    points in their order, so the result is the same for any split among threads.
    """
    scale = 1 / grid.spacing
    for point in range(len(points)):
        x = (points[point, 0] - grid.x) * scale
        if x < start - 3 or x > stop + 2:
            continue
        row, t = _locate(x, grid.rows)
        column, u = _locate((points[point, 1] - grid.y) * scale, grid.columns)
        across, along = _spline(t), _spline(u)
        for i in range(4):
            if start <= row + i < stop:
                for j in range(4):
                    density[row + i, column + j] += across[i] * along[j]


@kernel
def _interpolate(
    grid: Grid,
    potential: Floats,
    constant: float,
    own: Floats,
    targets: Floats,
    out: Repulsion,
    start: int,
    stop: int,
) -> None:
    """Write the potential and the force at the targets `start:stop` to `out`.

    With V the spline through `potential` (grid.rows, grid.columns), a target at y gets
    the potential V(y) + constant and the force -grad V(y) / 2.

    `own` (3, 3) describes a point's effect on itself, which is subtracted because its
    force would pin the point to the grid. It is zero if the targets are not sources.
    """
    scale = 1 / grid.spacing
    for point in range(np.uint64(start), np.uint64(stop)):
        row, t = _locate((targets[point, 0] - grid.x) * scale, grid.rows)
        column, u = _locate((targets[point, 1] - grid.y) * scale, grid.columns)
        across, along = _spline(t), _spline(u)
        across_slope, along_slope = _spline_slope(t), _spline_slope(u)
        value, x_slope, y_slope = _own_terms(own, t, u)
        value, x_slope, y_slope = -value, -x_slope, -y_slope
        for i in range(4):
            line = line_slope = np.float32(0)
            for j in range(4):
                line += along[j] * potential[row + i, column + j]
                line_slope += along_slope[j] * potential[row + i, column + j]
            value += across[i] * line
            x_slope += across_slope[i] * line
            y_slope += across[i] * line_slope
        out.potential[point] = value + constant
        out.force[point, 0] = -0.5 * scale * x_slope
        out.force[point, 1] = -0.5 * scale * y_slope


class Spectrum(NamedTuple):
    """The Fourier transform of the pair potential minus `floor`.

    `floor` is the potential at the largest distance on the padded grid. On a tiny map
    the potential is nearly constant, and unless that constant is taken out, float32
    rounds away the variation that gives the force.
    """

    values: Floats  # (padded columns / 2 + 1, padded rows)
    floor: float
    # (3, 3): the coefficients of a point's potential on itself. See `_own_terms`.
    own: Floats


def potential_spectrum(pair: PairKernel, grid: Grid, threads: Threads) -> Spectrum:
    """The `Spectrum` of a pair kernel on this grid.

    Spreading and interpolating each blur the potential, by sinc^4 along each axis in
    frequency space. Dividing the spectrum by sinc^8 undoes both.
    """
    x, y = (np.arange(length // 2 + 1) * grid.spacing for length in grid.padded)
    floor = float(pair.terms(np.array(x[-1] ** 2 + y[-1] ** 2))[1])
    x_blur, y_blur = (np.sinc(np.linspace(0, 0.5, len(side))) ** 8 for side in (x, y))
    # The potential is symmetric in x and in y, so its Fourier transform is the cosine
    # transform of one quadrant.
    quadrant = np.empty((len(x), len(y)))
    values = np.empty((len(y), grid.padded[0]), np.float32)

    def transform_rows(start: int, stop: int) -> None:
        _, potential, _ = pair.terms(x[start:stop, None] ** 2 + y**2)
        quadrant[start:stop] = fft.dct(potential - floor, 1, workers=1) / y_blur

    def transform_columns(start: int, stop: int) -> None:
        half = fft.dct(quadrant[:, start:stop].T, 1, workers=1) / x_blur
        values[start:stop] = np.hstack([half, half[:, -2:0:-1]])

    threads.map(transform_rows, len(x), _NODES_PER_CHUNK // len(y))
    threads.map(transform_columns, len(y), _NODES_PER_CHUNK // len(x))
    across, along = (product(_OVERLAPS, _near_cosines(len(side))) for side in (x, y))
    own = product(product(values[:, : len(x)], across.T).T, along.T)
    return Spectrum(values, floor, own.astype(np.float32))


def _near_cosines(length: int) -> Doubles:
    """The (4, length) matrix that inverts the cosine transform at the nodes 0 to 3."""
    cosines = np.cos(np.outer(np.arange(4), np.linspace(0, np.pi, length)))
    cosines[:, [0, -1]] /= 2
    return cosines / (length - 1)


def _density(grid: Grid, sources: Floats, threads: Threads) -> Floats:
    density = np.zeros((grid.rows, grid.columns), np.float32)
    # Each thread owns a strip of the grid's rows, so none needs a lock. The strips are
    # cut at quantiles of a sample, to hold about equal numbers of points.
    strips = min(threads.count, len(sources) // _POINTS_PER_CHUNK + 1)
    sample = np.sort(sources[:: len(sources) // 256 + 1, 0])
    cuts = sample[np.arange(1, strips) * len(sample) // strips].tolist()
    cuts = [0, *(int((cut - grid.x) / grid.spacing) for cut in cuts), grid.rows]
    spans = list(pairwise(cuts))
    threads.map(lambda i, _: _spread(grid, sources, density, *spans[i]), strips, 1)
    return density


def _convolve(grid: Grid, values: Floats, spectrum: Floats, threads: Threads) -> None:
    """Convolve `values` (grid.rows, grid.columns) with the potential, in place.

    Transforming one axis at a time skips the rows that hold only zero padding.
    """
    rows, columns = grid.padded
    halfway = np.empty((grid.rows, len(spectrum)), np.complex64)

    def forward(start: int, stop: int) -> None:
        halfway[start:stop] = fft.rfft(values[start:stop], columns, workers=1)

    def multiply(start: int, stop: int) -> None:
        lines = fft.fft(halfway[:, start:stop].T, rows, workers=1)
        lines *= spectrum[start:stop]
        lines = fft.ifft(lines, overwrite_x=True, workers=1)
        halfway[:, start:stop] = lines[:, : grid.rows].T

    def backward(start: int, stop: int) -> None:
        lines = fft.irfft(halfway[start:stop], columns, workers=1)
        values[start:stop] = lines[:, : grid.columns]

    threads.map(forward, grid.rows, _NODES_PER_CHUNK // columns)
    threads.map(multiply, len(spectrum), _NODES_PER_CHUNK // (2 * rows))
    threads.map(backward, grid.rows, _NODES_PER_CHUNK // columns)


class Mesh:
    """Repulsion from a grid. A target beyond the grid is read at its edge."""

    def __init__(
        self, sources: Floats, grid: Grid, spectrum: Spectrum, threads: Threads
    ):
        self._sources, self._grid = sources, grid
        self._potential = _density(grid, sources, threads)
        _convolve(grid, self._potential, spectrum.values, threads)
        self._floor, self._own = spectrum.floor, spectrum.own

    def at(self, targets: Floats | None, threads: Threads) -> Repulsion:
        constant, own = self._floor * len(self._sources), np.zeros_like(self._own)
        if targets is None:
            targets, constant, own = self._sources, constant - self._floor, self._own
        out = Repulsion.empty(targets)
        arguments = self._grid, self._potential, constant, own, targets, out
        threads.run(_interpolate, len(targets), _POINTS_PER_CHUNK // 2, *arguments)
        return out
