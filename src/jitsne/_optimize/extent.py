"""The size of a map."""

from typing import Any

import numpy as np

from .._runtime.types import Floats

# The standard deviation of the first axis of a fresh start, as in scikit-learn.
INITIAL_SPREAD = 1e-4
# Noise that separates copies of a row, as a share of INITIAL_SPREAD. float32 would
# round less away 100 units from the origin.
_NOISE = 0.5


def centre_and_radius(points: Any) -> tuple[Any, float]:
    """The centre and a radius of a map, which ignore a few far points."""
    sample = points[:: len(points) // 4096 + 1]
    centre = np.median(sample, axis=0)
    return centre, float(np.quantile(np.abs(sample - centre).max(axis=1), 0.7))


def radius_of(points: Any) -> float:
    """The root-mean-square distance from the points' mean."""
    return float(np.sqrt(sum(axis.var(dtype=np.float64) for axis in points.T)))


def reopen(initial: Floats, least_radius: float, points: Floats) -> None:
    """Undo the harm of a collapse, which exaggeration causes in a featureless cloud.

    Points that float32 has merged would stay merged, so each gets a trace of its
    initial place back, and a little noise, since copies of a row also start as one.
    A map that has shrunk as a whole is scaled up again.
    """
    centre, radius = centre_and_radius(initial)
    if radius == 0:
        return
    trace = np.clip((initial - centre).astype(np.float64) / radius, -10, 10)
    centre, radius = centre_and_radius(points)
    if radius < least_radius:
        opened = (points - centre).astype(np.float64) * (least_radius / (radius or 1))
        points[:] = np.clip(opened, -1e15, 1e15) if radius > 0 else least_radius * trace
    noise = np.random.default_rng(0).random(points.shape, np.float32) - 0.5
    points += INITIAL_SPREAD * (trace + _NOISE * noise)
