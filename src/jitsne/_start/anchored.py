"""Fits around anchors: where the free rows start, and how the others are held."""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from .._affinities import Edges
from .._objectives.springs import Springs
from .._optimize.extent import centre_and_radius
from .._runtime.threads import Threads
from .._runtime.types import Floats, Integers
from .averaging import neighbor_sums
from .free_space import FreeSpace

# These constants were tuned with benchmarks.shaping. A stiffness of 1 is that of all of
# a row's edges, when they are short.
# At anchoring=0.5, the loss for rows that are one radius of the map from their anchors.
_USUAL_PULL = 2.6
# A map with soft anchors starts at this share of their size. At full size, rows would
# be too far from their new neighbours to feel them.
_FIRST_ZOOM = 0.1
# No soft spring is stiffer than this, since the learning rate would make it oscillate.
_STIFFEST = 1.0
# The most steps along the graph from an anchor to a row that starts near it. Rows
# beyond that count as a new cluster.
_MOST_STEPS = 100
# The rounds of averaging after that.
_AVERAGING_ROUNDS = 5
# A free row belongs to a new cluster if (the anchored share of its neighbours) / (the
# anchored share of all rows) is below this.
_UNFAMILIAR = 0.4
# That test needs this share of anchored rows. With fewer, chance decides it.
_TELLING_SHARE = 0.1
# The fewest rows of a new cluster, unless they have no edge to the map at all.
_SMALLEST_CLUSTER = 10
# The stiffness that keeps a new cluster in its free space while its few edges to the
# old ones are exaggerated.
_CLUSTER_STIFFNESS = 0.02
# The spread that free rows get from the initial map, in the map's units.
_JITTER = 0.1


class Anchors(NamedTuple):
    """Places for some rows, with NaN for the others, and their `anchoring`."""

    places: Floats
    strength: float
    # The factor from their units to the kernel's, if it is known.
    scale: float | None = None

    @property
    def is_anchored(self) -> Integers:
        return ~np.isnan(self.places[:, 0])

    @property
    def pins_all(self) -> bool:
        return self.strength == 1 and bool(self.is_anchored.all())

    @property
    def first_zoom(self) -> float:
        """Pinned rows can't shrink, and under weak springs a small map would drift."""
        return (
            1.0 if self.strength == 1 else _FIRST_ZOOM ** min(2 * self.strength, 1) ** 3
        )

    def stiffness(self, unit: float) -> float:
        """That of one spring, for edges whose stiffness is `unit`."""
        if self.strength == 1:
            return math.inf
        given = self.places[self.is_anchored].astype(np.float64)
        pull = _USUAL_PULL * (self.strength / (1 - self.strength)) ** 2
        share = len(given) / len(self.places)
        return unit * min(pull / (2 * share * (given.var(axis=0).sum() + 1)), _STIFFEST)


def _between_anchors(
    edges: Edges, places: Floats, threads: Threads
) -> tuple[Floats, Integers]:
    """Each free row at the mean of its placed neighbours, and which were reached."""
    is_free = np.isnan(places)
    points, is_placed, rounds = np.where(is_free, np.float32(0), places), ~is_free, 0
    for _ in range(_MOST_STEPS):
        mass = neighbor_sums(edges, is_placed.astype(np.float32), threads)
        is_moved = is_free & (mass > 0)
        np.divide(neighbor_sums(edges, points, threads), mass, points, where=is_moved)
        rounds += not (is_moved & ~is_placed).any()
        is_placed |= is_moved
        if rounds == _AVERAGING_ROUNDS:
            break
    return points, is_placed[:, 0]


def _new_clusters(
    edges: Edges, anchors: Anchors, is_reached: Integers, threads: Threads
) -> list[Integers]:
    """The rows of each group that has little to do with the anchored ones."""
    is_anchored, is_novel = anchors.is_anchored, ~is_reached
    if (share := is_anchored.mean()) >= _TELLING_SHARE:
        known = 1 - np.isnan(anchors.places).astype(np.float32)
        ties = neighbor_sums(edges, known, threads)
        # The sums go over a row's free neighbours too, which evens out chance.
        own, free = (
            part + neighbor_sums(edges, part * (1 - known), threads) * len(known)
            for part in (ties, neighbor_sums(edges, 1 - known, threads))
        )
        is_novel |= ~is_anchored & (own < _UNFAMILIAR * share * (own + free))[:, 0]
    rows = np.flatnonzero(is_novel)
    if not len(rows):
        return []
    groups = connected_components(edges.to_csr()[rows][:, rows], directed=False)[1]
    sizes = np.bincount(groups)
    clusters = np.split(rows[groups.argsort(kind="stable")], sizes.cumsum()[:-1])
    kept = [k for k in clusters if len(k) >= _SMALLEST_CLUSTER or not is_reached[k[0]]]
    return sorted(kept, key=len, reverse=True)


def anchored_start(
    edges: Edges,
    anchors: Anchors,
    unit: float,
    initial: Floats,
    threads: Threads,
) -> tuple[Floats, Springs]:
    """The first map and its springs. All arrays are in the order of the edges.

    `unit` is the stiffness of a row's edges. The `initial` map only orders free rows
    that would start in one place.
    """
    is_anchored = anchors.is_anchored
    points, is_reached = _between_anchors(edges, anchors.places, threads)
    late = np.where(is_anchored, anchors.stiffness(unit), 0).astype(np.float32)
    early = late.copy()
    if clusters := _new_clusters(edges, anchors, is_reached, threads):
        space = FreeSpace(np.delete(points, np.concatenate(clusters), axis=0))
        for rows in clusters:
            wish = np.median(points[rows], axis=0) if is_reached[rows[0]] else None
            points[rows], early[rows] = (
                space.take(len(rows), wish),
                _CLUSTER_STIFFNESS * unit,
            )
    springs = Springs(points, late, early, _STIFFEST * unit)
    centre, radius = centre_and_radius(initial)
    jitter = np.clip((initial - centre) / np.float64(radius or 1), -5, 5)
    # The noise parts copies of a row, and opens anchors that lie on a line.
    jitter += 0.1 * np.random.default_rng(0).standard_normal(points.shape, np.float32)
    jitter[is_anchored] *= 0 if anchors.strength == 1 else 0.01
    return points + (_JITTER * jitter).astype(np.float32), springs
