"""The terms that push all points apart."""

import numpy as np

from .._optimize.phase import Phase
from .._optimize.steps import Slope
from .._runtime.jit import kernel
from .._runtime.simd import Chunk, span_of
from .._runtime.stages import Stage
from .._runtime.sums import light_chunk, total_of, within
from .._runtime.threads import SERIAL, Backlog, Threads
from .._runtime.types import Doubles, Floats
from .forces.fields import Field, Repulsion
from .forces.repeller import (
    LEAST_TOTAL,
    Repeller,
    RepulsionSettings,
    precise_potential,
)
from .formulas import Formula, Normalizer, PairFormula, z_of
from .terms import RunningSum, Term

# A sampled point stands for many, so one that happens to be near would throw its
# neighbour out of their cluster. A sampled force is therefore clipped to move a point
# by at most this far along an axis, in the map's units. A guess.
_MOST_SAMPLED_STEP = 0.3


@kernel
def _add_normalized(
    normalizer: Normalizer,
    limit: np.float32,
    crowding: np.float32,
    parts: Doubles,
    repulsion: Repulsion,
    base: Slope,
    out: Slope,
    chunk: Chunk,
) -> None:
    """Its arrays are flat, so that the loops are compiled to vectors."""
    start, stop = span_of(chunk)
    factor = np.float32(4 / z_of(normalizer, total_of(parts)))
    share, width = crowding * factor, len(base[0]) // len(base[1])
    for at in range(np.uint64(start * width), np.uint64(stop * width)):
        pushed = within(factor * repulsion.force[at], limit)
        out.gradient[at] = base.gradient[at] - pushed
    for row in range(np.uint64(start), np.uint64(stop)):
        out.stiffness[row] = base.stiffness[row] + share * abs(repulsion.potential[row])


class MutualRepulsion(Term):
    """Between all points of a map. It changes slowly, so a phase may reuse it."""

    def __init__(
        self, formula: PairFormula, settings: RepulsionSettings, threads: Threads
    ):
        self._formula, self._settings, self._threads = formula, settings, threads
        self._repeller: Repeller | None = None

    def period(self, phase: Phase) -> int:
        return phase.reuse

    def follow(
        self, base: Slope, points: Floats, phase: Phase, backlog: Backlog
    ) -> RunningSum:
        if self._repeller is None or not self._repeller.follows(points, backlog):
            pair = self._formula.pair
            self._repeller = Repeller(pair, self._settings, points, backlog)
        repeller, normalizer = self._repeller, self._formula.normalizer
        normalizer = normalizer._replace(least=max(normalizer.least, LEAST_TOTAL))
        repeller.begin_phase(phase)
        out, (n, dimensions) = Slope.zeros(points), points.shape
        flat = (type(s)(s[0].reshape(-1), s[1]) for s in (repeller.out, base, out))
        limit = np.float32(
            4 * _MOST_SAMPLED_STEP * phase.exaggeration / n
            if self._settings.samples(n, dimensions)
            else np.inf
        )
        arguments = normalizer, limit, np.float32(phase.crowding), repeller.parts, *flat
        adding = Stage(_add_normalized, n, light_chunk(n), *arguments)

        def update() -> None:
            repeller.update()
            backlog.add(adding)

        return RunningSum(out, update)

    def quick_loss(self, points: Floats) -> float:
        assert self._repeller
        # Asking for the loss must change no map. The sum that the gradient reuses is in
        # `follow`'s own array, so the repeller's may be overwritten.
        self._repeller.repeat()
        return self._formula.repulsive_loss(self._repeller.total)

    def loss(self, points: Floats) -> float:
        self._repeller = None  # This frees its mesh.
        pair, exact_up_to = self._formula.pair, self._settings.exact_loss_up_to
        potential = precise_potential(pair, points, self._threads, exact_up_to)
        return self._formula.repulsive_loss(potential)


class RepulsionFromFitted(Term):
    """Pushes new rows away from a fitted map. They don't feel each other."""

    def __init__(self, formula: Formula, field: Field, n_fitted: int):
        self._formula, self._field, self._n_fitted = formula, field, n_fitted

    def slope(self, points: Floats, phase: Phase) -> Slope:
        repulsion = self._field.at(points, SERIAL)
        force = self._formula.placing_force(repulsion, self._n_fitted)
        return Slope.zeros(points)._replace(gradient=-2 * force)
