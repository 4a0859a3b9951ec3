"""What a schedule tells the loop and the objective."""

import math
from collections.abc import Callable
from typing import NamedTuple

from .._runtime.types import Floats

# The distance between a mesh's nodes, in widths of the kernel's flat top. The force
# errs by 2 to 3% at the first, and by 0.5% at the second.
SPACING, FINE_SPACING = 0.5, 1 / 3


class Thrift(NamedTuple):
    """How the fast schedule saves on the light edges."""

    # An edge is light below this share of the typical weight at both its ends.
    light: float = 0.0
    # Light edges are weakened by this factor, in favour of the nearest neighbours.
    lightening: float = 1.0
    # They are summed once for so many sums of the repulsion.
    period: int = 1


class Phase(NamedTuple):
    """A stretch of iterations with fixed settings."""

    iterations: int
    learning_rate: float
    momentum: float
    exaggeration: float = 1.0
    is_early: bool = False
    is_forming: bool = False  # True in the classic early phase, where clusters form.
    # Each point's step is divided by its stiffness, or else multiplied by its gains.
    by_stiffness: bool = False
    # Such steps scale the map by 1 + growth whenever the loss gains from that. Plain
    # descent takes hundreds of iterations to grow a map.
    growth: float = 0.0
    # They also run ahead by this share of their velocity (after Nesterov, 1983).
    lookahead: float = 0.0
    thrift: Thrift = Thrift()
    reuse: int = 1  # For how many iterations one sum of the repulsion serves.
    spacing: float = SPACING
    # This over n is added to each stiffness, for a point that is near no other.
    least_stiffness: float = 0.01
    # This share of a point's potential stands for the sum of its pushes in its
    # stiffness. Without it, a reused repulsion makes crowded points oscillate.
    crowding: float = 0.15
    restart: bool = True  # True forgets the velocity and gains of the phase before.
    prepare: Callable[[Floats], None] | None = None  # It changes the map at the start.
    # The map is at this share of its full size, and so are the targets of springs.
    zoom: float = 1.0
    # False skips the checks, for an objective whose loss nobody needs.
    is_checked: bool = True
    # The phase ends at a check that finds no lower loss in so many iterations, or a
    # gradient that is no longer than this.
    patience: float = math.inf
    min_gradient_norm: float = -1.0

    @property
    def slow_period(self) -> int:
        """For how many iterations one sum of the slowest forces serves."""
        return self.reuse * self.thrift.period
