"""The terms that push all points apart."""

from functools import partial

import numpy as np

from .._optimize.phase import Phase, Reuse
from .._runtime.threads import SERIAL, Threads
from .._runtime.types import Floats
from .forces.all_pairs import Field
from .forces.repeller import Repeller, RepulsionSettings, precise_potential
from .formulas import Formula, PairFormula
from .terms import Term


class MutualRepulsion(Term):
    """Between all points of a map. It changes slowly, so a phase may reuse it."""

    def __init__(
        self, formula: PairFormula, settings: RepulsionSettings, threads: Threads
    ):
        self._formula, self._settings, self._threads = formula, settings, threads
        self._new_repeller = partial(Repeller, formula.pair, settings, threads)
        self._repel = self._new_repeller()
        self._potential = 0.0

    def period(self, phase: Phase) -> int:
        return phase.reuse.repulsion

    def add_gradient(self, base: Floats, points: Floats, phase: Phase) -> Floats:
        # A phase that reuses nothing gets the finer mesh. There the map may grow by the
        # optimiser's gains alone, and the ripples of a coarse mesh would keep them low.
        force, self._potential = self._repel(points, fine=phase.reuse == Reuse())
        force *= np.float32(-4 / self._formula.normalizer(self._potential))
        force += base
        return force

    def quick_loss(self, points: Floats, is_fresh: bool) -> float:
        # A repeller ages its tree with each call. Using another one here means that
        # asking for the loss changes no map.
        potential = self._potential if is_fresh else self._new_repeller()(points)[1]
        return self._formula.repulsive_loss(potential)

    def loss(self, points: Floats) -> float:
        pair, exact_up_to = self._formula.pair, self._settings.exact_loss_up_to
        potential = precise_potential(pair, points, self._threads, exact_up_to)
        return self._formula.repulsive_loss(potential)


class RepulsionFromFitted(Term):
    """Pushes new rows away from a fitted map. They don't feel each other."""

    def __init__(self, formula: Formula, field: Field, n_fitted: int):
        self._formula, self._field, self._n_fitted = formula, field, n_fitted

    def add_gradient(self, base: Floats, points: Floats, phase: Phase) -> Floats:
        repulsion = self._field.at(points, SERIAL)
        return base - 2 * self._formula.placing_force(repulsion, self._n_fitted)
