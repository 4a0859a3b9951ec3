"""Gradient descent with momentum and per-coordinate gains (Jacobs, 1988).

The one loop of the package. It knows points and phases, and nothing of t-SNE.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from .._runtime.jit import kernel
from .._runtime.simd import Chunk, span_of
from .._runtime.stages import Stage
from .._runtime.sums import light_chunk, within
from .._runtime.threads import Backlog, Threads
from .._runtime.types import Floats
from .phase import Phase

# The iterations between two checks of the loss and the gradient, as in scikit-learn. A
# check costs about one iteration.
CHECK_EVERY = 50
# The farthest that a point moves in one iteration, in the map's units. It keeps any
# learning rate from making a map infinite. A guess.
MAX_STEP = 5.0
# Iterations times points between two reports of progress: about a tenth of a second.
_STEPS_PER_REPORT = 2_000_000

# The iteration and the loss, at each check.
LossCurve = tuple[tuple[int, float], ...]


class Evaluation(NamedTuple):
    """The gradient once the backlog has run, and a function that computes the loss."""

    gradient: Floats
    loss: Callable[[], float]


class State(NamedTuple):
    """What an observer sees after an iteration."""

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


# An objective adds the gradient's stages to the backlog. The last step may still wait
# there, so it must flush the backlog before Python reads the points.
Objective = Callable[[Floats, Phase, Backlog], Evaluation]
Observer = Callable[[State], bool]


@kernel
def _step(
    dimensions: int,
    learning_rate: np.float32,
    momentum: np.float32,
    lookahead: np.float32,
    gradient: Floats,
    gains: Floats,
    velocity: Floats,
    points: Floats,
    chunk: Chunk,
) -> None:
    """Update a chunk's rows of the flat `gains`, `velocity` and `points`.

    velocity = momentum velocity - learning_rate gain gradient, and a gain rises
    while its coordinate keeps moving downhill. The points move by the velocity, and by
    `lookahead` times its change.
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
        points[at] += lookahead * within(speed - velocity[at], safe)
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


def _stop_reason(phase: Phase, checks: LossCurve, gradient_norm: float) -> str | None:
    """Why the phase ends at the last of its checks so far, if it does."""
    if gradient_norm <= phase.min_gradient_norm:
        return "gradient"
    best_at, _ = min(checks, key=lambda check: check[1])
    waited = checks[-1][0] - best_at
    is_stuck = waited > max(phase.patience, 0)
    return "progress" if is_stuck else None


def _iteration(
    phase: Phase, gradient: Floats, gains: Floats, velocity: Floats, points: Floats
) -> list[Stage]:
    """The stages that move the points once along `gradient`."""
    n, dimensions = points.shape
    rate = np.float32(min(float(phase.learning_rate), 1e30))
    rule = dimensions, rate, np.float32(phase.momentum), np.float32(phase.lookahead)
    arrays = gradient.reshape(-1), gains, velocity, points.reshape(-1)
    step = Stage(_step, n, light_chunk(points.size) // dimensions + 1, *rule, *arrays)
    if phase.growth is None:
        return [step]
    measure, scale = phase.growth.stages(gradient, points)
    return [measure, step, scale]


def optimize(
    objective: Objective,
    points: Floats,
    phases: Sequence[Phase],
    threads: Threads,
    observe: Observer | None = None,
    observes_all: bool = True,
) -> Outcome:
    """Move the C-ordered `points` until the phases end or `observe` returns True.

    Without `observes_all`, it sees the checks, the phases' ends and a few iterations
    between them, and the others run without Python. The map is the same either way.
    """
    done, backlog = 0, Backlog(threads)
    stride = 1 if observe and observes_all else _STEPS_PER_REPORT // len(points) + 1
    curve: LossCurve = ()
    reason: str | None = None
    gains, velocity = np.empty((2, points.size), np.float32)
    gains[:], velocity[:] = 1, 0
    for phase in phases:
        if phase.iterations == 0:
            continue
        # A map that came to rest in the phase before is checked at once. A collapsed
        # one has a small gradient too, but must get the time to open.
        is_at_rest = (
            reason == "gradient" and not phase.prepare and float(np.ptp(points)) > 1
        )
        if phase.restart:
            gains[:], velocity[:] = 1, 0
        if phase.prepare:
            phase.prepare(points)
        gradient, _ = objective(points, phase, backlog)
        followed, earlier_checks = None, len(curve)
        for remaining in reversed(range(phase.iterations)):
            if gradient is not followed:
                followed = gradient
                stages = _iteration(phase, gradient, gains, velocity, points)
            backlog.add(*stages)
            gradient, loss = objective(points, phase, backlog)
            done += 1
            is_due = done % CHECK_EVERY == 0 or remaining == 0
            is_due, is_at_rest = is_due or is_at_rest, False
            if not is_due and done % stride:
                continue
            backlog.flush()
            loss, norm, reason = cache(loss), None, None
            if phase.is_checked and is_due:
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
