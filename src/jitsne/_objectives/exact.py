"""The reference path: dense affinities and every pair, in float64 and plain NumPy.

It serves any number of dimensions, and the tests hold the fast kernels to it.
Rows go in blocks only to bound the memory and to use the threads.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax

from .._optimize.loop import Evaluation, Phase
from .._runtime.threads import Threads
from .._runtime.types import Doubles, Floats
from ..losses import binary_cross_entropy_with_logits
from .forces.pair_kernels import Logistic, Student
from .formulas import bounded_normalizer

_PAIRS_PER_BLOCK = 1 << 16


def joint_probabilities(conditional: Doubles) -> Doubles:
    """p_ij = (p_j|i + p_i|j) / 2n."""
    joint = conditional + conditional.T
    joint /= joint.sum()
    return joint


def _squared_distances(Y: Doubles, rows: slice) -> Doubles:
    """From these rows to all. A point is infinitely far from itself, so w_ii = 0."""
    d2 = cdist(Y[rows], Y, "sqeuclidean")
    np.fill_diagonal(d2[:, rows], np.inf)
    return d2


def _springs(strengths: Doubles, Y: Doubles, rows: slice) -> Doubles:
    """sum_j strength_ij (y_i - y_j)."""
    return strengths.sum(axis=1, keepdims=True) * Y[rows] - strengths @ Y


def _divergence(p: Doubles, log_q: Doubles) -> float:
    """sum p log(p / q), where a p of 0 adds nothing."""
    used = p > 0
    return np.sum(p[used] * (np.log(p[used]) - log_q[used]))


class _ExactObjective:
    def __init__(self, P: Doubles, threads: Threads):
        self._P, self._threads = P, threads

    def gradient(self, Y: Doubles, exaggeration: float = 1.0) -> Doubles:
        raise NotImplementedError

    def loss(self, Y: Doubles) -> float:
        raise NotImplementedError

    def _over_blocks(self, task: Callable[[slice], Any]) -> list[Any]:
        n = len(self._P)
        return self._threads.map(
            lambda *ends: task(slice(*ends)), n, _PAIRS_PER_BLOCK // n
        )

    def __call__(self, points: Floats, phase: Phase) -> Evaluation:
        gradient = self.gradient(points.astype(np.float64), phase.exaggeration)
        return Evaluation(
            gradient.astype(np.float32), lambda: self.precise_loss(points)
        )

    def precise_loss(self, points: Floats) -> float:
        return self.loss(points.astype(np.float64))


class _PairObjective(_ExactObjective):
    """gradient_i = 4 sum_j (exaggeration p_ij pull_ij - push_ij / Z) (y_i - y_j)."""

    def __init__(self, P: Doubles, pair: Student | Logistic, threads: Threads):
        super().__init__(P, threads)
        self._pair = pair

    def _normalizer(self, potential: float) -> float:
        return max(potential, 1e-300)

    def gradient(self, Y: Doubles, exaggeration: float = 1.0) -> Doubles:
        attraction, repulsion = np.empty((2, *Y.shape))

        def sum_forces(rows: slice) -> float:
            pull, potential, push = self._pair.terms(_squared_distances(Y, rows))
            attraction[rows] = _springs(self._P[rows] * pull, Y, rows)
            repulsion[rows] = _springs(push, Y, rows)
            return potential.sum()

        Z = self._normalizer(sum(self._over_blocks(sum_forces)))
        return 4 * (exaggeration * attraction - repulsion / Z)


class ExactKLDivergence(_PairObjective):
    """t-SNE (van der Maaten and Hinton, 2008): sum p log(p / q), with q = w / Z."""

    _pair: Student

    def loss(self, Y: Doubles) -> float:
        def sums(rows: slice) -> tuple[float, float]:
            log_w = self._pair.log_similarity(_squared_distances(Y, rows))
            return _divergence(self._P[rows], log_w), np.exp(log_w).sum()

        divergence, Z = np.sum(self._over_blocks(sums), axis=0)
        return max(float(divergence + np.log(self._normalizer(Z))), 0.0)


class ExactCrossEntropy(_PairObjective):
    """Each pair, with the logit log w, is a neighbour p times and noise 1 / Zbar."""

    _pair: Logistic

    def __init__(self, z_bar: float, P: Doubles, pair: Logistic, threads: Threads):
        super().__init__(P, pair, threads)
        self._z_bar = z_bar

    def _normalizer(self, potential: float) -> float:
        return bounded_normalizer(self._z_bar, potential)

    def loss(self, Y: Doubles) -> float:
        def block_loss(rows: slice) -> float:
            logits = self._pair.base.log_similarity(_squared_distances(Y, rows))
            counts = self._P[rows] + 1 / self._z_bar
            return binary_cross_entropy_with_logits(
                self._P[rows] / counts, logits, sample_weight=counts, reduction="sum"
            )

        return sum(self._over_blocks(block_loss))


class ExactSNE(_ExactObjective):
    """SNE (Hinton and Roweis, 2002): sum_i KL(p_.|i, q_.|i), with a Gaussian q.

    gradient_i = 2 sum_j (p_j|i - q_j|i + p_i|j - q_i|j) (y_i - y_j), for P conditional.
    """

    def gradient(self, Y: Doubles, exaggeration: float = 1.0) -> Doubles:
        mismatch = np.empty_like(self._P)

        def compare(rows: slice) -> None:
            q = softmax(-_squared_distances(Y, rows), axis=1)
            mismatch[rows] = exaggeration * self._P[rows] - q

        self._over_blocks(compare)
        every = slice(None)
        return 2 * (_springs(mismatch, Y, every) + _springs(mismatch.T, Y, every))

    def loss(self, Y: Doubles) -> float:
        def block_loss(rows: slice) -> float:
            log_q = log_softmax(-_squared_distances(Y, rows), axis=1)
            return _divergence(self._P[rows], log_q)

        return max(float(sum(self._over_blocks(block_loss))), 0.0)
