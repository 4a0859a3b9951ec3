"""The first and the last step of a fit whose rows have copies."""

from collections.abc import Callable
from functools import partial

import numpy as np

from .._neighbors import Copies
from .._optimize.extent import centre_and_radius
from .._runtime.runs import ranks_in_runs
from .._runtime.types import Floats
from .._start import Request

# Copies fill a disc around their first row. Were all rows copies of one, its radius
# would be this share of the map's. That makes it some 30 times as dense as a cluster.
_DISC = 0.15
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)


def _for_first_rows(request: Request, copies: Copies) -> Request:
    """The request for each group's first row. It takes the group's first anchor."""
    rows, init, previous, anchors = (
        copies.first_rows,
        request.init,
        request.previous,
        request.anchors,
    )
    if anchors:
        anchored = np.flatnonzero(anchors.is_anchored)
        groups, first = np.unique(copies.groups[anchored], return_index=True)
        places = anchors.places[rows]
        places[groups] = anchors.places[anchored[first]]
        anchors = anchors._replace(places=places)
    return request._replace(
        init=init if isinstance(init, str) else init[rows],
        previous=previous and previous._replace(points=previous.points[rows]),
        anchors=anchors,
    )


def _with_copies(points: Floats, copies: Copies, pinned: Floats | None) -> Floats:
    """The map of all rows. Copies lie on a sunflower's spiral, so a picture shows them.

    `pinned` has a place for each row that must keep it, and NaN for the others.
    """
    groups, n = copies.groups, len(copies.groups)
    order = groups.argsort(kind="stable")
    ranks = np.empty(n)
    ranks[order] = ranks_in_runs(groups[order])
    radii = _DISC * centre_and_radius(points)[1] * np.sqrt(ranks / n)
    angles, result = _GOLDEN_ANGLE * ranks, points[groups]
    for axis, wave in zip(range(points.shape[1]), (np.cos, np.sin), strict=False):
        result[:, axis] += radii * wave(angles)
    return result if pinned is None else np.where(np.isnan(pinned), result, pinned)


def without_copies(
    request: Request, copies: Copies | None
) -> tuple[Request, Callable[[Floats], Floats]]:
    """The request for the distinct rows, and a function that restores the copies."""
    if copies is None:
        return request, np.asarray
    anchors = request.anchors
    pinned = anchors.places if anchors and anchors.strength == 1 else None
    return _for_first_rows(request, copies), partial(
        _with_copies, copies=copies, pinned=pinned
    )
