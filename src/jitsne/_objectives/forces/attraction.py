"""Sums over the edges of the affinities: the attraction, and its part of the loss."""

import math

from ..._affinities import Edges
from ..._runtime.jit import inline, kernel
from ..._runtime.simd import (
    LANES,
    Vector,
    broadcast_point,
    gather_points,
    lanes_before,
    load,
    sum_lanes,
    sum_rows,
    zeros,
)
from ..._runtime.types import Axes, Floats
from ...losses._kernels import softplus
from .pair_kernels import PairKernel, vector_terms
from .vector_math import log_of_one_plus

_ONE_ROW = (0,)


@inline
def _pull(pair: PairKernel, weight: Vector, delta: Vector) -> Vector:
    return weight * vector_terms(pair, sum_rows(delta * delta))[0]


@kernel
def add_attraction(
    pair: PairKernel,
    axes: Axes,
    edges: Edges,
    targets: Floats,
    sources: Floats,
    factor: float,
    base: Floats,
    out: Floats,
    start: int,
    stop: int,
) -> None:
    """Write to the rows `start:stop` of `out` (n, dimensions):

    factor * sum_j p_ij pull_ij (targets[i] - sources[j]) + base[i]
    """
    for row in range(start, stop):
        target = broadcast_point(targets, row, axes)
        force = zeros(axes)
        edge, end = edges.offsets[row], edges.offsets[row + 1]
        # The next sources are fetched while the forces of these are still being summed.
        ahead = gather_points(sources, edges.columns, edge, axes)
        while edge + LANES < end:
            delta = target - ahead
            ahead = gather_points(sources, edges.columns, edge + LANES, axes)
            force += _pull(pair, load(edges.weights, edge, _ONE_ROW), delta) * delta
            edge += LANES
        weight = lanes_before(load(edges.weights, edge, _ONE_ROW), end - edge)
        delta = target - ahead
        force += _pull(pair, weight, delta) * delta
        total = sum_lanes(force)
        for axis in range(len(axes)):
            out[row, axis] = factor * total[axis] + base[row, axis]


@kernel
def edge_stretch(
    dof: float, axes: Axes, points: Floats, edges: Edges, start: int, stop: int
) -> float:
    """The sum of p_ij log(1 + d2_ij / dof) over the edges of these rows."""
    total = 0.0
    for row in range(start, stop):
        target = broadcast_point(points, row, axes)
        stretch = zeros(_ONE_ROW)
        end = edges.offsets[row + 1]
        for edge in range(edges.offsets[row], end, LANES):
            weight = lanes_before(load(edges.weights, edge, _ONE_ROW), end - edge)
            delta = target - gather_points(points, edges.columns, edge, axes)
            stretch += weight * log_of_one_plus(sum_rows(delta * delta) * (1 / dof))
        total += sum_lanes(stretch)[0]
    return total


@kernel
def edge_cross_entropy(
    dof: float, axes: Axes, points: Floats, edges: Edges, start: int, stop: int
) -> float:
    """The sum of p_ij softplus(-log w_ij) over the edges of these rows."""
    total = 0.0
    for row in range(start, stop):
        for edge in range(edges.offsets[row], edges.offsets[row + 1]):
            d2 = 0.0
            for axis in range(len(axes)):
                d2 += (points[row, axis] - points[edges.columns[edge], axis]) ** 2
            logit = -(dof + 1) / 2 * math.log1p(d2 / dof)
            total += edges.weights[edge] * softplus(-logit)
    return total
