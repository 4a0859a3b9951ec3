"""The phases of a fit that starts from a tiny map."""

import math
from functools import partial
from typing import Any

import numpy as np

from .._runtime.types import Floats
from .extent import INITIAL_SPREAD, centre_and_radius
from .growth import Growth
from .phase import FINE_SPACING, SPACING, Phase, Reuse
from .schedule import Schedule

_CLASSIC_EARLY_ITERATIONS = 250  # As in scikit-learn.
# Noise that separates copies of a row, as a share of INITIAL_SPREAD. float32 would
# round less away 100 units from the origin.
_NOISE = 0.5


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


def _classic(settings: Schedule, initial: Floats) -> list[Phase]:
    rate, early = settings.learning_rate, _CLASSIC_EARLY_ITERATIONS
    reopen = partial(_reopen, initial, INITIAL_SPREAD)
    late = settings.max_iter - early
    # Here the map grows by the optimiser's gains alone, and the ripples of a coarse
    # mesh would keep them low.
    phase = partial(Phase, spacing=FINE_SPACING)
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


def _fast_iterations(n: int, settings: Schedule) -> tuple[int, int]:
    """The iterations of this fit, and those of a large one: about max_iter / 3."""
    max_iter, tuning = settings.max_iter, settings.tuning
    rows, power = tuning.rows, tuning.power
    if settings.forces.sums_all_pairs:
        rows, power = tuning.all_pairs_rows, tuning.all_pairs_power
    least = max(max_iter // 3, min(max_iter, 200 + max_iter * 2 // 15))
    return max(least, int(min(rows / n, 1) ** power * max_iter)), least


def _fast(settings: Schedule, initial: Floats, is_untangled: bool) -> list[Phase]:
    """The phases early, easing, growing and settling, which docs/design.md explains."""
    n, late, tuning = len(initial), settings.exaggeration, settings.tuning
    total, least = _fast_iterations(n, settings)
    powers = tuning.early_power, tuning.easing_power, tuning.growth_power
    more_early, more_easing, more_growth = ((total / least) ** p for p in powers)
    tenfolds = max(math.log10(n / tuning.untangling_from), 0)
    boost = tuning.untangling_factor**tenfolds

    def by_size(ends: tuple[float, float]) -> float:
        return float(np.interp(math.log(n), np.log(tuning.thrift_rows), ends))

    early_lag, growth_lag = (
        round(by_size(tuning.early_lag)),
        round(by_size(tuning.growth_lag)),
    )
    forming = Reuse(early_lag, 8 * early_lag)
    easing = Reuse(early_lag, 5 * early_lag)
    # Rounding the spacing lets fits of other sizes share their stencils.
    spacing = round(by_size(tuning.growth_spacing), 1)

    def phase(share: float, power: float, reuse: Reuse, **others: Any) -> Phase:
        """Its exaggeration is the early one at `power` 1, and the late one at 0."""
        factor = (boost * settings.early_exaggeration / late) ** power
        return Phase(
            round(share * total),
            settings.learning_rate / factor,
            momentum=0.8,
            exaggeration=late * factor,
            is_early=power > 0,
            reuse=reuse if n >= tuning.reuse_from else Reuse(),
            restart=False,
        )._replace(**others)

    # From 15,000 to 100,000 rows this is the classic momentum, since a higher one
    # shuffles the initial map's clusters. Smaller maps need more for their short phase.
    momentum = 1 - 0.5 / boost**1.5 / more_easing
    share = tuning.early_share * least * more_early / total
    early = [phase(share, 1, forming, momentum=momentum, is_forming=True)]
    share = tuning.easing_share * least * more_easing / total
    for step in range(tuning.easing_steps, 0, -1):
        early.append(phase(share, step / (tuning.easing_steps + 1), easing))
    reopen = partial(_reopen, initial, tuning.reopened_radius)
    early[1] = early[1]._replace(prepare=reopen, restart=True)
    lowness = min(max(2 - 2 * settings.perplexity / tuning.low_perplexity, 0), 1)
    lag = 2 if settings.forces.is_soft and not lowness else 1
    last = late * (1 - tuning.loosening * lowness * (n > tuning.clumping_from))
    settling = [
        phase(
            tuning.settling_share,
            0,
            Reuse(lag, 4),
            lookahead=tuning.lookahead,
            exaggeration=last,
        ),
        phase(
            tuning.polishing_share,
            0,
            Reuse(1, 4),
            lookahead=tuning.lookahead,
            exaggeration=last,
        ),
    ]
    settling[1] = settling[1]._replace(spacing=FINE_SPACING)
    left = total - sum(other.iterations for other in early + settling)
    is_reweighted = settings.forces.is_reweighted
    rate = tuning.reweighted_growth_rate if is_reweighted else tuning.growth_rate
    growing = phase(
        left / total,
        0,
        Reuse(growth_lag, 4 * growth_lag) if lag > 1 else Reuse(1, 8),
        spacing=spacing if lag > 1 else SPACING,
        learning_rate=rate * settings.learning_rate,
        momentum=tuning.growth_momentum,
        lookahead=tuning.lookahead,
        growth=Growth(math.expm1(tuning.growth * more_growth * math.log(n) / left)),
        prepare=reopen,
    )
    if is_untangled:
        shares = tuning.untangled_early, *[tuning.untangled_easing] * len(early[1:])
        early = [
            whole._replace(iterations=round(share * whole.iterations))
            for whole, share in zip(early, shares, strict=True)
        ]
    ending = [growing, *settling]
    return early + (
        _cooled(ending, tuning.cooling) if settings.forces.is_sampled else ending
    )


def _cooled(late: list[Phase], factors: tuple[float, ...]) -> list[Phase]:
    """The late phases with falling learning rates, so that sampling noise settles."""
    growing, settling, polishing = (
        p._replace(momentum=0.8, lookahead=0.0) for p in late
    )
    half, rate = growing.iterations // 2, settling.learning_rate
    phases = (
        growing._replace(iterations=growing.iterations - half),
        growing._replace(iterations=half, prepare=None),
        settling,
        polishing,
    )
    cooled = zip(phases, factors, strict=True)
    return [phase._replace(learning_rate=rate * share) for phase, share in cooled]


def fresh_phases(
    settings: Schedule, initial: Floats, is_untangled: bool
) -> list[Phase]:
    phases = (
        _fast(settings, initial, is_untangled)
        if settings.fast
        else _classic(settings, initial)
    )
    phases = [p._replace(min_gradient_norm=settings.min_gradient_norm) for p in phases]
    early = [phase for phase in phases if phase.is_early]
    # The checked loss has no exaggeration, so it can't tell whether an exaggerated fit
    # still makes progress.
    patience = settings.patience if settings.exaggeration == 1 else math.inf
    late = [phase._replace(patience=patience) for phase in phases[len(early) :]]
    return early + late
