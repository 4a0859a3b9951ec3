"""The step that scales a whole map up, for as long as the loss gains from that.

Plain descent takes hundreds of iterations to grow a map, since each point must
find its own way outward. Scaling moves every point, so a phase that holds some
points in place has to go without this step.
"""

from typing import NamedTuple

import numpy as np

from .._runtime.jit import kernel
from .._runtime.simd import Chunk, span_of
from .._runtime.stages import Stage
from .._runtime.sums import dot_stage, light_chunk, total_of
from .._runtime.types import Doubles, Floats

# The map is scaled up while d loss / d scale is below this. The margin from 0 keeps the
# jitter of a finished map from growing it. From -0.04 to 0 the maps are alike.
_WORTH_GROWING = -0.02


@kernel
def _scale(slope: Doubles, factor: np.float32, values: Floats, chunk: Chunk) -> None:
    start, stop = span_of(chunk)
    if total_of(slope) < _WORTH_GROWING:
        for place in range(np.uint64(start), np.uint64(stop)):
            values[place] *= factor


class Growth(NamedTuple):
    """Scales the map about the origin by `1 + rate` where that lowers the loss."""

    rate: float

    def stages(self, gradient: Floats, points: Floats) -> tuple[Stage, Stage]:
        """A stage that measures d loss / d scale, and one that scales the map.

        At a scale of 1, that slope is the sum of gradient . point.
        """
        measure, slope = dot_stage(gradient, points)
        arguments = slope, np.float32(1 + self.rate), points.reshape(-1)
        return measure, Stage(_scale, points.size, light_chunk(points.size), *arguments)
