"""The phases of scikit-learn's schedule."""

from functools import partial

import numpy as np

from .._runtime.types import Floats
from .extent import INITIAL_SPREAD, centre_and_radius
from .phase import FINE_SPACING, Phase
from .schedule import Schedule

_EARLY_ITERATIONS = 250  # As in scikit-learn.
# Noise that separates copies of a row, as a share of INITIAL_SPREAD. float32 would
# round less away 100 units from the origin.
_NOISE = 0.5


def _reopen(initial: Floats, points: Floats) -> None:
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
    if radius < INITIAL_SPREAD:
        opened = (points - centre).astype(np.float64) * (INITIAL_SPREAD / (radius or 1))
        points[:] = (
            np.clip(opened, -1e15, 1e15) if radius > 0 else INITIAL_SPREAD * trace
        )
    noise = np.random.default_rng(0).random(points.shape, np.float32) - 0.5
    points += INITIAL_SPREAD * (trace + _NOISE * noise)


def classic_phases(settings: Schedule, initial: Floats) -> list[Phase]:
    rate, early = settings.learning_rate, _EARLY_ITERATIONS
    reopen = partial(_reopen, initial)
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
