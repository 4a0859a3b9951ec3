"""The terms that pull neighbours together.

Most edges are light, so an iteration sums only a weighted sample of them. Every few
iterations all are summed, and the difference corrects the sample until the next time.
This is variance reduction as in SVRG (Johnson and Zhang, 2013). The sample is about as
stiff as the whole, so the difference changes slowly.
"""

from functools import cached_property, partial

import numpy as np

from .._affinities import Affinities, Edges, Sample, Tails, draw_sample
from .._optimize.phase import Phase
from .._runtime.stages import Stage
from .._runtime.threads import Backlog, Threads
from .._runtime.types import Floats, axes_of
from .forces.attraction import add_attraction, add_sampled_attraction
from .forces.pair_kernels import PairKernel
from .formulas import PairFormula, mean_edge_loss
from .terms import RunningSum, Term

# The loss at a check is from about this many evenly spaced rows, and errs by about
# 0.005.
_CHECKED_ROWS = 16_384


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


class SampledAttraction(Term):
    """The attraction along the sample of the edges, summed in every iteration."""

    def __init__(self, pair: PairKernel, P: Affinities, threads: Threads):
        self._pair, self._P, self._threads = pair, P, threads

    @cached_property
    def _sample(self) -> Sample:
        return draw_sample(self._P.edges, self._threads, self._P.chances)

    def stage(self, points: Floats, factor: float, base: Floats, out: Floats) -> Stage:
        sample = self._sample
        arguments = self._pair, axes_of(base), sample, points, float(factor)
        span = len(sample.offsets) - 1, sample.bundles_per_chunk
        return Stage(add_sampled_attraction, *span, *arguments, base, out)

    def follow(
        self, base: Floats, points: Floats, phase: Phase, backlog: Backlog
    ) -> RunningSum:
        if phase.reuse.all_edges == 1:
            return RunningSum(base)
        out = np.empty_like(base)
        stage = self.stage(points, 4 * phase.exaggeration, base, out)
        return RunningSum(out, partial(backlog.add, stage))

    def loss(self, points: Floats) -> float:
        return 0.0  # The other term has the loss of all edges.


class RemainingAttraction(Term):
    """The sample's correction: the attraction of all edges minus that of the sample.

    A phase that sums all edges in every iteration has no sample.
    """

    def __init__(
        self,
        formula: PairFormula,
        edges: Edges,
        sampled: SampledAttraction,
        threads: Threads,
    ):
        self._formula, self._edges, self._threads = formula, edges, threads
        self._sampled = sampled

    def period(self, phase: Phase) -> int:
        return phase.reuse.all_edges

    def follow(
        self, base: Floats, points: Floats, phase: Phase, backlog: Backlog
    ) -> RunningSum:
        pair, out, factor = (
            self._formula.pair,
            np.empty_like(base),
            4.0 * phase.exaggeration,
        )
        stages = [along_edges(pair, self._edges, (points, points), factor, base, out)]
        if phase.reuse.all_edges > 1:
            stages.append(self._sampled.stage(points, -factor, out, out))
        return RunningSum(out, partial(backlog.add, *stages))

    def quick_loss(self, points: Floats, is_fresh: bool) -> float:
        every = max(len(points) // _CHECKED_ROWS, 1)
        return mean_edge_loss(self._formula, points, self._edges, every, self._threads)

    def loss(self, points: Floats) -> float:
        return mean_edge_loss(self._formula, points, self._edges, 1, self._threads)


class TailLoss(Term):
    """Makes the loss that of full lists, where the edges are those of short ones."""

    def __init__(self, formula: PairFormula, tails: Tails, threads: Threads):
        self._formula, self._tails, self._threads = formula, tails, threads

    def period(self, phase: Phase) -> int:
        return phase.reuse.all_edges

    def follow(
        self, base: Floats, points: Floats, phase: Phase, backlog: Backlog
    ) -> RunningSum:
        return RunningSum(base)  # It exerts no force.

    def loss(self, points: Floats) -> float:
        full, short = (
            mean_edge_loss(self._formula, points, edges, 1, self._threads)
            for edges in (self._tails.full, self._tails.short)
        )
        return full - short + self._formula.constant(self._tails.entropy)


class AttractionToFitted(Term):
    """Pulls new rows toward their neighbours in a fitted map, which stays still."""

    def __init__(self, pair: PairKernel, edges: Edges, fitted: Floats):
        self._pair, self._edges, self._fitted = pair, edges, fitted

    def follow(
        self, base: Floats, points: Floats, phase: Phase, backlog: Backlog
    ) -> RunningSum:
        ends, out = (points, self._fitted), np.empty_like(base)
        factor = 2.0 * phase.exaggeration
        stage = along_edges(self._pair, self._edges, ends, factor, base, out)
        return RunningSum(out, partial(backlog.add, stage))
