"""The terms that pull neighbours together."""

import numpy as np

from .._affinities import Affinities, Edges
from .._optimize.phase import Phase
from .._runtime.threads import SERIAL, Threads
from .._runtime.types import Floats, axes_of
from .forces.attraction import add_attraction
from .forces.pair_kernels import PairKernel
from .formulas import PairFormula
from .terms import Term


def _pulled(
    base: Floats,
    pair: PairKernel,
    edges: Edges,
    ends: tuple[Floats, Floats],
    factor: float,
    threads: Threads,
) -> Floats:
    """`base` plus `factor` times the attraction of `ends[0]` to `ends[1]`."""
    out = np.empty_like(base)
    arguments = pair, axes_of(base), edges, *ends, factor, base, out
    threads.run(add_attraction, len(base), edges.rows_per_chunk, *arguments)
    return out


class _Attraction(Term):
    def __init__(self, formula: PairFormula, edges: Edges, threads: Threads):
        self._formula, self._edges, self._threads = formula, edges, threads

    def _along(
        self, edges: Edges, base: Floats, points: Floats, phase: Phase
    ) -> Floats:
        pair, factor = self._formula.pair, 4.0 * phase.exaggeration
        return _pulled(base, pair, edges, (points, points), factor, self._threads)

    def loss(self, points: Floats) -> float:
        part, chunk = self._formula.attractive_loss, 2 * self._edges.rows_per_chunk
        return sum(self._threads.run(part, len(points), chunk, points, self._edges))


class StrongAttraction(_Attraction):
    """The strong edges shake a point quickly, so they are summed in every iteration."""

    def __init__(self, formula: PairFormula, affinities: Affinities, threads: Threads):
        super().__init__(formula, affinities.strong, threads)
        self._affinities = affinities
        self._sparsified: Edges | None = None

    def add_gradient(self, base: Floats, points: Floats, phase: Phase) -> Floats:
        if phase.reuse.weak_edges:
            self._sparsified = None
        elif self._sparsified is None:
            self._sparsified = self._affinities.sparsified(self._threads)
        return self._along(self._sparsified or self._edges, base, points, phase)


class WeakAttraction(_Attraction):
    """The weak edges are most of the edges and little of the force."""

    def __init__(self, formula: PairFormula, affinities: Affinities, threads: Threads):
        super().__init__(formula, affinities.weak, threads)

    def period(self, phase: Phase) -> int:
        # A phase that leaves these edges out never needs to ask again.
        return phase.reuse.weak_edges or phase.iterations + 1

    def add_gradient(self, base: Floats, points: Floats, phase: Phase) -> Floats:
        if not phase.reuse.weak_edges:
            return base
        return self._along(self._edges, base, points, phase)


class AttractionToFitted(Term):
    """Pulls new rows toward their neighbours in a fitted map, which stays still."""

    def __init__(self, pair: PairKernel, edges: Edges, fitted: Floats):
        self._pair, self._edges, self._fitted = pair, edges, fitted

    def add_gradient(self, base: Floats, points: Floats, phase: Phase) -> Floats:
        ends, factor = (points, self._fitted), 2.0 * phase.exaggeration
        return _pulled(base, self._pair, self._edges, ends, factor, SERIAL)
