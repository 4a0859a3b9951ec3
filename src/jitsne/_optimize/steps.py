"""The two rules by which the points move along the gradient."""

import math
from typing import NamedTuple

import numpy as np

from .._runtime.jit import kernel
from .._runtime.simd import Chunk, span_of
from .._runtime.stages import Stage
from .._runtime.sums import dot_stage, light_chunk, total_of, within
from .._runtime.types import Axes, Doubles, Floats, axes_of
from .phase import Phase

# The farthest that a point moves in one step by gains, in the map's units. It keeps any
# learning rate from making a map infinite. A guess.
MAX_STEP = 5.0
# The same along each axis, for a step by stiffness. At 2, a row that lies far from its
# neighbours can't return as fast as the growth takes it away.
_MAX_SPEED = 10.0
# The map grows while d loss / d scale is below this. The margin from 0 keeps the jitter
# of a finished map from growing it. From -0.04 to 0 the maps are alike.
_WORTH_GROWING = -0.02


class Slope(NamedTuple):
    """The gradient (n, dimensions), and the stiffness (n,).

    A point's stiffness is about how fast its own gradient grows as it moves. So
    gradient / stiffness is the step to the place where its forces balance.
    """

    gradient: Floats
    stiffness: Floats

    @classmethod
    def zeros(cls, points: Floats) -> "Slope":
        return cls(np.zeros(points.shape, np.float32), np.zeros(len(points), "f"))


@kernel
def _step_by_gains(
    dimensions: int,
    learning_rate: np.float32,
    momentum: np.float32,
    gradient: Floats,
    gains: Floats,
    velocity: Floats,
    points: Floats,
    chunk: Chunk,
) -> None:
    """Update a chunk's rows of the flat `gains`, `velocity` and `points`.

    velocity = momentum velocity - learning_rate gain gradient, and a gain rises
    while its coordinate keeps moving downhill. That is scikit-learn's rule (after
    Jacobs, 1988).
    """
    start, stop = span_of(chunk)
    first, last = np.uint64(start * dimensions), np.uint64(stop * dimensions)
    rise, fall, least = np.float32(0.2), np.float32(0.8), np.float32(0.01)
    safe, huge = np.float32(MAX_STEP / math.sqrt(dimensions)), np.float32(1e30)
    # This loop treats all coordinates alike, so that it is compiled to vectors.
    may_be_long = False
    for at in range(first, last):
        gain, pull, speed = gains[at], gradient[at], velocity[at]
        keeps_on = (speed < 0) & (pull > 0) | (speed > 0) & (pull < 0)
        fallen = fall * gain if fall * gain > least else least
        gain = gain + rise if keeps_on else fallen
        speed = within(momentum * speed - learning_rate * gain * pull, huge)
        gains[at], velocity[at] = gain, speed
        may_be_long |= bool(abs(speed) > safe)
    for row in range(start, stop if may_be_long else start):
        length = 0.0
        for at in range(row * dimensions, (row + 1) * dimensions):
            length += np.float64(velocity[at]) ** 2
        if length > MAX_STEP * MAX_STEP:
            for at in range(row * dimensions, (row + 1) * dimensions):
                velocity[at] *= MAX_STEP / math.sqrt(length)
    for at in range(first, last):
        points[at] += velocity[at]


@kernel
def _step_by_stiffness(
    axes: Axes,
    rate: np.float32,
    momentum: np.float32,
    lookahead: np.float32,
    least: np.float32,
    growth: np.float32,
    scale_slope: Doubles,
    slope: Slope,
    gains: Floats,
    velocity: Floats,
    points: Floats,
    chunk: Chunk,
) -> None:
    """Update a chunk's rows of the flat `velocity` and `points`.

    velocity = momentum velocity - rate gradient / (stiffness + least). The points move
    by the velocity, and by `lookahead` times its change. They are then scaled
    by `growth`, if the sum of `scale_slope` says so. `gains` is only scratch.
    """
    start, stop = span_of(chunk)
    width = np.uint64(len(axes))
    factor = growth if total_of(scale_slope) < _WORTH_GROWING else np.float32(1)
    for axis in range(width):
        for row in range(np.uint64(start), np.uint64(stop)):
            gains[row * width + axis] = slope.stiffness[row]
    # This loop treats all coordinates alike, so that it is compiled to vectors.
    for at in range(np.uint64(start) * width, np.uint64(stop) * width):
        step = rate * slope.gradient[at] / (gains[at] + least)
        speed = within(momentum * velocity[at] - step, np.float32(_MAX_SPEED))
        points[at] = factor * (points[at] + speed + lookahead * (speed - velocity[at]))
        velocity[at] = speed


def step_stages(
    phase: Phase, slope: Slope, gains: Floats, velocity: Floats, points: Floats
) -> list[Stage]:
    """The stages that move the points once. `gains` and `velocity` are flat."""
    (n, dimensions), flat = points.shape, slope.gradient.reshape(-1)
    span = n, light_chunk(points.size) // dimensions + 1
    rule = np.float32(min(phase.learning_rate, 1e30)), np.float32(phase.momentum)
    moved = gains, velocity, points.reshape(-1)
    if not phase.by_stiffness:
        return [Stage(_step_by_gains, *span, dimensions, *rule, flat, *moved)]
    least = phase.least_stiffness * phase.exaggeration / n
    numbers = map(np.float32, (phase.lookahead, least, 1 + phase.growth))
    # At a scale of 1, d loss / d scale is the sum of gradient . point.
    measure, parts = dot_stage(slope.gradient, points)
    arrays = parts, slope._replace(gradient=flat), *moved
    step = Stage(_step_by_stiffness, *span, axes_of(points), *rule, *numbers, *arrays)
    return [measure, step] if phase.growth else [step]
