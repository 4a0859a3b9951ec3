"""Suits a schedule to the kind of map that a fit starts from."""

import math
from enum import Enum, auto
from functools import partial
from itertools import pairwise

import numpy as np

from .._runtime.types import Floats
from .classic import classic_phases
from .extent import radius_of
from .fast import fast_phases
from .phase import Phase
from .schedule import Schedule

# A finished map is scaled back to its size so many times in a fit, and at its end. Left
# alone, it would swell with every refit.
_RETURNS = 8
# The share of a fresh fit's iterations in which rows are added, by `Schedule.fast`, and
# the exaggeration at which they begin. They were tuned on maps that grew in 25 steps.
_ADDING_SHARE, _ADDING_EXAGGERATION = {True: 0.5, False: 0.25}, 2.5


class StartKind(Enum):
    FRESH = auto()  # A tiny map, or one that must be sorted from the beginning.
    RESUMED = auto()  # An earlier fit's map, for which something has changed.
    FINISHED = auto()  # A map that is already at rest.
    ANCHORED = auto()  # Springs tie some rows to places, so it can't grow freely.
    ADDING = auto()  # The same, where most rows are already at rest.
    PINNED = auto()  # No row can move.


def _shrink_to(radius: float, points: Floats) -> None:
    if (now := radius_of(points)) > radius:
        centre = points.mean(axis=0, dtype=np.float64)
        points[:] = centre + (points - centre) * (radius / now)


def _keeping_size(late: list[Phase], initial: Floats) -> list[Phase]:
    shrink = partial(_shrink_to, radius_of(initial))
    count = late[0].iterations
    lengths = [count // _RETURNS + (i < count % _RETURNS) for i in range(_RETURNS)]
    piece = late[0]._replace(growth=0.0, restart=False, prepare=shrink)
    pieces = [piece._replace(iterations=length) for length in lengths]
    *others, last = pieces + [phase._replace(prepare=shrink) for phase in late[1:]]
    # An iteration without a step only brings the map back to its size.
    ending = last._replace(iterations=1, learning_rate=0.0, restart=True)
    return [*others, last._replace(iterations=max(last.iterations - 1, 0)), ending]


def _adding(phases: list[Phase], settings: Schedule) -> list[Phase]:
    total = _ADDING_SHARE[settings.fast] * sum(phase.iterations for phase in phases)
    late = [phase for phase in phases if not phase.is_early]
    early = [
        late[0]._replace(
            iterations=round(0.1 * total),
            learning_rate=late[0].learning_rate / (1 if settings.fast else factor),
            exaggeration=settings.exaggeration * factor,
            is_early=True,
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


def _with_stops(phases: list[Phase], settings: Schedule) -> list[Phase]:
    # The checked loss has no exaggeration, so it can't tell whether an exaggerated fit
    # still makes progress.
    patience = settings.patience if settings.exaggeration == 1 else math.inf
    return [
        phase._replace(
            min_gradient_norm=settings.min_gradient_norm,
            patience=math.inf if phase.is_early else patience,
        )
        for phase in phases
    ]


def phases_for(
    settings: Schedule, initial: Floats, start: StartKind, zoom: float = 1.0
) -> list[Phase]:
    phases = _with_stops(
        fast_phases(settings, initial)
        if settings.fast
        else classic_phases(settings, initial),
        settings,
    )
    if start is StartKind.FRESH:
        return phases
    if start is StartKind.PINNED:
        return [phases[-1]._replace(iterations=1, learning_rate=0.0)]
    if start in (StartKind.ANCHORED, StartKind.ADDING):
        phases = [phase._replace(growth=0.0, prepare=None) for phase in phases]
        if start is StartKind.ADDING:
            return _adding(phases, settings)
        return _zoomed(phases, zoom) if zoom < 1 else phases
    late = [phase for phase in phases if not phase.is_early]
    iterations = sum(p.iterations for p in phases) - sum(p.iterations for p in late[1:])
    late[0] = late[0]._replace(iterations=iterations, prepare=None)
    if start is StartKind.RESUMED:
        return late
    late = [phase._replace(exaggeration=settings.exaggeration) for phase in late]
    return _keeping_size(late, initial)
