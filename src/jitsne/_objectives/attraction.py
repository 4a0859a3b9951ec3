"""The terms that pull neighbours together."""

from functools import partial

import numpy as np

from .._affinities import Affinities, Bundles, Edges, bundled
from .._optimize.phase import Phase, Thrift
from .._optimize.steps import Slope
from .._runtime.stages import Stage
from .._runtime.threads import Backlog, Threads
from .._runtime.types import Floats, axes_of
from .forces.attraction import add_attraction, add_bundled_attraction
from .forces.pair_kernels import PairKernel
from .formulas import PairFormula, mean_edge_loss
from .terms import RunningSum, Term

# The loss at a check is from about this many evenly spaced rows, and errs by about
# 0.01.
_CHECKED_ROWS = 8192


def along_edges(
    pair: PairKernel,
    edges: Edges,
    ends: tuple[Floats, Floats],
    factor: float,
    base: Floats,
    out: Floats,
) -> Stage:
    """A stage: out = base + factor * (the attraction of `ends[0]` to `ends[1]`)."""
    arguments = pair, axes_of(base), edges, *ends, factor, base, out
    return Stage(add_attraction, len(base), edges.rows_per_chunk, *arguments)


class LightAttraction(Term):
    """Along the light edges of P. They are many, but their force changes slowly."""

    def __init__(self, pair: PairKernel, P: Affinities, threads: Threads):
        self._pair, self._P, self._threads = pair, P, threads
        self._bundles: dict[Thrift, tuple[Bundles, Bundles]] = {}

    def period(self, phase: Phase) -> int:
        return phase.slow_period

    def follow(
        self, base: Slope, points: Floats, phase: Phase, backlog: Backlog
    ) -> RunningSum:
        if not phase.thrift:
            return RunningSum(base)
        return self.along_bundles(False, base, points, phase, backlog)

    def along_bundles(
        self,
        is_heavy: bool,
        base: Slope,
        points: Floats,
        phase: Phase,
        backlog: Backlog,
    ) -> RunningSum:
        P, thrift, out = self._P, phase.thrift, Slope.zeros(points)
        assert thrift
        if thrift not in self._bundles:
            least = np.float32(thrift.light) * P.typical
            both = bundled(P.edges, least, thrift.lightening, self._threads)
            self._bundles = {thrift: both}
        bundles = self._bundles[thrift][is_heavy]
        factor = np.float32(4 * phase.exaggeration)
        arguments = self._pair, axes_of(points), bundles, points, factor, base, out
        span = len(bundles.offsets) - 1, bundles.per_chunk
        stage = Stage(add_bundled_attraction, *span, *arguments)
        return RunningSum(out, partial(backlog.add, stage))

    def quick_loss(self, points: Floats) -> float:
        return 0.0  # `MutualAttraction` has the loss of all edges.

    def loss(self, points: Floats) -> float:
        self._bundles = {}  # This makes room for the mesh of the final loss.
        return 0.0


class MutualAttraction(Term):
    """Along the edges of P that `light` leaves: all, in a phase without thrift."""

    def __init__(self, formula: PairFormula, P: Affinities, threads: Threads):
        self._formula, self._P, self._threads = formula, P, threads
        self.light = LightAttraction(formula.pair, P, threads)

    def follow(
        self, base: Slope, points: Floats, phase: Phase, backlog: Backlog
    ) -> RunningSum:
        if phase.thrift:
            return self.light.along_bundles(True, base, points, phase, backlog)
        # Such a phase steps by gains, and needs no stiffness.
        out = base._replace(gradient=np.empty_like(points))
        edges, factor = self._P.edges, 4.0 * phase.exaggeration
        ends = points, points
        stage = along_edges(self._formula.pair, edges, ends, factor, base[0], out[0])
        return RunningSum(out, partial(backlog.add, stage))

    def _loss(self, points: Floats, every: int) -> float:
        """With short lists, it is the loss that full ones would have."""
        formula, P, threads = self._formula, self._P, self._threads
        loss = mean_edge_loss(formula, points, P.edges, every, threads)
        if P.tails:
            full, short = (
                mean_edge_loss(formula, points, edges, 1, threads)
                for edges in (P.tails.full, P.tails.short)
            )
            loss += full - short + formula.constant(P.tails.entropy)
        return loss

    def quick_loss(self, points: Floats) -> float:
        return self._loss(points, max(len(points) // _CHECKED_ROWS, 1))

    def loss(self, points: Floats) -> float:
        return self._loss(points, 1)


class AttractionToFitted(Term):
    """Pulls new rows toward their neighbours in a fitted map, which stays still."""

    def __init__(self, pair: PairKernel, edges: Edges, fitted: Floats):
        self._pair, self._edges, self._fitted = pair, edges, fitted

    def follow(
        self, base: Slope, points: Floats, phase: Phase, backlog: Backlog
    ) -> RunningSum:
        ends, factor = (points, self._fitted), 2.0 * phase.exaggeration
        out = base._replace(gradient=np.empty_like(points))
        stage = along_edges(self._pair, self._edges, ends, factor, base[0], out[0])
        return RunningSum(out, partial(backlog.add, stage))
