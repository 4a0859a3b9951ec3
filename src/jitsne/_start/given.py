"""Turns a map that the user gives, in any units, into a usable start."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._optimize.extent import INITIAL_SPREAD, centre_and_radius
from .._runtime.algebra import orthonormal
from .._runtime.types import Doubles, Floats
from .._runtime.warn import warn
from .pca import random_map

# A map with a smaller radius is scaled up, since it would need most of the early phase
# to grow. This is well below scikit-learn's 1e-4, which is left as it is.
_LEAST_RADIUS = 1e-6
# A map whose centre is more than this many radii from the origin is centred, since
# float32 would round its detail away.
_FARTHEST_CENTRE = 100
# A map within this radius lies in the flat core of the kernel, where descent can still
# rearrange it. A larger one is kept only if scaling it by _TRIAL_SHRINKING would raise
# the loss. That factor is a guess, far enough from 1 to keep a finished map when the
# perplexity rises.
_CORE_RADIUS = 1.0
_TRIAL_SHRINKING = 0.1
# Points beyond this many radii, and beyond the kernel's core, would never find their
# way back. They start at _RETURNED_RADII instead. Both are guesses.
_STRANDED_RADII = 30
_RETURNED_RADII = 3
# The noise that is added to a flat map, as a share of its radius. A guess.
_JITTER = 0.01


def _as_small_as_usual(points: Any, centre: Any, radius: float) -> Floats:
    with np.errstate(over="ignore"):
        scaled = (points - centre).astype(np.float64) / radius * INITIAL_SPREAD
    return np.clip(scaled, -1e15, 1e15).astype(np.float32, order="C")


def _without_strays(points: Any, centre: Any, radius: float) -> Any:
    offsets = points - centre.astype(np.float64)
    reaches = np.abs(offsets).max(axis=1, keepdims=True)
    # A map below the least radius is about to be scaled up, with its far points.
    core = _CORE_RADIUS if radius >= _LEAST_RADIUS else radius / INITIAL_SPREAD
    limit = max(_STRANDED_RADII * radius, core)
    returned = centre + offsets / np.maximum(reaches, limit) * _RETURNED_RADII * radius
    return np.where(reaches > limit, returned, points)


def with_spread(init: Doubles) -> Floats:
    """`init` in float32, spread along every axis, and not too small or too far out."""
    centre, radius = centre_and_radius(init)
    if radius == 0:
        warn(
            "init has no spread: most of its points are in one place, so the fit "
            "starts from a random map. Pass 'pca', 'random' or distinct points."
        )
        return random_map(len(init), init.shape[1], np.random.RandomState(0))
    init = _without_strays(init, centre, radius)
    if radius < _LEAST_RADIUS:
        points = _as_small_as_usual(init, centre, radius)
    else:
        is_far_out = np.abs(centre).max() > _FARTHEST_CENTRE * radius
        points = (init - centre * is_far_out).astype(np.float32, order="C")
    # Forces act along the differences between points, so a flat map would stay flat.
    if not orthonormal(points.astype(np.float64) - points[0]).any(axis=0).all():
        noise = np.random.default_rng(0).standard_normal(points.shape, np.float32)
        points += np.float32(_JITTER * centre_and_radius(points)[1]) * noise
    return points


def in_map_units(points: Floats, loss: Callable[[Floats], float]) -> Floats:
    """The points, shrunk to the usual start if they are too spread to be a map.

    Far points barely attract each other, so descent would never gather them.
    """
    centre, radius = centre_and_radius(points)
    if radius > _CORE_RADIUS and loss(points * _TRIAL_SHRINKING) < loss(points):
        return _as_small_as_usual(points, centre, radius)
    return points
