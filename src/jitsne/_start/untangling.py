"""The start of the fast schedule: a map of groups of rows (after Walshaw, 2003).

Attraction reaches one edge further in each iteration, so a map of many rows would take
hundreds to untangle its clusters. Groups are few edges apart, and cost little. They are
grouped in turn, until the graph is small enough to be laid out directly.
"""

import numpy as np

from .._affinities import Affinities, AnyAffinities
from .._affinities.coarse import coarsen
from .._objectives import ObjectiveSettings, fitting_objective
from .._optimize.fast import coarse_phases
from .._optimize.loop import optimize
from .._optimize.schedule import Schedule
from .._runtime.threads import Threads
from .._runtime.types import Floats, Integers
from .averaging import smoothed

# A graph of up to so many nodes is laid out directly.
_FEW_NODES = 2000
# A finer map starts at this multiple of the coarse one's radius, within these limits.
# A thin manifold's coarse map is wide, and would be tangled again in less room.
_WIDENING, _RADII = 1.2, (5.0, 12.0)
# Loose clumps fly out of a coarse map. They are brought back to within _MARGIN of the
# radius that holds this share of the points.
_INNER_SHARE, _MARGIN = 0.9, 0.25
# The rounds of averaging over the edges, which spread each group's rows toward their
# neighbours. Without them, MNIST gets 8 strays and the package descriptions 17.
_ROUNDS = 3
# The noise that parts rows which start in one place, in the map's units.
_JITTER = 0.03


def _resized(points: Floats) -> Floats:
    offsets = points - np.median(points, axis=0).astype(np.float64)
    radii = np.sqrt(np.square(offsets).sum(axis=1)) + 1e-300
    inner = np.quantile(radii, _INNER_SHARE)
    beyond = _MARGIN * inner * np.tanh(np.maximum(radii / inner - 1, 0) / _MARGIN)
    kept = np.minimum(radii, inner) + beyond
    radius = np.sqrt(np.square(kept).mean()) + 1e-300
    factors = kept / radii * (np.clip(_WIDENING * radius, *_RADII) / radius)
    return (offsets * factors[:, None]).astype(np.float32)


def _means(points: Floats, groups: Integers) -> Floats:
    sums = np.column_stack([np.bincount(groups, axis) for axis in points.T])
    return (sums / np.bincount(groups)[:, None]).astype(np.float32)


def untangled(
    points: Floats,
    P: AnyAffinities,
    objective: ObjectiveSettings,
    schedule: Schedule,
    threads: Threads,
) -> Floats:
    """The map that grows from `points`, with its clusters formed and a radius of 5+."""
    if not (points != points[0]).any():  # Equal rows were asked to start as one.
        return points
    repulsion = objective.repulsion.on_coarse_graph(*points.shape)
    objective = objective._replace(name="kl", repulsion=repulsion)

    def descended(points: Floats, P: Affinities, is_coarsest: bool) -> Floats:
        loss = fitting_objective(P, objective, threads)
        optimize(loss, points, coarse_phases(schedule, is_coarsest), threads)
        return points

    def start_of(points: Floats, P: Affinities) -> Floats:
        coarse, groups = coarsen(P, threads) if len(points) > _FEW_NODES else (P, None)
        if groups is None or not coarse.edges.offsets[-1]:
            places = _resized(descended(points.copy(), P, True))
        else:
            means = _means(points, groups)
            if len(means) > _FEW_NODES:
                places = descended(start_of(means, coarse), coarse, False)
            else:
                places = descended(means, coarse, True)
            places = smoothed(P.edges, _resized(places)[groups], _ROUNDS, threads)
        noise = np.random.default_rng(0).random(points.shape, np.float32) - 0.5
        return places + _JITTER * noise

    if not isinstance(P, Affinities):
        P = Affinities.from_edges(P.edges, P.order, threads)
    return start_of(points, P)
