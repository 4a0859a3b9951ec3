"""An objective is a sum of terms. This is what a term must do, and the sum."""

from collections.abc import Sequence

import numpy as np

from .._optimize.loop import Evaluation
from .._optimize.phase import Phase
from .._runtime.types import Floats


class Term:
    """One part of a loss. A new one needs only `add_gradient` and `loss`."""

    def add_gradient(self, base: Floats, points: Floats, phase: Phase) -> Floats:
        """`base` plus this term's gradient. It must not write to `base`."""
        raise NotImplementedError

    def loss(self, points: Floats) -> float:
        """This term's value without exaggeration, precise enough to report."""
        raise NotImplementedError

    def quick_loss(self, points: Floats, is_fresh: bool) -> float:
        """The value for a check. `is_fresh` if the last gradient was of `points`."""
        return self.loss(points)

    def period(self, phase: Phase) -> int:
        """For how many iterations of this phase one gradient may serve."""
        return 1


class Objective:
    """A sum of terms, listed from the one that changes most slowly to the fastest.

    The running sums are kept, so an iteration starts at the first term that is due:
    the multiple time steps of Streett, Tildesley and Saville (1978).
    """

    def __init__(self, terms: Sequence[Term], constant: float = 0.0):
        self._terms, self._constant = terms, constant
        # Item i is the gradient of the terms before term i.
        self._sums: list[Floats] = []
        self._phase: Phase | None = None
        self._calls_in_phase = 0

    def __call__(self, points: Floats, phase: Phase) -> Evaluation:
        self._calls_in_phase += 1
        if phase is not self._phase:
            self._phase, self._calls_in_phase = phase, 0
            self._sums = [np.zeros_like(points)]
        terms = self._terms
        is_due = [self._calls_in_phase % term.period(phase) == 0 for term in terms]
        first = [*is_due, True].index(True)
        del self._sums[first + 1 :]
        for term in terms[first:]:
            self._sums.append(term.add_gradient(self._sums[-1], points, phase))

        def loss() -> float:
            return self._total(
                [term.quick_loss(points, i >= first) for i, term in enumerate(terms)]
            )

        return Evaluation(self._sums[-1], loss)

    def loss(self, points: Floats) -> float:
        return self._total([term.loss(points) for term in self._terms])

    def _total(self, values: list[float]) -> float:
        # Rounding can take the divergence of a perfect map just below zero.
        return max(sum(values) + self._constant, 0.0)
