"""The reference path: dense affinities and every pair, in float64 and plain NumPy.

It serves any number of dimensions, and the tests hold the fast kernels to it.
Rows go in blocks only to bound the memory and to use the threads.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import log_softmax, softmax

from .._optimize.phase import Phase
from .._optimize.steps import Slope
from .._runtime.algebra import product
from .._runtime.threads import Threads
from .._runtime.types import Doubles, Floats
from ..losses import binary_cross_entropy_with_logits
from .formulas import CrossEntropy, KLDivergence, PairFormula, z_of
from .terms import Term

# The pairs in one block of rows, so that its temporary arrays stay in the cache.
_PAIRS_PER_BLOCK = 1 << 16
# Replaces a sum of similarities that has underflowed to zero.
_TINY = 1e-300


def joint_probabilities(conditional: Doubles) -> Doubles:
    """p_ij = (p_j|i + p_i|j) / 2n."""
    joint = conditional + conditional.T
    joint /= joint.sum()
    return joint


def _squared_distances(Y: Any, rows: slice) -> Doubles:
    """From these rows to all. A point is infinitely far from itself, so w_ii = 0."""
    d2 = cdist(Y[rows], Y, "sqeuclidean")
    np.fill_diagonal(d2[:, rows], np.inf)
    return d2


def _springs(strengths: Doubles, Y: Doubles, rows: slice) -> Doubles:
    """sum_j strength_ij (y_i - y_j)."""
    return strengths.sum(axis=1, keepdims=True) * Y[rows] - product(strengths, Y)


def _divergence(p: Doubles, log_q: Doubles) -> float:
    """sum p log(p / q), where a p of 0 adds nothing."""
    used = p > 0
    return np.sum(p[used] * (np.log(p[used]) - log_q[used]))


class _ExactObjective(Term):
    """A whole objective as one term, since its parts share each block's distances."""

    def __init__(self, P: Doubles, threads: Threads):
        self._P, self._threads = P, threads

    def forces(self, Y: Doubles, exaggeration: float = 1.0) -> tuple[Doubles, Doubles]:
        """The gradient, and each point's stiffness."""
        raise NotImplementedError

    def _over_blocks(self, task: Callable[[slice], Any]) -> list[Any]:
        n, rows = len(self._P), _PAIRS_PER_BLOCK // len(self._P)
        return self._threads.map(lambda *ends: task(slice(*ends)), n, rows)

    def slope(self, points: Floats, phase: Phase) -> Slope:
        forces = self.forces(points.astype(np.float64), phase.exaggeration)
        return Slope._make(values.astype(np.float32) for values in forces)


class _PairObjective(_ExactObjective):
    """gradient_i = 4 sum_j (exaggeration p_ij pull_ij - push_ij / Z) (y_i - y_j)."""

    def __init__(self, formula: PairFormula, P: Doubles, threads: Threads):
        super().__init__(P, threads)
        self._formula = formula

    def forces(self, Y: Doubles, exaggeration: float = 1.0) -> tuple[Doubles, Doubles]:
        attraction, repulsion = np.empty((2, *Y.shape))
        pulls, pushes = np.empty((2, len(Y)))

        def sum_forces(rows: slice) -> float:
            d2 = _squared_distances(Y, rows)
            pull, potential, push = self._formula.pair.terms(d2)
            pull = self._P[rows] * pull
            attraction[rows], pulls[rows] = _springs(pull, Y, rows), pull.sum(axis=1)
            repulsion[rows], pushes[rows] = _springs(push, Y, rows), push.sum(axis=1)
            return potential.sum()

        potential = max(sum(self._over_blocks(sum_forces)), _TINY)
        Z = z_of(self._formula.normalizer, potential)
        gradient = 4 * (exaggeration * attraction - repulsion / Z)
        return gradient, 4 * (exaggeration * pulls + pushes / Z)


class ExactKLDivergence(_PairObjective):
    """t-SNE (van der Maaten and Hinton, 2008): sum p log(p / q), with q = w / Z."""

    _formula: KLDivergence

    def loss(self, Y: Floats) -> float:
        def sums(rows: slice) -> tuple[float, float]:
            log_w = self._formula.pair.log_similarity(_squared_distances(Y, rows))
            return _divergence(self._P[rows], log_w), np.exp(log_w).sum()

        divergence, Z = np.sum(self._over_blocks(sums), axis=0)
        return float(divergence + np.log(max(Z, _TINY)))


class ExactCrossEntropy(_PairObjective):
    """Each pair has the logit log w. It weighs p as neighbours, 1 / Zbar as noise."""

    _formula: CrossEntropy

    def loss(self, Y: Floats) -> float:
        def block_loss(rows: slice) -> float:
            logits = self._formula.pair.base.log_similarity(_squared_distances(Y, rows))
            counts = self._P[rows] + 1 / self._formula.z_bar
            return binary_cross_entropy_with_logits(
                self._P[rows] / counts, logits, sample_weight=counts, reduction="sum"
            )

        return sum(self._over_blocks(block_loss))


class ExactSNE(_ExactObjective):
    """SNE (Hinton and Roweis, 2002): sum_i KL(p_.|i, q_.|i), with a Gaussian q.

    gradient_i = 2 sum_j (p_j|i - q_j|i + p_i|j - q_i|j) (y_i - y_j), for P conditional.
    """

    def forces(self, Y: Doubles, exaggeration: float = 1.0) -> tuple[Doubles, Doubles]:
        mismatch = np.empty_like(self._P)

        def compare(rows: slice) -> None:
            q = softmax(-_squared_distances(Y, rows), axis=1)
            mismatch[rows] = exaggeration * self._P[rows] - q

        self._over_blocks(compare)
        every = slice(None)
        gradient = 2 * (_springs(mismatch, Y, every) + _springs(mismatch.T, Y, every))
        return gradient, 2 * exaggeration * (1 + self._P.sum(axis=0))

    def loss(self, Y: Floats) -> float:
        def block_loss(rows: slice) -> float:
            log_q = log_softmax(-_squared_distances(Y, rows), axis=1)
            return _divergence(self._P[rows], log_q)

        return float(sum(self._over_blocks(block_loss)))
