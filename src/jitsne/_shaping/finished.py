"""Judges a map that a fit is given: whether it is finished, and in what units."""

import math
from collections.abc import Callable

import numpy as np

from .._objectives import Objective
from .._optimize.given_maps import centre_and_radius
from .._optimize.phase import Phase
from .._runtime.types import Floats

# A map is finished if the net force on its points is below this share of the pull of
# their edges. Under a lower share, a map from another seed's neighbours wouldn't count.
# Under a higher one, that of other data or another perplexity would.
_AT_REST = 0.25
# A map's units are changed only for a loss that is lower by this much.
# With less, our own maps would be rescaled, and with more those of UMAP would not.
_WORTH_RESCALING = 0.1
# The radii among which the best is sought.
_RADII = 1.0, 1024.0


def unrest(objective: Objective, points: Floats, exaggeration: float) -> float:
    """The net force on the points, as a share of the attraction."""
    phase = Phase(1, 0.0, 0.0, exaggeration, is_fine=True)
    net = objective.evaluate(points, phase).gradient.astype(np.float64)
    doubled = objective.evaluate(points, phase._replace(exaggeration=2 * exaggeration))
    return float(np.abs(net).sum() / (np.abs(doubled.gradient - net).sum() + 1e-300))


def is_finished(objective: Objective, points: Floats, exaggeration: float) -> bool:
    is_open = centre_and_radius(points)[1] > _RADII[0]
    return is_open and unrest(objective, points, exaggeration) < _AT_REST


def natural_scale(points: Floats, loss: Callable[[Floats], float]) -> float:
    """The power of 2 that brings a map from any tool to the units of t-SNE's kernel."""
    radius = centre_and_radius(points)[1]
    if radius < 1e-30:
        return 1.0
    scale = 2.0 ** round(math.log2(np.clip(radius, *_RADII) / radius))
    best = loss(points * np.float32(scale))
    for factor in 2.0, 0.5:
        while _RADII[0] <= radius * scale * factor <= _RADII[1]:
            trial = loss(points * np.float32(scale * factor))
            if trial > best - (_WORTH_RESCALING if scale == 1 else 0):
                break
            scale, best = scale * factor, trial
    return scale
