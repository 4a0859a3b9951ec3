"""An objective is a sum of terms. This is what a term must do, and the sum."""

import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .._optimize.loop import Evaluation
from .._optimize.phase import Phase
from .._optimize.steps import Slope
from .._runtime.threads import SERIAL, Backlog, Threads
from .._runtime.types import Floats


class RunningSum(NamedTuple):
    """The slope up to one term. `values` holds it after `update` and a flush."""

    values: Slope
    update: Callable[[], None] = lambda: None


class Term:
    """One part of a loss. A new one needs only `slope` and `loss`.

    A compiled one has its own `follow` in place of `slope`, and so spares each
    iteration a return to Python.
    """

    def slope(self, points: Floats, phase: Phase) -> Slope:
        """This term's gradient and stiffness."""
        raise NotImplementedError

    def follow(
        self, base: Slope, points: Floats, phase: Phase, backlog: Backlog
    ) -> RunningSum:
        """`base` plus this term's slope, through a phase in which both change."""
        out = Slope.zeros(points)

        def update() -> None:
            backlog.flush()
            own = self.slope(points, phase)
            out.gradient[:] = base.gradient + own.gradient
            out.stiffness[:] = base.stiffness + own.stiffness

        return RunningSum(out, update)

    def loss(self, points: Floats) -> float:
        """This term's value without exaggeration, precise enough to report."""
        raise NotImplementedError

    def quick_loss(self, points: Floats) -> float:
        """The value for a check, while a phase is being followed."""
        return self.loss(points)

    def period(self, phase: Phase) -> int:
        """For how many iterations of this phase one gradient may serve."""
        return 1


class Objective:
    """A sum of terms, listed from the one that changes most slowly to the fastest.

    The running sums are kept, so an iteration starts at the first term that is due:
    the multiple time steps of Streett, Tildesley and Saville (1978).
    """

    def __init__(
        self, terms: Sequence[Term], constant: float = 0.0, threads: Threads = SERIAL
    ):
        self._terms, self._constant, self._threads = terms, constant, threads
        self._followed: tuple[object, ...] = None, None, None
        # Item i is the slope of the terms up to term i.
        self._sums: list[RunningSum] = []
        self._periods: list[int] = []
        self._calls_in_phase = 0

    def evaluate(self, points: Floats, phase: Phase) -> Evaluation:
        """The slope and the loss at one map, with every term summed afresh."""
        backlog = Backlog(self._threads)
        evaluation = self(points, phase, backlog)
        backlog.flush()
        return evaluation

    def _follow(self, points: Floats, phase: Phase, backlog: Backlog) -> None:
        self._followed, self._calls_in_phase = (points, phase, backlog), 0
        self._periods = [term.period(phase) for term in self._terms]
        self._sums, base = [], Slope.zeros(points)
        for term in self._terms:
            self._sums.append(term.follow(base, points, phase, backlog))
            base = self._sums[-1].values

    def __call__(self, points: Floats, phase: Phase, backlog: Backlog) -> Evaluation:
        self._calls_in_phase += 1
        if any(map(operator.is_not, self._followed, (points, phase, backlog))):
            self._follow(points, phase, backlog)
        terms, first = self._terms, 0
        while first < len(terms) and self._calls_in_phase % self._periods[first]:
            first += 1
        for running in self._sums[first:]:
            running.update()

        def loss() -> float:
            return self._total([term.quick_loss(points) for term in terms])

        return Evaluation(self._sums[-1].values, loss)

    def loss(self, points: Floats) -> float:
        """The precise value. It frees the running sums, to make room."""
        self._followed, self._sums = (None, None, None), []
        return self._total([term.loss(points) for term in self._terms])

    def _total(self, values: list[float]) -> float:
        # Rounding can take the divergence of a perfect map just below zero.
        return max(sum(values) + self._constant, 0.0)
