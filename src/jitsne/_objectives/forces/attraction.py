"""Sums over the edges of the affinities: the attraction, and its part of the loss."""

import math

import numpy as np

from ..._affinities import Edges, Sample
from ..._runtime.jit import inline, kernel
from ..._runtime.simd import (
    LANES,
    Chunk,
    Vector,
    broadcast_point,
    gather_points,
    item,
    lanes_before,
    load,
    load_shifted,
    span_of,
    sum_lanes,
    sum_rows,
    zeros,
)
from ..._runtime.types import Axes, Doubles, Floats
from ..._runtime.vector_math import log_of_one_plus
from ...losses._kernels import softplus
from .pair_kernels import PairKernel, vector_terms

_ONE_ROW = (0,)
_ALL_BITS = -1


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
    chunk: Chunk,
) -> None:
    """Write to a chunk's rows of `out` (n, dimensions):

    factor * sum_j p_ij pull_ij (targets[i] - sources[j]) + base[i]
    """
    start, stop = span_of(chunk)
    for row in range(start, stop):
        target = broadcast_point(targets, row, axes)
        force = zeros(axes)
        edge, end = edges.offsets[row], edges.offsets[row + 1]
        # The next sources are fetched while the forces of these are still being summed.
        ahead = gather_points(sources, edges.columns, edge, axes, _ALL_BITS)
        while edge + LANES < end:
            delta = target - ahead
            ahead = gather_points(sources, edges.columns, edge + LANES, axes, _ALL_BITS)
            force += _pull(pair, load(edges.weights, edge, _ONE_ROW), delta) * delta
            edge += LANES
        weight = lanes_before(load(edges.weights, edge, _ONE_ROW), end - edge)
        delta = target - ahead
        force += _pull(pair, weight, delta) * delta
        total = sum_lanes(force)
        for axis in range(len(axes)):
            out[row, axis] = factor * total[axis] + base[row, axis]


@kernel
def add_sampled_attraction(
    pair: PairKernel,
    axes: Axes,
    sample: Sample,
    points: Floats,
    factor: float,
    base: Floats,
    out: Floats,
    chunk: Chunk,
) -> None:
    """`add_attraction` along a sample of the edges, for a chunk of its bundles."""
    start, stop = span_of(chunk)
    words, shift = sample.words, sample.column_bits
    for bundle in range(start, stop):
        first, force = bundle * LANES, zeros(axes)
        target = gather_points(points, sample.rows, first, axes, _ALL_BITS)
        for edge in range(sample.offsets[bundle], sample.offsets[bundle + 1], LANES):
            delta = target - gather_points(points, words, edge, axes, (1 << shift) - 1)
            root = load_shifted(words, edge, shift)
            force += _pull(pair, root * root, delta) * delta
        force = factor * sample.unit * force
        for lane in range(min(LANES, len(points) - first)):
            row = sample.rows[np.uint64(first + lane)]
            for axis in range(len(axes)):
                out[row, axis] = item(force, axis * LANES + lane) + base[row, axis]


@kernel
def edge_stretch(
    dof: float,
    axes: Axes,
    points: Floats,
    edges: Edges,
    every: int,
    sums: Doubles,
    chunk: Chunk,
) -> None:
    """Write the chunk's sums of p_ij log(1 + d2_ij / dof) and of p_ij to `sums`.

    They are over one row in `every`.
    """
    start, stop = span_of(chunk)
    total = mass = 0.0
    for row in range(start, stop, every):
        target = broadcast_point(points, row, axes)
        stretch = weights = zeros(_ONE_ROW)
        end = edges.offsets[row + 1]
        for edge in range(edges.offsets[row], end, LANES):
            weight = lanes_before(load(edges.weights, edge, _ONE_ROW), end - edge)
            delta = target - gather_points(points, edges.columns, edge, axes, _ALL_BITS)
            stretch += weight * log_of_one_plus(sum_rows(delta * delta) * (1 / dof))
            weights += weight
        total += sum_lanes(stretch)[0]
        mass += sum_lanes(weights)[0]
    sums[chunk[2], 0], sums[chunk[2], 1] = total, mass


@kernel
def edge_cross_entropy(
    dof: float,
    axes: Axes,
    points: Floats,
    edges: Edges,
    every: int,
    sums: Doubles,
    chunk: Chunk,
) -> None:
    """As `edge_stretch`, for p_ij softplus(-log w_ij)."""
    start, stop = span_of(chunk)
    total = mass = 0.0
    for row in range(start, stop, every):
        for edge in range(edges.offsets[row], edges.offsets[row + 1]):
            d2 = 0.0
            for axis in range(len(axes)):
                d2 += (points[row, axis] - points[edges.columns[edge], axis]) ** 2
            logit = -(dof + 1) / 2 * math.log1p(d2 / dof)
            total += edges.weights[edge] * softplus(-logit)
            mass += edges.weights[edge]
    sums[chunk[2], 0], sums[chunk[2], 1] = total, mass
