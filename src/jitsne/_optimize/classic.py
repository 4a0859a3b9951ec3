"""The phases of scikit-learn's schedule."""

from functools import partial

from .._runtime.types import Floats
from .extent import INITIAL_SPREAD, reopen
from .phase import FINE_SPACING, Phase
from .schedule import Schedule

_EARLY_ITERATIONS = 250  # As in scikit-learn.


def classic_phases(settings: Schedule, initial: Floats) -> list[Phase]:
    rate, early = settings.learning_rate, _EARLY_ITERATIONS
    opening = partial(reopen, initial, INITIAL_SPREAD)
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
        phase(late, rate, 0.8, settings.exaggeration, prepare=opening),
    ]
