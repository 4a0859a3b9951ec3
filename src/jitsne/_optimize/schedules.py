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

# Up to this many rows, a fit runs all of `max_iter`. Beyond, the iterations fall with
# the rows to this power, until a third is left. A small map has the time to settle
# fully, and a large one doesn't. A lower limit or a higher power would cost small maps
# quality, and from a power of 1 on, more rows could take less time.
_ALL_ITERATIONS_UP_TO, _ITERATIONS_POWER = 2100, 0.57
# The same where the repulsion is summed over all pairs, whose time grows with the
# square of the rows. With more iterations, such a fit would outlast a larger one.
_ALL_PAIRS_ITERATIONS = 1300, 1.0
# The shares and the growth below are for a third of `max_iter`. Where a fit runs some
# multiple of that, the early phase, the easing and the growth rise with that multiple
# to these powers. At higher ones for the first two, a small map would be squeezed for
# longer than it needs, and be left with too little time to grow.
_SLOW_POWERS = 0.25, 0.75, 0.3
# From this many rows, the slow parts of the gradient are reused. On fewer that saves
# hundredths of a second, and each force is too large a part of the whole to be late.
_REUSE_FROM = 500
# The share at full exaggeration. With less, clusters are still in pieces when the map
# starts to grow. With more, too few iterations are left to sort their insides.
_EARLY_SHARE = 0.16
# The exaggeration then falls to 1 by equal factors, in steps that each take the share
# below. Shorter or fewer steps let a collapsed cluster burst open in disorder, and tear
# rare ones apart. Longer ones take iterations from the growth.
_EASING_STEPS = 6
_EASING_SHARE = 0.06
# Beyond this many rows, a map would swell before its clusters had untangled. For each
# tenfold of rows, the early phase gets the extra share below, and the factor below on
# its exaggeration, and more on the memory of its momentum. Less of either leaves
# clusters in pieces. More costs time, or shuffles the initial map's clusters.
_UNTANGLING_FROM = 100_000
_UNTANGLING_SHARE = 0.15
_UNTANGLING_FACTOR = 2.25
# The shares of the last two phases, in which the map no longer grows and the points
# come to rest. The second sums the repulsion in every iteration. Shorter phases leave
# the points jittering, and longer ones take iterations from the growth.
_SETTLING_SHARE = 0.06
_POLISHING_SHARE = 0.04
# Scaling grows the map by a factor of at most n to this power. Less leaves the map
# crowded. More lowers the KL divergence further, but the neighbour recall with it.
_GROWTH_POWER = 1 / 8
# The growth phase multiplies the learning rate by this, and has this momentum. Less of
# either grows the map more slowly. With more, the reused forces start to shake it.
_GROWTH_RATE, _GROWTH_MOMENTUM = 1.25, 0.92
# The lead of the late phases, which makes up for the age of a reused repulsion. With
# less the points jitter, and more needs smaller steps.
_LEAD = 0.5
# Where the repulsion is sampled, the late phases have these shares of the learning
# rate. With higher ones the map ends blurred, and with lower ones crowded.
_COOLING = 1.0, 0.5, 0.25, 0.1
# Below this perplexity, a grown map breaks into tight clumps of a few rows, and the
# forces between close points change too quickly to be reused.
_LOW_PERPLEXITY = 10.0
# Such a map of more rows than the first number settles under an attraction that is
# weaker by up to the second, which opens the clumps. That buys the neighbour recall of
# the classic schedule for a hundredth of the KL divergence. A smaller map has the time
# to sort its clumps, and weaker attraction would cost far more of the divergence.
_CLUMPING_FROM, _LOOSENING = 5000, 0.15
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
    perplexity: float
    sums_all_pairs: bool = False
    is_noisy: bool = False  # True where the repulsion is sampled.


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
    # Here the map grows by the optimiser's gains alone, and the ripples of a coarse
    # mesh would keep them low.
    phase = partial(Phase, is_fine=True)
    return [
        phase(
            early,
            rate,
            0.5,
            settings.early_exaggeration,
            is_early=True,
            is_forming=True,
        ),
        phase(late, rate, 0.8, settings.exaggeration, prepare=reopen),
    ]


