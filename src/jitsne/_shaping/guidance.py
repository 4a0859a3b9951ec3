"""What the steps of this package hand to the optimiser."""

from typing import NamedTuple

from .._objectives import Term
from .._optimize.starts import Start
from .._runtime.types import Floats


class Guidance(NamedTuple):
    """A first map in the order of the affinities, and the terms that join the loss."""

    points: Floats
    start: Start = Start.FRESH
    slow: tuple[Term, ...] = ()
    fast: tuple[Term, ...] = ()
    # The points are this many times those of the user, whose anchors set the units.
    scale: float = 1.0
