"""The phases of the fast schedule, which docs/design.md explains."""

from functools import partial
from itertools import pairwise

import numpy as np

from .._runtime.types import Floats
from .extent import radius_of, reopen
from .phase import FINE_SPACING, Phase
from .schedule import Schedule, Tuning

# The exaggeration eases in so many steps.
_STEPS = 6
# A map that the exaggeration has shrunk below this radius is scaled up to it. A guess.
_LEAST_RADIUS = 0.01
# A group with hardly an edge would fly out of a coarse map, and ask for a huge mesh.
# This `Phase.least_stiffness` is a tenth of a usual group's stiffness.
_COARSE_STIFFNESS = 0.4


def _smallness(tuning: Tuning, n: int) -> float:
    return 1 + tuning.small_effort / (1 + (n / tuning.small_rows) ** 2)


def _effort(settings: Schedule, n: int) -> float:
    """This fit's iterations, over those of a large fit with the default `max_iter`."""
    tuning, asked = settings.tuning, settings.max_iter / 1000
    # A low `max_iter` saves less than its share, since the map must still unfold.
    effort = _smallness(tuning, n) * max(asked, 0.7 + 0.3 * asked)
    effort *= tuning.stiff_effort if settings.is_stiff else 1
    return min(effort, settings.max_iter / sum(tuning.lengths))


def _usual(settings: Schedule) -> Phase:
    tuning, thrift = settings.tuning, settings.tuning.thrift
    return Phase(
        0,
        settings.pace * tuning.rate,
        tuning.momentum[settings.is_sampled],
        settings.exaggeration,
        by_stiffness=True,
        thrift=thrift._replace(lightening=1.0) if settings.is_stiff else thrift,
        reuse=tuning.reuse - settings.is_stiff,
        crowding=tuning.crowding[settings.is_stiff],
        lookahead=tuning.lookahead,
        restart=False,
    )


def _easing(
    settings: Schedule, like: Phase, iterations: int, powers: np.ndarray
) -> list[Phase]:
    """A phase at each of these powers of the early exaggeration."""
    ratio = settings.early_exaggeration / settings.exaggeration
    ends = np.linspace(0, iterations, len(powers) + 1).round()
    return [
        like._replace(
            iterations=int(end - start),
            exaggeration=settings.exaggeration * float(ratio**power),
            is_early=True,
        )
        for (start, end), power in zip(pairwise(ends), powers, strict=True)
    ]


def coarse_phases(settings: Schedule, is_coarsest: bool) -> list[Phase]:
    """Those on a graph of groups. The coarsest one stays longer at the first power."""
    tuning = settings.tuning
    first, last = tuning.coarse_powers
    powers = np.linspace(first, last, 3)
    powers = np.r_[first, first, powers] if is_coarsest else powers
    like = _usual(settings._replace(pace=1.0))._replace(
        is_checked=False, least_stiffness=_COARSE_STIFFNESS
    )
    return _easing(settings, like, tuning.coarse_lengths[not is_coarsest], powers)


def _cooled(phases: list[Phase], settings: Schedule) -> list[Phase]:
    """With ever shorter steps in the late phases, so that a sample's noise settles.

    A stiff map also ends on larger samples, which a fine spacing asks for.
    """
    *early, growing, settling = phases
    half = growing._replace(iterations=growing.iterations // 2)
    last = [half._replace(prepare=None), settling]
    if settings.is_stiff:
        last = [phase._replace(spacing=FINE_SPACING) for phase in last]
    return early + [
        phase._replace(learning_rate=share * phase.learning_rate)
        for phase, share in zip([half, *last], settings.tuning.cooling, strict=True)
    ]


def fast_phases(settings: Schedule, initial: Floats) -> list[Phase]:
    """Easing, growth and settling, for a map whose clusters have formed."""
    tuning, effort = settings.tuning, _effort(settings, len(initial))
    easing, growing, settling = (int(effort * length) for length in tuning.lengths)
    radius, rows = tuning.grown_radius
    radius *= (1 + len(initial) / rows) ** 0.25
    # A longer fit may grow further, and a small map stops by itself in time.
    radius *= (effort * _smallness(tuning, len(initial))) ** 0.5
    wanted = radius / max(radius_of(initial), 1) ** 0.75
    usual, rate = _usual(settings), max(wanted, 1) ** (1 / (easing + growing)) - 1
    scaled = usual._replace(growth=rate, spacing=tuning.spacing)
    powers = tuning.easing_power * (np.arange(_STEPS, 0, -1) - 0.5) / _STEPS
    opening = partial(reopen, initial, _LEAST_RADIUS)
    last = settings.exaggeration * (1 - tuning.loosening[settings.is_stiff] / effort**2)
    settled = usual._replace(momentum=tuning.settling_momentum, exaggeration=last)
    phases = [
        *_easing(settings, scaled._replace(reuse=usual.reuse + 1), easing, powers),
        scaled._replace(iterations=growing, prepare=opening),
        settled._replace(iterations=settling),
    ]
    return _cooled(phases, settings) if settings.is_sampled else phases
