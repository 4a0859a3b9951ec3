"""The objectives on sparse affinities: attraction + repulsion -> gradient and loss."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import numpy as np

from .._affinities import Affinities, Edges
from .._optimize.loop import Evaluation, Phase, Reuse
from .._runtime.threads import Threads
from .._runtime.types import Floats, axes_of
from .forces.attraction import add_attraction, edge_cross_entropy, edge_stretch
from .forces.pair_kernels import Logistic, PairKernel, Student
from .forces.repeller import Repeller, precise_potential
from .formulas import bounded_normalizer


class MapObjective(Protocol):
    """An objective for the optimiser that can also score the finished map."""

    def __call__(self, points: Floats, phase: Phase) -> Evaluation: ...

    def precise_loss(self, points: Floats) -> float: ...


class _SparseObjective:
    """gradient_i = 4 sum_j (exaggeration p_ij pull_ij - push_ij / Z) (y_i - y_j).

    The strong edges shake a point quickly, and are summed at every call. The weak
    edges and the repulsion change slowly, and are kept for as long as the phase
    allows: the multiple time steps of Streett, Tildesley and Saville (1978).
    """

    def __init__(
        self,
        affinities: Affinities,
        pair: PairKernel,
        method: str,
        angle: float,
        threads: Threads,
    ):
        self._affinities, self._pair, self._threads = affinities, pair, threads
        self._new_repeller = partial(Repeller, pair, method, angle, threads)
        self._repel = self._new_repeller()
        self._phase: Phase | None = None
        self._sparsified: Edges | None = None
        self._calls = 0  # In this phase.

    def _normalizer(self, potential: float) -> float:
        raise NotImplementedError

    def _loss(self, points: Floats, potential: float) -> float:
        raise NotImplementedError

    def _over_edges(self, kernel: Callable[..., float], *arguments: Any) -> float:
        """The sum of `kernel(*arguments, edges, rows)` over all edges."""
        n, total = len(self._affinities.order), 0.0
        for edges in (self._affinities.strong, self._affinities.weak):
            chunk = 2 * edges.rows_per_chunk
            total += sum(self._threads.run(kernel, n, chunk, *arguments, edges))
        return total

    def _attract(
        self, edges: Edges, points: Floats, factor: float, base: Floats, scale: float
    ) -> Floats:
        """`factor` times the attraction along these edges, plus `scale * base`."""
        out = np.empty_like(points)
        self._threads.run(
            add_attraction,
            len(points),
            edges.rows_per_chunk,
            *(self._pair, axes_of(points), edges, points, points),
            *(factor, base, scale, out),
        )
        return out

    def __call__(self, points: Floats, phase: Phase) -> Evaluation:
        self._calls = self._calls + 1 if phase is self._phase else 0
        self._phase, reuse, affinities = phase, phase.reuse, self._affinities
        if reuse.weak_edges:
            self._sparsified = None
        elif self._sparsified is None:
            self._sparsified = affinities.sparsified(self._threads)
        potential = None
        if self._calls % reuse.repulsion == 0:
            # Without reuse the map grows by the gains alone, which a coarse mesh's
            # ripples keep low.
            self._slow, potential = self._repel(points, fine=reuse == Reuse())
            self._slow *= np.float32(-4 / self._normalizer(potential))
        factor = 4.0 * phase.exaggeration
        if reuse.weak_edges and potential is not None:
            if self._calls % reuse.weak_edges == 0:
                self._weak = self._attract(affinities.weak, points, factor, points, 0.0)
            self._slow += self._weak
        strong = self._sparsified or affinities.strong
        gradient = self._attract(strong, points, factor, self._slow, 1.0)

        def loss() -> float:
            # A repeller of its own, so that asking for the loss changes no map.
            return self._loss(points, potential or self._new_repeller()(points)[1])

        return Evaluation(gradient, loss)

    def precise_loss(self, points: Floats, exact_up_to: int = 10_000) -> float:
        potential = precise_potential(self._pair, points, self._threads, exact_up_to)
        return self._loss(points, potential)


class KLDivergence(_SparseObjective):
    """t-SNE: sum p log(p / q), with q = w / Z and Z the sum of w over all pairs."""

    _pair: Student

    def _normalizer(self, potential: float) -> float:
        return potential

    def _loss(self, points: Floats, potential: float) -> float:
        stretch = self._over_edges(
            edge_stretch, self._pair.dof, axes_of(points), points
        )
        entropy = self._affinities.entropy
        # Rounding can take a perfect map just below zero.
        return max(self._pair.power * stretch + math.log(potential) - entropy, 0.0)


class CrossEntropy(_SparseObjective):
    """Neighbours against noise: sum p softplus(-s) + softplus(s) / Zbar, s = log w.

    After Damrich, Böhm, Hamprecht and Kobak (2023). Zbar is fixed, where t-SNE's Z
    follows the map.
    """

    _pair: Logistic

    def __init__(self, z_bar: float, *arguments: Any):
        super().__init__(*arguments)
        self._z_bar = z_bar

    def _normalizer(self, potential: float) -> float:
        return bounded_normalizer(self._z_bar, potential)

    def _loss(self, points: Floats, potential: float) -> float:
        arguments = self._pair.base.dof, axes_of(points), points
        return (
            self._over_edges(edge_cross_entropy, *arguments) + potential / self._z_bar
        )
