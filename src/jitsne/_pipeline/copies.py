"""The first and the last step of a fit whose rows have copies."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from .._neighbors import Copies, Neighbors
from .._optimize.extent import centre_and_radius
from .._runtime.runs import ranks_in_runs
from .._runtime.types import Doubles, Floats, Integers
from .._start import Request
from .._start.free_space import FreeSpace
from .stages import SHORT_LIST

# Copies fill a disc around their first row. Were all rows copies of one, its radius
# would be this share of the map's. That makes it some 30 times as dense as a cluster.
_DISC = 0.15
# The disc of fewer copies than this is narrower than the usual gap between two dots.
_MANY = 8
# The share of the way to the nearest other row that a disc may fill.
_FILLED = 0.8
# So many copies would be each other's only neighbours at the default perplexity.
_ISLAND = 30
# A row is remote if its nearest neighbour is this many times as far from it as its
# neighbours' 16th are from them. Blank images have 1.35 to 1.9.
_REMOTE = 1.15
# The points among which a free place is sought.
_SEEN_POINTS = 100_000
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)


def _for_first_rows(request: Request, copies: Copies) -> Request:
    """The request for each group's first row. It takes the group's first anchor."""
    init, previous, anchors = request.init, request.previous, request.anchors
    first_of = copies.to_distinct
    if anchors:
        anchored = np.flatnonzero(anchors.is_anchored)
        groups, first = np.unique(copies.groups[anchored], return_index=True)
        places = first_of(anchors.places)
        places[groups] = anchors.places[anchored[first]]
        anchors = anchors._replace(places=places)
    return request._replace(
        init=init if isinstance(init, str) else first_of(init),
        previous=previous and previous._replace(points=first_of(previous.points)),
        anchors=anchors,
    )


def _disc_radii(points: Floats, copies: Copies) -> Doubles:
    """The radius that each group's copies would like to fill."""
    shares = (copies.counts - 1) / copies.n_rows
    return _DISC * centre_and_radius(points)[1] * np.sqrt(shares)


def _room(points: Floats, rows: Integers) -> Doubles:
    """The widest discs around these rows that cover no other row, nor each other."""
    tree = KDTree(points, 64, compact_nodes=False, balanced_tree=False)
    to_any, to_disc = (
        t.query(points[rows], [2])[0] for t in (tree, KDTree(points[rows]))
    )
    return _FILLED * np.minimum(to_any, to_disc / 2)[:, 0]


class Crowds(NamedTuple):
    """Puts the copies back into a map of the distinct rows, in the input's order."""

    copies: Copies
    # A place for each row that must keep it, and NaN for the others.
    pinned: Floats | None = None
    # Whether each group has an anchor from the user, at which it stays.
    is_anchored: Integers | None = None
    # The groups of many copies that are far from all other rows.
    remote: Integers = np.empty(0, np.int64)

    def with_remote(self, lists: Neighbors | None) -> "Crowds":
        """`lists` have each distinct row's nearest few."""
        if not self.copies or lists is None:
            return self
        groups = np.flatnonzero(self.copies.counts >= _ISLAND)
        if self.is_anchored is not None:
            groups = groups[~self.is_anchored[groups]]
        reaches = lists.distances[:, :SHORT_LIST][:, -1]
        theirs = np.median(reaches[lists.indices[groups, :SHORT_LIST]], axis=1)
        is_remote = lists.distances[groups, 0] > _REMOTE * theirs
        return self._replace(remote=groups[is_remote])

    def set_apart(self, points: Floats, wishes: Floats) -> Floats:
        """The map, in which each remote group has the free place nearest its wish.

        Its one row was pulled in among its nearest, as t-SNE does with any outlier.
        That many rows would have made an island.
        """
        points, radii = points.copy(), _disc_radii(points, self.copies)[self.remote]
        space = FreeSpace(np.delete(points, self.remote, axis=0), _SEEN_POINTS)
        for group, radius in zip(self.remote, radii, strict=True):
            points[group] = space.take(_ISLAND, wishes[group], radius)
        return points

    def restore(self, points: Floats) -> Floats:
        """The map of all rows. Copies lie on a sunflower's spiral, so that they show.

        A disc of many copies shrinks until it covers no other row.
        """
        if not self.copies:
            return points
        groups, radii = self.copies.groups, _disc_radii(points, self.copies)
        sizes, order = self.copies.counts, groups.argsort(kind="stable")
        if len(many := np.flatnonzero(sizes >= _MANY)):
            radii[many] = np.minimum(radii[many], _room(points, many))
        ranks = np.empty(len(groups))
        ranks[order] = ranks_in_runs(groups[order])
        radii = (radii / np.sqrt(np.maximum(sizes - 1, 1)))[groups] * np.sqrt(ranks)
        angles, result = _GOLDEN_ANGLE * ranks, points[groups]
        for axis, wave in zip(range(points.shape[1]), (np.cos, np.sin), strict=False):
            result[:, axis] += radii * wave(angles)
        pinned = self.pinned
        return result if pinned is None else np.where(np.isnan(pinned), result, pinned)


def without_copies(request: Request, copies: Copies) -> tuple[Request, Crowds]:
    """The request for the distinct rows, and what restores the copies."""
    if not copies:
        return request, Crowds(copies)
    anchors, request = request.anchors, _for_first_rows(request, copies)
    pinned = anchors.places if anchors and anchors.strength == 1 else None
    is_held = request.anchors and (pinned is not None or not request.is_addition)
    is_anchored = request.anchors.is_anchored if request.anchors and is_held else None
    return request, Crowds(copies, pinned, is_anchored)
