"""What the four forms of the repulsion have in common."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._runtime.stages import Stage
from ..._runtime.threads import Threads
from ..._runtime.types import Floats


class Repulsion(NamedTuple):
    """The repulsion on each target i, summed over the sources j.

    `force` (targets, dimensions) is sum_j push_ij (y_i - y_j), and `potential`
    (targets,) is sum_j potential_ij. `pair_kernels` defines push and potential.
    """

    force: Floats
    potential: Floats

    @classmethod
    def empty(cls, targets: Floats) -> "Repulsion":
        return cls(np.empty_like(targets), np.empty(len(targets), np.float32))


class Field:
    """The repulsion from the points in `sources`, which may move.

    It uses the places that they had when it was made, or when `refreshing` last ran.
    """

    sources: Floats
    refreshing: Sequence[Stage] = ()

    def reading(self, targets: Floats | None, out: Repulsion, workers: int) -> Stage:
        """The stage that writes the repulsion on each target to `out`.

        With `targets=None`, it is the repulsion on each source from all the other
        sources. A target's result doesn't depend on the other targets.
        """
        raise NotImplementedError

    def at(self, targets: Floats | None, threads: Threads) -> Repulsion:
        out = Repulsion.empty(self.sources if targets is None else targets)
        threads.play([self.reading(targets, out, threads.count)])
        return out
