"""The objectives on sparse affinities: attraction + repulsion -> gradient and loss."""

import math
from collections.abc import Callable
from typing import Any, Protocol

from ._affinities import Affinities
from ._forces.attraction import add_attraction, edge_cross_entropy, edge_stretch
from ._forces.pair_kernels import Logistic, PairKernel, Student
from ._forces.repulsion import Repeller, precise_potential
from ._optimizer import Evaluation, Phase
from ._threads import Threads
from ._types import Floats, axes_of


class MapObjective(Protocol):
    """An objective for the optimiser that can also score the finished map."""

    def __call__(self, points: Floats, phase: Phase) -> Evaluation: ...

    def precise_loss(self, points: Floats) -> float: ...


class _SparseObjective:
    """gradient_i = 4 sum_j (exaggeration p_ij pull_ij - push_ij / Z) (y_i - y_j)."""

    def __init__(
        self,
        affinities: Affinities,
        pair: PairKernel,
        method: str,
        angle: float,
        threads: Threads,
    ):
        self._affinities, self._pair, self._threads = affinities, pair, threads
        self._repel = Repeller(pair, method, angle, threads)

    def _normalizer(self, potential: float) -> float:
        raise NotImplementedError

    def _loss(self, points: Floats, potential: float) -> float:
        raise NotImplementedError

    def _over_rows(self, kernel: Callable[..., Any], *arguments: Any) -> list[Any]:
        n, chunk = len(self._affinities.order), self._affinities.edges.rows_per_chunk
        return self._threads.run(kernel, n, 2 * chunk, *arguments)

    def __call__(self, points: Floats, phase: Phase) -> Evaluation:
        gradient, potential = self._repel(points)
        self._over_rows(
            add_attraction,
            self._pair,
            axes_of(points),
            self._affinities.edges,
            points,
            points,
            4.0 * phase.exaggeration,
            4.0 / self._normalizer(potential),
            gradient,
        )
        return Evaluation(gradient, lambda: self._loss(points, potential))

    def precise_loss(self, points: Floats, exact_up_to: int = 10_000) -> float:
        potential = precise_potential(self._pair, points, self._threads, exact_up_to)
        return self._loss(points, potential)


class KLDivergence(_SparseObjective):
    """t-SNE: sum p log(p / q), with q = w / Z and Z the sum of w over all pairs."""

    _pair: Student

    def _normalizer(self, potential: float) -> float:
        return potential

    def _loss(self, points: Floats, potential: float) -> float:
        edges, _, entropy = self._affinities
        arguments = self._pair.dof, axes_of(points), edges, points
        stretch = sum(self._over_rows(edge_stretch, *arguments))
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
        return self._z_bar

    def _loss(self, points: Floats, potential: float) -> float:
        arguments = self._pair.base.dof, axes_of(points), self._affinities.edges, points
        edges = sum(self._over_rows(edge_cross_entropy, *arguments))
        return edges + potential / self._z_bar


def fixed_normalizer(n: int, compactness: float) -> float:
    """Zbar: from about t-SNE's own Z at 0, to that of five noise pairs at 1."""
    umap_like = n * (n - 1) / 5
    tsne_like = min(10.0 * n, umap_like)
    return tsne_like ** (1 - compactness) * umap_like**compactness


class WithEarlyPhase:
    """`objective`, led by the gradient of `early` in the early phase.

    A fixed normaliser far below the Z of a collapsed map would blow it apart.
    """

    def __init__(self, early: MapObjective, objective: MapObjective):
        self._early, self._objective = early, objective
        self.precise_loss = objective.precise_loss

    def __call__(self, points: Floats, phase: Phase) -> Evaluation:
        if not phase.is_early:
            return self._objective(points, phase)
        gradient, _ = self._early(points, phase)
        return Evaluation(gradient, lambda: self.precise_loss(points))
