"""Schedules, as lists of phases. Rates are for the gradient with its factor 4."""

from functools import partial

import numpy as np

from ._initialization import INITIAL_SPREAD
from ._optimizer import Phase, Reuse
from ._settings import ScheduleSettings
from ._types import Floats

_CLASSIC_EARLY_ITERATIONS = 250
SNE_LEARNING_RATE = 0.1  # Its forces grow with distance, and don't shrink with n.

_ALL_ITERATIONS_UP_TO = 5000  # Rows. Here a thousand iterations take under a second.
_EARLY_SHARE = 0.36
_SETTLING_SHARE = 0.15
_GROWTH = 0.01
_LATE_MOMENTUM = 0.9
_LEAST_RATE = 0.0
_OPEN = 1.0
_NUDGE = 0.01
_REUSE = Reuse(2, 0), Reuse(2, 8), Reuse(2, 4), Reuse(1, 4)
_POLISHING_SHARE = 0.04


def automatic_learning_rate(
    n: int, fast: bool, early_exaggeration: float, exaggeration: float
) -> float:
    """The largest stable step is n / exaggeration (Belkina and others, 2019)."""
    if fast:
        return max(n / exaggeration / 4, _LEAST_RATE)
    return max(n / early_exaggeration / 4, 50.0)


def _spread(points: Floats) -> tuple[Floats, float]:
    """The centre and a radius of a map, which ignore a few far points."""
    sample = points[:: len(points) // 4096 + 1]
    centre = np.median(sample, axis=0)
    return centre, float(np.quantile(np.abs(sample - centre).max(axis=1), 0.7))


def _reopen(initial: Floats, least_radius: float, nudge: float, points: Floats) -> None:
    """Undo the harm of a collapse, which exaggeration causes in a featureless cloud.

    Points that float32 has merged would stay merged, so each gets a trace of its
    initial place back. A map that has shrunk as a whole is scaled up again.
    """
    centre, radius = _spread(initial)
    if radius == 0:
        return
    trace = np.clip((initial - centre).astype(np.float64) / radius, -10, 10)
    centre, radius = _spread(points)
    if radius < least_radius:
        opened = (points - centre).astype(np.float64) * (least_radius / (radius or 1))
        points[:] = np.clip(opened, -1e15, 1e15) if radius > 0 else least_radius * trace
    points += nudge * trace


def _classic(settings: ScheduleSettings, initial: Floats) -> list[Phase]:
    rate, early = settings.learning_rate, _CLASSIC_EARLY_ITERATIONS
    reopen = partial(_reopen, initial, INITIAL_SPREAD, INITIAL_SPREAD)
    return [
        Phase(early, rate, 0.5, settings.early_exaggeration, is_early=True),
        Phase(settings.max_iter - early, rate, 0.8, prepare=reopen),
    ]


def _fast_iterations(n: int, max_iter: int) -> int:
    """All of `max_iter` on small input, and a third of it, near enough, on large."""
    least = max(max_iter // 3, min(max_iter, 200 + max_iter * 2 // 15))
    return min(max(least, max_iter * _ALL_ITERATIONS_UP_TO // n), max_iter)


def _fast(settings: ScheduleSettings, initial: Floats) -> list[Phase]:
    """What takes t-SNE so long is the growth of the whole map, so grow it directly."""
    total = _fast_iterations(len(initial), settings.max_iter)
    early = min(round(_EARLY_SHARE * total), _CLASSIC_EARLY_ITERATIONS)
    settling = round(_SETTLING_SHARE * total)
    polishing = round(_POLISHING_SHARE * total)
    rate = settings.learning_rate
    early_rate = rate * settings.exaggeration / settings.early_exaggeration
    reopen = partial(_reopen, initial, _OPEN, _NUDGE)
    phases = [
        Phase(early, early_rate, 0.8, settings.early_exaggeration, is_early=True),
        Phase(total - early - settling, rate, _LATE_MOMENTUM, growth=_GROWTH, prepare=reopen),
        Phase(settling - polishing, rate, 0.8, restart=False),
        Phase(polishing, rate, 0.8, restart=False),
    ]
    if len(initial) <= _ALL_ITERATIONS_UP_TO:
        return phases
    return [p._replace(reuse=r) for p, r in zip(phases, _REUSE, strict=True)]


def plan(settings: ScheduleSettings, initial: Floats, resume: bool) -> list[Phase]:
    """The phases of a fit. One that resumes a finished map has no early phase."""
    early, *late = (_fast if settings.fast else _classic)(settings, initial.copy())
    # The reported loss has no exaggeration, so it judges only the phases without.
    patience = settings.patience if settings.exaggeration == 1 else np.inf
    late = [
        phase._replace(exaggeration=settings.exaggeration, patience=patience)
        for phase in late
    ]
    if resume:
        iterations = early.iterations + late[0].iterations
        late[0] = late[0]._replace(iterations=iterations, prepare=None)
    return [
        phase._replace(min_gradient_norm=settings.min_gradient_norm)
        for phase in (late if resume else [early, *late])
    ]
