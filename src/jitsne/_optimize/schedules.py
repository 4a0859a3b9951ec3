"""Schedules, as lists of phases. Rates are for the gradient with its factor 4."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._runtime.types import Floats
from .given_maps import centre_and_radius
from .growth import Growth
from .initial_maps import INITIAL_SPREAD
from .phase import Phase, Reuse

_CLASSIC_EARLY_ITERATIONS = 250  # As in scikit-learn.
# SNE's forces grow with distance and don't shrink with n, so its rate is fixed. A
# higher one makes the map oscillate, and a lower one leaves it unfinished.
SNE_LEARNING_RATE = 0.1

# The constants of the fast schedule were tuned with benchmarks/schedules.py, and
# checked on MNIST. A share is a share of the fit's iterations.

# Up to this many rows, a fit runs all of `max_iter` and sums every force each time,
# which takes under a second. A lower limit costs small maps quality for no felt gain,
# and a higher one makes middling input slow.
_ALL_ITERATIONS_UP_TO = 5000
# The share at full exaggeration. With less, clusters are still in pieces when the map
# starts to grow. With more, too few iterations are left to sort their insides.
_EARLY_SHARE = 0.24
# The exaggeration then falls in steps, to these powers of itself: from 12 through 4,
# 2 and 1.4. Each step takes the share below. Shorter or fewer steps let a collapsed
# cluster burst open in disorder, and longer ones take iterations from the growth.
_EASING_POWERS = (0.56, 0.28, 0.14)
_EASING_SHARE = 0.07
# Beyond this many rows, a map would swell before its clusters had untangled. For each
# tenfold of rows, the early phase gets the extra share below, and the factor below on
# its exaggeration and on the memory of its momentum. Less of either leaves clusters
# in pieces. More costs time, or squeezes neighbouring clusters into one.
_UNTANGLING_FROM = 100_000
_UNTANGLING_SHARE = 0.4
_UNTANGLING_FACTOR = 2.25
# The shares of the last two phases, in which the map no longer grows and the points
# come to rest. The second sums the repulsion in every iteration. Shorter phases leave
# the points jittering, and longer ones take iterations from the growth.
_SETTLING_SHARE = 0.06
_POLISHING_SHARE = 0.04
# Scaling grows the map by a factor of at most n to this power. Less leaves the map
# crowded. More lowers the KL divergence further, but the neighbour recall with it.
_GROWTH_POWER = 1 / 8
# A map that exaggeration has shrunk below this radius is scaled up to it. From a
# smaller radius it would spend its iterations on regrowing, and from a larger one a
# featureless cloud would swell before it had sorted itself.
_REOPENED_RADIUS = 0.01
# Noise that separates copies of a row, as a share of INITIAL_SPREAD. With less,
# float32 would round it away 100 units from the origin. More would drown the trace of
# the initial map that is added beside it.
_NOISE = 0.5


class ScheduleSettings(NamedTuple):
    fast: bool
    learning_rate: float
    early_exaggeration: float
    exaggeration: float
    max_iter: int
    patience: int
    min_gradient_norm: float
    # True where the repulsion changes slowly enough to serve a second late iteration.
    has_soft_repulsion: bool


def automatic_learning_rate(
    n: int, fast: bool, early_exaggeration: float, exaggeration: float
) -> float:
    """The largest stable step is n / exaggeration (Belkina and others, 2019)."""
    if fast:
        return n / exaggeration / 4
    return max(n / early_exaggeration / 4, 50.0)


def _reopen(initial: Floats, least_radius: float, points: Floats) -> None:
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


def _classic(settings: ScheduleSettings, initial: Floats) -> list[Phase]:
    rate, early = settings.learning_rate, _CLASSIC_EARLY_ITERATIONS
    reopen = partial(_reopen, initial, INITIAL_SPREAD)
    late = settings.max_iter - early
    return [
        Phase(early, rate, 0.5, settings.early_exaggeration, is_early=True),
        Phase(late, rate, 0.8, settings.exaggeration, prepare=reopen),
    ]


def _fast_iterations(n: int, max_iter: int) -> int:
    """All of `max_iter` on small input, and a third of it, near enough, on large."""
    least = max(max_iter // 3, min(max_iter, 200 + max_iter * 2 // 15))
    return min(max(least, max_iter * _ALL_ITERATIONS_UP_TO // n), max_iter)


def _fast(settings: ScheduleSettings, initial: Floats) -> list[Phase]:
    """The phases early, easing, growing and settling, which docs/design.md explains."""
    n, late = len(initial), settings.exaggeration
    total = _fast_iterations(n, settings.max_iter)
    tenfolds = max(math.log10(n / _UNTANGLING_FROM), 0)
    extra = min(int(_UNTANGLING_SHARE * tenfolds * total), settings.max_iter - total)
    boost = _UNTANGLING_FACTOR**tenfolds

    def phase(share: float, power: float, reuse: Reuse, **others: Any) -> Phase:
        """A phase with the early exaggeration if `power` is 1, and the late at 0."""
        factor = (boost * settings.early_exaggeration / late) ** power
        return Phase(
            round(share * total),
            settings.learning_rate / factor,
            momentum=0.8,
            exaggeration=late * factor,
            is_early=power > 0,
            reuse=reuse if n > _ALL_ITERATIONS_UP_TO else Reuse(),
            restart=False,
        )._replace(**others)

    early = [
        phase(_EARLY_SHARE + extra / total, 1, Reuse(2, 0), momentum=1 - 0.2 / boost)
    ]
    early += [phase(_EASING_SHARE, power, Reuse(2, 0)) for power in _EASING_POWERS]
    reopen = partial(_reopen, initial, _REOPENED_RADIUS)
    early[1] = early[1]._replace(prepare=reopen, restart=True)
    lag = 2 if settings.has_soft_repulsion else 1
    settling = [
        phase(_SETTLING_SHARE, 0, Reuse(lag, 4)),
        phase(_POLISHING_SHARE, 0, Reuse(1, 4)),
    ]
    left = total + extra - sum(other.iterations for other in early + settling)
    growth = Growth(math.expm1(_GROWTH_POWER * math.log(n) / left))
    growing = phase(left / total, 0, Reuse(lag, 8), momentum=0.9, growth=growth)
    return [*early, growing._replace(prepare=reopen, restart=True), *settling]


def plan(settings: ScheduleSettings, initial: Floats, resume: bool) -> list[Phase]:
    """The phases of a fit. One that resumes a finished map has no early phase."""
    phases = [
        phase._replace(min_gradient_norm=settings.min_gradient_norm)
        for phase in (_fast if settings.fast else _classic)(settings, initial.copy())
    ]
    early = [phase for phase in phases if phase.is_early]
    # The reported loss has no exaggeration, so it judges only the phases without.
    patience = settings.patience if settings.exaggeration == 1 else math.inf
    late = [phase._replace(patience=patience) for phase in phases[len(early) :]]
    if not resume:
        return early + late
    iterations = sum(phase.iterations for phase in [*early, late[0]])
    return [late[0]._replace(iterations=iterations, prepare=None), *late[1:]]
