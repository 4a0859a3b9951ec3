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
from .phase import Phase

# The iterations between two checks of the loss and the gradient, as in scikit-learn.
# A check costs about one iteration, and rarer ones would stop a finished fit later.
CHECK_EVERY = 50
# The farthest that a point moves in one iteration, so that no learning rate can make
# a map infinite. A shorter step would slow the map's growth, and a longer one would
# let a point be thrown out of its cluster.
MAX_STEP = 5.0
# The points in one chunk of work. Smaller chunks cost more to hand out than to move,
# and larger ones leave cores idle.
_POINTS_PER_CHUNK = 1 << 14

# The iteration and the loss, at each check.
LossCurve = tuple[tuple[int, float], ...]


class Evaluation(NamedTuple):
    """The gradient at a map. The loss costs more, and is computed if called."""

    gradient: Floats
    loss: Callable[[], float]


class State(NamedTuple):
    """What an observer sees after each iteration."""

    iteration: int  # It counts from zero.
    points: Floats
    loss: Callable[[], float]
    loss_curve: LossCurve
    phase: Phase
    ends_phase: bool
    gradient_norm: float | None  # It is None between checks.
    stop_reason: str | None  # "progress" or "gradient", if that ends the phase.


class Outcome(NamedTuple):
    iterations: int
    loss_curve: LossCurve


Objective = Callable[[Floats, Phase], Evaluation]
Observer = Callable[[State], bool]


@kernel
def _step(
    axes: Axes,
    learning_rate: float,
    momentum: float,
    gradient: Floats,
    gains: Floats,
    velocity: Floats,
    points: Floats,
    start: int,
    stop: int,
) -> None:
    """Update `gains`, `velocity` and `points`, each of shape (n, dimensions).

    velocity = momentum velocity - learning_rate gain gradient, and a gain rises
    while its coordinate keeps moving downhill.
    """
    for row in range(np.uint64(start), np.uint64(stop)):
        length = 0.0
        for axis in range(len(axes)):
            gain, pull = gains[row, axis], gradient[row, axis]
            # A branch between the two rules would be mispredicted half the time.
            keeps_on = np.float32(velocity[row, axis] * np.sign(pull) < 0)
            gain = max(0.8 * gain + keeps_on * (0.2 + 0.2 * gain), 0.01)
            step = momentum * velocity[row, axis] - learning_rate * gain * pull
            step = min(max(step, -1e30), 1e30)
            gains[row, axis], velocity[row, axis] = gain, step
            length += step * step
        if length > MAX_STEP * MAX_STEP:
            for axis in range(len(axes)):
                velocity[row, axis] *= MAX_STEP / math.sqrt(length)
        for axis in range(len(axes)):
            points[row, axis] += velocity[row, axis]


def _stop_reason(phase: Phase, checks: LossCurve, gradient_norm: float) -> str | None:
    """Why the phase ends at the last of its checks so far, if it does."""
    if gradient_norm <= phase.min_gradient_norm:
        return "gradient"
    best_at, _ = min(checks, key=lambda check: check[1])
    waited = checks[-1][0] - best_at
    is_stuck = waited > max(phase.patience, 0)
    return "progress" if is_stuck else None


def optimize(
    objective: Objective,
    points: Floats,
    phases: Sequence[Phase],
    threads: Threads,
    observe: Observer | None = None,
) -> Outcome:
    """Move `points` in place until the phases end or `observe` returns True."""
    done = 0
    curve: LossCurve = ()
    gains, velocity = np.ones_like(points), np.zeros_like(points)
    for phase in phases:
        if phase.iterations == 0:
            continue
        if phase.restart:
            gains[:], velocity[:] = 1, 0
        if phase.prepare:
            phase.prepare(points)
        rule = axes_of(points), min(float(phase.learning_rate), 1e100), phase.momentum
        gradient, _ = objective(points, phase)
        growth, will_grow, earlier_checks = phase.growth, False, len(curve)
        for remaining in reversed(range(phase.iterations)):
            # The slope is measured before a step, and decides after the next one.
            grows = will_grow
            will_grow = bool(growth and growth.lowers_loss(gradient, points, threads))
            arrays = gradient, gains, velocity, points
            threads.run(_step, len(points), _POINTS_PER_CHUNK, *rule, *arrays)
            if growth and grows:
                growth.apply(points, threads)
            gradient, loss = objective(points, phase)
            loss, norm, reason = cache(loss), None, None
            done += 1
            if phase.is_checked and (done % CHECK_EVERY == 0 or remaining == 0):
                curve += ((done - 1, loss()),)
                norm = math.sqrt(np.square(gradient, dtype=np.float64).sum())
                reason = _stop_reason(phase, curve[earlier_checks:], norm)
            ends = remaining == 0 or reason is not None
            state = State(done - 1, points, loss, curve, phase, ends, norm, reason)
            if observe and observe(state):
                return Outcome(done, curve)
            if ends:
                break
    return Outcome(done, curve)
