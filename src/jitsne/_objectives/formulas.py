"""What sets the objectives apart. A fit and `transform` both choose one here.

With the terms of a pair kernel, t-SNE and the cross-entropy share one gradient:

    gradient_i = 4 sum_j (exaggeration p_ij pull_ij - push_ij / Z) (y_i - y_j)

They differ in the pair kernel, and in the normaliser Z.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from .._affinities import Edges
from .._runtime.jit import inline
from .._runtime.stages import chunk_count
from .._runtime.threads import Threads
from .._runtime.types import Floats, axes_of
from .forces.attraction import sum_edge_losses
from .forces.fields import Repulsion
from .forces.pair_kernels import Gaussian, Logistic, Student, student

# A finished t-SNE map has a Z of about n to this power.
_TSNE_POWER = 1.3
# The cross-entropy's normaliser is max(Zbar, potential / _MOST_POTENTIAL), so that the
# repulsion can't blow a small map apart. A finished map's potential is at most 0.85
# Zbar, so its gradient is unchanged.
_MOST_POTENTIAL = 1.2


def fixed_normalizer(n: int, compactness: float) -> float:
    """Zbar, which weighs the cross-entropy's noise pairs.

    It is about t-SNE's own Z at a compactness of 0, and at 1 it stands for five
    noise pairs for each edge.
    """
    umap_like = n * (n - 1) / 5
    tsne_like = min(n**_TSNE_POWER, umap_like)
    return float(tsne_like ** (1 - compactness) * umap_like**compactness)


class Normalizer(NamedTuple):
    """Z = max(share * the sum of all potentials, least)."""

    share: float
    least: float


@inline
def z_of(normalizer: Normalizer, potential: float) -> float:
    z = normalizer.share * potential
    return z if z > normalizer.least else normalizer.least


def mean_edge_loss(
    formula: "PairFormula", points: Floats, edges: Edges, every: int, threads: Threads
) -> float:
    """The attractive part of the loss, from one row in `every`."""
    n, chunk = len(points), every * edges.rows_per_chunk
    sums = np.empty((chunk_count(n, chunk), 2))
    loss = formula.pair, formula.pair.dof, formula.potential_on_edges
    arguments = axes_of(points), points, edges, every, sums
    threads.run(sum_edge_losses, n, chunk, *loss, *arguments)
    total, mass = sums.sum(axis=0)
    if mass == 0 and every > 1:
        return mean_edge_loss(formula, points, edges, 1, threads)
    return float(total / mass)


def _over_own_potential(repulsion: Repulsion) -> Floats:
    potential = np.maximum(repulsion.potential, np.float32(1e-20))
    return np.divide(repulsion.force, potential[:, None])


@dataclass(frozen=True)
class KLDivergence:
    """t-SNE: sum p log(p / q), with q = w / Z and Z the sum of w over all pairs."""

    pair: Student
    normalizer = Normalizer(1.0, 0.0)
    # An edge costs -log w, and this share of the pair's potential.
    potential_on_edges = 0.0

    def repulsive_loss(self, potential: float) -> float:
        return math.log(potential)

    def constant(self, entropy: float) -> float:
        """The part of the loss that depends on the affinities alone."""
        return -entropy

    def placing_force(self, repulsion: Repulsion, n_fitted: int) -> Floats:
        """The repulsion on new rows, each of which has a normaliser of its own."""
        return _over_own_potential(repulsion)


@dataclass(frozen=True)
class CrossEntropy:
    """Neighbours against noise: sum p softplus(-s) + softplus(s) / Zbar, s = log w.

    After Damrich, Böhm, Hamprecht and Kobak (2023). Zbar is fixed, where t-SNE's Z
    follows the map.
    """

    pair: Logistic
    z_bar: float
    potential_on_edges = 1.0  # softplus(-log w) = softplus(log w) - log w

    @property
    def normalizer(self) -> Normalizer:
        """Zbar, or more while the map is so small that Zbar would blow it apart."""
        return Normalizer(1 / _MOST_POTENTIAL, self.z_bar)

    def repulsive_loss(self, potential: float) -> float:
        return potential / self.z_bar

    def constant(self, entropy: float) -> float:
        return 0.0

    def placing_force(self, repulsion: Repulsion, n_fitted: int) -> Floats:
        return repulsion.force * np.float32(n_fitted / self.z_bar)


class SNE(NamedTuple):
    """The original SNE, with a normaliser for each row. Only the exact path fits it."""

    pair: Gaussian = Gaussian()

    def placing_force(self, repulsion: Repulsion, n_fitted: int) -> Floats:
        return _over_own_potential(repulsion)


PairFormula: TypeAlias = KLDivergence | CrossEntropy
Formula: TypeAlias = PairFormula | SNE


def choose_formula(objective: str, dof: float, z_bar: float) -> Formula:
    if objective == "sne":
        return SNE()
    if objective == "bce":
        return CrossEntropy(Logistic(student(dof)), z_bar)
    return KLDivergence(student(dof))