def _fast_iterations(n: int, settings: ScheduleSettings) -> tuple[int, int]:
    """Those of this fit, and those of a large one, which are about a third."""
    max_iter, usual = settings.max_iter, (_ALL_ITERATIONS_UP_TO, _ITERATIONS_POWER)
    rows, power = _ALL_PAIRS_ITERATIONS if settings.sums_all_pairs else usual
    least = max(max_iter // 3, min(max_iter, 200 + max_iter * 2 // 15))
    return max(least, int(min(rows / n, 1) ** power * max_iter)), least


def _fast(settings: ScheduleSettings, initial: Floats) -> list[Phase]:
    """The phases early, easing, growing and settling, which docs/design.md explains."""
    n, late = len(initial), settings.exaggeration
    total, least = _fast_iterations(n, settings)
    more_early, more_easing, more_growth = ((total / least) ** p for p in _SLOW_POWERS)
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
            reuse=reuse if n >= _REUSE_FROM else Reuse(),
            restart=False,
        )._replace(**others)

    # From 15,000 to 100,000 rows this is the classic momentum, since a higher one
    # shuffles the initial map's clusters. Smaller maps need more for their short phase.
    momentum = 1 - 0.5 / boost**1.5 / more_easing
    share = (_EARLY_SHARE * least * more_early + extra) / total
    early = [phase(share, 1, Reuse(2, 16), momentum=momentum, is_forming=True)]
    share = _EASING_SHARE * least * more_easing / total
    for step in range(_EASING_STEPS, 0, -1):
        early.append(phase(share, step / (_EASING_STEPS + 1), Reuse(2, 10)))
    reopen = partial(_reopen, initial, _REOPENED_RADIUS)
    early[1] = early[1]._replace(prepare=reopen, restart=True)
    lowness = min(max(2 - 2 * settings.perplexity / _LOW_PERPLEXITY, 0), 1)
    lag = 2 if settings.has_soft_repulsion and not lowness else 1
    last = late * (1 - _LOOSENING * lowness * (n > _CLUMPING_FROM))
    settling = [
        phase(_SETTLING_SHARE, 0, Reuse(lag, 4), lead=_LEAD, exaggeration=last),
        phase(_POLISHING_SHARE, 0, Reuse(1, 4), lead=_LEAD, exaggeration=last),
    ]
    settling[1] = settling[1]._replace(is_fine=True)
    left = total + extra - sum(other.iterations for other in early + settling)
    growing = phase(
        left / total,
        0,
        Reuse(lag, 8),
        learning_rate=_GROWTH_RATE * settings.learning_rate,
        momentum=_GROWTH_MOMENTUM,
        lead=_LEAD,
        growth=Growth(math.expm1(_GROWTH_POWER * more_growth * math.log(n) / left)),
        prepare=reopen,
    )
    ending = [growing, *settling]
    return early + (_cooled(ending) if settings.is_noisy else ending)


def _cooled(late: list[Phase]) -> list[Phase]:
    """The late phases under a noisy gradient, which only ever smaller steps settle."""
    growing, settling, polishing = (p._replace(momentum=0.8, lead=0.0) for p in late)
    half, rate = growing.iterations // 2, settling.learning_rate
    phases = (
        growing._replace(iterations=growing.iterations - half),
        growing._replace(iterations=half, prepare=None),
        settling,
        polishing,
    )
    cooled = zip(phases, _COOLING, strict=True)
    return [phase._replace(learning_rate=rate * share) for phase, share in cooled]


def fresh_phases(settings: ScheduleSettings, initial: Floats) -> list[Phase]:
    """The phases of a fit that starts from a tiny map."""
    phases = [
        phase._replace(min_gradient_norm=settings.min_gradient_norm)
        for phase in (_fast if settings.fast else _classic)(settings, initial.copy())
    ]
    early = [phase for phase in phases if phase.is_early]
    # The reported loss has no exaggeration, so it judges only the phases without.
    patience = settings.patience if settings.exaggeration == 1 else math.inf
    late = [phase._replace(patience=patience) for phase in phases[len(early) :]]
    return early + late
