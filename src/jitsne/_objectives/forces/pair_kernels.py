"""How two points of the map act on each other, by their squared distance d2.

With w the similarity of a pair, a pair kernel has three terms:

    pull       the attraction on an edge of unit weight, per unit of separation
    potential  what the pair adds to the repulsive part of the loss
    push       -d potential / d d2, the repulsion per unit of separation

Each class gives them in NumPy, for the exact path and the mesh. Compiled code
calls `vector_terms`, whose formula numba picks by the kernel's class. (Compiled
code that took the formula as a function would never be found in numba's cache.)
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba.extending import overload

from ..._runtime.jit import INLINE_FLAGS
from ..._runtime.simd import Vector, maximum, sqrt
from ..._runtime.types import Doubles
from ..._runtime.vector_math import exp, log1p, log_of_one_plus

Terms: TypeAlias = tuple[Any, Any, Any]


class Student(NamedTuple):
    """w = (1 + d2 / dof) ^ -((dof + 1) / 2)."""

    dof: float

    @property
    def core(self) -> float:
        """The squared distance within which the kernel is nearly flat."""
        return min(self.dof, 1.0)

    @property
    def power(self) -> float:
        return (self.dof + 1) / 2

    def log_similarity(self, d2: Doubles) -> Doubles:
        return -self.power * np.log1p(d2 / self.dof)

    def terms(self, d2: Doubles) -> Terms:
        pull = self.power / (self.dof + d2)
        similarity = pull if self.dof == 1 else np.exp(self.log_similarity(d2))
        return pull, similarity, similarity * pull


class _StudentHalf(Student):
    """dof = 1/2, where w = (1 + 2 d2) ^ -0.75 needs only two square roots."""


class _StudentOne(Student):
    """dof = 1, where w = 1 / (1 + d2) needs only a division."""


class _StudentTwo(Student):
    """dof = 2, where w = (1 + d2 / 2) ^ -1.5 needs only a square root."""


class _StudentWhole(Student):
    """A small whole dof, where w needs only products and a square root."""


def student(dof: float) -> Student:
    """The Student kernel, in the class that compiles to the cheapest formula."""
    general = _StudentWhole if dof in range(3, 10) else Student
    cheap = {0.5: _StudentHalf, 1.0: _StudentOne, 2.0: _StudentTwo}
    return cheap.get(dof, general)(float(dof))


class Gaussian(NamedTuple):
    """w = exp(-d2), the kernel of the original SNE."""

    core: float = 1.0

    def terms(self, d2: Doubles) -> Terms:
        similarity = np.exp(-d2)
        return np.ones_like(d2), similarity, similarity


class Logistic(NamedTuple):
    """The kernel of objective="bce", which tells edges of P from noise pairs.

    With w from the Student kernel `base`, log w is the logit that a pair is an edge. An
    edge costs softplus(-log w), and the potential is softplus(log w) = log(1 + w).
    """

    base: Student

    @property
    def core(self) -> float:
        return self.base.core

    @property
    def dof(self) -> float:
        return self.base.dof

    def terms(self, d2: Doubles) -> Terms:
        pull, similarity, push = self.base.terms(d2)
        return pull / (1 + similarity), np.log1p(similarity), push / (1 + similarity)


PairKernel: TypeAlias = Student | Gaussian | Logistic


def vector_terms(kernel: PairKernel, d2: Vector) -> Terms:
    """`kernel.terms(d2)` for compiled code: (pull, potential, push).

    numba replaces this stub with the formula from `_choose_formula`. The compiler
    removes any term that the caller doesn't use.
    """
    raise TypeError("vector_terms can only be called from a kernel")


def _student_half_terms(kernel: Any, d2: Vector) -> Terms:
    base = 0.5 / (0.5 + d2)
    similarity = sqrt(base * sqrt(base))
    return 1.5 * base, similarity, 1.5 * base * similarity


def _student_one_terms(kernel: Any, d2: Vector) -> Terms:
    similarity = 1 / (1 + d2)
    return similarity, similarity, similarity * similarity


def _student_two_terms(kernel: Any, d2: Vector) -> Terms:
    base = 2 / (2 + d2)
    similarity = base * sqrt(base)
    return 0.75 * base, similarity, 0.75 * base * similarity


def _student_whole_terms(kernel: Any, d2: Vector) -> Terms:
    # The floor keeps a high power clear of subnormal floats, on which arithmetic is
    # slow.
    inverse, dof = 1 / (kernel.dof + d2), np.int64(kernel.dof)
    base = maximum(kernel.dof * inverse, 1e-5)
    similarity = base if dof & 1 else sqrt(base)
    for _ in range(dof >> 1):
        similarity = similarity * base
    pull = (kernel.dof + 1) / 2 * inverse
    return pull, similarity, similarity * pull


def _student_terms(kernel: Any, d2: Vector) -> Terms:
    power = (kernel.dof + 1) / 2
    pull = power / (kernel.dof + d2)
    similarity = exp(-power * log_of_one_plus(d2 * (1 / kernel.dof)))
    return pull, similarity, similarity * pull


def _gaussian_terms(kernel: Any, d2: Vector) -> Terms:
    similarity = exp(0 - d2)
    return 1.0, similarity, similarity


def _logistic_terms(kernel: Any, d2: Vector) -> Terms:
    pull, similarity, push = vector_terms(kernel.base, d2)
    noise_share = 1 / (1 + similarity)
    return pull * noise_share, log1p(similarity), push * noise_share


@overload(vector_terms, jit_options=INLINE_FLAGS)
def _choose_formula(kernel: Any, d2: Vector) -> Any:
    return {
        _StudentHalf: _student_half_terms,
        _StudentOne: _student_one_terms,
        _StudentTwo: _student_two_terms,
        _StudentWhole: _student_whole_terms,
        Student: _student_terms,
        Gaussian: _gaussian_terms,
        Logistic: _logistic_terms,
    }[kernel.instance_class]
