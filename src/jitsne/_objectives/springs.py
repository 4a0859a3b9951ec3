"""A spring from each point to a target: the term of anchors and of the global shape."""

import math

import numpy as np

from .._optimize.phase import Phase
from .._optimize.steps import Slope
from .._runtime.algebra import product
from .._runtime.jit import kernel
from .._runtime.simd import Chunk, span_of
from .._runtime.stages import Stage
from .._runtime.sums import light_chunk
from .._runtime.threads import Backlog
from .._runtime.types import Floats
from .terms import RunningSum, Term

# This is added to the map's mean squared radius in `ProcrustesSprings`. Without it, the
# springs would be stiff enough to crush a tiny map that is still sorting itself. A
# guess.
_SOFTENING = 10.0


@kernel
def _add_springs(
    stiffness: Floats,
    targets: Floats,
    points: Floats,
    base: Slope,
    out: Slope,
    chunk: Chunk,
) -> None:
    """Add stiffness (points - targets) to the gradient, and stiffness to the other.

    An infinite stiffness holds its point still, and so gives a gradient of 0.
    """
    start, stop = span_of(chunk)
    for row in range(np.uint64(start), np.uint64(stop)):
        spring, is_soft = stiffness[row], stiffness[row] < np.float32(np.inf)
        out.stiffness[row] = base.stiffness[row] + spring
        for axis in range(np.uint64(points.shape[1])):
            pull = spring * (points[row, axis] - targets[row, axis])
            out.gradient[row, axis] = base.gradient[row, axis] + pull if is_soft else 0


class Springs(Term):
    """sum_i stiffness_i |y_i - target_i|^2 / 2.

    A point of infinite stiffness must start at its target, and stays there if this is
    the last term. `early_stiffness` serves the early phases in place of `stiffness`.
    """

    def __init__(
        self,
        targets: Floats,
        stiffness: Floats,
        early_stiffness: Floats | None = None,
        stiffest: float = math.inf,
    ):
        """A zoom stiffens no spring beyond `stiffest`."""
        self._full_size = np.array(targets, np.float32, order="C")
        self._targets, self._late, self._stiffest = self._full_size, stiffness, stiffest
        self._early = stiffness if early_stiffness is None else early_stiffness

    def _stage(
        self, stiffness: Floats, points: Floats, base: Slope, out: Slope
    ) -> Stage:
        arguments = stiffness, self._targets, points, base, out
        return Stage(_add_springs, len(points), light_chunk(len(points)), *arguments)

    def follow(
        self, base: Slope, points: Floats, phase: Phase, backlog: Backlog
    ) -> RunningSum:
        # An early phase exaggerates the edges, against which the springs must hold.
        early = self._early
        self._targets = self._full_size * np.float32(phase.zoom)
        if phase.zoom < 1:  # The same stretch, as a share of the map, costs the same.
            early = np.minimum(early / np.float32(phase.zoom**2), self._stiffest)
        chosen = early * phase.exaggeration if phase.is_early else self._late
        out = Slope.zeros(points)
        stage = self._stage(chosen.astype(np.float32), points, base, out)
        return RunningSum(out, lambda: backlog.add(stage))

    def loss(self, points: Floats) -> float:
        stretch = np.square(points - self._targets, dtype=np.float64).sum(axis=1)
        is_soft = np.isfinite(self._late)
        return float((self._late[is_soft] * stretch[is_soft]).sum() / 2)


class ProcrustesSprings(Springs):
    """Springs to a layout that is shifted, rotated and scaled to fit the map.

    The loss is strength (1 - c), where c is the correlation of the map with the rotated
    layout. It ignores the map's size, so it doesn't fight the growth. The idea is that
    of DREAMS (Kury, Kobak and Damrich, 2025).
    """

    def __init__(self, layout: Floats, strength: float):
        super().__init__(layout, np.empty(0, np.float32))
        axes = np.array(layout.T, np.float64, order="C")
        axes -= axes.mean(axis=1, keepdims=True)
        axes /= math.sqrt(np.square(axes).sum()) or 1
        self._layout, self._strength = axes.astype(np.float32), strength

    def period(self, phase: Phase) -> int:
        return phase.slow_period

    def _align(self, points: Floats) -> tuple[float, float]:
        """Move the targets onto the map. Return the stiffness and the correlation."""
        axes = np.array(points.T, order="C")
        centre = axes.mean(axis=1, keepdims=True)
        axes -= centre
        left, overlaps, right = np.linalg.svd(product(axes, self._layout.T))
        size = float(np.square(axes).sum(dtype=np.float64)) + _SOFTENING * len(points)
        overlap = max(float(overlaps.sum()), 1e-6 * math.sqrt(size))
        turn = (product(left, right) * (size / overlap)).astype(np.float32)
        self._targets[:] = (np.einsum("ij,jn->in", turn, self._layout) + centre).T
        return self._strength * overlap / size**1.5, overlap / math.sqrt(size)

    def follow(
        self, base: Slope, points: Floats, phase: Phase, backlog: Backlog
    ) -> RunningSum:
        # A pull from the very start would tear the clusters that the layout overlaps.
        if phase.is_forming:
            return RunningSum(base)
        stiffness, out = np.empty_like(base.stiffness), Slope.zeros(points)
        stage = self._stage(stiffness, points, base, out)

        def update() -> None:
            backlog.flush()
            stiffness[:] = self._align(points)[0]
            backlog.add(stage)

        return RunningSum(out, update)

    def loss(self, points: Floats) -> float:
        return self._strength * (1 - self._align(points)[1])
