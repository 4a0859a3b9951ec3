"""The terms that pull neighbours together."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from .._affinities import Affinities, BothBundles, Bundles, Edges, bundled
from .._optimize.phase import Phase, Thrift
from .._optimize.steps import Slope
from .._runtime.stages import Stage
from .._runtime.threads import SERIAL, Backlog, Threads
from .._runtime.types import Floats, axes_of
from .forces.attraction import add_attraction
from .forces.pair_kernels import PairKernel
from .formulas import PairFormula, mean_edge_loss
from .terms import RunningSum, Term

# The loss at a check is from about this many evenly spaced rows, and errs by about
# 0.01.
_CHECKED_ROWS = 8192


def _along(
    pair: PairKernel,
    bundles: Bundles,
    ends: tuple[Floats, Floats],
    factor: float,
    base: Slope,
    backlog: Backlog,
) -> RunningSum:
    """`base`, plus `factor` times the attraction of `ends[0]` to `ends[1]`."""
    out, span = Slope.zeros(ends[0]), (len(bundles.offsets) - 1, bundles.per_chunk)
    arguments = pair, axes_of(ends[0]), bundles, *ends, np.float32(factor), base, out
    stage = Stage(add_attraction, *span, *arguments)
    return RunningSum(out, partial(backlog.add, stage))


class LightAttraction(Term):
    """Along the light edges of P. They are many, but their force changes slowly."""

    def __init__(self, pair: PairKernel, bundles: Callable[[Thrift], BothBundles]):
        self._pair, self._bundles = pair, bundles

    def period(self, phase: Phase) -> int:
        return phase.slow_period

    def follow(
        self, base: Slope, points: Floats, phase: Phase, backlog: Backlog
    ) -> RunningSum:
        if not phase.thrift.light:
            return RunningSum(base)
        light, factor = self._bundles(phase.thrift).light, 4 * phase.exaggeration
        return _along(self._pair, light, (points, points), factor, base, backlog)

    def loss(self, points: Floats) -> float:
        return 0.0  # `MutualAttraction` has the loss of all edges.


class MutualAttraction(Term):
    """Along the edges of P that `light` leaves: all, in a phase without thrift."""

    def __init__(self, formula: PairFormula, P: Affinities, threads: Threads):
        @lru_cache(1)
        def bundles(thrift: Thrift) -> BothBundles:
            least = np.float32(thrift.light) * P.typical
            return bundled(P.edges, least, thrift.lightening, len(least), threads)

        self._formula, self._P, self._threads = formula, P, threads
        self._bundles, self.light = bundles, LightAttraction(formula.pair, bundles)

    def follow(
        self, base: Slope, points: Floats, phase: Phase, backlog: Backlog
    ) -> RunningSum:
        heavy, pair = self._bundles(phase.thrift).heavy, self._formula.pair
        factor = 4 * phase.exaggeration
        return _along(pair, heavy, (points, points), factor, base, backlog)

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
        self._bundles.cache_clear()  # This makes room for the final loss's mesh.
        return self._loss(points, 1)


class AttractionToFitted(Term):
    """Pulls new rows toward their neighbours in a fitted map, which stays still."""

    def __init__(self, pair: PairKernel, edges: Edges, fitted: Floats):
        least = np.zeros(max(len(fitted), len(edges.offsets)), np.float32)
        self._bundles = bundled(edges, least, 1.0, len(fitted), SERIAL).heavy
        self._pair, self._fitted = pair, fitted

    def follow(
        self, base: Slope, points: Floats, phase: Phase, backlog: Backlog
    ) -> RunningSum:
        ends, factor = (points, self._fitted), 2 * phase.exaggeration
        return _along(self._pair, self._bundles, ends, factor, base, backlog)
