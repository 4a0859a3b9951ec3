"""What every stage of a fit is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .._affinities import AffinitySettings
from .._affinities.reweighting import Reweighting
from .._objectives import ObjectiveSettings
from .._optimize.loop import LossCurve
from .._optimize.schedule import Schedule
from .._reporting import Reporter
from .._runtime.threads import Threads
from .._runtime.types import Floats


class Settings(NamedTuple):
    """The estimator's parameters, resolved for one input."""

    affinities: AffinitySettings
    objective: ObjectiveSettings
    schedule: Schedule
    reweighting: Reweighting = Reweighting()


class Embedding(NamedTuple):
    """A map in the input's order and the user's units, and how it came about."""

    points: Floats
    scale: float  # The points times this are in the units of the kernel.
    kl_divergence: float
    loss: float
    iterations: int
    loss_curve: LossCurve


# Called after each iteration, with a function that makes the map so far. It returns
# True to stop the fit.
Watcher = Callable[[Callable[[], Embedding]], bool]


@dataclass(frozen=True)
class Run:
    """The means of one call. By default it prints nothing."""

    threads: Threads
    rng: np.random.RandomState = field(default_factory=lambda: np.random.RandomState(0))
    reporter: Reporter = field(default_factory=Reporter)
    watch: Watcher | None = None
