"""Where the optimiser starts. `choose_start` is the one place that decides it."""

from typing import NamedTuple

import numpy as np

from .._input import Input
from .._objectives import Term
from .._objectives.springs import Springs
from .._optimize.continuing import StartKind
from .._runtime.threads import Threads
from .._runtime.types import Floats
from .._runtime.warn import warn
from .anchored import Anchors, anchored_start
from .given import in_map_units
from .global_shape import global_springs
from .judging import Judge
from .pca import pca_map, random_map
from .spectral import spectral_map
from .untangling import untangled

__all__ = [
    "Anchors",
    "Judge",
    "Previous",
    "Request",
    "Start",
    "choose_start",
    "draft_map",
    "untangled",
]

_OTHER_ROWS = (
    "warm_start can't continue the last map, because these rows have other neighbors "
    "than it shows. The fit starts afresh. Keep the rows in their order, or set "
    "warm_start=False."
)


class Previous(NamedTuple):
    """The map that a warm start continues, in the user's units."""

    points: Floats
    scale: float
    has_same_rows: bool  # False if that isn't known.


class Request(NamedTuple):
    """What the user has asked of the start. Arrays are in the input's order."""

    dimensions: int
    init: str | Floats = "pca"
    previous: Previous | None = None
    anchors: Anchors | None = None
    global_structure: float = 0.0
    # Whether the anchors are the rows of a finished map, to which the others are added.
    is_addition: bool = False


class Start(NamedTuple):
    """The first map in the affinities' order, and the terms that join the loss."""

    points: Floats
    kind: StartKind = StartKind.FRESH
    # Terms that are summed with all edges, and terms for every iteration.
    slow: tuple[Term, ...] = ()
    fast: tuple[Term, ...] = ()
    # The points are this many times the user's. As a power of 2, it rounds nothing.
    scale: float = 1.0
    # The share of their size to which an anchored map and its anchors shrink at first.
    zoom: float = 1.0


def draft_map(
    data: Input, request: Request, rng: np.random.RandomState, threads: Threads
) -> Floats | None:
    """The map that is asked for, in the input's order, unless it needs the affinities.

    It is made before the search, while the fit holds little memory.
    """
    if request.previous:
        return request.previous.points * np.float32(request.previous.scale)
    if not isinstance(request.init, str):
        return request.init
    if request.init == "pca":
        return pca_map(data.features, request.dimensions, rng, threads)
    if request.init == "random":
        return random_map(data.n_rows, request.dimensions, rng)
    return None


def choose_start(
    data: Input,
    request: Request,
    draft: Floats | None,
    judge: Judge,
    rng: np.random.RandomState,
) -> Start:
    order, threads, previous = judge.affinities.order, judge.threads, request.previous
    if draft is None:
        points = spectral_map(judge.edges, request.dimensions, rng)
    else:
        points = draft.take(order, axis=0)
    if previous and not previous.has_same_rows and judge.is_of_other_rows(points):
        warn(_OTHER_ROWS)
        request = request._replace(previous=None)
        return choose_start(
            data, request, draft_map(data, request, rng, threads), judge, rng
        )

    is_given = previous is not None or not isinstance(request.init, str)
    row_weight = judge.objective.row_weight(data.n_rows)
    slow: tuple[Term, ...] = ()
    if request.global_structure:
        principal = points if not is_given and request.init == "pca" else None
        weight = request.global_structure * row_weight * data.n_rows
        shape = principal, request.dimensions, weight, threads
        slow = (global_springs(data, judge.edges, order, *shape),)

    if anchors := request.anchors:
        places = anchors.places[order]
        scale = anchors.scale or judge.scale_of(places)
        if anchors.strength < 1 and not anchors.scale:
            scale = max(scale, judge.roomy_scale_of(places))
        anchors = anchors._replace(places=places * np.float32(scale))
        if anchors.pins_all:
            pins = Springs(anchors.places, np.full(data.n_rows, np.inf, np.float32))
            return Start(anchors.places, StartKind.PINNED, (), (pins,), scale)
        points, springs = anchored_start(
            judge.edges, anchors, 4 * row_weight, points, threads
        )
        kind = StartKind.ADDING if request.is_addition else StartKind.ANCHORED
        return Start(points, kind, slow, (springs,), scale, anchors.first_zoom)

    scale = previous.scale if previous else 1.0
    if is_given and judge.is_finished(points, slow):
        return Start(points, StartKind.FINISHED, slow, scale=scale)
    if previous:
        return Start(points, StartKind.RESUMED, slow, scale=scale)
    return Start(in_map_units(points, judge.loss) if is_given else points, slow=slow)
