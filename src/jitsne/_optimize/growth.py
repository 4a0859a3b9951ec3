"""The step that scales a whole map up, for as long as the loss gains from that.

Plain descent takes hundreds of iterations to grow a map, since each point must
find its own way outward. Scaling moves every point, so a phase that holds some
points in place has to go without this step.
"""

from typing import NamedTuple

import numpy as np

from .._runtime.jit import kernel
from .._runtime.threads import Threads
from .._runtime.types import Axes, Floats, axes_of

# The map grows while the slope of the loss along a scaling is below this. Nearer
# zero, the jitter of a finished map would keep it growing. Farther from zero, the
# growth would stop early and leave the rest to plain descent.
_WORTH_GROWING = -0.03
# The points in one chunk of work. These kernels do so little for each point that
# smaller chunks cost more to hand out than to run, and larger ones leave cores idle.
_POINTS_PER_CHUNK = 1 << 17


@kernel
def _outward_slope(
    axes: Axes, gradient: Floats, points: Floats, start: int, stop: int
) -> float:
    """The sum of gradient . point, which is d loss / d scale at a scale of 1."""
    total = 0.0
    for row in range(np.uint64(start), np.uint64(stop)):
        slope = 0.0
        for axis in range(len(axes)):
            slope += gradient[row, axis] * points[row, axis]
        total += slope
    return total


@kernel
def _scale(factor: float, values: Floats, start: int, stop: int) -> None:
    for place in range(np.uint64(start), np.uint64(stop)):
        values[place] *= factor


class Growth(NamedTuple):
    """Scales the map about the origin by `1 + rate` where that lowers the loss."""

    rate: float

    def lowers_loss(self, gradient: Floats, points: Floats, threads: Threads) -> bool:
        arguments = axes_of(points), gradient, points
        slopes = threads.run(_outward_slope, len(points), _POINTS_PER_CHUNK, *arguments)
        return sum(slopes) < _WORTH_GROWING

    def apply(self, points: Floats, threads: Threads) -> None:
        chunk = _POINTS_PER_CHUNK * points.shape[1]
        threads.run(_scale, points.size, chunk, 1.0 + self.rate, points.reshape(-1))
