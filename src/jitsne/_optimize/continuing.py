"""Suits a schedule to the kind of map that a fit starts from."""

import math
from enum import Enum, auto
from functools import partial
from itertools import pairwise

import numpy as np

from .._runtime.types import Floats
from .fresh import fresh_phases
from .phase import Phase
from .schedule import Schedule

# A finished map is scaled back to its size so many times in a fit, and at its end. Left
# alone, it would swell with every refit.
_RETURNS = 8
# The share of a fresh fit's iterations in which rows are added, and the exaggeration at
# which they begin. Both were tuned on maps that grew in 25 steps.
_ADDING_SHARE, _ADDING_EXAGGERATION = 0.25, 2.5


class StartKind(Enum):
    FRESH = auto()  # A tiny map, or one that must be sorted from the beginning.
    UNTANGLED = auto()  # The same, whose clusters have formed on a coarse graph.
    RESUMED = auto()  # An earlier fit's map, for which something has changed.
    FINISHED = auto()  # A map that is already at rest.
    ANCHORED = auto()  # Springs tie some rows to places, so it can't grow freely.
    ADDING = auto()  # The same, where most rows are already at rest.
    PINNED = auto()  # No row can move.


def _radius(points: Floats) -> float:
    return math.sqrt(points.var(axis=0, dtype=np.float64).sum())


def _shrink_to(radius: float, points: Floats) -> None:
    if (now := _radius(points)) > radius:
        centre = points.mean(axis=0, dtype=np.float64)
        points[:] = centre + (points - centre) * (radius / now)


def _keeping_size(late: list[Phase], initial: Floats) -> list[Phase]:
    shrink = partial(_shrink_to, _radius(initial))
    count = late[0].iterations
    lengths = [count // _RETURNS + (i < count % _RETURNS) for i in range(_RETURNS)]
    piece = late[0]._replace(growth=None, restart=False, prepare=shrink)
    pieces = [piece._replace(iterations=length) for length in lengths]
    *others, last = pieces + [phase._replace(prepare=shrink) for phase in late[1:]]
    # An iteration without a step only brings the map back to its size.
    ending = last._replace(iterations=1, learning_rate=0.0, restart=True)
    return [*others, last._replace(iterations=max(last.iterations - 1, 0)), ending]


def _adding(phases: list[Phase], settings: Schedule) -> list[Phase]:
    total = _ADDING_SHARE * sum(phase.iterations for phase in phases)
    late = [phase for phase in phases if not phase.is_early]
    early = [
        Phase(
            round(0.1 * total),
            late[0].learning_rate / factor,
            0.8,
            settings.exaggeration * factor,
            is_early=True,
            reuse=late[0].reuse,
            restart=False,
        )
        for factor in _ADDING_EXAGGERATION ** np.array([1, 2 / 3, 1 / 3])
    ]
    # The classic schedule has no late iterations if `max_iter` is 250.
    late[0] = late[0]._replace(iterations=max(late[0].iterations, 1))
    share = 0.7 * total / sum(phase.iterations for phase in late)
    return early + [p._replace(iterations=round(share * p.iterations)) for p in late]


def _scale(factor: float, points: Floats) -> None:
    points *= np.float32(factor)


def _zoomed(phases: list[Phase], first_zoom: float) -> list[Phase]:
    """The map and its anchors grow to their full size through the early phases."""
    count = sum(phase.is_early for phase in phases)
    zooms = [1.0, *np.geomspace(first_zoom, 1, count + 1)]
    return [
        phase._replace(zoom=zoom, prepare=partial(_scale, zoom / before))
        for phase, (before, zoom) in zip(phases, pairwise(zooms), strict=False)
    ] + phases[count + 1 :]


def phases_for(
    settings: Schedule, initial: Floats, start: StartKind, zoom: float = 1.0
) -> list[Phase]:
    phases = fresh_phases(settings, initial, start is StartKind.UNTANGLED)
    if start in (StartKind.FRESH, StartKind.UNTANGLED):
        return phases
    if start is StartKind.PINNED:
        return [Phase(1, 0.0, 0.0)]
    if start in (StartKind.ANCHORED, StartKind.ADDING):
        phases = [phase._replace(growth=None, prepare=None) for phase in phases]
        if start is StartKind.ADDING:
            return _adding(phases, settings)
        return _zoomed(phases, zoom) if zoom < 1 else phases
    late = [phase for phase in phases if not phase.is_early]
    iterations = sum(p.iterations for p in phases) - sum(p.iterations for p in late[1:])
    late[0] = late[0]._replace(iterations=iterations, prepare=None)
    return _keeping_size(late, initial) if start is StartKind.FINISHED else late
