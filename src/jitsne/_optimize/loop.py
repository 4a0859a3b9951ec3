"""Gradient descent with momentum and per-coordinate gains (Jacobs, 1988).

The one loop of the package. It knows points and phases, and nothing of t-SNE.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from .._runtime.jit import kernel
from .._runtime.threads import Threads
from .._runtime.types import Axes, Floats, axes_of

CHECK_EVERY = 50
MAX_STEP = 5.0  # No learning rate can throw a point farther, so a map stays finite.
# The loss's slope along a scaling. Nearer zero, a map's jitter would keep it growing.
_WORTH_GROWING = -0.03
_POINTS_PER_CHUNK = 1 << 14


class Reuse(NamedTuple):
    """For how many iterations an objective may keep the slow parts of its gradient."""

    repulsion: int = 1
    weak_edges: int = 1  # A multiple of `repulsion`, or 0 for a sample of them.


class Phase(NamedTuple):
    """A stretch of iterations with fixed settings."""

    iterations: int
    learning_rate: float
    momentum: float
    exaggeration: float = 1.0
    is_early: bool = False
    growth: float = 0.0  # The map is scaled up by this share while the loss gains.
    reuse: Reuse = Reuse()
    restart: bool = True  # Forget the velocity and gains of the phase before.
    prepare: Callable[[Floats], None] | None = None  # Changes the map at the start.
    patience: float = math.inf  # Iterations without a lower loss that end the phase.
    min_gradient_norm: float = -1.0


class Evaluation(NamedTuple):
    """The gradient at a map. The loss costs more, and is computed if called."""

    gradient: Floats
    loss: Callable[[], float]


class State(NamedTuple):
    """What an observer sees after each iteration."""

    iteration: int  # From zero.
    points: Floats
    loss: Callable[[], float]
    phase: Phase
    ends_phase: bool
    gradient_norm: float | None  # At checks only.
    stop_reason: str | None  # "progress" or "gradient", if that ends the phase.


Objective = Callable[[Floats, Phase], Evaluation]
Observer = Callable[[State], bool]


@kernel
def _step(
    axes: Axes,
    learning_rate: float,
    momentum: float,
    scale: float,
    gradient: Floats,
    gains: Floats,
    velocity: Floats,
    points: Floats,
    start: int,
    stop: int,
) -> float:
    """Move these points, then scale them. Returns their sum of gradient . point."""
    outward_slope = 0.0
    for row in range(np.uint64(start), np.uint64(stop)):
        length = slope = 0.0
        for axis in range(len(axes)):
            gain, pull = gains[row, axis], gradient[row, axis]
            # As a sum, since a branch on this would be mispredicted half the time.
            keeps_on = np.float32(velocity[row, axis] * np.sign(pull) < 0)
            gain = max(0.8 * gain + keeps_on * (0.2 + 0.2 * gain), 0.01)
            step = momentum * velocity[row, axis] - learning_rate * gain * pull
            step = min(max(step, -1e30), 1e30)
            gains[row, axis], velocity[row, axis] = gain, step
            length += step * step
            slope += pull * points[row, axis]
        if length > MAX_STEP * MAX_STEP:
            for axis in range(len(axes)):
                velocity[row, axis] *= MAX_STEP / math.sqrt(length)
        for axis in range(len(axes)):
            points[row, axis] = (points[row, axis] + velocity[row, axis]) * scale
        outward_slope += slope
    return outward_slope


def optimize(
    objective: Objective,
    points: Floats,
    phases: Sequence[Phase],
    threads: Threads,
    observe: Observer | None = None,
) -> int:
    """Move `points` in place until the phases end or `observe` returns True.

    Returns the number of iterations run.
    """
    done = 0
    gains, velocity = np.ones_like(points), np.zeros_like(points)
    for phase in phases:
        if phase.iterations == 0:
            continue
        if phase.restart:
            gains[:], velocity[:] = 1, 0
        if phase.prepare:
            phase.prepare(points)
        gradient, _ = objective(points, phase)
        scale, best_loss, best_at = 1.0, math.inf, done
        for remaining in reversed(range(phase.iterations)):
            slopes = threads.run(
                _step,
                len(points),
                _POINTS_PER_CHUNK,
                axes_of(points),
                min(float(phase.learning_rate), 1e100),
                phase.momentum,
                scale,
                gradient,
                gains,
                velocity,
                points,
            )
            scale = 1.0 + phase.growth * (sum(slopes) < _WORTH_GROWING)
            gradient, loss = objective(points, phase)
            loss, norm, reason = cache(loss), None, None
            done += 1
            if done % CHECK_EVERY == 0 or remaining == 0:
                norm = math.sqrt(np.square(gradient, dtype=np.float64).sum())
                if phase.patience < phase.iterations:
                    if loss() < best_loss:
                        best_loss, best_at = loss(), done
                    elif done - best_at > phase.patience:
                        reason = "progress"
                if norm <= phase.min_gradient_norm:
                    reason = "gradient"
            ends = remaining == 0 or reason is not None
            state = State(done - 1, points, loss, phase, ends, norm, reason)
            if observe and observe(state):
                return done
            if ends:
                break
    return done
