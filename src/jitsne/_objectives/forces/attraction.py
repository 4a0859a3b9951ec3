"""Sums over the edges of the affinities: the attraction, and its part of the loss."""

import numpy as np

from ..._affinities import Bundles, Edges
from ..._optimize.steps import Slope
from ..._runtime.jit import kernel
from ..._runtime.simd import (
    LANES,
    Chunk,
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
from .pair_kernels import PairKernel, vector_terms

_ONE_ROW = (0,)
_ALL_BITS = -1


@kernel
def add_attraction(
    pair: PairKernel,
    axes: Axes,
    bundles: Bundles,
    targets: Floats,
    sources: Floats,
    factor: np.float32,
    base: Slope,
    out: Slope,
    chunk: Chunk,
) -> None:
    """Write to `out`, for the rows in a chunk of the bundles, `base` plus:

    gradient[i] = factor * sum_j p_ij pull_ij (targets[i] - sources[j])
    stiffness[i] = factor * sum_j p_ij pull_ij
    """
    start, stop = span_of(chunk)
    words, shift = bundles.words, bundles.column_bits
    mask = (1 << shift) - 1
    for bundle in range(start, stop):
        first, force, pulls = bundle * LANES, zeros(axes), zeros(_ONE_ROW)
        target = gather_points(targets, bundles.rows, first, axes, _ALL_BITS)
        # Each term is begun one turn ahead, which hides the wait for its division.
        pull, delta = zeros(_ONE_ROW), zeros(axes)
        ahead = gather_points(sources, words, bundles.offsets[bundle], axes, mask)
        for edge in range(bundles.offsets[bundle], bundles.offsets[bundle + 1], LANES):
            force, pulls = force + pull * delta, pulls + pull
            delta, root = target - ahead, load_shifted(words, edge, shift)
            pull = root * root * vector_terms(pair, sum_rows(delta * delta))[0]
            ahead = gather_points(sources, words, edge + LANES, axes, mask)
        force, pulls = force + pull * delta, pulls + pull
        for lane in range(min(LANES, len(targets) - first)):
            row = bundles.rows[np.uint64(first + lane)]
            unit = factor * bundles.units[row]
            out.stiffness[row] = unit * item(pulls, lane) + base.stiffness[row]
            for axis in range(len(axes)):
                pulled = unit * item(force, axis * LANES + lane)
                out.gradient[row, axis] = pulled + base.gradient[row, axis]


@kernel
def sum_edge_losses(
    pair: PairKernel,
    dof: float,
    potential_share: float,
    axes: Axes,
    points: Floats,
    edges: Edges,
    every: int,
    sums: Doubles,
    chunk: Chunk,
) -> None:
    """Write to `sums[chunk]` two sums over the edges of one row in `every`.

    They are the sums of p_ij (potential_share potential_ij - log w_ij), and of p_ij.
    """
    start, stop = span_of(chunk)
    total = mass = 0.0
    for row in range(start, stop, every):
        first, end = edges.offsets[row], edges.offsets[row + 1]
        if first == end:  # A sample's edges leave most rows empty.
            continue
        target = broadcast_point(points, row, axes)
        losses = weights = zeros(_ONE_ROW)
        for edge in range(first, end, LANES):
            weight = lanes_before(load(edges.weights, edge, _ONE_ROW), end - edge)
            delta = target - gather_points(points, edges.columns, edge, axes, _ALL_BITS)
            d2 = sum_rows(delta * delta)
            loss = (dof + 1) / 2 * log_of_one_plus(d2 * (1 / dof))
            losses += weight * (loss + potential_share * vector_terms(pair, d2)[1])
            weights += weight
        total += sum_lanes(losses)[0]
        mass += sum_lanes(weights)[0]
    sums[chunk[2], 0], sums[chunk[2], 1] = total, mass
