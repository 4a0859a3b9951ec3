"""Gradient descent with momentum.

The one loop of the package. It knows points and phases, and nothing of t-SNE.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from .._runtime.threads import Backlog, Threads
from .._runtime.types import Floats
from .phase import Phase
from .steps import Slope, step_stages

# The iterations between two checks of the loss and the gradient, as in scikit-learn. A
# check costs about one iteration.
CHECK_EVERY = 50
# Iterations times points between two reports of progress: about a tenth of a second.
_STEPS_PER_REPORT = 2_000_000

# The iteration and the loss, at each check.
LossCurve = tuple[tuple[int, float], ...]


class Evaluation(NamedTuple):
    """The slope once the backlog has run, and a function for the loss at any time."""

    slope: Slope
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
    observes_all: bool = True,
) -> Outcome:
    """Move the C-ordered `points` until the phases end or `observe` returns True.

    Without `observes_all`, it sees the checks and a few iterations between them, and
    the others run without Python. The map is the same either way.
    """
    done, backlog = 0, Backlog(threads)
    stride = 1 if observe and observes_all else _STEPS_PER_REPORT // len(points) + 1
    curve: LossCurve = ()
    reason: str | None = None
    gains, velocity = np.empty((2, points.size), np.float32)
    gains[:], velocity[:] = 1, 0
    phases = [phase for phase in phases if phase.iterations]
    for phase, following in zip_longest(phases, phases[1:]):
        # The early phases end with one check, and so do the late ones.
        is_last = following is None or following.is_early != phase.is_early
        # A map that came to rest in the phase before is checked at once. A collapsed
        # one has a small gradient too, but must get the time to open.
        is_at_rest = (
            reason == "gradient" and not phase.prepare and float(np.ptp(points)) > 1
        )
        reason = None
        backlog.flush()
        if phase.restart:
            gains[:], velocity[:] = 1, 0
        if phase.prepare:
            phase.prepare(points)
        followed, earlier_checks = None, len(curve)
        for remaining in reversed(range(phase.iterations)):
            slope, loss = objective(points, phase, backlog)
            if slope is not followed:
                followed = slope
                stages = step_stages(phase, slope, gains, velocity, points)
            backlog.add(*stages)
            done += 1
            is_due = done % CHECK_EVERY == 0 or (is_last and remaining == 0)
            is_due, is_at_rest = is_due or is_at_rest, False
            if not is_due and done % stride:
                continue
            backlog.flush()
            loss, norm, reason = cache(loss), None, None
            if phase.is_checked and is_due:
                curve += ((done - 1, loss()),)
                norm = math.sqrt(np.square(slope.gradient, dtype=np.float64).sum())
                reason = _stop_reason(phase, curve[earlier_checks:], norm)
            ends = remaining == 0 or reason is not None
            state = State(done - 1, points, loss, curve, phase, ends, norm, reason)
            if observe and observe(state):
                return Outcome(done, curve)
            if ends:
                break
    return Outcome(done, curve)
